"""Commands that read a file, with the flags that they share declared once."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any

import typer

from incrowd.cli import options

Command = Callable[..., None]


def verb(app: typer.Typer, *groups: Command) -> Callable[[Command], Command]:
    """Register a command. Each group is a function whose parameters are more flags, which reach it in its context."""

    def register(command: Command) -> Command:
        own = signature(command).parameters
        shared = [each for group in (*groups, *options.OF_EVERY_VERB) for each in signature(group).parameters.values()]
        every = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*own.values(), *shared)]

        @wraps(command)
        def run(**arguments: Any) -> None:
            command(**{name: arguments[name] for name in own})

        run.__signature__ = signature(command).replace(parameters=every)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in every}
        app.command()(run)
        return command

    return register
