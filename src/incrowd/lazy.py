"""Public names that load their module on first use, so that `incrowd --help` needs neither Polars nor numba."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any


def exported_on_use(package: str, **modules: tuple[str, ...]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. A module that lists no names is exported itself."""
    homes = {name: module for module, names in modules.items() for name in names or (module,)}

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name]}")
        return getattr(module, name) if modules[homes[name]] else module

    return find, lambda: sorted({*vars(sys.modules[package]), *homes})
