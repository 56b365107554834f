import os
import pty
import signal
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from commands import COMMAND, attempt_here, run_here

from incrowd import examples


@pytest.fixture(scope="module")
def large_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "large.csv"
    pl.DataFrame(np.random.default_rng(0).standard_normal((12_000, 4)).round(3)).write_csv(path)
    return path


def test_the_demo_replaces_its_own_files_and_nothing_else(tmp_path):
    examples.patients().write_csv(tmp_path / "example-patients.csv")
    run_here("demo", tmp_path)
    assert len(list(tmp_path.glob("*.html"))) == 6
    truthful = run_here("table", "verify", tmp_path / "example-patients-truthful.csv", "--json")
    assert truthful["smallest_class"] >= 5
    assert "example-patients-truthful.csv" in (tmp_path / "example-patients-codebook.html").read_text()
    assert run_here("table", "verify", tmp_path / "example-patients-safe.csv", "--json")["smallest_class"] >= 5
    (tmp_path / "example-patients.csv").write_text("mine")
    assert attempt_here("demo", tmp_path).returncode == 2
    assert (tmp_path / "example-patients.csv").read_text() == "mine"


def test_json_and_exit_statuses(tmp_path, people_csv):
    out, link = tmp_path / "out.csv", tmp_path / "link.csv"
    assert run_here("table", "risk", people_csv, "--json")["unique_share"] == 1
    summary = run_here("table", "protect", people_csv, "-o", out, "-k", 3, "--mapping", link, "--json")
    assert run_here("table", "compare", people_csv, out, "--mapping", link, "--json")["loss"] == pytest.approx(
        summary["loss"]
    )
    assert attempt_here("table", "verify", out).returncode == 0
    assert attempt_here("table", "verify", people_csv, "-k", 3).returncode == 1


@pytest.mark.parametrize("options", [("-k", 1), ("-k", "x"), ("-k", 3, "--quasi", "agee"), ("-k", 3, "--nope"), ()])
def test_bad_usage_gives_status_2_and_no_output(tmp_path, people_csv, options):
    done = attempt_here("table", "protect", people_csv, "-o", tmp_path / "out.csv", *options)
    assert (done.returncode, done.stdout, done.stderr.count("Error")) == (2, "", 1)
    assert list(tmp_path.iterdir()) == [people_csv]


def test_the_bytes_do_not_depend_on_the_number_of_threads(tmp_path, large_csv):
    examples.purchases(3000).select("customer_id", "item").write_csv(sales := tmp_path / "sales.csv")
    jobs = {
        "search.parquet": ["table", "protect", str(large_csv), "--effort", "fast"],
        "tree.csv.gz": ["table", "protect", str(large_csv), "--method", "mst-centroid"],
        "sales.csv": ["purchases", "protect", str(sales), "--effort", "fast"],
    }
    script = f"from incrowd.cli.app import app\nfor name, words in {jobs}.items():\n"
    script += "    app([*words, '-k', '3', '-o', sys.argv[1] + name], standalone_mode=False)"
    for threads in "15":
        counts = dict.fromkeys(("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OPENBLAS_NUM_THREADS"), threads)
        words = [sys.executable, "-c", f"import sys\n{script}", tmp_path / threads]
        subprocess.run(words, env=os.environ | counts, check=True)
    for name in jobs:
        assert (tmp_path / f"1{name}").read_bytes() == (tmp_path / f"5{name}").read_bytes(), name


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_long_work_shows_a_bar_and_stops_cleanly(tmp_path, large_csv, stop):
    out = tmp_path / "out.csv"
    out.write_text("earlier")
    screen, terminal = pty.openpty()
    words = [*COMMAND, "table", "protect", large_csv, "-o", out, "-k", "3", "--effort", "best"]
    with subprocess.Popen(words, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(terminal)
        shown = b""
        while b"Searching" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(stop)
        while b"Stopped" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 128 + stop
    assert b"Traceback" not in shown
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize(("column", "status"), [("1\n1\n", 0), ("1\n2\n", 1)])
def test_a_closed_pipe_does_not_change_the_verdict(tmp_path, column, status):
    (tmp_path / "in.csv").write_text("x\n" + column)
    reader, writer = os.pipe()
    os.close(reader)
    words = [*COMMAND, "table", "verify", tmp_path / "in.csv", "-k", "2"]
    done = subprocess.run(words, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (status, b"")


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True, check=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"distributed", "fastapi", "jinja2", "numba", "numpy", "polars", "scipy", "sqlalchemy"}


def test_closed_streams_change_no_status():
    for words, closed, status in (("--version", ">&-", 0), ("no-such-command", "<&- >&- 2>&-", 2)):
        done = subprocess.run(["sh", "-c", f'"$@" {words} {closed}', "sh", *COMMAND], capture_output=True, check=False)
        assert (done.returncode, done.stderr) == (status, b"")
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as unread:
        assert subprocess.run([*COMMAND, "--help"], stdout=unread, check=False).returncode == 0
