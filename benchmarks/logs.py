"""Event logs of any size."""

from pathlib import Path

import numpy as np
import polars as pl

ACTIVITIES = [f"Step {number:02}" for number in range(1, 25)]
# How far a case moves among the activities, and how often: mostly on, sometimes past a few, seldom back for rework.
_MOVES = {1: 0.62, 2: 0.04, 4: 0.25, 0: 0.04, -1: 0.02, -3: 0.03}


def generated_log(events: int, seed: int = 0) -> pl.DataFrame:
    """Cases that arrive over three years, in the order of time. Frequent variants have a long tail of rare ones."""
    generator = np.random.default_rng(seed)
    count, last = events // 8 + 1, len(ACTIVITIES)
    cases, places = np.arange(count), np.zeros(count, np.int64)
    seconds, usual_gap = generator.uniform(0, 3 * 365 * 86_400, count), generator.uniform(6, 12, last)
    ages, regions, steps = generator.integers(18, 91, count), generator.integers(12, size=count), []
    while len(cases):
        steps.append(pl.DataFrame({"case": cases, "place": places, "seconds": seconds}))
        moves = generator.choice(list(_MOVES), len(cases), p=list(_MOVES.values()))
        # Only every third activity is a decision at which whole stages can be skipped.
        places = np.maximum(places + np.where((moves == 4) & (places % 3 > 0), 1, moves), 0)
        goes_on = (places < last) & (generator.random(len(cases)) > 0.04)
        cases, places = cases[goes_on], places[goes_on]
        seconds = seconds[goes_on] + 1 + generator.lognormal(usual_gap[places], 1.2)
    rows = pl.concat(steps).sort("case", "seconds").head(events).sort("seconds")
    case, place = rows["case"].to_numpy(), rows["place"].to_numpy()
    return rows.select(
        case_id=pl.format("C{}", "case"),
        activity=pl.Series(ACTIVITIES).gather(place),
        timestamp=pl.from_epoch(pl.col("seconds").cast(pl.Int64) + 1_640_995_200).dt.to_string("%Y-%m-%d %H:%M:%S"),
        resource=pl.format("R{}", pl.Series(place * 5 + generator.integers(8, size=len(rows)))),
        **{"case:age": pl.Series(ages[case]), "case:region": pl.format("Region {}", pl.Series(regions[case]))},
    )


def log_file(folder: Path, events: int) -> Path:
    """With its public activities beside it, in activities.txt."""
    (folder / "activities.txt").write_text("\n".join(ACTIVITIES))
    if not (path := folder / f"log-{events}.csv").exists():
        generated_log(events).write_csv(path)
    return path


def log_of_people(folder: Path, events: int) -> Path:
    """Each patient has two cases."""
    patient = pl.format("P{}", pl.col("case_id").str.slice(1).cast(pl.Int64) // 2)
    generated_log(events).with_columns(patient=patient).write_csv(path := folder / f"people-{events}.csv")
    return path


def wide_log(folder: Path, activities: int) -> tuple[Path, Path]:
    """Ten events for each activity, in cases of ten, and the file of their names."""
    names = pl.Series([f"Step {number}" for number in range(activities)])
    events = names.gather(np.random.default_rng(0).permutation(10 * activities) % activities)
    frame = pl.DataFrame({"case_id": np.arange(len(events)) // 10, "activity": events})
    frame = frame.with_columns(timestamp=pl.from_epoch(1_640_995_200 + 60 * pl.int_range(pl.len())))
    frame.write_csv(path := folder / f"wide-{activities}.csv")
    path.with_suffix(".txt").write_text("\n".join(names))
    return path, path.with_suffix(".txt")
