"""The benchmarks are too slow to run here, but a rename must not break them unseen, nor a failure lose the others."""

import pkgutil
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

import measure
import numpy as np
import page
import pytest
import run
from environments import Peers

ROOT = Path(__file__).parents[1]
SCRIPTS = sorted(path.stem for path in (ROOT / "benchmarks").glob("*.py"))
SECTIONS = """
import os

def crashes(folder, peers):
    os._exit(1)

def fails(folder, peers):
    raise SystemExit("No data")

def works(folder, peers):
    return r"| a\\1 |"
"""


def page_with(folder, **sections):
    text = "".join(f"Prose.\n\n<!-- {name} -->\n{content}\n<!-- end -->\n\n" for name, content in sections.items())
    (folder / "page.md").write_text(text)
    return folder / "page.md"


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_benchmark_imports(name):
    assert Path(import_module(name).__file__).parent.name == "benchmarks"


def test_every_table_of_the_page_is_a_section(tmp_path):
    text, functions = (ROOT / "docs" / "benchmarks.md").read_text(encoding="utf-8"), run.TIMED | run.QUALITY
    (tmp_path / "page.md").write_text(text, encoding="utf-8")
    with page.edited(tmp_path / "page.md") as sections:
        assert sections.keys() == {"machine", *functions}
        sections.update(dict.fromkeys(sections, ""))
    assert "|" not in (tmp_path / "page.md").read_text(encoding="utf-8")
    assert all(callable(pkgutil.resolve_name(name)) for name in functions.values())


def test_our_library_calls_beside_the_peers_work():
    jobs = runpy.run_path(str(ROOT / "benchmarks" / "peers" / "call.py"))["JOBS"]
    values = np.array([0.0, 1, 2, 10, 11, 12])
    (tree, length), (column, error), points = jobs["our-tree"], jobs["our-column"], np.c_[values, 0 * values]
    assert length(points, tree(points)) == 12
    assert error(values, column(values, 3)) == 4


def test_failures_stop_no_other_section_and_machines_do_not_mix(tmp_path, monkeypatch):
    (tmp_path / "made_up_sections.py").write_text(SECTIONS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(run, "TIMED", {"crash": "made_up_sections:crashes", "time": "made_up_sections:works"})
    monkeypatch.setattr(run, "QUALITY", {"exit": "made_up_sections:fails"})
    path = page_with(tmp_path, machine="Another", crash="Its time", time="Old", exit="Kept")
    assert run.run_sections({"crash", "time", "exit"}, Peers(tmp_path), path) == ["crash", "exit"]
    with page.edited(path) as sections:
        here = f"Measured on {measure.machine()}."
        assert sections == {"machine": here, "crash": "", "time": r"| a\1 |", "exit": "Kept"}


def test_writers_of_one_page_lose_nothing(tmp_path):
    path = page_with(tmp_path, count="0")

    def add_one(_):
        with page.edited(path) as sections:
            sections["count"] = str(int(sections["count"]) + 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add_one, range(100)))
    assert path.read_text() == "Prose.\n\n<!-- count -->\n100\n<!-- end -->\n\n"


def test_sections_share_a_run_of_the_same_command(tmp_path):
    words = sys.executable, "-S", "-c", "import os; print(os.getpid())"
    first, again, other = (measure.once(tmp_path, each, measure.timed) for each in (words, words, (*words, "more")))
    assert first == again
    assert first.output != other.output
