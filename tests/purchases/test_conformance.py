"""What every method must do. A new row in the table of methods is tested here without being named."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from baskets import histories
from hypothesis import given, settings
from hypothesis import strategies as st

from incrowd import purchases
from incrowd.purchases.methods import METHODS

pytestmark = pytest.mark.parametrize("method", METHODS)


@st.composite
def shop_and_k(draw):
    k, generator = draw(st.integers(2, 5)), np.random.default_rng(draw(st.integers(0, 999)))
    customers, items = draw(st.integers(k, 30)), draw(st.sampled_from([1, 5, 200]))
    rows = customers + draw(st.integers(0, 200))
    columns = {
        "customer": np.concatenate([np.arange(customers), generator.integers(customers, size=rows - customers)]),
        "item": generator.integers(items, size=rows),
        "quantity": generator.integers(1, 9, rows),
        "price": generator.integers(0, 999, rows) / 100,
        "date": np.datetime64("2024-01-01T00:00:00.000") + generator.integers(10**7, size=rows) * 1000,
        "invoice": generator.integers(20, size=rows),
    }
    return pl.DataFrame(columns), k


def protect(frame, k, method, **options):
    size = {"k": k} if METHODS[method].takes_k else {"groups": frame["customer"].n_unique() // k}
    return purchases.protect(frame, method=method, **size, **options)


def item_sets(frame):
    return {customer: frozenset(rows) for customer, rows in histories(frame, "customer", "item").items()}


@pytest.mark.parametrize("rows", ["identical", "dummies"])
@settings(max_examples=15)
@given(shop_and_k())
def test_everyone_keeps_their_items_and_hides_among_k(method, rows, case):
    frame, k = case
    release = protect(frame, k, method, rows=rows)
    before, after = item_sets(frame), item_sets(release.data)
    assert all(before[int(customer)] <= after[alias] for customer, alias in release.mapping.rows())
    assert release.dummies == sum(map(len, after.values())) - sum(map(len, before.values()))
    wholes = map(tuple, histories(release.data, "customer").values())
    sizes = Counter(wholes if rows == "identical" else after.values()).values()
    assert (release.smallest_class, release.customers_alone) == (min(sizes), list(sizes).count(1))
    assert min(sizes) >= k or not METHODS[method].takes_k


@settings(max_examples=15)
@given(shop_and_k())
def test_identical_rows_are_identical_and_keep_each_items_totals(method, case):
    frame, k = case
    data = protect(frame, k, method).data
    assert min(Counter(map(tuple, histories(data, "customer").values())).values()) >= k or not METHODS[method].takes_k
    totals = pl.col("quantity").sum(), (pl.col("price") * pl.col("quantity")).sum()
    before, after = (rows.group_by("item").agg(totals).sort("item").to_numpy() for rows in (frame, data))
    assert after == pytest.approx(before, rel=1e-11)


@pytest.mark.parametrize("rows", ["identical", "dummies"])
def test_the_inputs_order_leaves_no_trace(method, rows, shop):
    frame = shop.rename({"customer_id": "customer"})
    one, other = (protect(each, 3, method, rows=rows) for each in (frame, frame.reverse()))
    assert one.data.equals(other.data)
    assert one.mapping.equals(other.mapping)
