"""What `inspect` and `report` give to a front end."""

import polars as pl
import pytest

import incrowd
from incrowd import report, tables


def test_inspect_suggests_roles_and_keeps_its_first_rows_out_of_its_summary():
    frame = pl.DataFrame({"case_id": ["a", "a", "b"], "activity": ["Zap", "Zip", "Zap"], "_SORTING": [2, 1, 1]})
    found = incrowd.inspect(frame)
    assert dict(found.roles) == {"case": "case_id", "activity": "activity", "order": "_SORTING"}
    assert found.head.equals(frame)
    assert "Zap" not in f"{found} {found.to_dict()}"


def test_inspect_writes_only_the_hierarchies_that_are_named_by_their_rules(tmp_path):
    frame = pl.DataFrame({"age": [21, 27, 33, 48], "sex": list("fmfm"), "ward": list("abab")})
    found = incrowd.inspect(frame, hierarchies=tmp_path, hierarchy=["age=10", "sex"])
    assert set(found.hierarchies) == {"age", "sex"}
    assert (tmp_path / "age.csv").read_text().splitlines()[1] == "27;20-29;*"
    with pytest.raises(incrowd.SettingsError, match="without `hierarchies`"):
        incrowd.inspect(frame, hierarchy="age")


def test_a_report_as_data_is_the_one_that_is_written(people, tmp_path):
    made = report.make(tables.risk(people, quasi=["age"]))
    made.write(tmp_path / "report.html")
    assert made.risks[0].before.value == people["age"].is_unique().mean()
    assert made.verdict in (tmp_path / "report.html").read_text()
