import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

import incrowd
from incrowd import tables
from incrowd.tables.linkage import linkage_rate


def test_figures_match_plain_numpy(people):
    before = people.to_numpy()
    after = before + np.random.default_rng(0).normal(1, 3, before.shape)
    result = tables.compare(people, pl.DataFrame(after, people.columns))
    assert result.loss == pytest.approx((((before - after) / before.std(axis=0)) ** 2).mean())
    age = result.columns["age"]
    assert age.mean_shift == pytest.approx((after - before)[:, 0].mean() / before[:, 0].std())
    assert age.variance_change == pytest.approx(after[:, 0].var() / before[:, 0].var() - 1)
    assert result.largest_correlation_change == pytest.approx(
        np.abs(np.corrcoef(after.T) - np.corrcoef(before.T)).max()
    )


def test_releasing_the_original_loses_nothing_and_hides_nobody(people):
    result = tables.compare(people, people)
    assert (result.loss, result.linkage) == (0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_linkage_shares_credit_among_ties(seed):
    before, after = np.random.default_rng(seed).integers(0, 4, (2, 80, 3)).astype(float)
    distances = cdist(before, after + 0.5)
    nearest = distances == distances.min(axis=1, keepdims=True)
    expected = (nearest.diagonal() / nearest.sum(axis=1)).mean()
    assert linkage_rate(before, after + 0.5, np.arange(80)) == (pytest.approx(expected), 80)


@pytest.mark.parametrize("k", [4, 60])
def test_our_release_is_measured_with_or_without_its_mapping(tmp_path, people_csv, k):
    release, out, link = tables.protect(people_csv, k=k), tmp_path / "out.csv", tmp_path / "link.csv"
    release.write(out, mapping=link)
    paired = tables.compare(people_csv, out, mapping=link)
    assert paired.loss == pytest.approx(release.loss)
    assert 0 < paired.linkage <= 1 / k + 1e-12
    unpaired = tables.compare(people_csv, out)
    assert (unpaired.loss, unpaired.linkage) == (pytest.approx(release.loss), None)


@pytest.mark.parametrize("is_sorted", [False, True])
def test_frames_with_kept_columns_are_never_paired_wrongly(people, is_sorted):
    frame = people.select(pl.lit("a").alias("ward"), (pl.col("age") % 2).alias("flag"), pl.all())
    frame = frame.sort("age") if is_sorted else frame
    release = tables.protect(frame, k=3, keep="ward,flag")
    unpaired = tables.compare(frame, release.data)
    assert (unpaired.loss, unpaired.linkage) == (pytest.approx(release.loss), None)
    in_order = tables.compare(frame, release.data[release.mapping["released"] - 1])
    assert in_order.linkage == tables.compare(frame, release.data, mapping=release.mapping).linkage


@pytest.mark.parametrize("released", [[1, 1], [1, 61], [1, None], [0, 1]])
def test_a_wrong_mapping_is_refused(people, released):
    with pytest.raises(incrowd.InputError, match="mapping that was written"):
        tables.compare(people, people, mapping=pl.DataFrame({"original": [1, 2], "released": released}))


def test_rows_that_cannot_be_paired_are_refused(people):
    for release in (people.head(30), (people + 1).reverse()):
        with pytest.raises(incrowd.InputError, match="--mapping"):
            tables.compare(people, release)
