"""A cluster takes codes, placeholders, headings and keys as one process does."""

import numpy as np
import polars as pl
import pytest

from incrowd import InputError, logs, tables


def test_codes_and_placeholders(cluster, tmp_path, fewer_parts):
    fewer_parts(2)
    generator, rows = np.random.default_rng(0), 6000
    ages = pl.Series(generator.integers(60, 99, rows))
    frame = pl.DataFrame(
        {
            "age": ages.cast(pl.String).set(ages > 89, ">89"),
            "zip": generator.choice([10001, 94110], rows),
            "left": pl.Series(generator.integers(20200101, 20200128, rows)).scatter(5000, 20991231),
        }
    )
    path, out = tmp_path / "in.csv", tmp_path / "out.csv"
    lines = frame.write_csv(separator=" ")
    path.write_text(lines.replace("\n", "\nAge?  Zip?  When?\n", 1))
    options = {"k": 5, "method": "mdav", "separator": "space", "header_rows": 2}
    for where in (None, cluster):
        with pytest.raises(InputError, match=r"line 5003, column 'left'.*placeholder"):
            tables.protect(path, **options, cluster=where)
    tables.protect(path, **options, missing="left=20991231", cluster=cluster).write(out)
    release = pl.read_csv(out, infer_schema=False)
    assert (release.height, set(release["zip"])) == (rows, {"10001", "94110"})
    assert release["left"].str.starts_with("2020-01-").all()
    assert (release["age"] == ">89").sum() == pytest.approx((ages > 89).sum(), rel=0.1)


def test_keys_and_order(cluster, tmp_path, fewer_parts):
    fewer_parts(2)
    rows = [(po, item, code, "x", step) for po in range(600) for item in (1, 2) for step, code in enumerate("abc")]
    frame = pl.DataFrame(rows, ["po", "item", "code", "result", "_SORTING"], orient="row")
    path, options = tmp_path / "in.csv", {"case": "po,item", "activity": "code,result"}
    frame.sample(fraction=1, shuffle=True, seed=0).with_columns(timestamp=pl.lit("2024-01-13")).write_csv(path)
    graph = logs.dfg(path, **options, cluster=cluster).data
    assert graph.equals(logs.dfg(path, **options).data)
    assert {("a+x", "b+x", 1200), ("b+x", "c+x", 1200)} <= set(graph.rows())
    frame.write_csv(path)
    assert logs.verify(path, k=1200, **options, cluster=cluster)
