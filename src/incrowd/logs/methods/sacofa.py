"""SaCoFa (Fahrenkrog-Petersen et al.), which steers the prefix tree by rules about what may follow what.

Without public rules, a quarter of the share estimates a graph. Of the prefixes that leave the graph, only a random few
are counted.

Privacy: the rules are public, or come from a noisy graph. For the tree, see _private/tree.py.
"""

import numpy as np
import polars as pl

from incrowd.core.arrays import Flags
from incrowd.core.value_types import Data
from incrowd.io.options import Reading
from incrowd.io.reading import read
from incrowd.logs.methods._private.analyses import OF_TREES
from incrowd.logs.methods._private.cases import Cases, Generated
from incrowd.logs.methods._private.edges import raw_edges
from incrowd.logs.methods._private.mechanism import Mechanism
from incrowd.logs.methods._private.tree import grown
from incrowd.logs.options import ProtectOptions
from incrowd.privacy.dp.allowance import Allowance
from incrowd.privacy.dp.domains import places_in, tidied


def sacofa(cases: Cases, allowance: Allowance, options: ProtectOptions) -> Generated:
    if options.rules is not None:
        return grown(cases, allowance, options.depth, _public_rules(options.rules, cases.activities))
    share = allowance.percent(25)
    counts, deviation, _ = raw_edges(cases.traces, len(cases.activities), allowance.budget, share, None, cases.counts)
    # A rule that is wrong costs real cases, so an edge gets the benefit of the doubt.
    return grown(cases, allowance.without(share), options.depth, counts > deviation / 2)


def _public_rules(rules: Data, activities: pl.Series) -> Flags:
    """A path in a graph breaks none of the always and never relations that the graph implies."""
    source, end = read(rules, Reading()), len(activities)
    ends = []
    for side in ("source", "target"):
        names = tidied(source.frame[source.column(side, "rules")]).replace("", None)
        ends.append(np.where(names.is_null().to_numpy(), end, places_in(names, activities, end + 1)))
    allowed = np.zeros((end + 2, end + 2), np.bool_)
    allowed[ends[0], ends[1]] = True
    return allowed[:-1, :-1]


METHOD = Mechanism(sacofa, invalid=OF_TREES).method("depth", "rules")
