"""A form's fields, derived from the options, and the questions that refusals become."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from incrowd.core.errors import IncrowdError
from incrowd.core.options import Option
from incrowd.workbench.folder import Folder
from incrowd.workbench.job_settings import checked_value
from incrowd.workbench.projects import Project, Settings
from incrowd.workbench.shapes import KINDS, SHAPES
from incrowd.workbench.web.wording import in_plain_words, label_of, mentions, value_in_words

NO_COLUMN = '""'  # In a field, since an empty one means that the option is not given.
BY_COLUMN = (*KINDS, "recode", "hierarchy")


@dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    section: tuple[str, ...]  # The option and the name of the section that it is in, if any.
    label: str
    help: str
    widget: str  # select, text, lines, file or sections
    text: str
    hint: str
    choices: Sequence[tuple[str, str]]
    problem: str | None
    sections: Mapping[str, Sequence["Field"]]


class Question(NamedTuple):
    text: str
    answers: Sequence[tuple[str, str, str]]  # Each is a button's label, an option and its text.
    fields: Sequence[Field]
    is_about_columns: bool


def value_of(option: Option, text: str) -> Any:
    """What does not parse stays text, so that it is shown again with what is wrong."""
    kind = option.type
    if text == NO_COLUMN or text in ("", " ", "\t"):
        return "" if text == NO_COLUMN else text or None
    if _takes_lines(option):
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        if kind.accepts == dict[str, str]:
            return {name.strip(): value.strip() for name, _, value in (line.partition("=") for line in lines)} or None
        return lines or None
    if kind.typed_as is bool:
        return {"yes": True, "no": False}.get(text, text)
    if kind.typed_as in (int, float):
        with suppress(ValueError):
            number = kind.typed_as(text)
            return number if abs(number) < 2**63 else text
    return text if kind.metavar == "COL" else text.strip() or None


def _takes_lines(option: Option) -> bool:
    return option.type.is_list or option.type.accepts == dict[str, str]


def _hint(option: Option) -> str:
    """The default, or else the form of a value where that is more than a word."""
    form = option.type.metavar or ""
    form = form.strip("'") if re.search(r"=|\.\.| |%|2,5", form) else ""
    if _takes_lines(option):
        return f"One on each line, as in {form.partition(',')[0]}" if form else "One on each line"
    return value_in_words(option.default) or form


class Form:
    def __init__(self, project: Project, folder: Folder, columns: Sequence[str]) -> None:
        self._shape, self._settings = SHAPES[project.shape], project.settings
        self._folder, self._columns = folder, columns
        self._unit = "case" if project.shape == "log" else "row"

    def plain(self, message: str) -> str:
        return in_plain_words(message, self._shape.options).replace(f"{self._folder.root}/", "")

    def fields(self, names: Iterable[str]) -> list[Field]:
        return [self._field(self._shape.options[name], self._settings) for name in names]

    def question(self, problem: str) -> Question:
        options, named = self._shape.options, mentions(problem, self._shape.options)
        of_columns = [*BY_COLUMN, *(role.options[0] for role in self._shape.roles if role.takes_several)]
        answers = [
            (self._answer_label(name, value), name, NO_COLUMN if value == "" else value_in_words(value))
            for name, value in named
            if value != self._settings.get(name) and self._is_answer(options[name], value)
        ]
        names = list(dict.fromkeys(name for name, _ in named))
        fields = self.fields(name for name in names if name not in of_columns)
        return Question(self.plain(problem), answers, fields, len(fields) < len(names))

    def _is_answer(self, option: Option, value: Any) -> bool:
        """Any other value in a message is only an example."""
        is_column = str(option.type.metavar).startswith("COL") and value in ("", *self._columns)
        return is_column or isinstance(value, bool) or value in option.type.choices

    def _answer_label(self, name: str, value: Any) -> str:
        if name == "person":
            return f"{value} is the person" if value else f"Each {self._unit} is a different person"
        return f"{label_of(name)}: {value_in_words(value) or 'none'}"

    def _field(self, option: Option, settings: Settings, section: tuple[str, ...] = ()) -> Field:
        kind, value, problem = option.type, settings.get(option.name), None
        if value is not None and not kind.sections:
            try:
                checked_value(option, value, self._folder)
            except IncrowdError as error:
                problem = self.plain(str(error))
        text = NO_COLUMN if value == "" else value_in_words(value)
        if _takes_lines(option) and isinstance(value, list | dict):
            text = "\n".join(map("=".join, value.items()) if isinstance(value, dict) else map(str, value))
        choices = self._choices(option, text, is_linked=bool(section))
        widget = "select" if choices else "lines" if _takes_lines(option) else "text"
        sections = {
            name: [self._field(each, held, (option.name, name)) for each in kind.sections.declared().values()]
            for name, held in ((value or {}) if kind.sections else {}).items()
        }
        return Field(
            name=option.name,
            section=section,
            label=label_of(option.name),
            help=self.plain(option.help),
            widget="sections" if kind.sections else "file" if kind.typed_as is Path else widget,
            text=text,
            hint=_hint(option),
            choices=choices,
            problem=problem,
            sections=sections,
        )

    def _choices(self, option: Option, text: str, is_linked: bool) -> list[tuple[str, str]]:
        words = ("yes", "no") if option.type.typed_as is bool else option.type.choices
        if option.type.metavar == "COL" and self._columns and not is_linked:
            none = f"None: each {self._unit} is a different person" if option.name == "person" else "None"
            choices = [("", "Not said"), (NO_COLUMN, none), *((each, each) for each in self._columns)]
        elif words:
            default = "Automatic" if option.default is None else f"Default: {value_in_words(option.default)}"
            choices = [("", default), *((each, each) for each in words)]
        else:
            return []
        return choices if text in dict(choices) else [*choices, (text, text)]
