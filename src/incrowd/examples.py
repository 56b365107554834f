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
