"""An event log in columns, ready to be measured."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.files.source import Source
from incrowd.files.xes.flattening import CASE_PREFIX
from incrowd.logs.roles import Roles
from incrowd.sets.sparse import numbered
from incrowd.settings import Names

# These number cases, events or sequences. Nobody outside the tool knows them.
_BOOKKEEPING = ("variant", "variant index", "case:variant", "case:variant-index", ".order", "activity_instance_id")


class Variants(NamedTuple):
    """The distinct sequences of activities."""

    of_case: Integers
    counts: Integers
    sequences: pl.Series  # Lists of activity names.


@dataclass(frozen=True)
class Log:
    ids: pl.Series
    # In order of case and then sequence: `row` in the file, `case` from 0 and `activity`. Where the log has them:
    # `clock` and `start_clock` as written, `time` and `start` in UTC, and the lifecycle's `stage`.
    events: pl.DataFrame
    case_attributes: dict[str, pl.Series]
    event_attributes: dict[str, pl.Series]
    roles: Roles
    rows_without_case: int
    origin: Source  # Without its rows.
    notes: tuple[str, ...]
    unfiltered: "Log | None" = None  # A case keeps the attributes of events that were left out.

    @property
    def cases(self) -> int:
        return len(self.ids)

    @cached_property
    def owners(self) -> Integers:
        return self.events["case"].to_numpy(writable=True)

    @cached_property
    def lengths(self) -> Integers:
        return np.bincount(self.owners, minlength=self.cases)

    @cached_property
    def variants(self) -> Variants:
        codes = numbered(self.events, "activity")
        names = self.events["activity"].unique().sort()
        traces = self.per_case(pl.col("code"), code=pl.Series(codes)).fill_null([])
        of_case = numbered(traces.to_frame("trace"), "trace")
        firsts, counts = np.unique(of_case, return_index=True, return_counts=True)[1:]
        named = pl.element().replace_strict(np.arange(len(names)), names, return_dtype=pl.String)
        return Variants(of_case, counts, traces.gather(firsts).list.eval(named).cast(pl.List(pl.String)))

    def per_case(self, summary: pl.Expr, **columns: pl.Series) -> pl.Series:
        """A summary of each case's events, null for a case with none."""
        found = self.events.with_columns(**columns).group_by("case").agg(summary.alias("summary"))
        every = pl.DataFrame({"case": np.arange(self.cases)})
        return every.join(found, on="case", how="left", maintain_order="left")["summary"]

    def attribute_names(self, names: Names | None, flag: str) -> list[str]:
        """Attributes of cases or events. Those of cases may be named with or without their prefix."""
        every = [*self.case_attributes, *self.event_attributes]
        full_names = {name.removeprefix(CASE_PREFIX): name for name in every} | {name: name for name in every}
        source = replace(self.origin, frame=pl.DataFrame(schema=dict.fromkeys(full_names, pl.String)))
        return list(dict.fromkeys(full_names[name] for name in source.columns(names, flag)))

    def case_values(self, name: str) -> pl.Series:
        """Of an event attribute, a case has the first value among its events."""
        if name in self.case_attributes:
            return self.case_attributes[name]
        log = self.unfiltered or self
        return log.per_case(pl.col("value").drop_nulls().first(), value=log.event_attributes[name])

    @cached_property
    def case_like_attributes(self) -> list[str]:
        """Those of cases, and those of events that never have two values in one case."""
        if self.unfiltered:
            return self.unfiltered.case_like_attributes
        names = list(self.case_attributes)
        for name, column in self.event_attributes.items():
            values = pl.DataFrame({"case": self.owners, "value": column}).drop_nulls()
            if name.lower().startswith(CASE_PREFIX) or 0 < values.n_unique() == values["case"].n_unique():
                names.append(name)
        return [name for name in names if self.is_knowable(name) and name != self.roles.lifecycle]

    def is_knowable(self, name: str) -> bool:
        return name.lower() not in _BOOKKEEPING and not name.startswith("@@") and name not in self.roles.start
