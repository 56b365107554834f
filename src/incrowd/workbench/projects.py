"""What is kept of a project: a private folder with its settings, uploads and trials."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from incrowd.core.errors import IncrowdError, InputError
from incrowd.io.atomic import replacing
from incrowd.workbench.folder import PROJECTS, Folder, plain_name, unused

FORMAT_VERSION = 1

Shape = Literal["table", "purchases", "log"]
Settings = dict[str, Any]  # By option. Paths start from the workbench's folder, and a value may be wrong.
Extension = Annotated[str, msgspec.Meta(pattern=r"^[a-z]+\Z")]

_FILE = "project.json"


class Source(Struct, frozen=True):
    file: str | None = None
    url: str | None = None  # Of a server, without its password.
    is_sqlite: bool = False

    @property
    def name(self) -> str:
        return self.url or Path(self.file or "").name


class Run(Struct, kw_only=True):
    """A trial release or a sweep. With neither outcome nor problem, it is running or was interrupted."""

    number: int
    shape: Shape
    chosen: Settings = {}  # The project's at that time.
    settings: Settings  # What it was given.
    unused: list[str] = []  # Options that were set, and that it does not take.
    extension: Extension = "csv"
    outcome: dict[str, Any] | None = None
    problem: str | None = None


class Spending(Struct):
    epsilon: Decimal
    by: str


class Project(Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    id: str
    source: Source
    shape: Shape = "table"
    is_shape_guessed: bool = True
    are_roles_suggested: bool = True  # Until the user changes one, they follow how the file is read.
    settings: Settings = {}
    shelved: dict[str, Settings] = {}  # Those of the shapes that were tried before.
    extension: Extension | None = None
    trials: list[Run] = []
    sweep: Run | None = None
    runs: int = 0
    spent: list[Spending] = []  # It outlasts the runs, as they cannot be unseen.


class _Versioned(Struct):
    format_version: int


class Projects:
    """Each is read once, and written after every change."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._open = folder, dict[str, Project]()
        self.home = folder.inside(PROJECTS)
        self.home.mkdir(mode=0o700, exist_ok=True)
        self.home.chmod(0o700)
        self.path(".gitignore").write_text("*\n")

    def path(self, *parts: str) -> Path:
        return self._folder.inside(self.home.joinpath(*parts))

    def trial_path(self, project: Project, trial: Run, *parts: str) -> Path:
        return self.path(project.id, f"trial-{trial.number}", *parts)

    def new_file(self, project_id: str, name: str) -> Path:
        (files := self.path(project_id, "files")).mkdir(mode=0o700, exist_ok=True)
        return unused(files / plain_name(name))

    def new_id(self, name: str) -> str:
        path = unused(self.home / (plain_name(name).partition(".")[0]))
        path.mkdir(mode=0o700)
        return path.name

    def get(self, project_id: str) -> Project | None:
        if project_id not in self._open and project_id in self._ids():
            self._open[project_id] = self._read(project_id)
        return self._open.get(project_id)

    def __iter__(self) -> Iterator[Project | tuple[str, str]]:
        """The latest first. One that cannot be read is its id and the cause."""
        for project_id in self._ids():
            try:
                yield from filter(None, [self.get(project_id)])
            except IncrowdError as error:
                yield project_id, str(error)

    def save(self, project: Project) -> None:
        path = self.path(project.id, _FILE)
        with replacing([path], private=[path]) as (draft,):
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(project)))
        self._open[project.id] = project

    def delete(self, project_id: str) -> None:
        self._open.pop(project_id, None)
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path(project_id))

    def remove_scratch(self) -> None:
        """What jobs left when the server was killed."""
        for each in (*self.home.glob("*/.job-*"), *self.home.glob(".polars")):
            shutil.rmtree(self.path(str(each)), ignore_errors=True)

    def spent_on(self, project: Project) -> list[Spending]:
        """A second project on the same data starts no new account."""
        same = (each for each in self if isinstance(each, Project) and each.source == project.source)
        return [spending for each in same for spending in each.spent]

    def _ids(self) -> list[str]:
        files = [each for each in self.home.glob(f"*/{_FILE}") if each.is_file() and not each.parent.is_symlink()]
        return [each.parent.name for each in sorted(files, key=lambda each: -each.stat().st_mtime_ns)]

    def _read(self, project_id: str) -> Project:
        path = self.path(project_id, _FILE)
        try:
            content = path.read_bytes()
            if msgspec.json.decode(content, type=_Versioned).format_version > FORMAT_VERSION:
                raise InputError(f"{path} was written by a newer Incrowd. Upgrade to open it.")
            return msgspec.structs.replace(msgspec.json.decode(content, type=Project), id=project_id)
        except (OSError, msgspec.DecodeError):
            raise InputError(f"{path} is damaged. Restore it, or start a new project.") from None
