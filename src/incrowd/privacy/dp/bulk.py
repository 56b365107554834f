"""Discrete Laplace noise for millions of cells: the sampler of Canonne, Kamath and Steinke, on whole arrays.

Privacy: every cell gets a draw of its own, from the same distribution as OpenDP's, so no mechanism's argument changes.
The scale is a fraction t / s, all arithmetic is on whole numbers, and the only randomness is the system's bytes.

1. U is uniform below t, and is kept with a chance of exp(-U / t).
2. V counts successes of chance exp(-1) before the first failure, so it has a chance in proportion to exp(-V).
3. Each X = U + t V arises in one way, so it has a chance in proportion to exp(-X / t). Then Y = X // s has one in
   proportion to exp(-Y s / t).
4. Y gets a fair sign. A negative zero is dropped, or zero would be twice as likely as it should be.

Candidates are independent, and each is dropped by its own draws alone. So those that are left are independent too.
"""

import secrets
from itertools import count

import numpy as np

from incrowd.core.arrays import Flags, Integers

LARGEST_SCALE = 2.0**40  # So that t is below 2^53, and draws are far from the ends of int64.
_BATCH = 1 << 15  # It stays in the processor's cache.
_MOST_LAPS = 1 << 10  # Below this, U + t V fits int64.


def laplace(scale: float, size: int) -> Integers:
    noise, done = np.empty(size, np.int64), 0
    while done < size:
        drawn = _survivors(*scale.as_integer_ratio(), min(2 * (size - done), _BATCH))[: size - done]
        noise[done : done + len(drawn)] = drawn
        done += len(drawn)
    return noise


def _survivors(t: int, s: int, candidates: int) -> Integers:
    parts = _below(t, candidates)
    parts = parts.compress(_with_chance_exp(parts, t))
    laps, running = np.zeros(len(parts), np.int64), np.arange(len(parts))
    while len(running):
        running = running.compress(_with_chance_exp(np.ones(len(running), np.int64), 1))
        laps[running] += 1
    fits = laps.max(initial=0) < _MOST_LAPS and s < 1 << 63
    sizes = ((parts + t * (laps if fits else laps.astype(object))) // s).astype(np.int64)
    is_negative = _below(2, len(sizes))
    noise: Integers = (sizes * (1 - 2 * is_negative)).compress(sizes >= is_negative)
    return noise


def _with_chance_exp(numerators: Integers, denominator: int) -> Flags:
    """True with a chance of exp(-x), for fractions x up to 1.

    Step n is passed with a chance of x / n, so the first n are with x^n / n!. The chance that the first failure is at
    an odd step is then 1 - x + x^2 / 2! - ..., which is exp(-x).
    """
    is_odd, running = np.ones(len(numerators), np.bool_), np.arange(len(numerators))
    for step in count(1):
        if step > 1:
            running = running.compress(_below(step, len(running)) == 0)
        running = running.compress(_below(denominator, len(running)) < numerators.take(running))
        if not len(running):
            break
        is_odd[running] = step % 2 == 0
    return is_odd


def _below(bound: int, size: int) -> Integers:
    """Uniform from 0 to bound - 1. Each value has equally many words, and the words that are left over are redrawn."""
    if bound == 1 or not size:
        return np.zeros(size, np.int64)
    word = np.dtype(np.uint8 if bound <= 16 else np.uint64)
    words = np.frombuffer(secrets.token_bytes(size * word.itemsize), word)
    values: Integers = (words // word.type(256**word.itemsize // bound)).astype(np.int64)
    again = np.flatnonzero(values >= bound)
    values[again] = _below(bound, len(again))
    return values
