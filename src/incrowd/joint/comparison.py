"""The sign of secret numbers, with the work on single bits done on bytes and not in MPyC's wide field.

It is the comparison of Damgård, Geisler and Krøigaard, laid out for three parties: a dealer, its partner and a judge.
For -2^b <= x < 2^b, bit b of y = x + 2^b says that x is not negative.

1. The dealer shares a random mask r, and c = y + r is opened to the judge alone. Bit b of y is the exclusive or of
   bit b of c, bit b of r, and the borrow: whether the lower bits of c are less than those of r.
2. The judge splits each lower bit of c into two random terms modulo a small prime, for the dealer and the partner.
3. Both know those bits of r, so without a word they get terms of a row with a zero at the first place where c and r
   differ, if c is the smaller there, and with no other zero. On the toss of a coin they test whether it is the larger
   instead. A last place, 1 in c and 0 in r, makes sure that the two differ.
4. They multiply each place by a random factor that is not 0, rotate the row by a random amount, and send it to the
   judge, one with a random pad added and the other with it taken off. The judge adds up, and looks for a zero.
5. The judge shares what it saw, and the dealer its coin, each with its bit b. A secure product joins them.

What one party sees, if all follow the protocol and no two collude:

- The dealer and the partner see the dealer's random draws, one uniform term of each bit, and shares.
- The judge sees c. The mask is uniform over `MASK_BITS` bits and y has at most 61, so for any two values of x the
  distributions of c are less than 2^-57 apart. Nothing else that any party sees depends on x. The distances of a run
  add up, and tags decide the sum: two owners of n cases compare about n (log2 n + 2) of them.
- The judge also sees two rows. The pad makes the dealer's uniform. Their sum has one zero or none, as the coin fell,
  the rotation makes its place uniform, and the factors make every other entry uniform over the rest of the field.
- Any further party sees shares.

Every draw comes from the operating system, is exactly uniform, and is used once. The result is always right.
"""

import math
import secrets

import numpy as np

from incrowd.core.arrays import Integers
from incrowd.joint.runtime import MASK_BITS, Numbers, Runtime, Secret

_DEALER, _PARTNER, _JUDGE = range(3)
_PRIME = 251  # Above any entry of a row, so that none wraps round to zero.


async def is_negative(runtime: Runtime, values: Secret, bits: int) -> Secret:
    """For differences of two numbers of this many bits, which are at most 60."""
    runtime.on_comparisons(count := values.size)
    masks, own_bits = np.zeros(count, object), np.zeros(count, np.int64)
    if runtime.me == _DEALER:
        masks = np.array([secrets.randbits(MASK_BITS) for _ in range(count)], object)
        top, places = _places(masks, bits, last=0)
        runtime.send(_PARTNER, blinding := _blinding(places))
        own_bits = top ^ blinding[:, -1]
    elif runtime.me == _PARTNER:
        blinding = await runtime.receive(_DEALER, count, 3 * (bits + 1) + 2)
    (dealt,) = await runtime.share(np.column_stack([masks, own_bits]), [_DEALER])
    masked = await runtime.open(values.flatten() + (1 << bits) + dealt[:, 0], [_JUDGE])
    if masked is not None:
        own_bits = await _verdicts(runtime, masked, bits)
    elif runtime.me in (_DEALER, _PARTNER):
        terms = await runtime.receive(_JUDGE, count, bits + 1)
        runtime.send(_JUDGE, _blinded_rows(terms, blinding, is_dealer=runtime.me == _DEALER))
    (verdicts,), coins = await runtime.share(own_bits, [_JUDGE]), dealt[:, 1]
    return (1 - verdicts - coins + 2 * (verdicts * coins)).reshape(values.shape)


async def _verdicts(runtime: Runtime, masked: Numbers, bits: int) -> Integers:
    top, places = _places(masked, bits, last=1)
    runtime.send(_DEALER, terms := _uniform(_PRIME, *places.shape))
    runtime.send(_PARTNER, (places - terms) % _PRIME)
    rows = await runtime.receive(_DEALER, *places.shape) + await runtime.receive(_PARTNER, *places.shape)
    verdicts: Integers = top ^ (rows % _PRIME == 0).any(axis=1)
    return verdicts


def _places(numbers: Numbers, bits: int, *, last: int) -> tuple[Integers, Integers]:
    """Bit number `bits` of each number, and a row of the bits below it, from the highest down to an added `last`."""
    extended = (numbers % (2 << bits)).astype(np.int64) << 1 | last
    digits = extended[:, None] >> np.arange(bits + 1, -1, -1) & 1
    return digits[:, 0], digits[:, 1:]


def _blinding(mask_places: Integers) -> Integers:
    """All that the dealer tells its partner. A row has the mask's places, factors, a pad, a rotation and a coin."""
    count, width = mask_places.shape
    factors, pads = 1 + _uniform(_PRIME - 1, count, width), _uniform(_PRIME, count, width)
    return np.column_stack([mask_places, factors, pads, _uniform(width, count), _uniform(2, count)])


def _blinded_rows(terms: Integers, blinding: Integers, *, is_dealer: bool) -> Integers:
    """One party's terms of 1 ± (c - r) + the number of earlier places that differ. Only the dealer adds constants."""
    (mask, factors, pads), rotations, coins = np.hsplit(blinding[:, :-2], 3), blinding[:, -2:-1], blinding[:, -1:]
    differing = (1 - 2 * mask) * terms + is_dealer * mask
    rows = is_dealer + (1 - 2 * coins) * (terms - is_dealer * mask) + differing.cumsum(axis=1) - differing
    rotated = np.take_along_axis(rows, (np.arange(rows.shape[1]) + rotations) % rows.shape[1], axis=1)
    blinded: Integers = (rotated * factors + (pads if is_dealer else -pads)) % _PRIME
    return blinded


def _uniform(bound: int, *shape: int) -> Integers:
    """Numbers below a bound of at most 256. Bytes that would favour the low ones are thrown away."""
    kept, count = np.zeros(0, np.int64), math.prod(shape)
    while missing := count - len(kept):
        drawn = np.frombuffer(secrets.token_bytes(missing), np.uint8).astype(np.int64)
        kept = np.append(kept, drawn[drawn < 256 - 256 % bound])
    return (kept % bound).reshape(shape)
