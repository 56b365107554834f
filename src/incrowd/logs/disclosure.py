"""Case, trace and attribute disclosure (Rafiei and van der Aalst), over all patterns of one size that occur."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from incrowd.arrays import Floats, Integers
from incrowd.compiled.jit import kernel
from incrowd.errors import SettingsError
from incrowd.logs.model import Log
from incrowd.sets.sparse import numbered

KNOWLEDGE = ("set", "multiset", "sequence")
_MOST_MATCHES = 30_000_000


@dataclass(frozen=True)
class Disclosure:
    """Means and maxima over the patterns. They are None if no case is long enough, or no attribute is sensitive."""

    knowledge: str
    length: int
    patterns: int
    case: float | None
    trace: float | None
    attribute: float | None
    worst_case: float | None
    worst_trace: float | None
    worst_attribute: float | None


def disclosure(log: Log, knowledge: str, length: int, sensitive: pl.Series | None) -> Disclosure:
    variants = log.variants
    matches = _matches(variants.sequences, knowledge, length)
    sizes, certainty = _certainty(matches["pattern"].to_numpy(), variants.counts[matches["variant"].to_numpy()])
    figures = {"case": 1 / sizes, "trace": certainty, "attribute": np.empty(0)}
    if sensitive is not None:
        values = pl.DataFrame({"variant": variants.of_case, "value": sensitive}).group_by("variant", "value").len()
        held = matches.join(values, on="variant").group_by("pattern", "value").agg(pl.col("len").sum())
        held = held.sort("pattern", "len")
        figures["attribute"] = _certainty(held["pattern"].to_numpy(), held["len"].to_numpy())[1]
    means = [float(each.mean()) if len(each) else None for each in figures.values()]
    maxima = [float(each.max()) if len(each) else None for each in figures.values()]
    return Disclosure(knowledge, length, len(sizes), *means, *maxima)


def _certainty(patterns: Integers, counts: Integers) -> tuple[Floats, Floats]:
    """For each pattern, its matching cases, and 1 - the entropy of their values over the most that it could be."""
    sizes = np.bincount(patterns, counts).astype(np.float64)
    shares = counts / sizes[patterns]
    entropy = np.bincount(patterns, -shares * np.log2(shares))
    return sizes, 1 - entropy / np.log2(np.maximum(sizes, 2))


def _matches(sequences: pl.Series, knowledge: str, length: int) -> pl.DataFrame:
    """Each variant with each of its distinct patterns. Sets and multisets are subsequences of the sorted trace."""
    if knowledge != "sequence":
        sequences = (sequences.list.unique() if knowledge == "set" else sequences).list.sort()
    lengths = sequences.list.len().cast(pl.Int64).to_numpy()
    steps = sequences.filter(lengths > 0).explode().to_frame("name").with_row_index("place")
    letters, ends = numbered(steps, "name"), np.cumsum(lengths)
    previous = steps.select(pl.col("place").cast(pl.Int64).shift().over("name").fill_null(-1))["place"]
    earlier = previous.to_numpy(writable=True)
    variants, starts, patterns = np.arange(len(lengths)), ends - lengths, np.zeros(len(lengths), np.int64)
    for lacking in range(min(length, lengths.max(initial=0) + 1) - 1, -1, -1):
        stops, nothing = ends[variants] - lacking, np.empty(0, np.int64)
        count = _extend(earlier, starts, stops, nothing, nothing)
        if count > _MOST_MATCHES:
            raise SettingsError(f"This log has too many {knowledge} patterns of length {length}. Lower --length.")
        parents, places = np.empty((2, count), np.int64)
        _extend(earlier, starts, stops, parents, places)
        variants, starts = variants[parents], places + 1
        patterns = np.unique(patterns[parents] * (letters.max(initial=0) + 1) + letters[places], return_inverse=True)[1]
    return pl.DataFrame({"variant": variants, "pattern": patterns})


@kernel
def _extend(earlier: Integers, starts: Integers, stops: Integers, parents: Integers, places: Integers) -> int:
    """List, as far as there is room, the first place of each activity in each stretch, and count them all."""
    count = 0
    for parent in range(len(starts)):
        for place in range(starts[parent], stops[parent]):
            if earlier[place] < starts[parent]:
                if count < len(places):
                    parents[count], places[count] = parent, place
                count += 1
    return count
