"""Adult with seven mixed quasi-identifiers: loss and a classifier's accuracy, beside Gower MDAV."""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from environments import Peers
from inputs import ADULT_CATEGORIES as CATEGORIES
from inputs import ADULT_NUMBERS as NUMBERS
from measure import Row, incrowd, public_data, table, timed
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

QUASI = ",".join(NUMBERS + CATEGORIES)
K = 5
CHOICES = {
    "Gower MDAV": None,
    "`mdav`": "--method mdav",
    "`--effort fast`": "--effort fast",
    "Default": "",
    "`--l-diversity 3`": "--sensitive occupation --l-diversity 3",
    "`--t-closeness 0.3`": "--sensitive occupation --t-closeness 0.3",
}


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
    with threadpool_limits(1):  # Its threads spin while another section has the other core.
        model.fit(features[: training.height], training["income"].to_numpy())
        return float(model.score(features[training.height :], people["income"].to_numpy()))


def protect(source: Path, options: str | None) -> pl.DataFrame:
    """The release in the original's order. None means the baseline."""
    out, link = source.with_name("out.csv"), source.with_name("link.csv")
    if options is None:
        baseline = Path(__file__).with_name("gower_mdav.py")
        timed(sys.executable, baseline, source, out, K, ",".join(NUMBERS), ",".join(CATEGORIES))
        return pl.read_csv(out)
    roles = "--quasi", QUASI, "--keep", "income"
    incrowd("table", "protect", source, "-o", out, "-k", K, *roles, "--mapping", link, *options.split())
    return pl.read_csv(out)[pl.read_csv(link)["released"] - 1]


def measure(folder: Path, peers: Peers) -> str:
    adult = pl.read_csv(public_data() / "tables" / "adult.csv")
    is_test = pl.Series(np.random.default_rng(0).random(adult.height) < 1 / 3)
    training, people = adult.filter(~is_test), adult.filter(is_test)
    training.write_csv(source := folder / "training.csv")
    real, ordered = set(training[CATEGORIES].rows()), folder / "ordered.csv"

    def row(title: str, options: str | None) -> Row:
        after = protect(source, options)
        after.write_csv(ordered)
        loss = incrowd("table", "compare", source, ordered, "--quasi", QUASI, "--no-rerun").summary["loss"]
        invented = sum(each not in real for each in after[CATEGORIES].rows())
        return title, f"{loss:.2%}", f"{gower_loss(training, after):.2%}", invented, f"{accuracy(after, people):.2%}"

    header = f"{training.height:,} rows", "Loss", "Gower loss", "Invented combinations", "Accuracy"
    majority = people["income"].value_counts()["count"].max() / people.height
    return (
        f"{table(header, map(row, CHOICES, CHOICES.values()))}\n\n"
        f"The original's accuracy is {accuracy(training, people):.2%}, and guessing the majority gives {majority:.2%}."
    )
