"""A trial's files. Those for the recipient and the private ones have folders, addresses and names of their own."""

import asyncio
import zipfile
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse

from incrowd.io.atomic import replacing
from incrowd.workbench import job_settings
from incrowd.workbench.bench import Bench
from incrowd.workbench.folder import Entry
from incrowd.workbench.projects import Project, Run
from incrowd.workbench.web.replies import TheBench, TheProject, trial_of

router = APIRouter(prefix="/projects/{project_id}/trials/{number}")

Side = Literal["public", "private"]

# A report has styles of its own and no script. It gets no origin, so it can ask nothing of the workbench.
_OF_A_PAGE = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"


def files_of(bench: Bench, project: Project, trial: Run, side: str) -> list[Entry]:
    """The release comes first. A trial that did not end well has none."""
    folder = bench.projects.trial_path(project, trial, side)
    paths = folder.iterdir() if trial.outcome and folder.is_dir() else ()
    files = (each for each in paths if each.is_file() and not each.is_symlink() and each.suffix != ".toml")
    return sorted((Entry(each.name, each.stat().st_size) for each in files), key=_order)


@router.get("/release.zip")
async def bundle(bench: TheBench, project: TheProject, number: int) -> Response:
    trial = trial_of(project, number)
    files = [_file(bench, project, trial, "public", each.name) for each in files_of(bench, project, trial, "public")]
    if not files:
        raise HTTPException(404, "This trial has no release.")
    await asyncio.to_thread(_pack, files, path := bench.projects.trial_path(project, trial, "release.zip"))
    return FileResponse(path, filename=f"release-{number}.zip")


@router.get("/settings")
async def settings(bench: TheBench, project: TheProject, number: int) -> Response:
    """Written anew, so that its paths are right after the folder has moved."""
    trial = trial_of(project, number)
    return _text(job_settings.settings_file(trial, bench.folder), job_settings.settings_name(trial))


@router.get("/command")
async def command(bench: TheBench, project: TheProject, number: int) -> Response:
    line = job_settings.command(project, trial_of(project, number), bench.folder)
    return _text(f"#!/bin/sh\n{line}\n", f"trial-{number}.sh")


@router.get("/{side}/{name}")
async def one_file(
    bench: TheBench, project: TheProject, number: int, side: Side, name: str, view: bool = False
) -> Response:
    path = _file(bench, project, trial_of(project, number), side, name)
    if view and path.suffix == ".html":
        return FileResponse(path, headers={"Content-Security-Policy": _OF_A_PAGE})
    saved_as = name if side == "public" else f"PRIVATE-trial-{number}-{name}"
    return FileResponse(path, media_type="application/octet-stream", filename=saved_as)


def _file(bench: Bench, project: Project, trial: Run, side: str, name: str) -> Path:
    if name not in (each.name for each in files_of(bench, project, trial, side)):
        raise HTTPException(404, "This trial has no such file.")
    return bench.projects.trial_path(project, trial, side, name)


def _order(file: Entry) -> tuple[bool, bool, int]:
    return not file.name.startswith(("release", "report")), file.name.endswith(".json"), len(file.name)


def _text(text: str, name: str) -> Response:
    return Response(text, media_type="text/plain", headers={"Content-Disposition": f'attachment; filename="{name}"'})


def _pack(files: list[Path], path: Path) -> None:
    with replacing([path]) as (draft,), zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for file in files:
            archive.write(file, file.name)
