"""Slow, obvious twins of the kernels. They share no code with the package."""

import csv
from functools import cache
from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def spread(points):
    return ((points - points.mean(axis=0)) ** 2).sum()


def sse(points, labels):
    return sum(spread(points[labels == label]) for label in np.unique(labels))


def as_sets(labels):
    return {frozenset(np.flatnonzero(labels == label).tolist()) for label in np.unique(labels)}


def optimal_sse(points, k):
    """Tries every partition into groups of k or more."""

    @cache
    def best(rest):
        options = (
            (rest[0], *others) for size in range(k, len(rest) + 1) for others in combinations(rest[1:], size - 1)
        )
        costs = (spread(points[list(group)]) + best(tuple(r for r in rest if r not in group)) for group in options)
        return min(costs, default=np.inf) if rest else 0.0

    return best(tuple(range(len(points))))


def tree_length(points):
    """Prim's algorithm on the full matrix."""
    distances, inside, total = cdist(points, points), np.arange(len(points)) == 0, 0.0
    reach = distances[0]
    while not inside.all():
        nearest = np.where(inside, np.inf, reach).argmin()
        total += reach[nearest]
        inside[nearest] = True
        reach = np.minimum(reach, distances[nearest])
    return total


def components(count, edges):
    labels = np.arange(count)
    for one, other in edges:
        labels[labels == labels[one]] = labels[other]
    return labels


def cut_tree(points, edges, k):
    kept = sorted(map(tuple, edges), key=lambda edge: -np.linalg.norm(points[edge[0]] - points[edge[1]]))
    for edge in list(kept):
        rest = [other for other in kept if other != edge]
        if min(map(len, as_sets(components(len(points), rest)))) >= k:
            kept = rest
    return as_sets(components(len(points), kept))


def _by_distance(points, records, target):
    return sorted(records, key=lambda record: np.linalg.norm(points[record] - target))


def _most_distant(points, records):
    pair = max(combinations(records, 2), key=lambda pair: np.linalg.norm(points[pair[0]] - points[pair[1]]))
    return _by_distance(points, pair, points[records].mean(axis=0))[::-1]


def _grow(points, free, seed, k):
    group = [seed]
    while len(group) < k:
        group.append(_by_distance(points, free, points[group].mean(axis=0))[0])
        free.remove(group[-1])
    return group


def _with_leftovers(points, groups, free):
    centres = np.array([points[group].mean(axis=0) for group in groups])
    for record in free:
        groups[cdist(points[[record]], centres).argmin()].append(record)
    return set(map(frozenset, groups))


def centroid_groups(points, k):
    free, groups = list(range(len(points))), []
    while len(free) >= k:
        seed = _by_distance(points, free, points[free].mean(axis=0))[-1]
        free.remove(seed)
        groups.append(_grow(points, free, seed, k))
    return _with_leftovers(points, groups, free)


def diameter_groups(points, k):
    free, groups = list(range(len(points))), []
    while len(free) >= k:
        seeds = _most_distant(points, free)[: len(free) // k]
        free = [record for record in free if record not in seeds]
        groups += [_grow(points, free, seed, k) for seed in seeds]
    return _with_leftovers(points, groups, free)


def mdav_groups(points, k):
    free, groups = set(range(len(points))), set()

    def group_farthest_from(target):
        seed = _by_distance(points, free, target)[-1]
        group = frozenset(_by_distance(points, free, points[seed])[:k])
        groups.add(group)
        free.difference_update(group)
        return points[seed]

    while len(free) >= 3 * k:
        group_farthest_from(group_farthest_from(points[list(free)].mean(axis=0)))
    if len(free) >= 2 * k:
        group_farthest_from(points[list(free)].mean(axis=0))
    return groups | {frozenset(free)}


def ward_groups(points, k, records=None):
    records = records or list(range(len(points)))
    if len(records) < 2 * k:
        return {frozenset(records)}
    seeds = _most_distant(points, records)
    free, groups = [record for record in records if record not in seeds], []
    for seed in seeds:
        groups.append([seed, *_by_distance(points, free, points[seed])[: k - 1]])
        free = [record for record in free if record not in groups[-1]]
    groups += [[record] for record in free]
    while pairs := [pair for pair in combinations(groups, 2) if min(map(len, pair)) < k]:
        one, other = min(pairs, key=lambda p: spread(points[p[0] + p[1]]) - spread(points[p[0]]) - spread(points[p[1]]))
        groups.remove(other)
        one += other
    return set().union(*(ward_groups(points, k, group) for group in groups))
