"""What a job does, in its own process: calls of the public API, with results as plain data."""

import csv
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import polars as pl

import incrowd
from incrowd import examples, report
from incrowd.core import progress
from incrowd.core.settings_file import PACKAGES
from incrowd.core.wording import listed

Plain = dict[str, Any]

_MOST_LINES = 1000  # Of a hierarchy or a list of labels that is shown.
_SHOWN_ROWS, _LONGEST_CELL = 12, 80


def example(shape: str, output: str) -> Plain:
    makers: dict[str, Callable[[], pl.DataFrame]] = {
        "table": examples.patients,
        "purchases": examples.purchases,
        "log": lambda: examples.visits(1500),  # Enough for differential privacy.
    }
    makers[shape]().write_csv(output)
    return {}


def inspect(data: str, settings: Plain) -> Plain:
    found = incrowd.inspect(data, **settings)
    return {**found.to_dict(), "head": _cells(found.head)}


def risk(shape: str, data: str, settings: Plain) -> Plain:
    """The first figure is the headline."""
    found, about = _verbs(shape).risk(data, **settings), {}
    if shape == "table":
        figures = {
            "of the people are like nobody else in what could be known": found.unique_share,
            "Matched rightly by someone who tries to match everyone": found.marketer_risk,
            "The chance for the most exposed person": found.prosecutor_risk,
        }
        figures |= {
            f"People whose {name} is disclosed": each.disclosed_share for name, each in found.disclosure.items()
        }
        sets = sorted(found.unique_sets, key=lambda each: -each.unique_rows)[:4]
        about = {" + ".join(each.columns): each.unique_rows / found.rows for each in sets}
    elif shape == "purchases":
        figures = {
            "of the customers have a set of items that nobody else has": found.unique_share,
            "Matched rightly by someone who knows their items": found.jaccard_reidentification,
        }
        about = {f"{count} of their items": share for count, share in found.singled_out.items()}
    else:
        figures = {
            f"of the cases can be singled out by knowing {found.knowledge}": found.trace_uniqueness,
            "Cases alone with their sequence of activities": found.variant_uniqueness,
        }
        if found.case_attributes:
            figures[f"Cases singled out by {listed(found.case_attributes, 3)}"] = found.case_uniqueness
    return {
        "figures": list(figures.items()),
        "telling": list(about.items()),
        "warnings": getattr(found, "warnings", ()),
        "summary": found._repr_html_(),
    }


def labels(data: str, column: str, settings: Plain) -> Plain:
    """What a column's fixed rule gives, and to how many rows."""
    released = incrowd.tables.protect(data, method="rules", person="", quasi=[column], **settings).data[column]
    counts = released.rename("label").value_counts()
    number = pl.col("label").cast(pl.String).str.extract(r"(-?\d+\.?\d*)").cast(pl.Float64)
    is_open_below = pl.col("label").cast(pl.String).str.starts_with("<")
    ordered = counts.sort(number, ~is_open_below, "label", nulls_last=True)
    return {"counts": ordered.head(_MOST_LINES).rows(), "values": len(counts)}


def hierarchy(data: str, column: str, settings: Plain) -> Plain:
    settings = {"hierarchy": {column: ""}, **settings}
    with tempfile.TemporaryDirectory() as folder:
        found = incrowd.inspect(data, shape="table", hierarchies=folder, **settings)
        with Path(found.hierarchies[column]).open(encoding="utf-8", newline="") as file:
            lines = list(csv.reader(file, delimiter=";"))
    step = 1 if len(lines) <= _MOST_LINES else len(lines) // 20
    return {"lines": lines[::step], "values": len(lines), "meanings": found.value_labels(column)}


def sweep(shape: str, data: str, settings: Plain) -> Plain:
    found: Plain = _verbs(shape).frontier(data, **settings).to_dict()
    return {**found, "epsilons": [each["epsilon"] for each in found["points"] if each["epsilon"]]}


def trial(shape: str, data: str, settings_file: str, output: str, private: str) -> Plain:
    """It reads the settings from the file that the user gets, so the command that repeats it cannot differ."""
    path, kept = Path(output), Path(private)
    with progress.task("Protecting", 0):
        release = _verbs(shape).protect(data, settings=settings_file)
    with progress.task("Writing and verifying", 0):
        written = release.write(path, mapping=None if release.mapping is None else kept / "mapping.csv")
        report.write_codebook(path, path.with_name("codebook.html"))
    with progress.task("Measuring risk and answers", 0):
        made = report.make(release, release=path)
        made.write(kept / "report.html")
    epsilon = release.settings.get("epsilon")
    return {
        "verdict": made.verdict,
        "tone": made.tone,
        "explanation": made.explanation,
        "guarantee": made.guarantee,
        "risks": [
            [each.label, each.before and each.before.value, each.after.value] for each in made.risks if each.after
        ],
        "lost": made.lost,
        "moved": made.moved,
        "not_covered": made.not_covered,
        "treatments": dict(release.treatments),
        "left_out": release.left_out,
        "notes": [*release.notes, *written.file_notes],
        "head": _cells(_sample(release.data, shape)),
        "epsilons": [] if epsilon is None else [str(epsilon)],
    }


def _verbs(shape: str) -> Any:
    return import_module(f"incrowd.{PACKAGES[shape]}")


def _sample(release: pl.DataFrame, shape: str) -> pl.DataFrame:
    """A table's release is sorted, so its first rows are all alike. A history is best seen in one piece."""
    return release.gather_every(release.height // _SHOWN_ROWS + 1) if shape == "table" else release


def _cells(frame: pl.DataFrame) -> Plain:
    rows = frame.head(_SHOWN_ROWS).rows()
    return {
        "columns": frame.columns,
        "rows": [[None if cell is None else str(cell)[:_LONGEST_CELL] for cell in row] for row in rows],
    }


TASKS: dict[str, Callable[..., Plain]] = {
    each.__name__: each for each in (example, inspect, risk, labels, hierarchy, sweep, trial)
}
