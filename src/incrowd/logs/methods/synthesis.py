"""Frequent variants as they are, and a model of all other cases that is fitted to noisy statistics.

1. A cheap noisy look shows whether any variants are frequent. If so, they are selected.
2. The other cases give a noisy histogram of their lengths, which sets the cap on what one case may add.
3. Two looks measure their directly-follows graph, in which an activity's first occurrence and its repeats are different
   nodes. The second gives heavy edges less weight, so that rare ones show, and counts the cases with each faint
   activity. Without delta it does only the latter.
4. If the budget is large for the log, a third look counts which of each two activities comes first.
5. Edges are believed or dropped by their posterior odds. A pool of random walks is weighted until its own capped
   statistics match the noisy ones, and cases are drawn from it by quota. Under noise, walks near the frequent variants
   are favoured, so there may be fewer variants than in the log.

Privacy: see _synthesis/measuring.py, the only part that sees the log.
"""

import numpy as np

from incrowd.logs.methods._private.cases import Cases, Generated
from incrowd.logs.methods._private.mechanism import Mechanism
from incrowd.logs.methods._synthesis.fitting import fitted_pool
from incrowd.logs.methods._synthesis.measuring import measure, with_frequent_activities
from incrowd.logs.methods._synthesis.quota import by_quota
from incrowd.privacy.dp.allowance import Allowance


def synthesis(cases: Cases, allowance: Allowance) -> Generated:
    cases, allowance = with_frequent_activities(cases, allowance)
    measured = measure(cases, allowance)
    traces = measured.variants.repeated(measured.counts.round().astype(np.int64))
    if pool := fitted_pool(measured, allowance.generator):
        traces = traces.then(pool.traces.repeated(by_quota(pool, len(cases.activities), allowance.generator)))
    return Generated(traces, cases.activities)


METHOD = Mechanism(
    lambda cases, allowance, _: synthesis(cases, allowance),
    delta="helps",
    of_activities="real sequences that many share, in noisy numbers, and others generated from noisy counts",
    invalid=(
        "The number of variants, and how a step depends on much earlier ones. Most rare sequences are pieced "
        "together from short runs of steps, and may never have happened.",
    ),
).method()
