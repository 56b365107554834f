"""The talk's table beside ours, then dummies, time and memory on large inputs beside the talk's Method 2."""

import argparse
import tempfile
from pathlib import Path
from statistics import mean, stdev

import numpy as np
import polars as pl
from measure import Run, incrowd, print_header, print_machine, print_row, public_data

from incrowd import purchases

ROLES = ("--customer", "CustomerID", "--item", "StockCode")
# Ito, Harada and Kikuchi, MDAI 2019: groups, smallest size (None for Method 1), dummies, re-identification rate.
TALK = [
    (50, None, 182_297, 0.1235),
    (50, 2, 183_902, 0.1223),
    (50, 3, 175_449, 0.1222),
    (50, 4, 162_474, 0.1218),
    (50, 8, 125_798, 0.1218),
    (100, None, 128_568, 0.2488),
    (100, 2, 99_228, 0.2475),
    (100, 3, 68_357, 0.2480),
    (100, 4, 59_374, 0.2465),
    (125, None, 97_581, 0.3120),
    (125, 2, 60_492, 0.3105),
    (125, 3, 46_101, 0.3102),
]
SEEDS = 10


def protect(source: Path, folder: Path, k: int, *options: str) -> Run:
    return incrowd("purchases", "protect", source, "-o", folder / "out.csv", "-k", k, *options)


def talk_table(folder: Path) -> None:
    source = public_data() / "purchases" / "retail_400.csv"
    frame = pl.read_csv(source, columns=ROLES[1::2], infer_schema=False)
    print_header(
        "Groups", "k", "Talk: dummies", "Re-id", "Reproduced: dummies", "Re-id", "`search`", "Against the talk"
    )
    for groups, k, dummies, rate in TALK:
        method = "tfidf-balanced" if k else "tfidf"
        runs = [purchases.protect(frame, k=k, groups=groups, method=method, seed=seed) for seed in range(SEEDS)]
        counts = [run.dummies for run in runs]
        attacks = [purchases.compare(frame, run.data, mapping=run.mapping).attacks or {} for run in runs]
        ours = purchases.protect(frame, k=k or 2, groups=groups).dummies
        reproduced = f"{mean(counts):,.0f} ± {stdev(counts):,.0f}", f"{mean(each['jaccard'] for each in attacks):.4f}"
        print_row(
            groups, k or "none", f"{dummies:,}", f"{rate:.4f}", *reproduced, f"{ours:,}", f"{ours / dummies - 1:.0%}"
        )
    choices = [("--method", "tfidf-balanced"), *(("--effort", effort) for effort in ("fast", "normal", "best"))]
    print_header("Dummies", *(f"k = {k}" for k in (2, 3, 4, 8)), "Longest run")
    for options in choices:
        timings = [protect(source, folder, k, *ROLES, *options) for k in (2, 3, 4, 8)]
        cells = [f"{run.summary['dummies']:,}" for run in timings]
        print_row(f"`{' '.join(options)}`", *cells, f"{max(run.seconds for run in timings):.1f} s")


def generated_shop(folder: Path, customers: int, items: int) -> Path:
    """About 35 purchases a customer: 70% from one of 500 shelves, and the rest by overall popularity."""
    generator = np.random.default_rng(0)
    buyer = np.repeat(np.arange(customers), np.ceil(generator.lognormal(3, 1, customers)).astype(np.int64))
    shelf = generator.integers(500, size=customers)[buyer]
    from_shelf = (shelf + generator.random(len(buyer)) ** 2) * (items // 500)
    item = np.where(generator.random(len(buyer)) < 0.7, from_shelf, items * generator.random(len(buyer)) ** 4)
    pl.DataFrame({"customer": buyer, "item": item.astype(np.int64)}).write_csv(folder / "shop.csv")
    return folder / "shop.csv"


def large_inputs(folder: Path) -> None:
    sources = {
        "Online Retail, all six columns": public_data() / "purchases" / "online_retail.csv.gz",
        "Generated, 100,000 x 50,000": generated_shop(folder, 100_000, 50_000),
    }
    print_header("Input, k = 4", "Method", "Dummies", "Seconds", "Time against Method 2", "Peak MB")
    for name, source in sources.items():
        runs = {method: protect(source, folder, 4, "--method", method) for method in ("tfidf-balanced", "search")}
        for method, run in runs.items():
            time = f"{run.seconds:.1f}", f"{run.seconds / runs['tfidf-balanced'].seconds:.2f}x"
            print_row(name, f"`{method}`", f"{run.summary['dummies']:,}", *time, f"{run.peak_megabytes:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("talk", "large"))
    arguments = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for method in ("search", "tfidf-balanced"):  # Compiles them.
            protect(generated_shop(folder, 20, 500), folder, 2, "--method", method)
        if arguments.only != "large":
            talk_table(folder)
        if arguments.only != "talk":
            large_inputs(folder)


if __name__ == "__main__":
    main()
