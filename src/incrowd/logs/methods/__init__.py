"""The table of methods. To add one, write its module and give it a row here: the conformance tests then cover it."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from incrowd.logs.draft import Draft


class Method(NamedTuple):
    module: str
    function: str  # It takes a log, and those of its options that were given.
    options: tuple[str, ...]

    @property
    def is_private(self) -> bool:
        """Whether it gives differential privacy, and not groups of k."""
        return "epsilon" in self.options

    def load(self) -> Callable[..., Draft]:
        function: Callable[..., Draft] = getattr(import_module(f"{__package__}.{self.module}"), self.function)
        return function


TERMS = ("epsilon", "delta", "activities", "person", "max_cases", "stated_cases")
CONTEXT = ("times", "period", "case_attribute", "event_attribute", "resource")
_GROUPS, _PRIVATE = ("k", "times", "seed"), (*TERMS, *CONTEXT)

METHODS = {
    "cluster": Method(
        "anonymous.cluster", "cluster", (*_GROUPS, "quasi", "sensitive", "l_diversity", "t_closeness", "effort")
    ),
    "pretsa": Method("anonymous.pretsa", "pretsa", (*_GROUPS, "t_closeness")),
    "pretsa-best-first": Method("anonymous.pretsa", "pretsa_best_first", (*_GROUPS, "t_closeness")),
    "tlkc": Method(
        "anonymous.tlkc",
        "tlkc",
        (*_GROUPS, "knowledge", "length", "items", "resource", "resolution", "sensitive", "confidence", "deletion"),
    ),
    "synthesis": Method("private.synthesis", "SYNTHESIS", _PRIVATE),
    "prefix-tree": Method("private.prefix_tree", "PREFIX_TREE", (*_PRIVATE, "depth")),
    "selection": Method("private.selection", "SELECTION", _PRIVATE),
    "sacofa": Method("private.prefix_tree", "SACOFA", (*_PRIVATE, "depth", "rules")),
    "gan": Method("private.gan", "GAN", (*_PRIVATE, "depth", "steps")),
}
