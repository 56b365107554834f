"""Adult with seven mixed quasi-identifiers: loss, time and a classifier's accuracy, beside Gower MDAV."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import Run, incrowd, print_header, print_machine, print_row, public_data, timed
from sklearn.ensemble import HistGradientBoostingClassifier

NUMBERS = ["age", "hours_per_week"]
CATEGORIES = ["workclass", "marital_status", "race", "sex", "native_country"]
QUASI = ",".join(NUMBERS + CATEGORIES)
K = 5
CHOICES = [
    ("--method", "mdav"),
    ("--effort", "fast"),
    ("--effort", "normal"),
    ("--sensitive", "occupation", "--l-diversity", "3"),
    ("--sensitive", "occupation", "--t-closeness", "0.3"),
]


def gower_loss(before: pl.DataFrame, after: pl.DataFrame) -> float:
    """The mean Gower distance from a row to its released form, which is what the baseline aims at."""
    numbers = [((before[name] - after[name]).abs() / np.ptp(before[name].to_numpy())).mean() for name in NUMBERS]
    return float(np.mean(numbers + [before[name].ne_missing(after[name]).mean() for name in CATEGORIES]))


def accuracy(training: pl.DataFrame, people: pl.DataFrame) -> float:
    """Of gradient boosting on the quasi-identifiers alone, for the income of people who were never released."""
    both = pl.concat([each[NUMBERS + CATEGORIES] for each in (training, people)], how="vertical_relaxed")
    features = both.with_columns(pl.col(CATEGORIES).rank("dense").fill_null(0)).to_numpy()
    model = HistGradientBoostingClassifier(
        categorical_features=[name in CATEGORIES for name in both.columns], random_state=0
    )
    model.fit(features[: training.height], training["income"].to_numpy())
    return float(model.score(features[training.height :], people["income"].to_numpy()))


def protect(source: Path, out: Path, options: tuple[str, ...] | None) -> tuple[Run, pl.DataFrame]:
    """The run, and its rows in the original order. No options means the baseline."""
    if options is None:
        baseline = Path(__file__).with_name("gower_mdav.py")
        return timed(sys.executable, baseline, source, out, K, ",".join(NUMBERS), ",".join(CATEGORIES)), pl.read_csv(
            out
        )
    link = out.with_name("link.csv")
    run = incrowd(
        "table",
        "protect",
        source,
        "-o",
        out,
        "-k",
        K,
        "--quasi",
        QUASI,
        "--keep",
        "income",
        "--mapping",
        link,
        *options,
    )
    return run, pl.read_csv(out)[pl.read_csv(link)["released"] - 1]


def main(rows: int | None, folder: Path) -> None:
    adult = pl.read_csv(public_data() / "tables" / "adult.csv", n_rows=rows)
    is_test = pl.Series(np.random.default_rng(0).random(adult.height) < 1 / 3)
    parts = {"tiny.csv": adult.head(200), "whole.csv": adult, "training.csv": adult.filter(~is_test)}
    for name, part in parts.items():
        part.write_csv(folder / name)
    people, out, ordered = adult.filter(is_test), folder / "out.csv", folder / "ordered.csv"
    majority = people["income"].value_counts()["count"].max() / people.height
    original = accuracy(parts["training.csv"], people)
    print(f"\nAccuracy on the original: {original:.2%}. Always guessing the majority: {majority:.2%}.")
    header = (
        "Loss in %",
        "Gower loss in %",
        "Rows with an invented combination",
        "Accuracy",
        "Seconds",
        "Speed against the first row",
    )
    print_header(f"Adult, {adult.height:,} rows, k = {K}", *header)
    real, seconds = set(adult[CATEGORIES].rows()), []
    for options in (None, *CHOICES):
        protect(folder / "tiny.csv", out, options)  # Compiles the method.
        run, after = protect(folder / "whole.csv", out, options)
        after.write_csv(ordered)
        loss = incrowd("table", "compare", folder / "whole.csv", ordered, "--quasi", QUASI).summary["loss"]
        seconds.append(run.seconds)
        print_row(
            f"`{' '.join(options)}`" if options else "Gower MDAV",
            f"{100 * loss:.2f}",
            f"{100 * gower_loss(adult, after):.2f}",
            sum(row not in real for row in after[CATEGORIES].rows()),
            f"{accuracy(protect(folder / 'training.csv', out, options)[1], people):.2%}",
            f"{run.seconds:.1f}",
            f"{seconds[0] / run.seconds:.1f}x",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="use only the first rows")
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().rows, Path(scratch))
