"""The trace-variant query (Mannhardt et al.). Privacy: see _private/tree.py.

Pruning is set so that false branches die out.
"""

from incrowd.logs.methods._private.analyses import OF_TREES
from incrowd.logs.methods._private.cases import Cases, Generated
from incrowd.logs.methods._private.mechanism import Mechanism
from incrowd.logs.methods._private.tree import grown
from incrowd.logs.options import ProtectOptions
from incrowd.privacy.dp.allowance import Allowance


def prefix_tree(cases: Cases, allowance: Allowance, options: ProtectOptions) -> Generated:
    return grown(cases, allowance, options.depth)


METHOD = Mechanism(prefix_tree, invalid=OF_TREES).method("depth")
