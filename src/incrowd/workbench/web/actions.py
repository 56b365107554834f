"""What a project's fields and buttons do. Each changes one thing, and saves it before it answers."""

from copy import deepcopy
from urllib.parse import quote

from fastapi import APIRouter, HTTPException, Request, Response
from msgspec import Struct

from incrowd.core.errors import SettingsError
from incrowd.core.options import Option
from incrowd.core.urls import is_database
from incrowd.workbench import purposes
from incrowd.workbench.bench import Bench
from incrowd.workbench.projects import Extension, Project, Settings, Shape
from incrowd.workbench.shapes import KINDS, SHAPES, set_rule
from incrowd.workbench.web.fields import BY_COLUMN, value_of
from incrowd.workbench.web.replies import TheBench, TheProject, body_of, done, receive_file, trial_of

router = APIRouter(prefix="/projects/{project_id}")


class Change(Struct):
    name: str = ""
    value: str = ""
    section: tuple[str, ...] = ()


class _OfSection(Struct):
    name: str
    value: str
    is_removed: bool = False


class _Shape(Struct):
    value: Shape


class _Extension(Struct):
    value: Extension


class _Answer(Struct):
    question: int
    value: str


class _Trial(Struct):
    instead_of: int | None = None
    method: str | None = None
    k: int | None = None
    epsilon: str | None = None


class _Numbered(Struct):
    number: int


def saved(request: Request, bench: Bench, project: Project, step: str | None = None) -> Response:
    bench.projects.save(project)
    return done(request, step and f"/projects/{quote(project.id)}/{step}")


@router.post("/set")
async def set_option(request: Request, bench: TheBench, project: TheProject) -> Response:
    change, shape = await body_of(request, Change), SHAPES[project.shape]
    option, settings = _place(project, change.name, change.section)
    if is_database(change.value):  # It may hold a password.
        raise SettingsError("A database's address does not belong in this field. Open it from the first page.")
    value = value_of(option, change.value)
    if not change.section and change.name in shape.role_options:
        project.are_roles_suggested = False
        if value and isinstance(value, str):  # The column leaves the role that it had.
            shape.give_role(value, change.name, settings)
    purposes.choose(settings, change.name, value)
    return saved(request, bench, project)


@router.post("/upload")
async def upload(request: Request, bench: TheBench, project: TheProject, name: str, to: str) -> Response:
    """A file for an option. `to` is its name, after its section's option and name if it has those."""
    *section, option = to.split("/")
    _, settings = _place(project, option, tuple(section))
    await receive_file(request, path := bench.projects.new_file(project.id, name))
    settings[option] = bench.folder.name_of(path)
    return saved(request, bench, project)


@router.post("/section")
async def change_section(request: Request, bench: TheBench, project: TheProject) -> Response:
    change = await body_of(request, _OfSection)
    option, title = SHAPES[project.shape].options.get(change.name), change.value.strip()
    if option is None or not option.type.sections or not title.replace("-", "_").isidentifier():
        raise SettingsError("Give it a short name of letters and digits, such as labs.")
    held = project.settings.get(change.name, {}).get(title, {})
    set_rule(project.settings, change.name, title, None if change.is_removed else held)
    return saved(request, bench, project)


@router.post("/shape")
async def set_shape(request: Request, bench: TheBench, project: TheProject) -> Response:
    bench.set_shape(project, (await body_of(request, _Shape)).value)
    project.is_shape_guessed = False
    return saved(request, bench, project)


@router.post("/connect")
async def connect(request: Request, bench: TheBench, project: TheProject) -> Response:
    bench.connect(project, (await body_of(request, Change)).value)
    bench.forget_looks(project)
    return done(request)


@router.post("/role")
async def set_role(request: Request, bench: TheBench, project: TheProject) -> Response:
    change = await body_of(request, Change)
    SHAPES[project.shape].give_role(change.name, change.value, project.settings)
    project.are_roles_suggested = False
    return saved(request, bench, project)


@router.post("/roles")
async def reset_roles(request: Request, bench: TheBench, project: TheProject) -> Response:
    """Back to the suggestion, or with all of a table's quasi-identifiers left out."""
    project.are_roles_suggested = (await body_of(request, Change)).value == "suggested"
    project.settings.pop("quasi", None)
    return saved(request, bench, project)


@router.post("/kind")
async def set_kind(request: Request, bench: TheBench, project: TheProject) -> Response:
    change = await body_of(request, Change)
    for kind in KINDS.keys() & SHAPES[project.shape].options.keys():
        set_rule(project.settings, kind, change.name, [] if kind == change.value else None)
    return saved(request, bench, project)


@router.post("/answer")
async def answer(request: Request, bench: TheBench, project: TheProject) -> Response:
    given = await body_of(request, _Answer)
    for question in purposes.QUESTIONS[project.shape][given.question :][:1]:
        for chosen in (each for each in question.answers if each.label == given.value):
            purposes.give_answer(chosen, project.settings)
    return saved(request, bench, project)


@router.post("/extension")
async def set_extension(request: Request, bench: TheBench, project: TheProject) -> Response:
    project.extension = (await body_of(request, _Extension)).value
    return saved(request, bench, project)


@router.post("/trial")
async def start_trial(request: Request, bench: TheBench, project: TheProject) -> Response:
    """With the project's settings, to which a point of the frontier gives its method and strength."""
    given = await body_of(request, _Trial)
    picked = {"method": given.method, "k": given.k, "epsilon": given.epsilon}
    for name in (name for name, value in picked.items() if value is not None):
        purposes.choose(project.settings, name, picked[name])
    bench.start_trial(project)
    if given.instead_of is not None:
        await bench.remove(project, trial_of(project, given.instead_of))
    return saved(request, bench, project, "compare")


@router.post("/sweep")
async def start_sweep(request: Request, bench: TheBench, project: TheProject) -> Response:
    if project.sweep:
        await bench.cancel(project, project.sweep.number)
    bench.start_sweep(project)
    return saved(request, bench, project, "compare")


@router.post("/restore")
async def restore(request: Request, bench: TheBench, project: TheProject) -> Response:
    trial = trial_of(project, (await body_of(request, _Numbered)).number)
    bench.set_shape(project, trial.shape)
    project.is_shape_guessed = project.are_roles_suggested = False
    # Or a second key would be made, and the pseudonyms would change.
    key = {name: value for name, value in project.settings.items() if name == "key_file"}
    project.settings, project.extension = key | deepcopy(trial.chosen), trial.extension
    return saved(request, bench, project, "protection")


@router.post("/cancel")
async def cancel(request: Request, bench: TheBench, project: TheProject) -> Response:
    await bench.cancel(project, (await body_of(request, _Numbered)).number)
    return done(request)


@router.post("/remove")
async def remove(request: Request, bench: TheBench, project: TheProject) -> Response:
    await bench.remove(project, trial_of(project, (await body_of(request, _Numbered)).number))
    return done(request)


@router.post("/stop-looking")
async def stop_looking(request: Request, bench: TheBench, project: TheProject) -> Response:
    await bench.cancel_looks(project)
    return done(request)


@router.post("/look-again")
async def look_again(request: Request, bench: TheBench, project: TheProject) -> Response:
    bench.forget_looks(project)
    return done(request)


@router.post("/delete")
async def delete(request: Request, bench: TheBench, project: TheProject) -> Response:
    await bench.delete(project)
    return done(request, "/")


def _place(project: Project, name: str, section: tuple[str, ...]) -> tuple[Option, Settings]:
    """The option of a field, and the settings that hold its value."""
    options, settings = SHAPES[project.shape].options, project.settings
    if len(section) == 2 and section[1] in settings.get(section[0], {}) and options[section[0]].type.sections:
        options, settings = options[section[0]].type.sections.declared(), settings[section[0]][section[1]]
    elif section or name in BY_COLUMN:
        options = {}
    if name not in options or options[name].type.sections:
        raise HTTPException(400, "There is no such field. Load the page again.")
    return options[name], settings
