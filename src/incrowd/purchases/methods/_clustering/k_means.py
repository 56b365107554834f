"""TF-IDF vectors of item sets as Ito, Harada and Kikuchi weigh them, and spherical k-means on those.

They do not say how k-means starts. Here it starts from random customers.
"""

from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array

from incrowd.compiled.threads import in_parallel
from incrowd.core import progress
from incrowd.core.arrays import Floats, Integers
from incrowd.purchases.methods._clustering.problem import Problem
from incrowd.sets.sparse import Sets, holder_counts, set_sizes, sets_of

Vectors: TypeAlias = "csr_array[np.float64, tuple[int, int]]"

_MOST_STEPS = 100
_CELLS_AT_ONCE = 1 << 21
_PRODUCTS_PER_SECOND = 2e7  # Of one step, at the usual number of steps.


def weights(sets: Sets) -> Vectors:
    """1 / (the customer's number of items) * (log10(customers / the item's buyers) + 1)"""
    rarity = np.log10(sets.shape[0] / np.maximum(holder_counts(sets), 1)) + 1
    sizes = set_sizes(sets)
    return csr_array((rarity[sets.indices] / np.repeat(sizes, sizes), sets.indices, sets.indptr), sets.shape)


def unit_rows(vectors: Vectors) -> Vectors:
    lengths = np.sqrt(np.add.reduceat(vectors.data**2, vectors.indptr[:-1]))
    return csr_array(
        (vectors.data / np.repeat(lengths, np.diff(vectors.indptr)), vectors.indices, vectors.indptr), vectors.shape
    )


def k_means(problem: Problem) -> Integers:
    vectors = unit_rows(weights(problem.sets))
    count, buyers = vectors.shape[0], holder_counts(problem.sets)
    # Each step compares every customer with every centre, and in each item that they share.
    products = count * problem.groups + float(buyers @ np.minimum(buyers, problem.groups))
    progress.forewarn("tfidf", products / _PRODUCTS_PER_SECOND, "The default, --method search, grows in proportion.")
    centres, labels = vectors[problem.generator.permutation(count)[: problem.groups]], np.full(count, -1)
    step = max(1, _CELLS_AT_ONCE // problem.groups)
    chunks = [vectors[start : start + step] for start in range(0, count, step)]
    with progress.task("Clustering customers", _MOST_STEPS) as show:
        for done in range(_MOST_STEPS):
            show(done)
            nearest, fits = map(
                np.concatenate, zip(*in_parallel(partial(_nearest, centres.T.tocsr()), chunks), strict=True)
            )
            _refill_empty(nearest, fits, problem.groups)
            if (nearest == labels).all():
                break
            labels = nearest
            centres = unit_rows(csr_array(sets_of(labels, np.arange(count)) @ vectors))
    return labels


def _nearest(centres: Vectors, vectors: Vectors) -> tuple[Integers, Floats]:
    cosines = (vectors @ centres).toarray()
    return cosines.argmax(axis=1), cosines.max(axis=1)


def _refill_empty(labels: Integers, fits: Floats, groups: int) -> None:
    """Empty clusters get the customers who fit worst. Each cluster keeps its best, so none is emptied in turn."""
    order = np.argsort(-fits, kind="stable")
    used, best = np.unique(labels[order], return_index=True)
    empty = np.setdiff1d(np.arange(groups), used)
    labels[np.delete(order, best)[::-1][: len(empty)]] = empty
