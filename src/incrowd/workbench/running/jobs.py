"""Jobs as the server sees them. They run in other processes, so a crash or a cancel costs only the job."""

import asyncio
import os
import shutil
import sys
import tempfile
import time
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

CANCELLED = "You cancelled this job. Your settings are kept."
KILLED = "The job's process was stopped, perhaps for lack of memory. Your settings are kept."

_LONGEST_REPLY = 2**28


@dataclass(eq=False)
class Job:
    task: str
    arguments: dict[str, Any]
    scratch: Path  # Where its temporary files may go: in the project's folder.
    on_end: Callable[["Job"], None] = lambda job: None
    step: str = "Waiting for another job"
    share: float | None = None
    notices: list[str] = field(default_factory=list)
    started: float | None = None
    outcome: dict[str, Any] | None = None
    problem: str | None = None
    epsilon: str = "0"  # What its problem cost, if that tells of the data.

    @property
    def has_ended(self) -> bool:
        return self.outcome is not None or self.problem is not None

    @property
    def seconds(self) -> float:
        return 0 if self.started is None else time.monotonic() - self.started


class Lane:
    """Its jobs run in turn, in a process that is kept, since loading the libraries takes longer than most jobs."""

    def __init__(self, home: Path) -> None:
        self._home, self._turn = home, asyncio.Lock()
        self._process: Process | None = None
        self._tasks: dict[Job, asyncio.Task[None]] = {}

    def start(self, job: Job) -> Job:
        self._tasks[job] = asyncio.create_task(self._run(job))
        return job

    async def cancel(self, job: Job) -> None:
        if task := self._tasks.get(job):
            await asyncio.sleep(0)  # A task that is cancelled before its first step would skip its clean-up.
            task.cancel()
            await asyncio.wait([task])

    async def wait(self, job: Job, seconds: float | None) -> None:
        if task := self._tasks.get(job):
            await asyncio.wait([task], timeout=seconds)

    async def warm_up(self) -> Process:
        if self._process is None or self._process.returncode is not None:
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", f"{__package__}.worker"),  # With -P, no file in the folder is imported.
                stdin=PIPE,
                stdout=PIPE,
                stderr=DEVNULL,  # A library's complaint may quote a cell.
                env={**os.environ, "TMPDIR": str(self._home), "POLARS_TEMP_DIR": str(self._home / ".polars")},
                limit=_LONGEST_REPLY,
                start_new_session=True,
            )
        return self._process

    async def close(self) -> None:
        for job in reversed(list(self._tasks)):
            await self.cancel(job)
        await self._kill()

    async def _run(self, job: Job) -> None:
        try:
            async with self._turn:
                job.step, job.started = "Starting", time.monotonic()
                scratch = tempfile.mkdtemp(prefix=".job-", dir=job.scratch)
                try:
                    await self._exchange(job, scratch)
                finally:
                    if not job.has_ended:
                        await self._kill()
                    shutil.rmtree(scratch, ignore_errors=True)
        except asyncio.CancelledError:
            job.problem = CANCELLED
        except (OSError, ValueError):
            pass
        job.problem = job.problem or (None if job.has_ended else KILLED)
        del self._tasks[job]
        job.on_end(job)

    async def _exchange(self, job: Job, scratch: str) -> None:
        process = await self.warm_up()
        assert process.stdin
        assert process.stdout
        request = {"task": job.task, "arguments": job.arguments, "scratch": scratch}
        process.stdin.write(msgspec.json.encode(request) + b"\n")
        await process.stdin.drain()
        while not job.has_ended and (line := await process.stdout.readline()).endswith(b"\n"):
            reply = msgspec.json.decode(line)
            job.outcome, job.problem = reply.get("outcome"), reply.get("problem")
            job.epsilon = reply.get("epsilon", "0")
            if "step" in reply:
                job.step, job.share = reply["step"], reply["share"]
            if "notice" in reply:
                job.notices.append(reply["notice"])

    async def _kill(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate(b"")
