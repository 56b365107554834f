"""The first page, and the ways to start a project: a file, an upload, a database or an example."""

from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from msgspec import Struct

from incrowd.core.errors import InputError
from incrowd.workbench.folder import SQLITE, is_data
from incrowd.workbench.projects import Project, Shape
from incrowd.workbench.running.jobs import Job
from incrowd.workbench.shapes import SHAPES
from incrowd.workbench.web.replies import LARGEST_UPLOAD, TheBench, body_of, done, page, receive_file

router = APIRouter()

_EXAMPLES = {"table": "example-patients.csv", "purchases": "example-sales.csv", "log": "example-visits.csv"}


class _File(Struct):
    name: str


class _Database(Struct):
    address: str
    table: str = ""


class _Example(Struct):
    shape: Shape


@router.get("/")
async def home(request: Request, bench: TheBench, within: str = "") -> Response:
    within = bench.folder.name_of(bench.folder.inside(within)).removesuffix(".")
    entries = [each for each in bench.folder.entries(within) if each.size is None or is_data(each.name)]
    content = {"projects": list(bench.projects), "folder": bench.folder.root, "within": within, "entries": entries}
    return page(request, "home.html", shapes=SHAPES, largest=LARGEST_UPLOAD, **content)


@router.post("/open/file")
async def open_file(request: Request, bench: TheBench) -> Response:
    return _opened(request, bench.create(bench.file_source((await body_of(request, _File)).name)))


@router.post("/open/upload")
async def open_upload(request: Request, bench: TheBench, name: str) -> Response:
    if not is_data(name):
        raise InputError(
            f"{name} is of no known type. Upload CSV, Excel, Parquet, SPSS, Stata, SAS, XES or SQLite "
            f"({', '.join(SQLITE)}), under its usual extension."
        )
    path = bench.projects.new_file(project_id := bench.projects.new_id(name), name)
    try:
        await receive_file(request, path)
    except BaseException:
        bench.projects.delete(project_id)
        raise
    return _opened(request, bench.create(bench.file_source(str(path)), project_id))


@router.post("/open/database")
async def open_database(request: Request, bench: TheBench) -> Response:
    given = await body_of(request, _Database)
    project = bench.create(bench.database_source(given.address), bench.projects.new_id(given.table or "database"))
    bench.connect(project, given.address)
    if table := given.table.strip():
        project.settings["table"] = table
        bench.projects.save(project)
    return _opened(request, project)


@router.post("/open/example")
async def open_example(request: Request, bench: TheBench) -> Response:
    shape = (await body_of(request, _Example)).shape
    path = bench.projects.new_file(project_id := bench.projects.new_id(_EXAMPLES[shape]), _EXAMPLES[shape])
    job = bench.looking.start(Job("example", {"shape": shape, "output": str(path)}, path.parent))
    await bench.looking.wait(job, None)
    if job.problem:
        bench.projects.delete(project_id)
        raise InputError(job.problem)
    return _opened(request, bench.create(bench.file_source(str(path)), project_id))


def _opened(request: Request, project: Project) -> Response:
    return done(request, f"/projects/{quote(project.id)}/data")
