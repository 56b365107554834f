"""Measure re-identification risk, protect personal data, and verify the written file.

The names in `__all__`, here and in each shape's module, are public. Everything else is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from incrowd.errors import GuaranteeError, IncrowdError, InputError, OutputError, SettingsError

if TYPE_CHECKING:
    from incrowd import tables

__version__ = "0.1.0"
__all__ = ["GuaranteeError", "IncrowdError", "InputError", "OutputError", "SettingsError", "tables"]


def __getattr__(name: str) -> Any:
    # The shapes load on first use, so that `incrowd --help` needs neither Polars nor numba.
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
