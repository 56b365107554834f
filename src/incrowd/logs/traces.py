"""Sequences of small numbers, laid end to end."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl

from incrowd.arrays import Flags, Integers


@dataclass(frozen=True)
class Traces:
    letters: Integers
    lengths: Integers

    @classmethod
    def of(cls, sequences: pl.Series) -> Self:
        """From lists of numbers."""
        lengths = sequences.list.len().cast(pl.Int64).to_numpy(writable=True)
        return cls(sequences.filter(lengths > 0).explode().cast(pl.Int64).to_numpy(writable=True), lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def bounds(self) -> Integers:
        return np.concatenate([[0], np.cumsum(self.lengths)])

    @cached_property
    def owners(self) -> Integers:
        return np.repeat(np.arange(len(self)), self.lengths)

    @cached_property
    def steps(self) -> Integers:
        """Each letter's place in its trace, from 0."""
        return np.arange(len(self.letters)) - self.bounds[self.owners]

    def places(self, chosen: Integers) -> Integers:
        """Where the letters of some traces are."""
        lengths = self.lengths[chosen]
        places: Integers = np.repeat(self.bounds[chosen] - np.cumsum(lengths) + lengths, lengths)
        return places + np.arange(len(places))

    def take(self, chosen: Integers) -> Self:
        return type(self)(self.letters[self.places(chosen)], self.lengths[chosen])

    def repeated(self, counts: Integers) -> Self:
        return self.take(np.repeat(np.arange(len(self)), counts))

    def keeping(self, is_kept: Flags) -> Self:
        return type(self)(self.letters[is_kept], np.bincount(self.owners[is_kept], minlength=len(self)))

    def closed(self, end: int) -> Self:
        """With one more letter at the end of each."""
        return type(self)(np.insert(self.letters, self.bounds[1:], end), self.lengths + 1)

    def then(self, others: "Traces") -> Self:
        return type(self)(np.concatenate([self.letters, others.letters]), np.append(self.lengths, others.lengths))

    def as_lists(self) -> pl.Series:
        return self._nested(pl.Series(self.letters))

    def named(self, names: pl.Series) -> pl.Series:
        """As lists of the names that the letters stand for."""
        return self._nested(names.gather(self.letters))

    def _nested(self, values: pl.Series) -> pl.Series:
        import pyarrow

        flat = values.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
        return pl.Series(pyarrow.LargeListArray.from_arrays(self.bounds, flat))

    def words(self) -> list[list[int]]:
        letters = self.letters.tolist()
        return [letters[start:stop] for start, stop in pairwise(self.bounds.tolist())]

    def distinct(self) -> tuple[Self, Integers]:
        """The distinct traces in sorted order, and which of them each trace is."""
        lists = self.as_lists().to_frame("trace")
        found = lists.unique().sort("trace").with_row_index()
        numbers = lists.join(found, on="trace", maintain_order="left")["index"].cast(pl.Int64)
        return self.of(found["trace"]), numbers.to_numpy(writable=True)
