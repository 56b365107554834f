"""The five steps of a project."""

from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response

from incrowd.core.errors import IncrowdError, SettingsError
from incrowd.io.formats import format_of, is_xes
from incrowd.io.reading import applies_to
from incrowd.workbench import job_settings, purposes
from incrowd.workbench.bench import Bench
from incrowd.workbench.projects import Project, Run, Source
from incrowd.workbench.running.jobs import Job
from incrowd.workbench.shapes import KINDS, READING, SHAPES, names_in
from incrowd.workbench.web import downloads
from incrowd.workbench.web.fields import BY_COLUMN, Form
from incrowd.workbench.web.frontier_chart import chart_of
from incrowd.workbench.web.replies import LARGEST_UPLOAD, TheBench, TheProject, page, trial_of

router = APIRouter(prefix="/projects/{project_id}")

_OF_XES = {"case": "case:concept:name", "activity": "concept:name", "time": "time:timestamp"}
_OF_THE_COMMAND = ("--shape", "in the draft")  # Notes that only `incrowd inspect` has a use for.


class Step:
    """What every page of a project has."""

    def __init__(self, request: Request, bench: Bench, project: Project, inspection: Job) -> None:
        self._request, self._bench, self._project, self.inspection = request, bench, project, inspection
        self.columns: list[dict[str, Any]] = inspection.outcome["columns"] if inspection.outcome else []
        self.shape = SHAPES[project.shape]
        self.form = Form(project, bench.folder, [each["name"] for each in self.columns])

    @classmethod
    async def of(cls, request: Request, bench: Bench, project: Project) -> "Step":
        return cls(request, bench, project, await bench.inspection(project))

    def page(self, name: str, **content: Any) -> Response:
        project, spent = self._project, self._bench.projects.spent_on(self._project)
        is_private = project.shape == "log" and purposes.applies("log", project.settings, "epsilon")
        shared = {
            "project": project,
            "base": f"{self._request.app.state.root}/projects/{quote(project.id)}",
            "shape": self.shape,
            "form": self.form,
            "inspection": self.inspection,
            "columns": self.columns,
            "files": [each.name for each in self._bench.folder.entries() if each.size is not None],
            "largest": LARGEST_UPLOAD,
            "spent": spent,
            "total": f"{sum((each.epsilon for each in spent), Decimal()).normalize():f}",
            "is_private": is_private,
            "title_of": purposes.title_of,
        }
        return page(self._request, f"{name}.html", **shared, **content)


@router.get("/data")
async def data(request: Request, bench: TheBench, project: TheProject) -> Response:
    step, family = await Step.of(request, bench, project), _family(project.source)
    names = [name for name in READING if (family != "XES" and applies_to(family, name)) or name in project.settings]
    notes = (step.inspection.outcome or {}).get("notes", ())
    notes = [note for note in notes if not any(mark in note for mark in _OF_THE_COMMAND)]
    return step.page("data", shapes=SHAPES, reading=step.form.fields(names), notes=notes, kinds=KINDS)


@router.get("/columns")
async def columns(request: Request, bench: TheBench, project: TheProject) -> Response:
    step, risk = await Step.of(request, bench, project), None
    if step.columns:
        risk = await bench.look(project, "risk", job_settings.for_risk(project), shape=project.shape)
    declared = {column: kind for kind in KINDS for column in names_in(project.settings.get(kind))}
    fixed = {name: role.capitalize() for role, name in _OF_XES.items() if role not in project.settings}
    given = {name for role in step.shape.role_options for name in names_in(project.settings.get(role))}
    names = [each["name"] for each in step.columns]
    named = job_settings.released_without_role(project, names)
    stages = (step.inspection.outcome or {}).get("lifecycle") if job_settings.releases_stages(project) else None
    for each in (each for each in step.columns if each["name"] == stages and each["distinct"] > 1):
        if not step.shape.role_of(each["name"], project.settings):
            named[each["name"]] = "lifecycle"
    return step.page(
        "columns",
        risk=risk,
        kinds=KINDS,
        declared=declared,
        fixed=fixed if is_xes(project.source.file) else {},
        absent=sorted(given - set(names)),
        named=named,
        of_rows=step.form.fields(name for name in job_settings.OF_ROWS if name in step.shape.options),
        attacker=step.form.fields(step.shape.own_options(step.shape.risk)),
    )


@router.get("/protection")
async def protection(request: Request, bench: TheBench, project: TheProject) -> Response:
    step = await Step.of(request, bench, project)

    def applying(*names: str) -> list[str]:
        return [name for name in names if purposes.applies(project.shape, project.settings, name)]

    asked = [
        (number, question, answer, applying(*question.fields, *(answer.fields if answer else ())))
        for number, question, answer in purposes.asked(project.shape, project.settings)
    ]
    elsewhere = {*READING, *step.shape.role_options, *BY_COLUMN, *(name for *_, names in asked for name in names)}
    others = [name for name in step.shape.protect.declared() if name in step.shape.options and name not in elsewhere]
    settings, unused = job_settings.for_protect(project)
    return step.page(
        "protection",
        asked=asked,
        others=step.form.fields(applying(*others)),
        settings=settings,
        unused=unused,
        in_place_of_k=purposes.in_place_of_k(project.shape, project.settings),
        extension=bench.extension(project),
    )


@router.get("/compare")
async def compare(request: Request, bench: TheBench, project: TheProject) -> Response:
    step, sweep = await Step.of(request, bench, project), project.sweep
    jobs = {run.number: bench.job_of(project, run) for run in (*project.trials, *filter(None, [sweep]))}
    made = [each for each in reversed(project.trials) if each.outcome]
    sweeping, _ = job_settings.for_sweep(project)
    return step.page(
        "compare",
        jobs=jobs,
        made=made,
        differing=_differing(made),
        risks=list(dict.fromkeys(label for each in made for label, *_ in (each.outcome or {})["risks"])),
        sweep=sweep,
        is_outdated=sweep is not None and _apart_from_methods(sweep.settings) != _apart_from_methods(sweeping),
        chart=chart_of(sweep.outcome["points"]) if sweep and sweep.outcome else None,
        sweeping=step.form.fields(step.shape.own_options(step.shape.frontier)),
        settings=job_settings.for_protect(project)[0],
    )


@router.get("/release")
async def release(request: Request, bench: TheBench, project: TheProject, trial: int | None = None) -> Response:
    step, made = await Step.of(request, bench, project), [each for each in project.trials if each.outcome]
    chosen = trial_of(project, trial) if trial is not None else made[-1] if made else None
    if chosen is None or chosen.outcome is None:
        running = [(each, job) for each in project.trials if not each.outcome and (job := bench.job_of(project, each))]
        return step.page("release", trial=None, running=running)
    try:
        command = job_settings.command(project, chosen, bench.folder)
    except IncrowdError as error:
        command = f"# {error}"
    public, private = (downloads.files_of(bench, project, chosen, side) for side in ("public", "private"))
    names = {"settings_name": job_settings.settings_name(chosen), "command": command}
    return step.page("release", trial=chosen, made=made, public=public, private=private, **names)


def _family(source: Source) -> str:
    if source.file is None or source.is_sqlite:
        return "database"
    try:
        return format_of(Path(source.file)).family
    except SettingsError:
        return "XES" if is_xes(source.file) else "text"


def _differing(trials: list[Run]) -> list[str]:
    """The settings in which they differ, beside those in their titles."""
    names = dict.fromkeys(name for each in trials for name in each.settings if name not in ("method", "k", "epsilon"))

    def values(name: str) -> set[str]:
        return {repr(each.settings.get(name)) for each in trials if purposes.applies(each.shape, each.settings, name)}

    return [name for name in names if len(values(name)) > 1]


def _apart_from_methods(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name not in ("methods", "ks", "epsilons")}
