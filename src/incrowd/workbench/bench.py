"""A running workbench: its projects, and the jobs that look at their data and make their releases."""

import asyncio
import os
import secrets
import shutil
from contextlib import suppress
from copy import deepcopy
from decimal import Decimal
from typing import Any

import msgspec

from incrowd.core.errors import IncrowdError, SettingsError
from incrowd.core.urls import parse_url
from incrowd.workbench import job_settings, purposes
from incrowd.workbench.folder import SQLITE, Folder
from incrowd.workbench.projects import Project, Projects, Run, Settings, Source, Spending
from incrowd.workbench.running.jobs import Job, Lane
from incrowd.workbench.shapes import READING, SHAPES

INTERRUPTED = "The workbench was stopped while this ran. Your settings are kept."

_KEPT_LOOKS = 64
_GLANCE_SECONDS = 0.3  # A page waits this long for a job, so that a quick one shows no spinner.
_WORTH_FINISHING = 2  # Seconds. Stopping a job costs a new process, so a young one is left to end.
_PARAMETERS = frozenset(("host", "port", "dbname", "user", "password", "sslmode", "options", "channel_binding"))


class Bench:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.projects = folder, Projects(folder)
        # Two, so that roles can be changed while a release is made.
        self.looking, self._making = Lane(self.projects.home), Lane(self.projects.home)
        self._looks: dict[tuple[str, bytes], Job] = {}
        self._runs: dict[tuple[str, int], Job] = {}
        self._addresses: dict[str, str] = {}  # With their passwords, which never reach the disk.

    async def close(self) -> None:
        await self.looking.close()
        await self._making.close()

    def create(self, source: Source, project_id: str | None = None) -> Project:
        project_id = project_id or self.projects.new_id(source.name)
        project = Project(id=project_id, source=source, settings=dict(purposes.STARTING["table"]))
        self.projects.save(project)
        return project

    def file_source(self, name: str) -> Source:
        return Source(file=self.folder.name_of(self.folder.input(name)), is_sqlite=name.lower().endswith(SQLITE))

    def database_source(self, address: str) -> Source:
        url = parse_url(address)
        if url.file is not None:
            return Source(file=self.folder.name_of(self.folder.input(str(url.file))), is_sqlite=True)
        if others := sorted(url.parameters - _PARAMETERS):
            raise SettingsError(
                f"The address may not have {others[0]}, which could name a file outside the folder. Leave it out, or "
                "set it in the environment that the workbench starts in."
            )
        return Source(url=url.shown)

    def connect(self, project: Project, address: str) -> None:
        if self.database_source(address) != project.source:
            raise SettingsError("That is another database than this project's. Start a new project for it.")
        self._addresses[project.id] = address

    def set_shape(self, project: Project, shape: Any) -> None:
        """The settings of the shape that is left are kept, in case the change was a slip."""
        if shape != project.shape:
            reading = {name: value for name, value in project.settings.items() if name in READING}
            if not project.are_roles_suggested:
                project.shelved[project.shape] = project.settings
            project.are_roles_suggested = shape not in project.shelved
            own = project.shelved.pop(shape, purposes.STARTING[shape])
            project.settings = {name: value for name, value in own.items() if name not in READING} | reading
            project.shape, project.extension = shape, None

    async def delete(self, project: Project) -> None:
        for key in [key for key in self._looks if key[0] == project.id]:
            await self.looking.cancel(self._looks.pop(key))
        for number in [number for owner, number in self._runs if owner == project.id]:
            await self.cancel(project, number)
        self._addresses.pop(project.id, None)
        self.projects.delete(project.id)

    async def inspection(self, project: Project) -> Job:
        shape = {} if project.is_shape_guessed else {"shape": project.shape}
        job = await self.look(project, "inspect", job_settings.for_reading(project), more=shape)
        if job.outcome:
            before = msgspec.json.encode(project)
            if project.is_shape_guessed:
                self.set_shape(project, job.outcome["shape"])
            if project.are_roles_suggested and job.outcome["shape"] == project.shape:
                SHAPES[project.shape].suggest(job.outcome["roles"], project.settings)
            if msgspec.json.encode(project) != before:
                self.projects.save(project)
        return job

    async def look(
        self, project: Project, task: str, settings: Settings, more: Settings | None = None, **arguments: Any
    ) -> Job:
        """A job that changes nothing. Its result is kept in memory for as long as its input is the same."""
        job = Job(task, arguments, self.projects.path(project.id))
        try:
            if task == "risk":
                job_settings.require_roles(project)
            arguments["data"] = self._data(project)
            arguments["settings"] = self._checked(project, settings) | (more or {})
            files = job_settings.files_named(arguments["settings"], SHAPES[project.shape].options)
        except IncrowdError as error:
            job.problem = str(error)
            return job
        key = project.id, msgspec.json.encode([task, arguments, self._stamp(project, files)])
        if key in self._looks:
            self._looks[key] = self._looks.pop(key)  # Those that were used last are kept longest.
        else:
            outdated = [each for (owner, _), each in self._looks.items() if owner == project.id and each.task == task]
            self._looks[key] = self.looking.start(job)
            for each in (each for each in outdated if not each.has_ended):
                self._looks = {key: kept for key, kept in self._looks.items() if kept is not each}
                if each.started:
                    await self.looking.wait(each, max(_WORTH_FINISHING - each.seconds, 0))
                await self.looking.cancel(each)
            for old in list(self._looks)[:-_KEPT_LOOKS]:
                del self._looks[old]
        job = self._looks.get(key, job)
        await self.looking.wait(job, _GLANCE_SECONDS)
        return job

    async def cancel_looks(self, project: Project) -> None:
        for job in reversed([job for (owner, _), job in self._looks.items() if owner == project.id]):
            await self.looking.cancel(job)

    def forget_looks(self, project: Project) -> None:
        self._looks = {key: job for key, job in self._looks.items() if key[0] != project.id or not job.has_ended}

    def start_trial(self, project: Project) -> None:
        job_settings.require_roles(project)
        if job_settings.needs_key(project.settings):
            key = self.projects.new_file(project.id, "secret.key")
            key.touch(0o600)
            key.write_text(secrets.token_hex(32) + "\n")
            project.settings["key_file"] = self.folder.name_of(key)
        settings, unused = job_settings.for_protect(project)
        job_settings.require_resource(settings)
        trial = Run(number=project.runs + 1, shape=project.shape, settings=deepcopy(settings), unused=unused)
        trial.chosen, trial.extension = deepcopy(project.settings), self.extension(project)
        text, data = job_settings.settings_file(trial, self.folder), self._data(project)
        public, private = (self.projects.trial_path(project, trial, each) for each in ("public", "private"))
        for each in (public.parent, public, private):
            each.mkdir(mode=0o700, exist_ok=True)
        (file := private / job_settings.settings_name(trial)).write_text(text, encoding="utf-8")
        project.trials.append(trial)
        output = public / f"release.{trial.extension}"
        self._start(
            project, trial, "trial", data=data, settings_file=str(file), output=str(output), private=str(private)
        )

    def start_sweep(self, project: Project) -> None:
        job_settings.require_roles(project)
        settings, unused = job_settings.for_sweep(project)
        arguments = {"data": self._data(project), "settings": self._checked(project, settings)}
        project.sweep = Run(number=project.runs + 1, shape=project.shape, settings=deepcopy(settings), unused=unused)
        self._start(project, project.sweep, "sweep", **arguments)

    def job_of(self, project: Project, run: Run) -> Job | None:
        """None once it has ended."""
        job = self._runs.get((project.id, run.number))
        if job is None and run.outcome is None and run.problem is None:
            self._end(project, run, None, INTERRUPTED)
        return job

    async def cancel(self, project: Project, number: int) -> None:
        if job := self._runs.get((project.id, number)):
            await self._making.cancel(job)

    async def remove(self, project: Project, trial: Run) -> None:
        await self.cancel(project, trial.number)
        project.trials = [each for each in project.trials if each is not trial]
        self.projects.save(project)
        await asyncio.to_thread(shutil.rmtree, self.projects.trial_path(project, trial), ignore_errors=True)

    def extension(self, project: Project) -> str:
        """Unless one was chosen, that of the input if it can be written."""
        possible = SHAPES[project.shape].extensions
        own = (project.source.file or "").lower().removesuffix(".gz").rpartition(".")[2]
        return next(each for each in (project.extension, own, "csv") if each is not None and each in possible)

    def _start(self, project: Project, run: Run, task: str, **arguments: Any) -> None:
        def on_end(job: Job) -> None:
            del self._runs[project.id, run.number]
            if cost := Decimal(job.epsilon):
                project.spent.append(Spending(cost, "Refusals"))
            self._end(project, run, job.outcome, job.problem)

        project.runs = run.number
        self.projects.save(project)
        job = Job(task, {"shape": run.shape, **arguments}, self.projects.path(project.id), on_end)
        self._runs[project.id, run.number] = self._making.start(job)

    def _end(self, project: Project, run: Run, outcome: dict[str, Any] | None, problem: str | None) -> None:
        """The epsilon is booked in the same write that lets a result be seen. A run that failed leaves nothing."""
        run.outcome, run.problem = outcome, problem
        if outcome is None:
            shutil.rmtree(self.projects.trial_path(project, run), ignore_errors=True)
        else:
            by = "A sweep" if "points" in outcome else f"Trial {run.number}"
            project.spent += [Spending(Decimal(each), by) for each in outcome["epsilons"]]
        self.projects.save(project)

    def _checked(self, project: Project, settings: Settings) -> Settings:
        return job_settings.checked(settings, SHAPES[project.shape].options, self.folder)

    def _data(self, project: Project) -> str:
        if project.source.file is None:
            self.database_source(str(project.source.url))  # The project's file may be somebody else's.
            return self._addresses.get(project.id, str(project.source.url))
        return job_settings.data_of(project.source, self.folder)

    def _stamp(self, project: Project, files: list[str]) -> object:
        """It changes with any file that is read: the input or its parts, SQLite's log, and those of the options."""
        paths, found = [self.folder.inside(each) for each in files], []
        if project.source.file is not None:
            data = self.folder.inside(project.source.file)
            paths += sorted(data.iterdir()) if os.path.isdir(data) else [data, data.with_name(f"{data.name}-wal")]  # noqa: PTH112
        for path in paths:
            with suppress(OSError):
                if (status := path.stat()).st_size:
                    found.append((path.name, status.st_mtime_ns, status.st_size))
        return found
