"""What all routes share: finding the project, reading a request, and answering with a page or a problem."""

import traceback
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette import exceptions

from incrowd import __version__
from incrowd.core.errors import IncrowdError, respelled
from incrowd.core.results import percent
from incrowd.workbench.bench import Bench
from incrowd.workbench.projects import Project, Run
from incrowd.workbench.web.wording import label_of, value_in_words

LARGEST_UPLOAD = 2 * 10**9
_LARGEST_REQUEST = 4 * 10**6

Body = TypeVar("Body")

_TEMPLATES = Environment(
    loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
_TEMPLATES.filters |= {"percent": percent, "label": label_of, "words": value_in_words, "thousands": "{:,}".format}
_TEMPLATES.globals |= {"version": __version__}


async def _bench(request: Request) -> Bench:
    bench: Bench = request.app.state.bench
    return bench


TheBench = Annotated[Bench, Depends(_bench)]


async def _project(project_id: str, bench: TheBench) -> Project:
    if project := bench.projects.get(project_id):
        return project
    raise HTTPException(404, "There is no such project. It may have been deleted.")


TheProject = Annotated[Project, Depends(_project)]


def trial_of(project: Project, number: int) -> Run:
    for trial in (each for each in project.trials if each.number == number):
        return trial
    raise HTTPException(404, "There is no such trial. It may have been deleted.")


def page(request: Request, template: str, status: int = 200, /, **content: Any) -> Response:
    html = _TEMPLATES.get_template(template).render(root=request.app.state.root, **content)
    return HTMLResponse(html.encode(errors="replace"), status)


def done(request: Request, go: str | None = None) -> Response:
    """The browser goes to that page, or shows its own anew."""
    return JSONResponse({"go": go and request.app.state.root + go})


async def body_of(request: Request, kind: type[Body]) -> Body:
    _refuse_large(request, _LARGEST_REQUEST)
    try:
        return msgspec.json.decode(await request.body(), type=kind)
    except msgspec.DecodeError:
        raise HTTPException(400, "The request was not understood. Load the page again.") from None


async def receive_file(request: Request, path: Path) -> None:
    """Straight to its place, so that no part of it lies in the machine's folder for temporary files."""
    _refuse_large(request, LARGEST_UPLOAD, " Move a larger file into the workbench's folder.")
    path.touch(0o600, exist_ok=False)
    try:
        with path.open("wb") as file:
            async for chunk in request.stream():
                file.write(chunk)
    except BaseException:
        path.unlink()
        raise


def _refuse_large(request: Request, most: int, way_out: str = "") -> None:
    """The server reads no more than the stated length."""
    if "transfer-encoding" in request.headers or int(request.headers.get("content-length", most + 1)) > most:
        raise HTTPException(413, f"This may have {most // 10**6:,} MB at most, and must state its size.{way_out}")


async def refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, exceptions.HTTPException):
        status, problem = error.status_code, error.detail
    elif isinstance(error, IncrowdError):
        status, problem = 422, respelled(str(error), lambda name, _: f"“{label_of(name)}”")
    elif isinstance(error, OSError):
        status, problem = 422, f"A file could not be read or written: {error.strerror}."
    else:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{type(error).__name__} in {place.filename}, line {place.lineno}"
        status, problem = 500, f"Internal error: {where}. Please report it."
    if request.method == "GET":
        return page(request, "refusal.html", status, problem=problem)
    return JSONResponse({"problem": problem}, status)
