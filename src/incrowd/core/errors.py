"""The errors and the warning that Incrowd raises on purpose. No message quotes a cell of the data.

A message names an option as Python does, between backticks: `small_strata`, or `small_strata='pool'`. Each front end
spells that in its own way.
"""

import re
from collections.abc import Callable

# Names from users' files stand in quotes, so backticks that follow one are theirs.
_MENTION = re.compile(r"(?<![\w'\"/\\])`([a-z][a-z_]*)(?:=([^`]+))?`")
_PLAIN_WORD = re.compile(r"'([\w.,:-]+)'")


class IncrowdError(Exception):
    """Base of all Incrowd errors. `exit_status` is what the command line returns for it."""

    exit_status = 2

    @property
    def option(self) -> str | None:
        """The keyword that the error is about, or that mends it."""
        mention = _MENTION.search(str(self))
        return mention[1] if mention else None


class InputError(IncrowdError, ValueError):
    """The data cannot be read, or cannot be used as it is."""


class SettingsError(IncrowdError, ValueError):
    """An option is missing, out of range, or does not go with another one."""


class OutputError(IncrowdError, OSError):
    """An output cannot be written. Earlier outputs are left as they were."""


class GuaranteeError(IncrowdError):
    """A release failed its own verification, and was not published."""

    exit_status = 1


class BudgetError(IncrowdError):
    """A privacy budget has too little left. Nothing was spent."""

    exit_status = 3


class IncrowdWarning(UserWarning):
    """The job is done and any guarantee holds, but people remain exposed, or the figures mislead."""


def flag_of(option: str) -> str:
    return "-k" if option == "k" else "--" + option.replace("_", "-")


def respelled(message: str, spell: Callable[[str, str | None], str]) -> str:
    """`spell` gets each option that the message names, and any value as Python writes it."""
    return _MENTION.sub(lambda mention: spell(mention[1], mention[2]), message)


def with_flags(error: BaseException) -> str:
    """The message for the command line, and for its summaries."""

    def spelled(option: str, value: str | None) -> str:
        if value is None or value in ("True", "False"):
            return flag_of(f"no_{option}" if value == "False" else option)
        word = _PLAIN_WORD.fullmatch(value)
        return f"{flag_of(option)} {word[1] if word else value}"

    return respelled(str(error), spelled)
