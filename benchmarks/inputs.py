"""Tables and purchases of any size. Each maker writes into a folder, and gives the file's path."""

from pathlib import Path

import numpy as np
import polars as pl

ADULT_NUMBERS = ["age", "hours_per_week"]
ADULT_CATEGORIES = ["workclass", "marital_status", "race", "sex", "native_country"]
ITEMS, SHELVES = 20_000, 200
SETTINGS = """
format_version = 1
shape = "table"
k = 5
person = "patient"
pseudonym = ["patient", "admission"]
key_file = "key"
quasi = ["born", "sex", "zip"]
shift_dates = ["admitted", "discharged"]
keep = ["ward"]

[linked.labs]
file = "{labs}"
shift_dates = ["taken"]
keep = ["test", "value"]
"""


def gaussian(folder: Path, rows: int) -> Path:
    if not (path := folder / f"gaussian-{rows}.csv").exists():
        pl.DataFrame(np.random.default_rng(1).standard_normal((rows, 10))).write_csv(path, float_precision=6)
    return path


def survey(folder: Path, rows: int) -> Path:
    """A few jobs and regions are common, and small regions are oversampled."""
    generator = np.random.default_rng(0)
    job, region = ((count ** generator.random(rows)).astype(np.int64) for count in (40, 100))
    frame = pl.DataFrame({"age": generator.integers(18, 91, rows), "job": job, "region": region})
    weight = (1000 / np.sqrt(region) * generator.lognormal(0, 0.2, rows)).round(2)
    frame = frame.with_columns(job=pl.format("J{}", "job"), region=pl.format("R{}", "region"), weight=weight)
    frame.write_csv(path := folder / f"survey-{rows}.csv")
    return path


def extract(folder: Path, admissions: int) -> Path:
    """Two admissions for a patient and ten lab rows for an admission, on average. Its settings file lies beside it."""
    if (path := folder / f"admissions-{admissions}.csv").exists():
        return path
    chance, people = np.random.default_rng(0), admissions // 2
    patient, stay = chance.integers(people, size=admissions), chance.integers(admissions, size=10 * admissions)
    admitted = np.datetime64("2019-01-01") + chance.integers(1800, size=admissions)
    nights = chance.integers(1, 12, admissions)
    stays = pl.DataFrame(
        {
            "patient": "P" + pl.Series(patient).cast(pl.String),
            "admission": "A" + pl.int_range(admissions, eager=True).cast(pl.String),
            "born": (np.datetime64("1930-01-01") + chance.integers(30_000, size=people))[patient],
            "sex": chance.choice(["F", "M"], people)[patient],
            "zip": ("0" + pl.Series(chance.integers(2100, 2300, people)).cast(pl.String)).gather(patient),
            "admitted": admitted,
            "discharged": admitted + nights,
            "ward": chance.choice(list("ABCDEFGH"), admissions),
        }
    )
    labs = stays.select("patient", "admission")[stay].with_columns(
        taken=admitted[stay] + chance.integers(nights[stay]),
        test="T" + pl.Series(chance.integers(60, size=len(stay))).cast(pl.String),
        value=chance.lognormal(size=len(stay)).round(2),
    )
    labs.write_csv(lab_file := path.with_suffix(".labs.csv"))
    (folder / "key").write_text("0123456789abcdef" * 4)
    path.with_suffix(".toml").write_text(SETTINGS.format(labs=lab_file.name))
    stays.write_csv(path)
    return path


def shop(folder: Path, customers: int) -> Path:
    """About 35 purchases a customer in a few visits, of which one in fifty is returned.

    Of 20,000 items, 60% of purchases come from the customer's own shelf. The rest follow Zipf's law, so that more than
    half of the customers buy the best seller.
    """
    generator = np.random.default_rng(0)
    sizes = np.ceil(generator.lognormal(3, 1, customers)).astype(np.int64)
    buyer = np.repeat(np.arange(customers), sizes)
    count, shelf = len(buyer), generator.integers(SHELVES, size=customers)[buyer]
    from_shelf = shelf + SHELVES * (ITEMS / SHELVES * generator.random(count) ** 2).astype(np.int64)
    popular = (ITEMS ** generator.random(count)).astype(np.int64) - 1
    item = np.where(generator.random(count) < 0.6, from_shelf, popular)
    invoice = np.unique(buyer * count + generator.integers(sizes[buyer] // 12 + 1), return_inverse=True)[1]
    minutes = generator.integers(365 * 24 * 60, size=invoice.max() + 1)[invoice]
    rows = pl.DataFrame(
        {
            "invoice": invoice + 500_000,
            "customer": buyer + 10_000,
            "item": item + 100_000,
            "quantity": generator.geometric(0.3, count),
            "price": np.round(generator.lognormal(1, 0.8, ITEMS), 2)[item],
            "timestamp": np.datetime64("2024-01-01", "ms") + minutes * np.timedelta64(1, "m"),
        }
    ).with_columns(item="P" + pl.col("item").cast(pl.String))
    returns = rows.filter(generator.random(count) < 0.02).with_columns(quantity=pl.lit(-1, pl.Int64))
    path = folder / f"shop-{customers}.csv"
    pl.concat([rows, returns]).sort("timestamp", maintain_order=True).write_csv(path, datetime_format="%Y-%m-%d %H:%M")
    return path


def customers(folder: Path, count: int) -> Path:
    """Recency, frequency and spend, which are skewed and go together."""
    generator = np.random.default_rng(0)
    frequency = np.ceil(generator.lognormal(0.5, 1, count)).astype(np.int64)
    recency = (365 * generator.beta(1, frequency)).astype(np.int64)
    frame = pl.DataFrame({"recency": recency, "frequency": frequency})
    frame = frame.with_columns(spend=(frequency * generator.lognormal(4, 0.8, count)).round(2))
    frame.write_csv(path := folder / f"customers-{count}.csv")
    return path
