"""An owner's rows go to secret places. Only a pointer to each row takes the slow, oblivious way there.

1. The owner adds a row of zeros for each place, shuffles all rows, and shares them.
2. It also shares where each row went. The pointers to its real rows are moved obliviously to their places, and a place
   that gets none takes the pointer to its own row of zeros.
3. The pointers are opened to two other parties, the pickers. They take those rows from their shares of the table, and
   share what they took afresh. Any two shares fix a secret, so all parties then have shares of the rows in order.

What one party sees, if all follow the protocol and no two collude:

- A picker sees the pointers. Whatever the logs hold, they stand for n different rows out of 2n, under a uniform shuffle
  that only the owner knows and that is used once. So they are a uniform draw of n different numbers below 2n.
- The owner knows the shuffle and never sees the pointers. Its new shares are independent of its old ones, so it cannot
  tell where a row went, or whether it was lost past the end.
- All else is shares, and what MPyC opens to take the distances' bits: random squares, and each distance under a mask.
  Each of m parties lacks one pseudorandom term of it, of 118 - log2 m bits. A distance has about 24 + log2 m at most.
"""

import secrets

import numpy as np

from incrowd.core.arrays import Integers
from incrowd.joint import oblivious
from incrowd.joint.runtime import Runtime, Secret


async def placed(runtime: Runtime, owner: int, rows: Integers, are_real: Integers, places: Secret) -> Secret:
    """The owner's real rows at their places, and zeros between them. What is placed past the end is lost.

    Real rows come first, and their places rise. Of the rows and flags that another party passes, only the shape counts.
    """
    count = len(rows)
    pointers = np.array(secrets.SystemRandom().sample(range(2 * count), 2 * count))
    table = np.zeros((2 * count, rows.shape[1]), np.int64)
    table[pointers[:count]] = rows
    (heads,) = await runtime.share(np.column_stack([are_real, are_real * pointers[:count], pointers[count:]]), [owner])
    distances = (places - runtime.known(np.arange(count))) * heads[:, 0]
    moved = await oblivious.moved_down(runtime, heads[:, :2], distances, (len(runtime.owners) - 1) * count)
    pickers = [party for party in range(3) if party != owner][:2]
    picks = await runtime.open(moved[:, 1] + (1 - moved[:, 0]) * heads[:, 2], pickers)
    (shared,) = await runtime.share(table, [owner])
    own_shares = await runtime.own_shares(shared)
    return await runtime.shared_afresh(rows if picks is None else own_shares[picks.astype(np.int64)], *pickers)
