"""Group each stratum on its own."""

import numpy as np

from incrowd.compiled.threads import in_parallel
from incrowd.core import progress
from incrowd.core.arrays import Integers
from incrowd.grouping.algorithm import Algorithm
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.diversity import Requirement
from incrowd.grouping.mixed.records import Records
from incrowd.grouping.mixed.refining import Refiner
from incrowd.grouping.partition import by_group, renumbered

_FILLS_THE_CORES = 8000


def group_strata(
    records: Records,
    strata: Integers,
    k: int,
    requirement: Requirement,
    algorithm: Algorithm,
    effort: str,
    seed: int,
    share: float = 1.0,
) -> Integers:
    """Each stratum must have k records, and meet the requirement as a whole.

    `share` is that of these records in the table, whose parts divide its effort between them.
    """
    order, bounds = by_group(strata)
    sizes, labels, searches = np.diff(bounds), bounds[strata], algorithm.takes_effort

    def group(stratum: int) -> None:
        rows, own_share = order[bounds[stratum] : bounds[stratum + 1]], share * sizes[stratum] / len(strata)
        part = records.among(rows)
        points = part.points()
        found = Cloud(points, seed, own_share).group(k, algorithm, effort)
        if requirement.among(rows).failing(found).any() or (searches and part.has_categories):
            generator = np.random.default_rng([seed, 2])
            shuffle = generator.permutation(len(rows))  # So that no tie is broken by the order in the file.
            rows, part = rows[shuffle], part.among(shuffle)
            refiner = Refiner(part, points[shuffle], k, requirement.among(rows), effort, own_share, generator)
            found = refiner.refined(found[shuffle], may_start_afresh=searches)
        labels[rows] += found

    def group_quietly(stratum: int) -> None:
        with progress.listening(None):
            group(stratum)

    is_alone = (sizes >= _FILLS_THE_CORES) | (len(sizes) == 1)
    for stratum in np.flatnonzero(is_alone & (sizes >= 2 * k)).tolist():
        group(stratum)
    if small := np.flatnonzero(~is_alone & (sizes >= 2 * k)).tolist():
        in_parallel(group_quietly, small, "Grouping the strata")
    return renumbered(labels)
