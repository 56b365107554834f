"""The optional parts, and what to say when one is not installed."""

import shlex
import sys
from importlib.util import find_spec

from incrowd.core.errors import SettingsError

_USES = {
    "cluster": "`cluster`",
    "gan": "`method='gan'`",
    "joint": "Joint mining",
    "postgres": "Reading from PostgreSQL",
    "regression": "`model`",
    "server": "The engine",
    "workbench": "The workbench",
}


def require_extra(extra: str, *modules: str) -> None:
    for name in modules:
        if find_spec(name) is None:
            # This interpreter's pip finds Incrowd installed. Another's would ask an index for a package of that name.
            install = f"{shlex.quote(sys.executable)} -m pip install 'incrowd[{extra}]'"
            raise SettingsError(f"{_USES[extra]} needs {name}. Add it with: {install}")
