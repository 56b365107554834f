import os
import socket
import subprocess
import sys

import pytest
from commands import COMMAND

from incrowd import joint
from incrowd.joint import crew


class Site:
    """A folder with a plan for three parties on loopback, of whom the last is a helper."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        with socket.socket() as one, socket.socket() as two, socket.socket() as three:
            for each in (one, two, three):
                each.bind(("127.0.0.1", 0))
            self.ports = [each.getsockname()[1] for each in (one, two, three)]
        for name in ("1", "2", "3", "stranger"):
            joint.certificate(folder / name)

    def plan(self, settings='split = "cases"', certificates=("1", "2", "3"), name="plan.toml"):
        lines = ["format_version = 1", 'activities = ["a", "b", "c", "d", "e"]', settings]
        for place, port in enumerate(self.ports):
            lines += ["[[party]]", f'address = "127.0.0.1:{port}"']
            lines += [f'certificate = "{certificates[place]}.crt"'] if certificates else []
        (self.folder / name).write_text("\n".join([*lines, "helper = true"]))
        return self.folder / name

    def start(self, number, log=None, *, plan="plan.toml", key=None, timeout=60):
        words = ["joint", "party", plan, "--party", str(number), "--timeout", str(timeout)]
        words += ["--key", f"{key or number}.key"]
        if log is not None:
            log.write_csv(self.folder / f"log{number}.csv")
            words += [f"log{number}.csv", "-o", f"graph{number}.csv"]
        return self.run(*words)

    def run(self, *words):
        paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]  # noqa: PTH100
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}
        self.processes.append(
            subprocess.Popen([*COMMAND, *words], cwd=self.folder, text=True, env=environment, **pipes)
        )
        return self.processes[-1]


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    for process in site.processes:
        with process:
            process.kill()


@pytest.fixture
def in_workers(monkeypatch):
    """Run some code in each worker before it starts."""

    def prepare(code):
        start = "import asyncio, incrowd.joint.worker as worker; asyncio.run(worker.main())"
        monkeypatch.setattr(crew, "_COMMAND", (sys.executable, "-c", f"{code}\n{start}"))

    return prepare


@pytest.fixture
def learned(monkeypatch):
    """For each run: what every party opened, and how many bytes it sent."""
    runs, compute = [], crew.Crew.compute

    def recording(self, terms, jobs):
        runs.append(compute(self, terms, jobs))
        return runs[-1]

    monkeypatch.setattr(crew.Crew, "compute", recording)
    return runs
