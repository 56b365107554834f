"""Made-up data for the demo. No real person is in it."""

import numpy as np
import polars as pl


def patients(count: int = 1000) -> pl.DataFrame:
    generator = np.random.default_rng(1)
    age = generator.triangular(18, 64, 96, count)
    height = generator.normal(171, 9, count)
    mass_index = generator.lognormal(np.log(24 + age / 30), 0.14)
    return pl.DataFrame(
        {
            "patient_id": [f"P{number:05}" for number in generator.permutation(count)],
            "age": age.astype(np.int64),
            "height_cm": height.round().astype(np.int64),
            "weight_kg": (mass_index * (height / 100) ** 2).round(1),
            "days_in_hospital": 1 + generator.poisson(generator.gamma(2, age / 30)),
            "outcome": np.where(generator.random(count) < age / 400, "readmitted", "recovered"),
        }
    )


def purchases(customers: int = 300, items: int = 400) -> pl.DataFrame:
    """A year in a shop. Each customer buys mostly from one shelf, and a few items sell far better than the rest."""
    generator = np.random.default_rng(2)
    shopper = np.repeat(np.arange(customers), generator.geometric(0.3, customers))
    moment = np.datetime64("2024-01-01T08:00") + generator.integers(366, size=len(shopper)) * 1440
    moment += generator.integers(600, size=len(shopper))
    basket = np.repeat(np.argsort(moment, kind="stable"), 1 + generator.poisson(6, len(shopper)))
    shelf = generator.integers(20, size=customers)[shopper[basket]] * (generator.random(len(basket)) < 0.8)
    item = (shelf * (items // 20) + (items * generator.random(len(basket)) ** 6).astype(np.int64)) % items
    return pl.DataFrame(
        {
            "invoice": 500_000 + np.cumsum(np.diff(basket, prepend=-1) != 0),
            "date": np.datetime_as_string(moment[basket]),
            "customer_id": 10_000 + shopper[basket],
            "item": np.strings.add("A", item.astype(str)),
            "quantity": generator.geometric(0.4, len(basket)),
            "price": generator.lognormal(1, 0.7, items).round(2)[item],
        }
    )
