"""UCI Online Retail, and its 400 customers that Ito, Harada and Kikuchi (MDAI 2019) used."""

from importlib import import_module
from statistics import mean

import polars as pl
import pytest

from incrowd import purchases

ROLES = {"customer": "CustomerID", "item": "StockCode"}
# From their table: groups, smallest size (None for Method 1), dummies, re-identification rate.
PUBLISHED = [(50, None, 182_297, 0.1235), (50, 8, 125_798, 0.1218), (125, 3, 46_101, 0.3102)]


@pytest.fixture(scope="module")
def retail(public_data):
    return pl.read_csv(public_data / "purchases" / "retail_400.csv", infer_schema=False)


@pytest.fixture
def no_answers(monkeypatch):
    """Mining a release's rules takes most of `protect`'s time. The test of the whole file and `compare` do that."""
    monkeypatch.setattr(import_module("incrowd.purchases.protect"), "answers_of", lambda *_, **__: {})


@pytest.mark.usefixtures("no_answers")
@pytest.mark.parametrize(("groups", "k", "dummies", "rate"), PUBLISHED)
def test_the_published_table_is_reproduced_and_beaten(retail, groups, k, dummies, rate):
    method = "tfidf-balanced" if k else "tfidf"
    releases = [purchases.protect(retail, k=k, groups=groups, method=method, seed=seed, **ROLES) for seed in range(8)]
    counts = [release.dummies for release in releases]
    # Ito et al. give one run of a method that varies with its start, Method 1 most of all.
    assert mean(counts) == pytest.approx(dummies, rel=0.05 if k else 0.2)
    attacks = purchases.compare(retail, releases[0].data, mapping=releases[0].mapping).attacks
    assert attacks["jaccard"] == pytest.approx(rate, abs=0.01)
    assert purchases.protect(retail, k=k or 2, groups=groups, effort="fast", **ROLES).dummies < 0.9 * dummies


# What a separate trial of simulated annealing reached.
@pytest.mark.usefixtures("no_answers")
@pytest.mark.parametrize(("k", "annealed"), [(2, 19_649), (8, 105_465)])
def test_search_comes_close_to_the_best_known(retail, k, annealed):
    assert purchases.protect(retail, k=k, **ROLES).dummies <= 1.005 * annealed


def test_the_whole_file_works_as_it_is(public_data):
    release = purchases.protect(public_data / "purchases" / "online_retail.csv.gz", k=4)
    assert release.removed["no_customer"] == 135_080
    assert release.dummies <= 540_000
    assert release.left_out == ("InvoiceNo", "Description", "Country")
    assert release.item_period_revenue_error < 1e-9
