"""k people in a class need not have a k-th of its rows each."""

import polars as pl

from incrowd import report, tables


def protected(rows_of_first):
    people = [0] * rows_of_first + list(range(1, 12))
    frame = pl.DataFrame({"who": people, "age": [30 + each // 4 * 20 for each in people]})
    return tables.protect(frame, k=4, person="who", quasi=["age"], method="local-recoding")


def test_a_person_who_fills_a_class_turns_the_verdict():
    release = protected(27)
    assert release.largest_row_share == 27 / 30
    assert "One person has 90% of the rows" in release.warnings[0]
    assert report.make(release).verdict == "The guarantee holds, but the risk reaches 90%"


def test_people_with_nearly_even_rows_raise_no_warning():
    release = protected(2)
    assert (release.largest_row_share, release.warnings) == (2 / 5, ())
