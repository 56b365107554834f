"""A method groups the records as points. Rounds of exchanges then meet the requirement, and lower the true cost."""

from functools import partial
from typing import NamedTuple

import numpy as np

from incrowd.compiled.chance import new_dice
from incrowd.compiled.threads import in_parallel
from incrowd.compiled.vectors import padded
from incrowd.core import progress
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.diversity import Requirement, made_diverse
from incrowd.grouping.mixed.exchange import Annealing, exchange, new_rings
from incrowd.grouping.mixed.halving import halved
from incrowd.grouping.mixed.records import Records, donors
from incrowd.grouping.mixed.shortfall import new_constraints
from incrowd.grouping.partition import by_group, group_means, renumbered
from incrowd.grouping.search.blocks import cut_into_blocks
from incrowd.grouping.search.focus import costliest_records, count_costly
from incrowd.grouping.search.neighbours import find_neighbours
from incrowd.grouping.search.plan import LARGE, rounds_for_part

# For each effort: the rounds, and a round's work for each record and for the table as a whole.
_EFFORTS = {"fast": (3, 50, 1e5), "normal": (6, 100, 1e6), "best": (24, 400, 5e6)}
_BASE_ROWS = 800
_FEW = 0.25  # Of the records.
_SETTLED = 0.02  # Of the cost.
_BLOCK = 2048
_GROUPS_PER_BLOCK = 16
_NEIGHBOURS = 48
_VISITS_PER_RECORD = 8
_HOTTEST = 0.2
_PENALTIES = (0.02, 1.0)  # In the first and the last round of mending, as shares of the total variance.
_FORBIDDEN = 1e100


class Refiner(NamedTuple):
    records: Records
    points: Floats
    k: int
    requirement: Requirement
    effort: str
    share: float  # Of the whole table's records.
    generator: np.random.Generator

    def refined(self, labels: Integers, may_start_afresh: bool) -> Integers:
        """All the records together must meet the requirement."""
        if self.requirement.failing(labels).any():
            labels = self._halved(made_diverse(self.points, self._mended(labels), self.requirement))
            # Where the secrets follow the points, joining ends in a few huge groups. Even splits do not.
            if may_start_afresh and self.requirement.most_distance is not None:
                starts = labels, self._halved(np.zeros_like(labels))
                labels = min(map(self._annealed, starts), key=lambda labels: self._costs(labels).sum())
                return made_diverse(self.points, labels, self.requirement)
        elif len(labels) > LARGE and self.effort != "best":
            return made_diverse(self.points, self._annealed_where_costly(labels), self.requirement)
        return made_diverse(self.points, self._annealed(labels), self.requirement)

    def _annealed_where_costly(self, labels: Integers) -> Integers:
        """If few groups have nearly all the cost, the search has dwelt on them, and a brief look at them may do."""
        costs, sizes = self._costs(labels), np.bincount(labels)
        if (costly := count_costly(costs, sizes)) > _FEW * len(labels):
            return self._annealed(labels)
        rows, _, own = costliest_records(labels, costs / sizes, max(costly, LARGE), self.generator)
        part = self._replace(
            records=self.records.among(rows),
            points=self.points[rows],
            requirement=self.requirement.among(rows),
            effort="fast",
        )
        found, labels = part._annealed(own), labels.copy()
        labels[rows] = len(sizes) + found
        # A large gain shows that the points are a poor guide to the true cost.
        has_settled = part._costs(own).sum() - part._costs(found).sum() <= _SETTLED * costs.sum()
        return renumbered(labels) if has_settled else self._annealed(renumbered(labels))

    @property
    def _rounds(self) -> int:
        return rounds_for_part(_EFFORTS[self.effort][0], len(self.points), self.share)

    def _mended(self, labels: Integers) -> Integers:
        """A rising penalty lets the cheap repairs come first."""
        penalties = np.geomspace(*_PENALTIES, self._rounds) * (self.points.var(axis=0).sum() or 1.0)
        with progress.task("Making the groups diverse", len(penalties)) as show:
            for number, penalty in enumerate(penalties):
                labels = self._round(labels, _HOTTEST / 2, penalty)
                show(number + 1)
        return labels

    def _annealed(self, labels: Integers) -> Integers:
        temperatures = np.linspace(_HOTTEST, 0, self._rounds)
        with progress.task("Exchanging rows", len(temperatures)) as show:
            for number, temperature in enumerate(temperatures):
                labels = self._round(self._halved(labels) if number else labels, temperature, _FORBIDDEN)
                show(number + 1)
        return labels

    def _halved(self, labels: Integers) -> Integers:
        return halved(self.points, labels, self.k, self.requirement, self.generator)

    def _costs(self, labels: Integers) -> Floats:
        """Of each group."""
        records = self.records
        costs = ((records.numbers - group_means(records.numbers, labels)[labels]) ** 2).sum(axis=1)
        costs += records.costs(donors(records, labels, self.generator)[labels])
        return np.bincount(labels, costs).astype(np.float64)

    def _round(self, labels: Integers, temperature: float, penalty: float) -> Integers:
        sizes, (rounds, work_per_record, base_work) = np.bincount(labels), _EFFORTS[self.effort]
        costs = self._costs(labels) + (penalty * self.requirement.failing(labels) if penalty < _FORBIDDEN else 0)
        weights = np.sqrt(costs / sizes)[labels]
        if len(sizes) == 1 or not weights.any():
            return labels
        work = work_per_record * len(labels) + base_work * min(self.share, len(labels) / _BASE_ROWS)
        weights *= work * rounds / self._rounds / weights.sum()
        count = max(1, min(-(-len(labels) // _BLOCK), len(sizes) // _GROUPS_PER_BLOCK))
        order, bounds = by_group(cut_into_blocks(group_means(self.points, labels), count, self.generator)[labels])
        blocks = zip(np.split(order, bounds[1:-1]), self.generator.spawn(count), strict=True)
        labels = labels.copy()
        in_parallel(partial(self._exchange, labels, weights, temperature, penalty), blocks)
        return labels

    def _exchange(
        self,
        labels: Integers,
        weights: Floats,
        temperature: float,
        penalty: float,
        block: tuple[Integers, np.random.Generator],
    ) -> None:
        rows, generator = block
        (names, own), work = np.unique(labels[rows], return_inverse=True), weights[rows].sum()
        if len(names) == 1 or work < 1:
            return
        records, constraints = self.records.among(rows), new_constraints(self.requirement.among(rows), len(rows))
        rings = new_rings(records, own)
        neighbours = find_neighbours(padded(self.points[rows]), min(self.k, 6), _NEIGHBOURS, generator)
        shares = weights[rows] * (_VISITS_PER_RECORD * len(rows) / work) + generator.random(len(rows))
        visits = np.repeat(np.arange(len(rows)), shares.astype(np.int64))
        annealing = Annealing(self.k, int(work), float(temperature), float(penalty))
        exchange(records, constraints, rings, neighbours, visits, annealing, new_dice(generator))
        labels[rows] = names[rings.labels]
