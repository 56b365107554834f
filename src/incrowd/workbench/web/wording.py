"""Options and messages in the workbench's words. A message names a keyword or a flag, and a page names its field."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from incrowd.core.errors import respelled
from incrowd.core.options import Option
from incrowd.core.results import WARNING

# All others are labelled by their names.
_LABELS = {
    "k": "Group size k",
    "ks": "Group sizes to try",
    "epsilons": "Epsilons to try",
    "methods": "Methods to try",
    "quasi": "Could be known",
    "keep": "Release unchanged",
    "strata": "Known, keep exact",
    "weights": "Sampling weight",
    "shift_dates": "Date to shift",
    "recode": "Bands",
    "shift_range": "Shift range in days",
    "dates": "Date format",
    "missing": "Missing values",
    "activities": "Public activities",
    "l_diversity": "l-diversity",
    "t_closeness": "t-closeness",
    "max_cases": "Most cases of a person",
    "max_risk": "Highest individual risk",
    "linked": "Linked tables",
    "table": "Table or view",
    "query": "SQL query",
}
_FLAG = re.compile(r"(?<![\w'\"-])(?:--([a-z][a-z-]*[a-z])|-(k)\b)( \"\"| [a-z]+(?:-[a-z]+)*)?")


def label_of(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def mentions(message: str, options: Mapping[str, Option]) -> list[tuple[str, Any]]:
    """The options that it names, in its order, each with the value that it proposes or None."""
    found: list[tuple[str, Any]] = []

    def note(name: str, value: str | None) -> str:
        found.append((name, None))
        with suppress(ValueError, SyntaxError):
            found[-1] = name, ast.literal_eval(value or "None")
        return ""

    respelled(_with_keywords(message, options), note)
    return [each for each in found if each[0] in options]


def in_plain_words(message: str, options: Mapping[str, Option]) -> str:
    def spelled(name: str, value: str | None) -> str:
        if name not in options:
            return name
        if value is None:
            return f"“{label_of(name)}”"
        shown = {"True": "yes", "False": "no"}.get(value, value.strip("'\""))
        return f"“{label_of(name)}: {shown or 'none'}”"

    text = respelled(_with_keywords(message.removeprefix(WARNING), options), spelled)
    return re.sub(r"\s+\[([\w -]+): (.*)\]$", lambda end: f" {end[1].capitalize()}: {end[2]}.", text)


def _with_keywords(message: str, options: Mapping[str, Option]) -> str:
    def keyword(flag: re.Match[str]) -> str:
        name = (flag[1] or flag[2]).replace("-", "_")
        if name.removeprefix("no_") not in options:
            return flag[0]
        after = flag[3] or ""
        if name.startswith("no_"):
            return f"`{name[3:]}=False`{after}"
        value = after.strip(' "')
        return f"`{name}={value!r}`" if after == ' ""' or value in options[name].type.choices else f"`{name}`{after}"

    return _FLAG.sub(keyword, message)


def value_in_words(value: Any) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name}: {value_in_words(each)}".removesuffix(": ") for name, each in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(value_in_words, value)) if isinstance(value, list) else "" if value is None else str(value)
