"""What docs/architecture.md claims, tried on a copy of the source with one more file."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[2]
SUPPRESSION = '''
"""A method that is no clustering: rows in small classes are left out."""

import polars as pl

from incrowd.core.method import Method
from incrowd.tables.draft import Protection, drafted


def run(table, options):
    known = pl.DataFrame([each.cells for each in table.quasi])
    rows = known.select(pl.len().over(known.columns) >= {least}).to_series().arg_true().cast(pl.Int64).to_numpy()
    protection = Protection(losses=dict.fromkeys(known.columns, 0.0), treatments=dict.fromkeys(known.columns, "true"))
    return drafted(table, rows, known[rows].get_columns(), protection)


METHOD = Method(run=run, model="k-anonymity")
'''
SCRIPT = """
import io, json, sys
from contextlib import redirect_stderr, redirect_stdout
from incrowd.cli import app
for words in json.loads(sys.argv[1]):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
        try:
            app.run(words.split())
        except SystemExit as end:
            status = end.code
    print(json.dumps([status, out.getvalue()]))
"""


@pytest.fixture
def source(tmp_path):
    shutil.copytree(ROOT / "src" / "incrowd", tmp_path / "incrowd", ignore=shutil.ignore_patterns("*.nb[ic]"))
    return tmp_path / "incrowd"


def run_beside(source, *words):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(source.parent), str(ROOT)])}
    return subprocess.run(words, cwd=source.parent, env=environment, capture_output=True, text=True, check=False)


def test_a_new_method_is_one_file(source):
    (source / "tables/methods/drop_rare.py").write_text(SUPPRESSION.format(least="options.k"))
    (source / "tables/methods/careless.py").write_text(SUPPRESSION.format(least=1))
    pl.DataFrame({"age": [30, 30, 30, 41, 41, 99], "ward": list("abcabc")}).write_csv(source.parent / "in.csv")
    protect = "table protect in.csv -k 2 --quasi age --keep ward -o"
    commands = [
        "table protect --help",
        f"{protect} out.csv --method drop-rare --mapping link.csv --report report.html",
        "table verify out.csv",
        "table compare in.csv out.csv --mapping link.csv --json",
        "table frontier in.csv --quasi age --methods drop-rare --ks 2,3 --json",
        f"{protect} other.csv --method drop-rare --aggregate median",
        f"{protect} other.csv --method drop-rare --cluster local",
        f"{protect} other.csv --method careless",
    ]
    done = run_beside(source, sys.executable, "-c", SCRIPT, json.dumps(commands))
    statuses, (helped, _, _, compared, swept, *_) = zip(*map(json.loads, done.stdout.splitlines()), strict=True)
    assert statuses == (0, 0, 0, 0, 0, 2, 2, 1)
    assert "drop-rare" in helped
    assert pl.read_csv(source.parent / "out.csv")["age"].to_list() == [30, 30, 30, 41, 41]
    assert json.loads(compared)["rerun"]["rate"] == pytest.approx(2 / 5)
    assert [each["loss"] for each in json.loads(swept)["points"]] == pytest.approx([1 / 6, 3 / 6])
    assert not (source.parent / "other.csv").exists()


def test_new_modules_may_not_share_code_between_a_check_and_a_method(source):
    additions = {
        "tables/methods/new.py": "incrowd.privacy.equivalence_classes",
        "purchases/models/new.py": "incrowd.grouping.partition",
        "logs/methods/new.py": "incrowd.logs.helper",
        "logs/models/new.py": "incrowd.logs.helper",
        "logs/helper.py": "math",
    }
    for name, imported in additions.items():
        (source / name).write_text(f"import {imported}\n")
    linter = Path(sys.executable).with_name("lint-imports")
    done = run_beside(source, linter, "--config", ROOT / "pyproject.toml", "--no-cache")
    found = {line.split()[-1].rstrip(":") for line in done.stdout.splitlines() if line.startswith("Both sides use")}
    assert done.returncode == 1
    assert found >= set(additions.values()) - {"math"}
