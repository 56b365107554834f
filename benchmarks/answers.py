"""What a recipient finds in releases of Adult and of a household survey, beside sdcMicro's and an earlier Incrowd's."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from environments import EARLIER, Peers, earlier_incrowd
from measure import Row, incrowd, public_data, table, timed

HERE = Path(__file__).parent
HEADER = (
    "Release",
    "Loss",
    "Rows changed",
    "Small subgroups changed",
    "Two-way error",
    "Cells a quarter off",
    "Worst tail or spike",
    "Weighted mean off",
    "Rows under k",
)


class Job(NamedTuple):
    title: str
    frame: pl.DataFrame
    k: int
    numbers: list[str]
    categories: list[str]
    weights: tuple[str, ...] = ()

    @property
    def roles(self) -> tuple[str, ...]:
        return (
            "--quasi",
            ",".join(self.numbers + self.categories),
            "--nominal",
            ",".join(self.categories),
            *self.weights,
        )


def jobs() -> Iterator[Job]:
    adult = pl.read_csv(public_data() / "tables" / "adult.csv")
    categories = ["workclass", "education", "marital_status", "occupation", "race", "sex", "native_country"]
    yield Job("Adult", adult.select("age", *categories, "income"), 5, ["age"], categories)
    survey = pl.read_csv(public_data() / "tables" / "households.csv")
    # Its own weights are all equal. These are of a design that oversamples villages and the rich.
    design = np.where(survey["urbrur"] == 1, 300, 80) * np.where(
        survey["income"] > survey["income"].quantile(0.75), 0.3, 1
    )
    weight = (design * np.random.default_rng(0).lognormal(0, 0.2, survey.height)).round(2)
    categories = ["urbrur", "roof", "walls", "water", "electcon", "relat", "sex"]
    frame = survey.select("age", *categories, "income", weight=weight)
    yield Job("Households", frame, 3, ["age"], categories, ("--weights", "weight"))


def releases(job: Job, source: Path, earlier: tuple[object, ...], peers: Peers) -> Iterator[tuple[str, Path]]:
    """Each in the original's order."""
    out, link, ordered = (source.with_name(name) for name in ("out.csv", "link.csv", "ordered.csv"))
    scripts = {"sdcMicro": "sdcmicro_suppression.R"}
    if job.frame.height < 10_000:  # Its time is quadratic.
        scripts["sdcMicro, Gower"] = "sdcmicro_gower.R"
    for title, script in scripts.items():
        timed(
            peers.rscript,
            HERE / "peers" / script,
            source,
            ordered,
            job.k,
            *map(",".join, (job.numbers, job.categories)),
        )
        yield title, ordered
    words = "table", "protect", source, "-o", out, "--mapping", link, "-k", job.k, *job.roles, "--keep", "income"
    runs = {
        f"Commit {EARLIER}": lambda: timed(*earlier, *words),
        "Incrowd": lambda: incrowd(*words),
        "`--aggregate quantile`": lambda: incrowd(*words, "--aggregate", "quantile"),
    }
    for title, run in runs.items():
        run()
        pl.read_csv(out, infer_schema=False)[pl.read_csv(link)["released"] - 1].write_csv(ordered)
        yield title, ordered


def moved_minorities(job: Job, release: Path) -> float:
    """Of the cells whose category has 25 rows or more, but at most one in a hundred."""
    before, after = job.frame.select(job.categories).cast(pl.String), pl.read_csv(release, infer_schema=False)
    is_small = before.select(
        pl.len().over(name).is_between(25, before.height // 100).alias(name) for name in job.categories
    )
    return pl.concat(
        before[name].ne_missing(after[name]).filter(is_small[name]).alias("") for name in job.categories
    ).mean()


def scored(job: Job, source: Path, release: Path) -> list[str]:
    found = incrowd("table", "compare", source, release, *job.roles).summary
    answers, sizes = found["answers"], pl.read_csv(release).select(pl.len().over(job.numbers + job.categories))
    worst = max((each["released"] / each["true"] - 1 for each in answers["extremes"]), key=abs)
    means = [each["released"] / each["true"] - 1 for each in answers["weighted_estimates"]]
    return [
        f"{found['loss']:.1%}",
        f"{found['changed_share']:.1%}",
        f"{moved_minorities(job, release):.1%}",
        f"{answers['tables']['two_way_error']:.2%}",
        f"{answers['tables']['cells_off']:,}/{answers['tables']['cells']:,}",
        f"{worst:+.0%}",
        f"{abs(means[0]):.2%}" if means else "",
        f"{(sizes['len'] < job.k).sum():,}",
    ]


def measure(folder: Path, peers: Peers) -> str:
    source, earlier = folder / "in.csv", earlier_incrowd(folder)

    def rows() -> Iterator[Row]:
        for job in jobs():
            job.frame.write_csv(source)
            for number, (title, release) in enumerate(releases(job, source, earlier, peers)):
                yield title if number else f"**{job.title}**: {title}", *scored(job, source, release)

    return table(HEADER, rows())
