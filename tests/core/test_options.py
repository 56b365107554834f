import inspect
import os
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import attempt_here, run_here

import incrowd
from incrowd import SettingsError, tables
from incrowd.tables.options import METHODS, ProtectOptions


def test_values_may_come_as_numpy_and_any_collection():
    options = ProtectOptions.parse(
        {
            "k": np.int32(3),
            "quasi": (name for name in "ab"),
            "keep": np.array(["c"]),
            "t_closeness": 1,
            "round": np.True_,
        }
    )
    assert options.given == {"k": 3, "quasi": ["a", "b"], "keep": ["c"], "t_closeness": 1.0, "round": True}
    assert type(options.k) is int
    with pytest.raises(FrozenInstanceError):
        options.k = 2


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("k", 1),
        ("k", 2.5),
        ("k", True),
        ("k", "3"),
        ("k", 2**63),
        ("t_closeness", float("nan")),
        ("t_closeness", float("inf")),
        ("round", "no"),
        ("aggregate", "meen"),
        ("quasi", [["age"]]),
        ("weights", ["a", "b"]),
    ],
)
def test_an_error_carries_its_option(name, value):
    with pytest.raises(SettingsError, match=f"`{name}` must be") as error:
        ProtectOptions.parse({"k": 3, name: value})
    assert error.value.option == name


def test_data_in_the_place_of_a_name_is_not_quoted():
    for value in (pl.DataFrame({"name": ["Ada"]}), [["Ada"]]):
        with pytest.raises(SettingsError) as error:
            ProtectOptions.parse({"k": 3, "quasi": value})
        assert "Ada" not in str(error.value)


def test_none_is_not_given_but_a_default_that_is_named_is(people):
    nothing = dict.fromkeys(ProtectOptions.declared())
    assert tables.protect(people, **nothing | {"k": 3, "method": "mdav"}).settings["k"] == 3
    with pytest.raises(SettingsError, match="`effort` does not apply to `method='mdav'`"):
        tables.protect(people, k=3, method="mdav", effort="normal")
    assert pickle.loads(pickle.dumps(ProtectOptions.parse({"k": 3, "seed": 0}))).given == {"k": 3, "seed": 0}


def test_the_manifest_gets_only_public_options_that_apply():
    options = ProtectOptions.parse({"k": 3, "seed": 7, "key_file": "key", "sheet": "HIV", "aggregate": "mean"})
    settled = {"quasi": ("age",), "keep": (), "strata": ()}
    assert METHODS["mdav"].settings(options, settled) == {"k": 3, "quasi": ("age",), "keep": ()}
    assert METHODS["search"].settings(options.changed(round=True), settled).keys() == {
        *("k", "quasi", "keep", "effort", "round")
    }


@pytest.mark.parametrize("shape", ["tables", "purchases", "logs"])
def test_signatures_name_every_keyword(shape):
    for name in ("risk", "protect", "verify", "compare", "frontier"):
        parameters = inspect.signature(getattr(getattr(incrowd, shape), name)).parameters
        assert parameters["separator"].annotation == str | None
        assert all(each.kind != each.VAR_KEYWORD for each in parameters.values())


def test_a_type_checker_knows_the_keywords(tmp_path):
    (tmp_path / "use.py").write_text(
        "from incrowd import tables\n"
        "loss: float = tables.protect(data='a.csv', k=3, quasi=['a'], sheet=2).loss\n"
        "tables.compare(original='a.csv', release='b.csv', rerun=False)\n"
        "tables.protect('a.csv', k='three')\n"
        "tables.risk('a.csv', qausi='a')\n"
    )
    root = Path(__file__).parents[2]
    # No library has a part in the keywords, and `make lint` checks the source itself.
    flags = ["--no-site-packages", "--follow-imports=silent", f"--cache-dir={os.devnull}", "--no-error-summary"]
    words, environment = [sys.executable, "-m", "mypy", *flags, tmp_path / "use.py"], os.environ | {"MYPYPATH": "src"}
    done = subprocess.run(words, cwd=root, env=environment, capture_output=True, text=True, check=False)
    lines = done.stdout.splitlines()
    assert [line.split(":")[1] for line in lines if "use.py" in line and ": error:" in line] == ["4", "5"]


@pytest.mark.parametrize(
    "words",
    [
        "table protect {file} -o {out} -k 10 -k 2",
        "table protect {file} -o {out} --output {out} -k 2",
        "table protect {file} -o {out} -k 2 --round --no-round",
        "table risk {file} --weights age --weights=weight_kg",
        "purchases protect {file} -o {out} -k 2 --item a --item b",
        "log protect {file} -o {out} --epsilon 1 --epsilon 9",
        "engine erase {out} visits --person a --person b",
        "joint certificate {out} --days 1 --days 2",
    ],
)
def test_a_flag_for_one_value_may_not_come_twice(tmp_path, people_csv, words):
    done = attempt_here(*(each.format(file=people_csv, out=tmp_path / "out.csv") for each in words.split()))
    assert (done.returncode, "is given 2 times" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == [people_csv]


def test_a_flag_for_a_list_may(people_csv):
    found = run_here("table", "risk", people_csv, "--quasi", "age", "--quasi", "weight_kg", "--json")
    assert found["quasi"] == ["age", "weight_kg"]
