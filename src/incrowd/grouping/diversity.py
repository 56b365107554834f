"""Groups that hold enough different people, and that are diverse in their sensitive values."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from incrowd.core.arrays import Flags, Floats, Integers
from incrowd.grouping.partition import group_means, renumbered

_ROUNDING = 1e-10  # Less than verify allows.


class Secret(NamedTuple):
    """A sensitive value for each row, and what the whole data says of each value."""

    ranks: Integers
    is_missing: Flags  # It adds nothing to l.
    is_blank: Flags  # It is no answer at all, so no group is unanimous in it.
    is_ordered: bool
    overall: Floats  # How many people have each value. One with several rows is shared out among them.
    is_usual: Flags  # For each of the four ways to count in `_votes`, whether nine in ten have the value.
    sizes: Integers | None = None  # How many rows each record has, if not one. It needs the requirement's `people`.

    @classmethod
    def of(
        cls,
        ranks: Integers,
        is_missing: Flags,
        is_blank: Flags,
        is_ordered: bool,
        people: Integers | None = None,
        counts: Integers | None = None,
    ) -> Self:
        """`people` says whose each row is. Or else `counts` may say how many people it stands for."""
        everyone = np.zeros(len(ranks), np.int64)
        values, votes, voters = _votes(everyone, ranks, is_blank, people, counts)
        is_usual = np.zeros((len(votes), ranks.max() + 1), np.bool_)
        is_usual[:, values] = 10 * votes >= 9 * voters
        overall = np.bincount(ranks, counts if people is None else _masses(everyone, people)).astype(np.float64)
        return cls(ranks, is_missing, is_blank, is_ordered, overall, is_usual)

    def among(self, records: Integers) -> Self:
        rows, sizes = records, None
        if self.sizes is not None:
            sizes, starts = self.sizes[records], (np.cumsum(self.sizes) - self.sizes)[records]
            rows = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())
        return self._replace(
            ranks=self.ranks[rows], is_missing=self.is_missing[rows], is_blank=self.is_blank[rows], sizes=sizes
        )

    def for_rows(self, of_records: Integers) -> Integers:
        return of_records if self.sizes is None else np.repeat(of_records, self.sizes)


class People(NamedTuple):
    """Whose each record is."""

    ids: Integers
    is_known: Flags  # A record with no id may be anyone's, and so adds nobody to its group.
    least: int  # In every group.


class Population(NamedTuple):
    """A group must stand for enough people outside the sample. It needs the requirement's `people`."""

    weights: Floats  # For each record, those of one person alike.
    least_totals: Floats  # For each number of people in a group. The last holds for all larger ones.


class Requirement(NamedTuple):
    secrets: Sequence[Secret] = ()
    least_values: int | None = None
    most_distance: float | None = None
    forbids_unanimity: bool = False
    people: People | None = None  # Without it, each record is another person.
    population: Population | None = None

    def among(self, records: Integers) -> Self:
        """For a part of the records, which is still compared with the whole."""
        people = self.people and self.people._replace(
            ids=self.people.ids[records], is_known=self.people.is_known[records]
        )
        population = self.population and self.population._replace(weights=self.population.weights[records])
        secrets = [each.among(records) for each in self.secrets]
        return self._replace(secrets=secrets, people=people, population=population)

    def alone(self, records: Integers) -> Self:
        """For a part of the records that is released without the rest."""
        part, secrets = self.among(records), []
        for each in part.secrets:
            people = None if part.people is None else each.for_rows(part.people.ids)
            secrets.append(Secret.of(renumbered(each.ranks), *each[1:4], people)._replace(sizes=each.sizes))
        return part._replace(secrets=secrets)

    def failing(self, of_records: Integers) -> Flags:
        fails = np.zeros(of_records.max() + 1, np.bool_)
        if self.people is not None:
            ids, is_known, least = self.people
            fails |= _distinct(of_records[is_known], ids[is_known], len(fails)) < least
            if self.population is not None:
                weights, least_totals = self.population
                known = np.flatnonzero(is_known)
                firsts = known[np.unique(_pairs(of_records[known], ids[known]), return_index=True)[1]]
                sizes, totals = (np.bincount(of_records[firsts], each, len(fails)) for each in (None, weights[firsts]))
                fails |= totals < least_totals[np.minimum(sizes, len(least_totals) - 1)]
        for secret in self.secrets:
            labels, people = (
                secret.for_rows(of_records),
                None if self.people is None else secret.for_rows(self.people.ids),
            )
            if self.least_values is not None:
                fails |= _diversities(labels, secret, people) < self.least_values
            if self.most_distance is not None:
                fails |= _distances(labels, secret, people) > self.most_distance + _ROUNDING
            if self.forbids_unanimity:
                cells, votes, voters = _votes(labels, secret.ranks, secret.is_blank, people)
                groups, values = np.divmod(cells, secret.ranks.max() + 1)
                fails[groups[((votes == voters) & ~secret.is_usual[:, values]).any(axis=0)]] = True
        return fails


def _pairs(first: Integers, second: Integers) -> Integers:
    """A number from 0 for each different pair."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _distinct(labels: Integers, values: Integers, groups: int) -> Integers:
    width = values.max(initial=0) + 1
    return np.bincount(np.unique(labels * width + values) // width, minlength=groups)


def _masses(labels: Integers, people: Integers) -> Floats:
    """A person's rows in a group weigh 1 together."""
    members = _pairs(labels, people)
    masses: Floats = 1 / np.bincount(members)[members]
    return masses


def _votes(
    labels: Integers, ranks: Integers, is_blank: Flags, people: Integers | None, counts: Integers | None = None
) -> tuple[Integers, Floats, Floats]:
    """Each group's answers, as group times width plus value; and for each, how many give it, and out of how many.

    The four ways to count are among all rows, the rows with an answer, all people, and the people with an answer.
    """
    groups, width, answers = labels.max() + 1, ranks.max() + 1, ~is_blank
    weights = np.ones(len(labels)) if counts is None else counts.astype(np.float64)
    cells, inverse = np.unique((labels * width + ranks)[answers], return_inverse=True)
    votes = [np.bincount(inverse, weights[answers])] * 4
    voters = [np.bincount(labels, weights), np.bincount(labels, weights * answers)] * 2
    if people is not None:
        votes[2:] = [_distinct(inverse, people[answers], len(cells))] * 2
        voters[2:] = _distinct(labels, people, groups), _distinct(labels[answers], people[answers], groups)
    return cells, np.array(votes), np.array(voters, np.float64)[:, cells // width]


def _diversities(labels: Integers, secret: Secret, people: Integers | None) -> Integers:
    """How many different values a group has, if each must come from another person."""
    groups, known = labels.max() + 1, ~secret.is_missing
    if people is None or not known.any():
        return _distinct(labels[known], secret.ranks[known], groups)
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    members, values = (_pairs(labels[known], each[known]) for each in (people, secret.ranks))
    is_matched = maximum_bipartite_matching(csr_array((np.ones(len(members)), (members, values)))) >= 0
    chosen = is_matched[values]
    return _distinct(labels[known][chosen], values[chosen], groups)


def _distances(labels: Integers, secret: Secret, people: Integers | None) -> Floats:
    ranks, overall = secret.ranks, secret.overall
    masses = np.ones(len(labels)) if people is None else _masses(labels, people)
    if secret.is_ordered:
        return moving_distances(labels, ranks, np.arange(len(overall), dtype=np.float64), overall, masses)
    cells, inverse = np.unique(labels * len(overall) + ranks, return_inverse=True)
    groups, values = np.divmod(cells, len(overall))
    inside = np.bincount(inverse, masses) / np.bincount(labels, masses)[groups]
    return 1 - np.bincount(groups, np.minimum(inside, overall[values] / overall.sum())).astype(np.float64)


def moving_distances(
    labels: Integers, ranks: Integers, places: Floats, overall: Integers | Floats, masses: Floats | None = None
) -> Floats:
    """Each group's earth mover's distance from the whole, on a line with these places, over its length."""
    sizes = np.bincount(labels, masses)
    if len(places) == 1:
        return np.zeros(len(sizes))
    places, shares = (places - places[0]) / (places[-1] - places[0]), overall / overall.sum()
    knots, integrals = (np.concatenate([[0.0], np.cumsum(each)]) for each in (shares, shares * places))
    order = np.lexsort((ranks, labels))
    labels, ranks, masses = labels[order], ranks[order], np.ones(len(labels)) if masses is None else masses[order]
    # Each of a group's values is moved to the slice of the whole that matches its own place and mass.
    ends = np.cumsum(masses, dtype=np.longdouble)
    before = (ends - masses - (ends - masses)[np.searchsorted(labels, labels)]).astype(np.float64)
    low, high = before / sizes[labels], (before + masses) / sizes[labels]
    split = np.clip(knots[ranks], low, high)
    at_low, at_split, at_high = (np.interp(each, knots, integrals) for each in (low, split, high))
    work = places[ranks] * (2 * split - low - high) + at_low + at_high - 2 * at_split
    return np.bincount(labels, work).astype(np.float64)


def made_diverse(points: Floats, labels: Integers, requirement: Requirement) -> Integers:
    """Join each group that fails to a near one, until none does. All the records together must pass."""
    while (fails := requirement.failing(labels)).any() and len(fails) > 1:
        from scipy.spatial import KDTree  # It is slow to load, and most tables never come here.

        centres, failing = group_means(points, labels), np.flatnonzero(fails)
        near = np.asarray(KDTree(centres).query(centres[failing], k=2)[1])
        partners = np.where(near[:, 0] == failing, near[:, 1], near[:, 0])
        # A group takes part in one join in a round, or chains of them would grow large.
        first_claim = np.full(len(fails), len(fails))
        for ends in (failing, partners):
            np.minimum.at(first_claim, ends, failing)
        is_free = (first_claim[failing] == failing) & (first_claim[partners] == failing)
        homes = np.arange(len(fails))
        homes[failing[is_free]] = partners[is_free]
        labels = renumbered(homes[labels])
    return labels
