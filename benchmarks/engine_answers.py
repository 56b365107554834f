"""How close the engine's answers on Sepsis are at epsilon 1, and how often their intervals hold the truth."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from environments import Peers
from measure import Row, public_data, table

from incrowd.engine import Answer, registration
from incrowd.engine.answering import QueryService
from incrowd.engine.queries import Query
from incrowd.engine.storage.store import Store
from incrowd.logs.reading.loading import load

RUNS = 400
TRIAGE, ANTIBIOTICS, RELEASE, RETURN, CARE = (
    "ER Sepsis Triage",
    "IV Antibiotics",
    "Release A",
    "Return ER",
    "Admission IC",
)


def hours_between(events: pl.DataFrame, source: str, target: str) -> np.ndarray:
    """The truth, by none of the engine's code."""
    starts = events.filter(activity=source).group_by("case").agg(start=pl.col("time").min())
    later = events.filter(activity=target).join(starts, on="case").filter(pl.col("time") >= pl.col("start"))
    waits = later.group_by("case").agg((pl.col("time") - pl.col("start")).min())
    return waits["time"].dt.total_seconds().to_numpy() / 3600


def questions(events: pl.DataFrame) -> dict[str, tuple[dict[str, object], str, float]]:
    """Each with its query, the column of its answer, and the truth."""
    treated, back = hours_between(events, TRIAGE, ANTIBIOTICS), hours_between(events, RELEASE, RETURN)
    spans = events.group_by("case").agg(pl.col("time").max() - pl.col("time").min())["time"]
    stays = np.percentile(spans.dt.total_seconds() / 3600, [50, 90], method="inverted_cdf")
    treating, returning = {"source": TRIAGE, "target": ANTIBIOTICS}, {"source": RELEASE, "target": RETURN}
    return {
        "Cases in intensive care": (
            {"kind": "containing", "activities": [CARE]},
            "count",
            events.filter(activity=CARE)["case"].n_unique(),
        ),
        "Antibiotics within 1h of triage": (
            {"kind": "deadline", "within": "1h", **treating},
            "share",
            (treated <= 1).mean(),
        ),
        "Returns within 28d of Release A": (
            {"kind": "deadline", "within": "28d", **returning},
            "share",
            (back <= 28 * 24).mean(),
        ),
        "Median hours before a return": ({"kind": "wait", **returning}, "hours", np.median(back)),
        "Median hours of a case": ({"kind": "percentiles", "percentiles": [50]}, "hours", stays[0]),
        "Their 90th percentile": ({"kind": "percentiles", "percentiles": [90]}, "hours", stays[1]),
    }


def measure(folder: Path, peers: Peers) -> str:
    file = public_data() / "logs" / "sepsis.xes.gz"
    log = load(file)
    Store.create(folder)
    with Store.open(folder) as store:
        registration.register(store, "sepsis", file, epsilon=10**6, activities=log.activities.to_list())
        service = QueryService(store)

        def row(name: str, asked: dict[str, object], column: str, truth: float) -> Row:
            query = Query.of("sepsis", purpose="benchmark", epsilon=1, **asked)
            rows = pl.concat(Answer._of(json.loads(service.answer("operator", query))).data for _ in range(RUNS))
            low, high = (rows[each].cast(pl.Float64).fill_null(np.inf) for each in ("low", "high"))
            error, held = (rows[column] - truth).abs().median(), ((low <= truth) & (high >= truth)).mean()
            return name, f"{truth:.4g}", f"{error:.3g}", f"{low.median():.4g}-{high.median():.4g}", f"{held:.1%}"

        header = f"Sepsis, epsilon 1, {RUNS} runs", "True", "Median error", "Median interval", "Holds the truth"
        return table(header, (row(name, *question) for name, question in questions(log.events).items()))
