"""The only source of privacy noise. It takes no seed."""

import math
from fractions import Fraction

import numpy as np

from incrowd.arrays import Flags, Floats, Integers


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
    if not size:
        return np.zeros(0, np.int64)
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    vectors = domains.vector_domain(domains.atom_domain(T="i64"))
    if kind == "laplace":
        mechanism = measurements.make_laplace(vectors, metrics.l1_distance(T="i64"), scale)
    else:
        mechanism = measurements.make_gaussian(vectors, metrics.l2_distance(T="i64"), scale)
    return np.array(mechanism(np.zeros(size, np.int64)), np.int64)
