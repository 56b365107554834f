"""The engine's libraries come with an extra."""

from importlib.util import find_spec

from incrowd.errors import SettingsError


def require(*libraries: str) -> None:
    for name in libraries:
        if find_spec(name) is None:
            raise SettingsError(f"The engine needs {name}. In Incrowd's folder, run: pip install '.[server]'")
