"""The table of methods. To add one, write its module and give it a row here: the conformance tests then cover it.

Kernels are imported only when their method runs, so that listing the methods costs nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from incrowd.arrays import Integers
    from incrowd.grouping.cloud import Cloud


class Method(NamedTuple):
    module: str
    function: str  # It takes a Cloud and k, and then the effort if it has a use for one.
    takes_effort: bool = False
    bounds_groups: bool = True  # Whether groups stay under 2k records.

    def run(self, cloud: Cloud, k: int, effort: str) -> Integers:
        function: Callable[..., Integers] = getattr(import_module(f"{__package__}.{self.module}"), self.function)
        return function(cloud, k, effort) if self.takes_effort else function(cloud, k)


METHODS = {
    "search": Method("search.rounds", "search", takes_effort=True),
    "mdav": Method("fixed_size", "mdav"),
    "centroid": Method("fixed_size", "centroid"),
    "diameter": Method("fixed_size", "diameter"),
    "mst": Method("tree_cuts", "mst", bounds_groups=False),
    "mst-diameter": Method("tree_cuts", "mst_diameter"),
    "mst-centroid": Method("tree_cuts", "mst_centroid"),
    "k-ward": Method("ward", "k_ward"),
    "projection": Method("runs", "projection"),
}
