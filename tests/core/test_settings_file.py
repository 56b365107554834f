import polars as pl
import pytest
from commands import attempt_here, run_here

import incrowd
from incrowd import examples, logs, purchases, tables

TABLE = 'format_version = 1\nshape = "table"\n'


@pytest.fixture
def settings(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "settings.toml").write_text(text, encoding)
        return tmp_path / "settings.toml"

    return write


def test_the_file_gives_the_same_bytes_as_flags_and_a_flag_beats_it(tmp_path, people_csv, settings):
    file = settings(TABLE + 'k = 4\nquasi = ["age", "weight_kg"]\n[protect]\nmethod = "mdav"\nseed = 3')
    flagged, filed = tmp_path / "flagged.csv", tmp_path / "filed.csv"
    tables.protect(people_csv, k=4, quasi="age,weight_kg", method="mdav", seed=3).write(flagged)
    run_here("table", "protect", people_csv, "-o", filed, "--settings", file)
    assert filed.read_bytes() == flagged.read_bytes()
    # The flag's value is also its default.
    summary = run_here(
        "table", "protect", people_csv, "-o", filed, "--settings", file, "-k", 3, "--method=search", "--json"
    )
    assert (summary["settings"]["k"], summary["method"]) == (3, "search")
    assert attempt_here("table", "verify", filed, "--settings", file).returncode == 1


def test_a_verb_says_which_shared_keys_it_does_not_use(people_csv, settings):
    done = attempt_here("table", "risk", people_csv, "--settings", settings(TABLE + 'method = "mdav"\nquasi = "age"'))
    assert done.returncode == 0
    assert "risk has no use for method" in done.stderr


def test_paths_are_relative_to_the_file_and_formulas_can_be_left(tmp_path, settings):
    sales = pl.DataFrame({"who": [1, 2, 3, 4], "what": list("abab")})
    (tmp_path / "kinds.csv").write_text("item,kind\na,=x\nb,=x\n")
    text = 'format_version = 1\nshape = "purchases"\nk = 2\ncustomer = "who"\nitem = "what"\ncategories = "kinds.csv"\n'
    release = purchases.protect(sales, settings=settings(text + "escape-formulas = false", "utf-8-sig"))
    assert release.data["what"].to_list() == ["=x"] * 4
    assert release.write(tmp_path / "out.csv").escaped_cells == 0
    assert release.write(tmp_path / "out.csv", escape_formulas=True).escaped_cells == 4


def test_a_section_beats_the_shared_keys_and_verify_does_not_read_like_the_original(tmp_path, settings):
    (tmp_path / "in.csv").write_text("who;what\n" + "".join(f"{case};a\n{case};b\n" for case in range(6)))
    text = 'format_version = 1\nshape = "log"\nseparator = ";"\ncase = "who"\nactivity = "what"\nk = 2\n'
    file = settings(text + "[protect]\nk = 3", "utf-16")
    release = logs.protect(tmp_path / "in.csv", settings=file)
    assert release.settings["k"] == 3
    release.write(tmp_path / "out.csv")
    assert logs.verify(tmp_path / "out.csv", settings=file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("k = 3", "format_version = 1"),
        ("format_version = 2", "newer Incrowd"),
        ("format_version = 1\nk = 3", 'names no shape.*shape = "table"'),
        ('format_version = 1\nshape = "log"', "is for the shape 'log'"),
        (TABLE, "`k` is missing"),
        (TABLE + "k = 3\nqausi = []", "no setting 'qausi'. Did you mean 'quasi'"),
        (TABLE + "k = 3\n[protcet]", "Did you mean 'protect'"),
        (TABLE + "k = 3\n[risk]\nmethod = 'mdav'", r"\[risk\]: there is no setting 'method'"),
        (TABLE + "k = 3\nrisk = 1", "must be a section"),
        (TABLE + "k = 3\noutput = 'a.csv'", "with each command"),
        (TABLE + "k = '3'", "`k` must be a whole number"),
        (TABLE + "k = true", "`k` must be a whole number"),
        (TABLE + "k = 3\nheader = 'no'", "`header` must be true or false"),
        (TABLE + "k = 3\nquasi = [['age']]", "`quasi` must be a name or a list"),
        (TABLE + "k = 3\nescape-formulas = true\nescape_formulas = false", "one key twice"),
        (TABLE + "method = mdav", "not valid TOML.*line 3"),
    ],
)
def test_a_bad_file_is_refused(settings, text, message):
    with pytest.raises(incrowd.SettingsError, match=message):
        tables.protect(examples.patients(9), settings=settings(text))


def test_a_file_cannot_send_data_to_a_cluster(settings):
    with pytest.raises(incrowd.SettingsError, match="with each command"):
        tables.risk(examples.patients(9), settings=settings(TABLE + "[protect]\ncluster = 'local'"))
