"""The only source of privacy noise. It takes no seed."""

import math
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from incrowd.core.arrays import Flags, Floats, Integers
from incrowd.privacy.dp import bulk

_MANY = 2000  # OpenDP draws one number at a time, which for a graph's millions of cells takes a minute.


def laplace(scale: Fraction, size: int) -> Integers:
    """Whole numbers x with a chance in proportion to exp(-|x| / scale), drawn exactly."""
    return _draw("laplace", math.nextafter(float(scale), math.inf), size)


def gaussian(variance: Fraction, size: int) -> Integers:
    """Whole numbers x with a chance in proportion to exp(-x^2 / (2 variance)), drawn exactly."""
    return _draw("gaussian", math.sqrt(variance) * (1 + 1e-15), size)


def floating_gaussian(deviation: float, size: int) -> Floats:
    """For gradients, which are too many for the exact sampler. The generator is seeded afresh by the system."""
    return np.random.default_rng().normal(0, deviation, size)


def poisson_sample(rate: float, size: int) -> Flags:
    return np.random.default_rng().random(size) < rate


def _draw(kind: str, scale: float, size: int) -> Integers:
    if kind == "laplace" and size >= _MANY and scale <= bulk.LARGEST_SCALE:
        return bulk.laplace(scale, size)
    return np.array(_sampler(kind, scale)(np.zeros(size, np.int64)) if size else [], np.int64)


@lru_cache(maxsize=256)
def _sampler(kind: str, scale: float) -> Any:
    """Building one costs more than a hundred draws. It keeps no random state."""
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    vectors = domains.vector_domain(domains.atom_domain(T="i64"))
    if kind == "laplace":
        return measurements.make_laplace(vectors, metrics.l1_distance(T="i64"), scale)
    return measurements.make_gaussian(vectors, metrics.l2_distance(T="i64"), scale)
