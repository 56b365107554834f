"""One column of a table: its order, its bands and its hierarchy."""

import csv
import re
from itertools import islice
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from msgspec import Struct

from incrowd.core.errors import IncrowdError, SettingsError
from incrowd.workbench import job_settings
from incrowd.workbench.bench import Bench
from incrowd.workbench.projects import Project
from incrowd.workbench.running.jobs import Job
from incrowd.workbench.shapes import KINDS, SHAPES, names_in, set_rule
from incrowd.workbench.web.actions import saved
from incrowd.workbench.web.pages import Step
from incrowd.workbench.web.replies import TheBench, TheProject, body_of, receive_file

router = APIRouter(prefix="/projects/{project_id}")

_EDITED = "edited.csv"
_MOST_LINES = 1000
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


class _Rule(Struct):
    column: str
    option: Literal["recode", "hierarchy", "ordinal"]
    value: str = ""
    how: Literal["rule", "cuts", "top", "bottom", "prefix"] = "rule"
    lines: list[list[str]] | None = None  # From a grid, in place of a value.


@router.get("/columns/{position}")
async def editor(request: Request, bench: TheBench, project: TheProject, position: int) -> Response:
    step = await Step.of(request, bench, project)
    if not step.inspection.outcome:
        return step.page("column", column=None)
    if project.shape != "table" or not 0 <= position < len(step.columns):
        raise HTTPException(404, "The table has no such column.")
    column, reading = step.columns[position], job_settings.for_reading(project)
    name = column["name"]
    rules = {option: project.settings.get(option, {}).get(name) for option in ("recode", "hierarchy", "ordinal")}
    kind = next((each for each in KINDS if name in names_in(project.settings.get(each))), column["kind"])
    labels = None
    if rules["recode"]:
        labels = await bench.look(project, "labels", {**reading, "recode": {name: rules["recode"]}}, column=name)
    rule = None if rules["recode"] else rules["hierarchy"]
    built = await bench.look(
        project, "hierarchy", {**reading, **({"hierarchy": {name: rule}} if rule else {})}, column=name
    )
    renamed = {line[0]: line for line in _edited(bench, project, str(rules["recode"]).removeprefix("replace:")) if line}
    if labels:
        levels = [[str(label), "*"] for label, _ in _whole(labels, "counts") if label is not None]
    else:
        levels = _whole(built)
    return step.page(
        "column",
        column=column,
        kind=kind,
        rules=rules,
        parts_of_rule=_parts(rules["recode"]),
        labels=labels,
        built=built,
        meanings=(built.outcome or {}).get("meanings", {}),
        levels=_edited(bench, project, rules["hierarchy"]) or levels,
        merges=list(({line[0]: line[:1] for line in _whole(built) if line} | renamed).values()),
    )


@router.post("/rule")
async def set_column_rule(request: Request, bench: TheBench, project: TheProject) -> Response:
    given = await body_of(request, _Rule)
    if given.option not in SHAPES[project.shape].options:
        raise HTTPException(400, "Only a table's columns have rules.")
    rule: Any = _spelled(given.how, given.value.strip()) or None
    if given.how in ("top", "bottom"):
        ends = _parts(project.settings.get("recode", {}).get(given.column)) | {given.how: given.value.strip()}
        rule = ",".join(f"{how}:{ends[how]}" for how in ("bottom", "top") if ends.get(how)) or None
    if given.option == "ordinal":
        rule = [line.strip() for line in given.value.splitlines() if line.strip()]
    elif given.lines is not None:
        lines = [[*line[:1], *(cell.strip() for cell in line[1:] if cell.strip())] for line in given.lines]
        if given.option == "recode":
            lines = [line for line in lines if len(line) > 1]
        rule = ("replace:" if given.option == "recode" else "") + _stored(bench, project, lines) if lines else None
    set_rule(project.settings, given.option, given.column, rule)
    return saved(request, bench, project)


@router.post("/hierarchy-file")
async def upload_hierarchy(request: Request, bench: TheBench, project: TheProject, name: str, to: str) -> Response:
    await receive_file(request, path := bench.projects.new_file(project.id, name))
    set_rule(project.settings, "hierarchy", to, bench.folder.name_of(path))
    return saved(request, bench, project)


def _spelled(how: str, text: str) -> str:
    if how == "rule" or not text:
        return text
    numbers = re.split(r"[,;]?\s+|;", text.strip(",;"))
    if len(numbers) == 1 and text.count(",") > 1:
        numbers = text.split(",")
    if not all(map(_NUMBER.fullmatch, numbers)) or (how != "cuts" and len(numbers) > 1):
        example = "numbers with a comma and a space between them, such as 30, 45, 65" if how == "cuts" else "one number"
        raise SettingsError(f"Give {example}. A fraction takes a point.")
    return f"..{'..'.join(sorted(set(numbers), key=float))}.." if how == "cuts" else f"{how}:{numbers[0]}"


def _parts(rule: str | None) -> dict[str, str]:
    """What the simple fields show of a rule."""
    if bands := re.fullmatch(r"\.\.([\d.-]+)\.\.", rule or ""):
        return {"cuts": ", ".join(bands[1].split(".."))}
    return dict(re.findall(r"(?:^|,)(top|bottom|prefix):([\d.-]+)", rule or ""))


def _whole(job: Job, key: str = "lines") -> list[list[Any]]:
    """Of a long list there is only a sample, which must not be saved in its place."""
    found = job.outcome or {}
    return found[key] if found and len(found[key]) == found["values"] else []


def _stored(bench: Bench, project: Project, lines: list[list[str]]) -> str:
    path = bench.projects.new_file(project.id, _EDITED)
    with path.open("x", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=";", lineterminator="\n").writerows(lines)
    return bench.folder.name_of(path)


def _edited(bench: Bench, project: Project, rule: str | None) -> list[list[str]]:
    """The lines as they were saved here, so that faulty ones can be mended."""
    try:
        path = bench.folder.inside(rule or "")
        if path.parent != bench.projects.path(project.id, "files") or not path.match("edited*.csv"):
            return []
        with path.open(encoding="utf-8", newline="") as file:
            lines = list(islice(csv.reader(file, delimiter=";"), _MOST_LINES + 1))
    except (IncrowdError, OSError, ValueError, csv.Error):
        return []
    return lines if len(lines) <= _MOST_LINES else []
