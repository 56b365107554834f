"""Time one library call, ours or a peer's, in whichever environment runs this file: call.py JOB FILE [K]

It prints the best times of a few, and a figure by which the results can be compared.
"""

import json
import sys
import time

import numpy as np

REPEATS, PATIENCE = 5, 3  # No repeat starts after this many seconds.


def our_tree(points):
    from incrowd.compiled.vectors import padded
    from incrowd.grouping.spanning_tree import build_spanning_tree

    return build_spanning_tree(padded(points)).edges


def quitefastmst_tree(points):
    import quitefastmst

    return quitefastmst.mst_euclid(points)[1]


def our_column(values, k):
    from incrowd.grouping.cloud import Cloud
    from incrowd.grouping.search.rounds import SEARCH

    return Cloud(values[:, None]).group(k, SEARCH)


def microagg1d_column(values, k):
    import microagg1d

    return microagg1d.univariate_microaggregation(values, k)


def length(points, edges):
    return np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1).sum()


def squared_error(values, labels):
    return ((values - (np.bincount(labels, values) / np.bincount(labels))[labels]) ** 2).sum()


JOBS = {
    "our-tree": (our_tree, length),
    "quitefastmst": (quitefastmst_tree, length),
    "our-column": (our_column, squared_error),
    "microagg1d": (microagg1d_column, squared_error),
}


def main():
    (job, figure), data, options = JOBS[sys.argv[1]], np.load(sys.argv[2]), list(map(int, sys.argv[3:]))
    job(data[:5000].copy(), *options)  # Imports and compiles.
    times, cpu_times = [], []
    while len(times) < REPEATS and sum(times) < PATIENCE:
        started, cpu_started = time.perf_counter(), time.process_time()
        result = job(data, *options)
        times.append(time.perf_counter() - started)
        cpu_times.append(time.process_time() - cpu_started)
    print(json.dumps({"seconds": min(times), "cpu_seconds": min(cpu_times), "figure": float(figure(data, result))}))


if __name__ == "__main__":
    main()
