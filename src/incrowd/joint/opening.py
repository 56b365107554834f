"""Where totals are opened, exactly or with noise.

Privacy with epsilon, for one whole case, against any one party:

1. A party's view is shares, masked values and random pointers, which say nothing (see `comparison` and `placing`), and
   the noisy totals opened here. The number and sizes of the messages follow from the public settings.
2. A case with more than `cap` pairs is scaled down to `cap`, by its length over all owners. So it adds at most `cap` to
   the counts, `cap * gap_seconds` to the durations, and 1 to the histogram of lengths from which the cap is chosen.
3. In the case split a case comes or goes as a whole, and those are the sensitivities. In the event split they are
   doubled, to cover taking one case out and putting another in. Three things need that. An owner knows its own part of
   a case, so to it the other parts *change* the case. A new case may push another past `case_limit`, as every owner and
   the pool keep the largest tags. And two ids with one tag are one case, which a new one changes. So epsilon holds for
   any logs, whether or not they keep to the limits.
4. Two parties each draw all the noise that this takes, and put it in as shares. One party knows at most one of the
   draws. With that taken off, it still faces the Laplace mechanism with the other.
5. The shares of the budget add up to epsilon, and whatever follows an opening sees nothing else of the logs.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from incrowd.joint.parameters import Parameters
from incrowd.joint.pools import Pool
from incrowd.joint.runtime import Numbers, Runtime, Secret

_NOISE_MAKERS = (0, 1)


@dataclass(frozen=True)
class Totals:
    """What a party has learned. A helper gets no squares."""

    counts: Numbers | None
    seconds: Numbers | None
    cap: int | None = None
    deviation: float = 0  # Of the noise on a count.
    spending: tuple[dict[str, Any], ...] = ()


async def exact_totals(runtime: Runtime, pool: Pool) -> Totals:
    counts, *seconds = [await runtime.open(square, runtime.owners) for square in await pool.edges(np.ones_like)]
    return Totals(counts, seconds[0] if seconds else None)


async def noisy_totals(runtime: Runtime, pool: Pool, parameters: Parameters, epsilon: Fraction) -> Totals:
    from incrowd.logs.methods._private import edges
    from incrowd.privacy.dp import bounds
    from incrowd.privacy.dp.budget import Budget
    from incrowd.privacy.dp.capping import UNIT, owner_weights, sensitivity_of

    budget = Budget(epsilon, Fraction(0), cases_each=2 if parameters.split == "events" else 1)

    async def with_noise(purpose: str, share: Fraction, secret: Secret, sensitivity: int) -> Secret:
        # Every party keeps the accounts, and only the makers' draws are used.
        noise = budget.counts(purpose, share, np.zeros(secret.shape, np.int64), sensitivity)
        return secret + sum(await runtime.share(noise, _NOISE_MAKERS))

    def deviation(share: Fraction, sensitivity: int = 1) -> float:
        return math.sqrt(len(_NOISE_MAKERS)) * budget.deviation(share, sensitivity)

    share = (1 - edges.CAP_SHARE if parameters.cap is None else Fraction(1)) / (1 + parameters.durations)
    if (cap := parameters.cap) is None:
        histogram = await pool.histogram(bounds.length_bins, len(bounds.LENGTHS))
        noisy = await runtime.open(await with_noise("lengths of cases", edges.CAP_SHARE, histogram, 1))
        assert noisy is not None
        lengths = bounds.Lengths.of(noisy.astype(np.int64), deviation(edges.CAP_SHARE), budget)
        chosen = edges.cap_for(lengths, len(parameters.activities), deviation(share))
        # Floats may round differently on another machine, and all must use one cap: the first party's.
        agreed = await runtime.open((await runtime.share(np.array([chosen]), [0]))[0])
        assert agreed is not None
        cap = int(agreed[0])
    squares = await pool.edges(lambda events: owner_weights((events + 1).astype(np.float64), cap))
    opened: list[Numbers | None] = [None, None]
    kinds = [("directly-follows counts", 1), ("durations", parameters.gap_seconds or 0)]
    for place, (square, (purpose, unit)) in enumerate(zip(squares, kinds, strict=False)):
        secret = await with_noise(purpose, share, square, sensitivity_of(cap) * unit)
        if (values := await runtime.open(secret, runtime.owners)) is not None:
            opened[place] = values.astype(np.float64) / UNIT
    spending = tuple(vars(each) for each in budget.spending)
    return Totals(opened[0], opened[1], cap, deviation(share, sensitivity_of(cap)) / UNIT, spending)
