"""Owners hold different events of the same cases. All work has the public shape, whatever the logs hold.

First the owners' tables are lined up, so that a row is the same case in each. Then, batch by batch, each case's traces
are merged by time, and its neighbouring events are counted.
"""

import math
from typing import Self

import numpy as np

from incrowd.joint import oblivious
from incrowd.joint.comparison import is_negative
from incrowd.joint.inputs import PartialCases
from incrowd.joint.parameters import SECOND_BITS, TAG_BITS, TIME_BITS, Parameters
from incrowd.joint.parties import PartyError
from incrowd.joint.placing import placed
from incrowd.joint.pools import OfLengths, Pool
from incrowd.joint.runtime import PRODUCTS_AT_ONCE, Numbers, Runtime, Secret, slices


def comparisons(parameters: Parameters, owners: int) -> float:
    """About how many the split takes. They are spread over its work, so they show its progress."""
    cases, length, _ = parameters.table_shape
    lining_up = owners + (owners - 1) * (math.log2(cases) + 1)
    return cases * (lining_up + length * (owners - 1 + (parameters.gap_seconds is not None)))


class EventSplit(Pool):
    def __init__(self, runtime: Runtime, parameters: Parameters, tables: list[Secret], lengths: Secret) -> None:
        self._runtime, self._parameters, self._tables, self._lengths = runtime, parameters, tables, lengths
        self._cases, self._length, _ = parameters.table_shape
        self._possible_lengths = np.arange(len(tables) * self._length + 1)
        self._length_indicators = oblivious.indicators(runtime, len(self._possible_lengths))

    @classmethod
    async def lined_up(cls, runtime: Runtime, parameters: Parameters, own: PartialCases | None) -> Self:
        """Each case moves to the rank of its tag among all tags. Ranks from `case_limit` on fall off the end."""
        shape, owners = parameters.table_shape, runtime.owners
        cases, nothing = shape[0], np.zeros(shape[0], np.int64)
        own = own or PartialCases(nothing, nothing, np.zeros(shape, np.int64))
        ranks = await oblivious.dense_ranks(runtime, await runtime.share(own.tags, owners), TAG_BITS)
        own_rows = np.column_stack([own.lengths, own.events.reshape(cases, -1)])
        moved = [
            await placed(runtime, owner, own_rows, np.sign(own.tags), places)
            for owner, places in zip(owners, ranks, strict=True)
        ]
        pool = cls(
            runtime, parameters, [rows[:, 1:].reshape(shape) for rows in moved], sum(rows[:, 0] for rows in moved)
        )
        if parameters.epsilon is None:
            await pool._require_all(sum(await runtime.share(own.lengths.sum(keepdims=True), owners)))
        return pool

    async def _require_all(self, events: Secret) -> None:
        """An exact graph must lose nothing, and no owner can tell alone whether the limits hold for all together."""
        if not await self._runtime.are_zero(events - self._lengths.reshape(-1, 1).sum(axis=0)):
            raise PartyError(f"Together the owners have more than {self._cases:,} cases. Raise case_limit.")
        too_long = (self._possible_lengths > self._length).astype(np.int64)
        if not await self._runtime.are_zero(await self._summed(too_long[:, None])):
            raise PartyError(
                f"Together the owners have more than {self._length:,} events of a case. Raise length_limit."
            )

    async def histogram(self, bin_of: OfLengths, bins: int) -> Secret:
        table = np.eye(bins, dtype=np.int64)[bin_of(np.minimum(self._possible_lengths, self._length))]
        table[0] = 0  # Padding.
        return await self._summed(table)

    async def edges(self, weight_of: OfLengths) -> list[Secret]:
        runtime, side = self._runtime, self._parameters.side
        weights = weight_of(np.minimum(self._possible_lengths, self._length))
        totals = [runtime.zeros(side, side) for _ in range(1 + self._parameters.durations)]
        for batch in slices(self._cases, oblivious.COMPARISONS_AT_ONCE):
            merged, *others = (table[batch] for table in self._tables)
            for other in others:
                merged = await oblivious.merged_rows(runtime, merged, other, TIME_BITS)
            for part in slices(len(merged), max(PRODUCTS_AT_ONCE // side, side) // (self._length + 1)):
                sums = await self._pair_sums(merged[part], self._lengths[batch][part], weights)
                totals = [await runtime.awaited(total + more) for total, more in zip(totals, sums, strict=True)]
        # Activity 0, the padding, becomes the start and the end. Its pairs with itself, and its seconds, are dropped.
        indicators, real = np.roll(oblivious.indicators(runtime, side), -1, axis=1), np.arange(side) < side - 1
        masks = (real[:, None] | real, real[:, None] & real)
        squares = [runtime.mpc.np_matmul(indicators.T, total @ indicators) for total in totals]
        return [(square * mask.astype(np.int64)).flatten() for square, mask in zip(squares, masks, strict=False)]

    async def _pair_sums(self, events: Secret, lengths: Secret, weights: Numbers) -> list[Secret]:
        """Over all neighbours a and b, the weighted sums of a^i b^j, from which `indicators` gives the counts."""
        runtime, side, count = self._runtime, self._parameters.side, len(events)
        letters = (await oblivious.powers(runtime, events[..., 1].flatten(), side)).reshape(count, -1, side)
        padding = runtime.known(np.eye(1, side, dtype=np.int64).repeat(count, axis=0)[:, None])  # The powers of 0.
        sources: Secret = np.concatenate([padding, letters], axis=1)
        targets: Secret = np.concatenate([letters, padding], axis=1)
        if self._parameters.epsilon is not None:  # Otherwise every weight is 1.
            powers = await oblivious.powers(runtime, lengths, len(self._possible_lengths))
            sources = sources * (powers @ self._polynomials(weights)).reshape(count, 1, 1)
        sums = [sources.reshape(-1, side).T @ targets.reshape(-1, side)]
        if self._parameters.durations and self._length > 1:
            gaps = events[:, 1:, 2:] - events[:, :-1, 2:]
            if (most := self._parameters.gap_seconds) is not None:
                gaps = gaps + await is_negative(runtime, most - gaps, SECOND_BITS + 1) * (most - gaps)
            sums.append((sources[:, 1:-1] * gaps).reshape(-1, side).T @ letters[:, 1:].reshape(-1, side))
        elif self._parameters.durations:
            sums.append(runtime.zeros(side, side))
        return sums

    async def _summed(self, table: Numbers) -> Secret:
        """The sum over cases of the table's row for their length."""
        count = len(self._possible_lengths)
        total = self._runtime.zeros(count)
        for part in slices(self._cases, PRODUCTS_AT_ONCE // count):
            total = total + (await oblivious.powers(self._runtime, self._lengths[part], count)).sum(axis=0)
        return total @ self._polynomials(table)

    def _polynomials(self, table: Numbers) -> Numbers:
        """The coefficients that give the table's row for a length."""
        polynomials: Numbers = self._length_indicators @ table.astype(object) % int(self._runtime.field.modulus)
        return polynomials
