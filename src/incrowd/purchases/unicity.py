"""How often a few known purchases single a customer out."""

import numpy as np

from incrowd.arrays import Integers
from incrowd.compiled.chance import Dice, below, new_dice
from incrowd.compiled.jit import kernel
from incrowd.sets.lists import Lists, has_rival
from incrowd.sets.sparse import Sets

MOST_KNOWN = 4
_DRAWS = 40_000  # For a margin of at most half a point, at 95% confidence.


def singled_out(sets: Sets) -> dict[int, float]:
    """For 1 to 4 purchases, drawn from a customer's own, the chance that nobody else made them all."""
    count = sets.shape[0]
    repeats = -(-_DRAWS // count)
    lists, shuffled = Lists.of(sets), sets.indices.astype(np.int64)
    hits = np.zeros(MOST_KNOWN, np.int64)
    _draw(lists, Lists.inverted(sets), shuffled, repeats, hits, new_dice(np.random.default_rng(0)))
    return dict(enumerate((hits / (repeats * count)).tolist(), 1))


@kernel
def _draw(lists: Lists, index: Lists, shuffled: Integers, repeats: int, hits: Integers, dice: Dice) -> None:
    for customer in range(len(lists.bounds) - 1):
        own = shuffled[lists.bounds[customer] : lists.bounds[customer + 1]]
        for _ in range(repeats):
            is_alone = False
            for last in range(MOST_KNOWN):
                if not is_alone and last < len(own):
                    drawn = last + below(dice, len(own) - last)
                    own[last], own[drawn] = own[drawn], own[last]
                    is_alone = not has_rival(lists, index, customer, own[: last + 1])
                hits[last] += is_alone
