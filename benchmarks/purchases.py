"""The table of Ito, Harada and Kikuchi beside ours, and the answers that survive."""

from itertools import starmap
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import polars as pl
from environments import Peers
from measure import Row, public_data, table

from incrowd import purchases, tables
from incrowd.core.results import percent

# Ito, Harada and Kikuchi, MDAI 2019: groups, smallest size (None for Method 1), dummies, re-identification rate.
PUBLISHED = [
    (50, None, 182_297, 0.1235),
    (50, 8, 125_798, 0.1218),
    (100, None, 128_568, 0.2488),
    (100, 2, 99_228, 0.2475),
    (100, 4, 59_374, 0.2465),
]
SEEDS = 5


def dummies(folder: Path, peers: Peers) -> str:
    source = public_data() / "purchases" / "retail_400.csv"
    frame = pl.read_csv(source, columns=["CustomerID", "StockCode"], infer_schema=False)

    def row(groups: int, k: int | None, published: int, rate: float) -> Row:
        method = "tfidf-balanced" if k else "tfidf"
        runs = [purchases.protect(frame, k=k, groups=groups, method=method, seed=seed) for seed in range(SEEDS)]
        counts = [run.dummies for run in runs]
        linked = mean(purchases.compare(frame, run.data, mapping=run.mapping).attacks["jaccard"] for run in runs)
        return (
            groups,
            k or "none",
            f"{published:,} ({rate:.1%})",
            f"{mean(counts):,.0f}±{stdev(counts):,.0f} ({linked:.1%})",
            f"{purchases.protect(frame, k=k or 2, groups=groups).dummies:,}",
        )

    return table(("Groups", "k", "Published", f"Reproduced, {SEEDS} seeds", "`search`"), starmap(row, PUBLISHED))


def answers(folder: Path, peers: Peers) -> str:
    frame = pl.read_csv(public_data() / "purchases" / "online_retail.csv.gz", infer_schema=False)
    code = pl.col("StockCode")
    # The file has no categories, so the first digits of its codes stand in for them.
    categories = frame.select(code.unique()).with_columns(shelf="s" + code.str.head(3), aisle="a" + code.str.head(2))
    forms = {
        "Default": {},
        "`--rows baskets`": {"rows": "baskets"},
        "`--rows dummies`": {"rows": "dummies"},
        "`km`": {"method": "km"},
        "`km`, categories": {"method": "km", "categories": categories},
        "`km --length 3`": {"method": "km", "length": 3},
    }
    releases = [purchases.protect(frame, k=4, **options) for options in forms.values()]
    figures = {
        "As a category": "generalised_share",
        "Monthly revenue: error": "period_revenue_error",
        "Rules: precision": "rule_precision",
        "Rules: recall": "rule_recall",
        "Commonest pairs: recall": "pair_recall",
        "Shift in spend": "spend_shift",
        "Basket revealed by two items": "basket_disclosure",
        "With its date": "basket_disclosure_with_time",
    }
    rows = [
        ("Dummies", *(f"{each.dummies:,}" for each in releases)),
        ("Real pairs kept", *(f"{round(each.kept_share * each.pairs_before):,}" for each in releases)),
        *((title, *(percent(getattr(each, name)) for each in releases)) for title, name in figures.items()),
    ]
    return f"{table(('k = 4', *forms), rows)}\n\nThe worst segment's share is off by {segment_error(frame):.2f} points."


def segment_error(frame: pl.DataFrame) -> float:
    """A segment is being above or below the original's median in each of recency, frequency and spend."""
    sales = frame.drop_nulls("CustomerID").cast({"Quantity": pl.Float64, "UnitPrice": pl.Float64})
    sales = sales.with_columns(day=pl.col("InvoiceDate").str.head(10).str.to_date())
    customers = sales.group_by("CustomerID", maintain_order=True).agg(
        recency=(sales["day"].max() - pl.col("day").max()).dt.total_days(),
        frequency=pl.col("InvoiceNo").n_unique(),
        spend=(pl.col("Quantity") * pl.col("UnitPrice")).sum(),
    )
    names = customers.columns[1:]
    release = tables.protect(customers, k=4, quasi=names, aggregate="quantile").data
    release = release.with_columns(pl.col("recency", "frequency").round())
    medians = np.median(customers[names].to_numpy(), axis=0)
    before, after = (
        np.bincount((each[names].to_numpy() > medians) @ [1, 2, 4], minlength=8) / each.height
        for each in (customers, release)
    )
    return 100 * float(np.abs(after - before).max())
