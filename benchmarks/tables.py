"""Loss of every method on the reference tables, then loss and time on large tables beside sdcMicro."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import Run, incrowd, print_header, print_machine, print_row, public_data, timed

from incrowd.grouping.methods import METHODS
from incrowd.settings import EFFORTS

REFERENCE_TABLES = {"Tarragona": "tarragona.csv", "Census": "census.csv", "EIA": "eia.csv"}
STRENGTHS = (3, 4, 5, 10)


def protect(source: Path, folder: Path, k: int, *options: str) -> Run:
    return incrowd("table", "protect", source, "-o", folder / "out.csv", "-k", k, *options)


def loss_table(folder: Path) -> None:
    choices = [("--method", name) for name, method in METHODS.items() if not method.takes_effort]
    choices += [("--effort", effort) for effort in EFFORTS]
    sources = [public_data() / "tables" / name for name in REFERENCE_TABLES.values()]
    print_header(f"Loss in % at k = {' / '.join(map(str, STRENGTHS))}", *REFERENCE_TABLES, "Longest run")
    for options in choices:
        protect(sources[0], folder, 400, *options)  # Compiles the method.
        runs = [[protect(source, folder, k, *options) for k in STRENGTHS] for source in sources]
        cells = [" / ".join(f"{100 * run.summary['loss']:.4f}" for run in row) for row in runs]
        print_row(f"`{' '.join(options)}`", *cells, f"{max(run.seconds for row in runs for run in row):.1f} s")


def gaussian(folder: Path, rows: int) -> Path:
    path = folder / f"gaussian-{rows}.csv"
    pl.DataFrame(np.random.default_rng(1).standard_normal((rows, 10))).write_csv(path, float_precision=6)
    return path


def large_tables(folder: Path, rscript: str | None) -> None:
    sources = {"Shuttle, 58,000 x 9": public_data() / "tables" / "shuttle.csv"}
    sources["Gaussian, 100,000 x 10"] = gaussian(folder, 100_000)
    choices = [("--method", "mdav"), ("--effort", "fast"), ("--effort", "normal")]
    for options in choices:
        protect(gaussian(folder, 100), folder, 3, *options)
    print_header("Table, k = 3", "Method", "Loss in %", "Seconds", "Speed against the first row", "Peak MB")
    for name, source in sources.items():
        rows = []
        if rscript:
            run = timed(rscript, Path(__file__).with_name("sdcmicro_mdav.R"), source, folder / "peer.csv", 3)
            rows.append(("sdcMicro MDAV", incrowd("table", "compare", source, folder / "peer.csv").summary, run))
        for options in choices:
            run = protect(source, folder, 3, *options)
            rows.append((f"`{' '.join(options)}`", run.summary, run))
        for method, summary, run in rows:
            speed = rows[0][2].seconds / run.seconds
            figures = f"{100 * summary['loss']:.3f}", f"{run.seconds:.1f}", f"{speed:.1f}x", f"{run.peak_megabytes:.0f}"
            print_row(name, method, *figures)
    small, large = (protect(gaussian(folder, rows), folder, 3) for rows in (100_000, 1_000_000))
    print(
        f"\nFrom 100,000 to 1,000,000 rows, the default takes {large.seconds / small.seconds:.1f} times the time "
        f"and {large.peak_megabytes / small.peak_megabytes:.1f} times the memory."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("loss", "large"))
    parser.add_argument("--rscript", help="an Rscript that has sdcMicro; without one, our own mdav is the baseline")
    arguments = parser.parse_args()
    print_machine()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "large":
            loss_table(Path(folder))
        if arguments.only != "loss":
            large_tables(Path(folder), arguments.rscript)


if __name__ == "__main__":
    main()
