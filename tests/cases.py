"""Event logs from plain Python lists."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl


def log_of(traces, **case_attributes):
    """Events are an hour apart."""
    rows = [
        (
            f"c{case}",
            activity,
            datetime(2024, 1, 1) + timedelta(hours=step),
            *(v[case] for v in case_attributes.values()),
        )
        for case, trace in enumerate(traces)
        for step, activity in enumerate(trace)
    ]
    return pl.DataFrame(rows, ["case", "activity", "timestamp", *case_attributes], orient="row")


def random_traces(seed, cases=14, letters="aaabbcde", longest=7):
    generator = np.random.default_rng(seed)
    return ["".join(generator.choice(list(letters), generator.integers(1, longest + 1))) for _ in range(cases)]


def traces_of(frame):
    """Each case's one-letter activities as a word."""
    return {case: "".join(steps) for case, steps in frame.group_by("case").agg("activity").rows()}
