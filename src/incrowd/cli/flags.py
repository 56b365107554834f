"""Commands whose flags derive from a group of options, and flags that are never silently dropped."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, wraps
from inspect import Parameter, signature
from typing import Annotated, Any, TypeVar

import typer
from typer.core import TyperCommand
from typer.main import get_command

from incrowd.core.errors import SettingsError, flag_of
from incrowd.core.options import Option, Options
from incrowd.core.settings_file import VerbOptions
from incrowd.core.urls import is_database, without_password

Command = Callable[..., None]
Decorated = TypeVar("Decorated", bound=Callable[..., Any])


class _Strict(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The parser would keep the last value of a flag that takes one."""
        for flag, count in Counter(self.make_parser(ctx).parse_args(list(args))[2]).items():
            if count > 1 and not flag.multiple and not flag.is_eager:
                raise SettingsError(f"{flag.opts[0]} is given {count} times, and takes one value. Give it once.")
        urls = [each for word in args for each in (word, word.partition("=")[2]) if is_database(each)]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            # The parser quotes a word that it has no place for.
            for url in urls if hasattr(error, "message") else ():
                shown = without_password(url)
                error.message = error.message.replace(url, shown).replace(repr(url)[1:-1], shown)  # type: ignore[attr-defined]
            raise


class App(typer.Typer):
    def __call__(self, *words: Any, **details: Any) -> Any:
        return self._built(*words, **details)

    @cached_property
    def _built(self) -> Callable[..., Any]:
        """Typer would build every command and flag again for each call."""
        return get_command(self)

    def command(self, *names: Any, **details: Any) -> Callable[[Decorated], Decorated]:
        return super().command(*names, cls=_Strict, **details)

    def verb(self, options: type[Options], *groups: Command) -> Callable[[Command], Command]:
        """Register a command with a flag for each option. They reach it in its context.

        Each of the `groups` is a function whose parameters are flags that only the command line has.
        """

        def register(command: Command) -> Command:
            own = signature(command).parameters
            # With a settings file, a missing flag is an error only after that is read.
            flagged = (each for each in options.declared().values() if each.has_flag)
            derived = [_flag(each, not issubclass(options, VerbOptions)) for each in flagged]
            shared = [each for group in groups for each in signature(group).parameters.values()]
            every = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*own.values(), *derived, *shared)]

            @wraps(command)
            def run(**arguments: Any) -> None:
                command(**{name: arguments[name] for name in own})

            run.__signature__ = signature(command).replace(parameters=every)  # type: ignore[attr-defined]
            run.__annotations__ = {each.name: each.annotation for each in every}
            self.command()(run)
            return command

        return register


def given_flags(context: typer.Context) -> dict[str, Any]:
    origins = {name: context.get_parameter_source(name) for name in context.params}
    return {name: context.params[name] for name, origin in origins.items() if origin and origin.name != "DEFAULT"}


def _flag(option: Option, may_require: bool) -> Parameter:
    name, kind = flag_of(option.name), option.type
    spellings = [f"{name}/--no-{name[2:]}" if kind.typed_as is bool else name]
    spellings += ["-o"] if option.name == "output" else []
    flag = typer.Option(*spellings, help=option.help, metavar=kind.metavar, readable=False)
    typed_as: Any = list[str] if kind.is_list else kind.typed_as
    default = Parameter.empty if option.is_required and may_require else option.default
    return Parameter(option.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[typed_as | None, flag])
