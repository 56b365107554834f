"""Tables on a cluster, with one process and plain counting as the oracles."""

import os
import signal
import time
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from distributed import Client

from incrowd import GuaranteeError, IncrowdError, InputError, SettingsError, report, tables
from incrowd.cluster import jobs, shuffling
from incrowd.cluster.local import local_scheduler
from incrowd.core import progress
from incrowd.tables.methods import local_recoding

FAST = {"k": 4, "effort": "fast"}


def folder_of(frame, folder, files=2):
    folder.mkdir()
    for number, each in enumerate(frame.iter_slices(-(-frame.height // files))):
        each.write_parquet(folder / f"{number}.parquet")
    return folder


def figures(result):
    def flat(value):
        if isinstance(value, dict):
            return {(key, *inner): item for key, each in value.items() for inner, item in flat(each).items()}
        return {(): str(value) if isinstance(value, list) else value}

    return flat(result.to_dict())


@pytest.fixture
def survey(cluster, monkeypatch):
    """Even two or three of its columns make several parts and blocks."""
    monkeypatch.setattr(jobs, "PART_BYTES", 12_000)
    generator, rows = np.random.default_rng(0), 1200
    age = generator.integers(18, 90, rows)
    return pl.DataFrame(
        {
            "id": [None, None, *(f"person{number}" for number in range(rows - 2))],
            "age": age,
            "pay": pl.Series(generator.normal(30, 8, rows).round(1)).scatter(np.arange(0, rows, 40), None),
            "job": generator.choice(["=cook", "nurse", "clerk"], rows),
            "size": generator.choice(["S", "M", "L"], rows),
            "seen": pl.Series(generator.integers(19000, 19100, rows), dtype=pl.Int32).cast(pl.Date),
            "region": ["isle", "reef", "reef", *generator.choice(["north", "south"], rows - 3, p=[0.85, 0.15])],
            "illness": np.where(age + generator.normal(0, 12, rows) > 54, "heart", "flu"),
            "weight": generator.integers(5, 50, rows),
            "remark": [f"remark {number}" for number in range(rows)],
        }
    )


def shapes():
    generator = np.random.default_rng(1)
    normal = generator.standard_normal((6000, 3))
    far, same = normal.copy(), normal.copy()
    far[::500] *= 300
    same[generator.random(len(same)) < 0.85] = 0
    return {"sorted": normal[np.argsort(normal[:, 0])], "outliers": far, "duplicates": same}


@pytest.mark.parametrize("shape", ["sorted", "outliers", "duplicates"])
def test_blocks_lose_little_more_than_one_process(cluster, tmp_path, shape, fewer_parts):
    fewer_parts(2)
    points = shapes()[shape]
    release = tables.protect(folder_of(pl.DataFrame(points), tmp_path / "in"), **FAST, cluster=cluster)
    after = release.data.to_numpy()[release.mapping["released"] - 1]
    loss = (((points - after) / points.std(axis=0)) ** 2).mean()
    assert min(Counter(map(tuple, after)).values()) >= 4
    assert release.loss == pytest.approx(loss)
    assert loss < 1.05 * tables.protect(tmp_path / "in", **FAST).loss


def test_every_role_works_and_t_holds_against_the_whole(survey, cluster, tmp_path, monkeypatch, scratch, fewer_parts):
    fewer_parts(3)
    monkeypatch.setenv("INCROWD_KEY", "k" * 32)
    options = FAST | {"strata": "region", "small_strata": "pool", "sensitive": "illness", "keep": "remark"}
    options |= {"weights": "weight", "pseudonym": "id", "ordinal": "size=S,M,L", "round": True}
    options |= {"l_diversity": 2, "t_closeness": 0.15}
    folder = folder_of(survey, tmp_path / "in")
    release, alone = tables.protect(folder, **options, cluster=cluster), tables.protect(folder, **options)
    release.write(tmp_path / "out.csv", mapping=tmp_path / "link.csv")
    report.write(release, tmp_path / "report.html")

    assert (release.settings, release.guarantee) == (alone.settings, alone.guarantee)
    assert release.data.schema == alone.data.schema
    assert figures(release.risk_before) == pytest.approx(figures(alone.risk_before))
    assert release.loss < 1.1 * alone.loss
    assert tables.verify(tmp_path / "out.csv")
    data, covered = release.data, ["age", "pay", "job", "size", "seen", "region", "weight"]
    assert data.equals(data.sort(*covered, "illness", "remark"))
    shares = data.group_by(covered).agg(share=(pl.col("illness") == "flu").mean())["share"]
    assert (shares - (survey["illness"] == "flu").mean()).abs().max() <= 0.15 + 1e-9
    back = data[pl.read_csv(tmp_path / "link.csv")["released"] - 1]
    assert back.select("remark", "illness").equals(survey.select("remark", "illness"))
    assert back["id"][2:].equals(alone.data["id"].gather(alone.mapping["released"] - 1)[2:])
    assert back["id"].drop_nulls().n_unique() == survey.height
    assert 4 <= back["region"].null_count() < 60
    assert (back["region"] == survey["region"]).all()
    del release
    assert not list(scratch.iterdir())


def test_small_strata_are_refused_or_dropped(survey, cluster, tmp_path, scratch, fewer_parts):
    fewer_parts(3)
    folder, options = folder_of(survey, tmp_path / "in"), FAST | {"quasi": "age,pay", "strata": "region"}
    with pytest.raises(InputError, match=r"0\.parquet, row [12], column 'region': the row's stratum has fewer"):
        tables.protect(folder, **options, cluster=cluster)
    assert not list(scratch.iterdir())
    release = tables.protect(folder, **options, small_strata="drop", aggregate="range", cluster=cluster)
    assert (release.rows_left_out, release.mapping["original"].min()) == (3, 4)
    assert release.data.group_by(pl.all()).len()["len"].min() >= 4


def test_risk_and_verify_agree_with_one_process(survey, cluster, tmp_path):
    survey.select("job", "size", "region", "illness", "pay", "weight").write_csv(path := tmp_path / "in.csv")
    roles = {"quasi": "job,size,region", "sensitive": "illness,pay"}
    many, one = (figures(tables.risk(path, **roles, weights="weight", cluster=each)) for each in (cluster, None))
    searched = ("set_size", "unique_sets", "fewest_columns", "notes")
    assert {key: many[key] for key in many if key[0] not in searched} == pytest.approx(
        {key: one[key] for key in one if key[0] not in searched}
    )
    many, one = (tables.verify(path, k=3, **roles, l_diversity=2, t_closeness=0.1, cluster=c) for c in (cluster, None))
    assert len(one.problems) == 5
    assert many == one


class Saboteur:
    """Kills a worker when a step has finished its first task."""

    def __init__(self, client, step):
        self.client, self.step, self.killed = client, step, []

    def notice(self, text):
        pass

    @contextmanager
    def task(self, title, total):
        def show(done):
            if title == self.step and done < total and not self.killed:
                self.killed.append(min(self.client.run(os.getpid).values()))
                os.kill(self.killed[0], signal.SIGKILL)

        yield show


def test_a_killed_worker_changes_no_byte(survey, cluster, tmp_path, monkeypatch):
    folder = folder_of(survey.select("age", "weight", "remark"), tmp_path / "in")

    def written(name):
        release = tables.protect(folder, **FAST, quasi="age,weight", keep="remark", cluster=cluster)
        release.write(tmp_path / f"{name}.parquet", mapping=tmp_path / f"{name}.csv")
        return [(tmp_path / f"{name}.{end}").read_bytes() for end in ("parquet", "csv")]

    with progress.listening(saboteur := Saboteur(cluster, "Grouping the blocks")):
        disturbed = written("disturbed")
    assert saboteur.killed
    monkeypatch.setattr(shuffling, "MOST_SEGMENTS", 3)  # Nor may the two steps of a large shuffle.
    assert disturbed == written("calm")


def test_a_release_that_fails_its_check_leaves_no_output(survey, cluster, tmp_path, monkeypatch):
    release = tables.protect(folder_of(survey.head(40), tmp_path / "in"), **FAST, quasi="age", cluster=cluster)
    (out := tmp_path / "out").mkdir()
    monkeypatch.setattr(release._rows, "write", lambda path, *_: survey.head(40).select("age").write_csv(path))
    with pytest.raises(GuaranteeError):
        release.write(out / "safe.csv", mapping=out / "link.csv")
    with pytest.raises(SettingsError, match="only CSV, TSV and Parquet"):
        release.write(out / "safe.xlsx")
    assert not list(out.iterdir())


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        (tables.risk, {"household": "id"}, "`household` does not apply"),
        (
            tables.protect,
            {
                "k": 3,
                "strata": "remark",
                "small_strata": "drop",
                "quasi": "weight",
                "sensitive": "age",
                "t_closeness": 0.1,
            },
            "goes with `sensitive` only",
        ),
        (tables.protect, {"k": 3}, "own text in id"),
    ],
    ids=["household", "drop", "ids"],
)
def test_what_a_cluster_cannot_do_is_refused(survey, cluster, tmp_path, verb, options, message):
    with pytest.raises(SettingsError, match=message):
        verb(folder_of(survey.tail(30), tmp_path / "in"), **options, cluster=cluster)


@pytest.mark.skipif(not os.environ.get("INCROWD_LARGE"), reason="It is slow, and is run by make test-large.")
def test_a_table_of_three_times_a_workers_memory_completes(scratch, tmp_path, monkeypatch):
    # A worker's libraries take 340 MB and its tasks 90 MB, and Dask ends it at 95% of its limit.
    limit, text = 600_000_000, "x" * 50_000
    points = pl.DataFrame(np.random.default_rng(0).standard_normal((3 * limit // len(text), 2)) * [100, 1], ["a", "b"])
    tables.protect(points, **FAST)  # Compiling would take a worker's memory.
    (folder := tmp_path / "in").mkdir()
    for number, each in enumerate(points.sort("a").iter_slices(points.height // 3)):
        each.with_columns(letter=pl.lit(text)).write_parquet(folder / f"{number}.parquet", statistics=False)
    monkeypatch.setattr(jobs, "PART_BYTES", 12_000_000)
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")  # One death fails the job.

    def hoard(size):
        held = bytes([1]) * size
        time.sleep(30)
        return len(held)

    with local_scheduler(1, limit) as (address, keys), Client(address, security=keys, set_as_default=False) as client:
        tables.protect(folder, **FAST, keep="letter", cluster=client).write(tmp_path / "out.parquet")
        with pytest.raises(IncrowdError, match="ended every worker"), jobs.open_job(client) as job:
            job.map(hoard, [limit], "So the limit was in force")
    written = pl.scan_parquet(tmp_path / "out.parquet")
    sizes = written.group_by("a", "b").len().collect()["len"]
    assert (sizes.sum(), sizes.min()) == (points.height, 4)
    assert written.select("letter").tail(1).collect().item() == text


def test_rare_values_and_unanimous_classes_are_kept_out_across_blocks(cluster, survey, tmp_path, fewer_parts):
    fewer_parts(3)
    frame = survey.with_columns(job=pl.when(pl.int_range(pl.len()) % 3 > 0).then("remark").otherwise("job"))
    roles = {"quasi": "age,job", "sensitive": "illness", **FAST}
    data = tables.protect(folder_of(frame, tmp_path / "in"), cluster=cluster, **roles).data
    assert set(data["job"]) <= {"=cook", "nurse", "clerk", None}
    assert data.group_by("age", "job").agg(pl.n_unique("illness"))["illness"].min() == 2


@pytest.mark.parametrize("header", ["patient_id", "potilas"])
def test_people_and_linked_rows_are_noticed_and_refused(cluster, survey, tmp_path, monkeypatch, header, fewer_parts):
    fewer_parts(2)
    monkeypatch.setenv("INCROWD_KEY", "k" * 32)
    people = survey.select(pl.col("remark").alias(header), "age", "job")
    source = folder_of(pl.concat([people, people.head(1 if header == "patient_id" else 300)]), tmp_path / "in")
    job = {"quasi": "age,job", "cluster": cluster}
    assert tables.risk(source, **job).likely_person == header
    for given, cause in [
        ({}, "looks like a person"),
        ({"person": header}, "counts rows"),
        ({"household": header}, "counts rows"),
        ({"pseudonym": header}, "repeats"),
    ]:
        with pytest.raises(SettingsError, match=cause):
            tables.protect(source, **job, **FAST, **given)
    tables.protect(source, k=4, quasi="age,job", pseudonym=header).write(tmp_path / "out.csv")
    with pytest.raises(SettingsError, match="linked rows"):
        tables.verify(tmp_path / "out.csv", cluster=cluster)
    assert tables.protect(source, person="", **job, **FAST).risk_after.smallest_class >= 4


def test_rules_and_quantiles_hold_across_blocks(cluster, survey, tmp_path):
    frame = survey.select("age", "job", "weight", code=pl.col("job").str.len_chars() ** 2 + (pl.col("job") == "nurse"))
    frame = frame.with_columns(total=pl.col("age") + pl.col("weight"))
    options = {"aggregate": "quantile", "round": True, "cluster": cluster, **FAST}
    data = tables.protect(folder_of(frame, tmp_path / "in"), **options).data
    assert set(data.select("job", "code").rows()) == set(frame.select("job", "code").rows())
    assert (data["total"] == data["age"] + data["weight"]).all()
    assert data["age"].std() == pytest.approx(frame["age"].std(), rel=0.005)


def test_suppressed_rows_are_set_aside_as_in_one_process(survey, cluster, tmp_path):
    is_gone = pl.int_range(pl.len()) < 700  # A whole part, and more.
    known = (pl.when(is_gone).then(pl.lit("*")).otherwise(name).alias(name) for name in ("job", "size"))
    secret = pl.when(pl.col("age") < 30).then(pl.lit("*")).otherwise((pl.col("age") // 30).cast(pl.String))
    folder = folder_of(survey.select(*known, secret=secret), tmp_path / "theirs")
    for verb, options in ((tables.verify, {"k": 5, "t_closeness": 0.01}), (tables.risk, {})):
        alone, spread = (figures(verb(folder, sensitive="secret", cluster=each, **options)) for each in (None, cluster))
        shared = alone.keys() - ({("notes",), ("set_size",)} if verb is tables.risk else set())
        assert {key: spread[key] for key in shared} == pytest.approx({key: alone[key] for key in shared})
        assert alone["suppressed_rows",] == 700


@pytest.mark.parametrize(
    "more", [{}, {"strata": "region", "small_strata": "pool", "sensitive": "illness", "weights": "weight"}]
)
def test_local_recoding_is_true_across_blocks(cluster, survey, tmp_path, more, fewer_parts):
    fewer_parts(3)
    options = {"k": 4, "method": "local-recoding", "quasi": "age,pay,job,seen", "keep": "remark", **more}
    source = folder_of(survey, tmp_path / "in")
    release = tables.protect(source, cluster=cluster, **options)
    release.write(tmp_path / "out.csv", mapping=tmp_path / "link.csv")
    assert min(Counter(release.data.drop("remark", "illness", strict=False).rows()).values()) >= 4
    found = tables.compare(source, tmp_path / "out.csv", mapping=tmp_path / "link.csv", rerun=False)
    assert (found.truth.false_cells, found.truth.unconfirmed_cells) == (0, 0)
    assert found.loss == pytest.approx(release.loss)
    alone = tables.protect(source, **options)
    assert release.settings == alone.settings
    assert release.loss < 1.25 * alone.loss


def test_a_false_label_is_never_published(survey, cluster, tmp_path, monkeypatch):
    method, folder = local_recoding.METHOD, folder_of(survey.select("age", "job"), tmp_path / "in")

    def slipping(table, options):
        draft = method.run(table, options)
        rows = [table.job.scratch.put(each.load().with_columns(age=pl.lit("<89"))) for each in draft.rows]
        return replace(draft, rows=rows)

    monkeypatch.setattr(local_recoding, "METHOD", replace(method, run=slipping))
    with pytest.raises(
        GuaranteeError, match=r"published\. Some cells of age are not true, or cannot be confirmed\. This"
    ):
        tables.protect(folder, **FAST, method="local-recoding", cluster=cluster)
