"""From a project's settings to what each verb is given, and to the files that repeat a trial."""

import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import tomli_w

from incrowd.core.column_rules import files_in, rule_entries, with_files
from incrowd.core.errors import SettingsError
from incrowd.core.options import Option
from incrowd.core.settings_file import FORMAT_VERSION
from incrowd.inspection.options import InspectOptions
from incrowd.io.formats import is_xes
from incrowd.privacy.pseudonyms import KEY_VARIABLE
from incrowd.workbench import purposes
from incrowd.workbench.folder import Folder
from incrowd.workbench.projects import Project, Run, Settings, Source
from incrowd.workbench.shapes import KINDS, READING, SHAPES, names_in, set_rule

OF_ROWS = ("split", "returns", "lifecycle")  # They say how rows count, and so change the risk.

_ATTRIBUTES = ("resource", "case_attribute", "event_attribute")  # They release a log's column that has no role.
_RECODING = ["local-recoding", "global-recoding"]


def for_reading(project: Project) -> Settings:
    """Purchases have a kind of date that `inspect` lacks."""
    found = {name: value for name, value in project.settings.items() if name in READING}
    return {
        n: value for n, value in found.items() if n != "dates" or value in InspectOptions.declared()[n].type.choices
    }


def for_risk(project: Project) -> Settings:
    shape, settings = SHAPES[project.shape], _named(project)
    shared = {*READING, *shape.role_options, *KINDS, *OF_ROWS, "recode", "linked"}
    if project.shape == "log":
        shared.remove("sensitive")
        settings = {"knows": settings.get("quasi"), **settings}
    if project.shape == "table":  # `risk` refuses the kind of a column that it does not count.
        counted = [name for role in ("quasi", "strata", "sensitive") for name in names_in(settings.get(role))]
        settings["nominal"] = [name for name in names_in(settings.get("nominal")) if name in counted] or None
    taken = [*shared.intersection(shape.risk.declared()), *shape.own_options(shape.risk)]
    return {name: settings[name] for name in sorted(taken) if settings.get(name) is not None}


def for_protect(project: Project) -> tuple[Settings, list[str]]:
    """With the options that the chosen method does not take, which are shown as set aside."""
    declared = SHAPES[project.shape].protect.declared()
    settings = {"method": purposes.method_of(project.shape, project.settings)}
    settings |= {name: value for name, value in _named(project).items() if name in declared}
    foreign = [name for name in settings if not purposes.applies(project.shape, settings, name)]
    taken = {name: value for name, value in settings.items() if name not in foreign}
    if purposes.in_place_of_k(project.shape, settings):  # The questions always set k.
        taken.pop("k", None)
    if taken.get("rows", "identical") == "identical":  # Named, it would be released as numbers of periods.
        taken.pop("invoice", None)
    if not _is_keyed(taken):  # The key that was made for an earlier trial.
        taken.pop("key_file", None)
    return taken, [name for name in foreign if name not in purposes.OF_ANSWERS and settings[name] != ""]


def for_sweep(project: Project) -> tuple[Settings, list[str]]:
    """The chosen method at several strengths, with the options of a trial that a sweep does not take."""
    shape, (trial, _) = SHAPES[project.shape], for_protect(project)
    taken = {name: value for name, value in trial.items() if name in shape.frontier.declared() and name != "max_risk"}
    taken["methods"] = _RECODING if trial["method"] in _RECODING else [trial["method"]]
    own = shape.own_options(shape.frontier)
    taken |= {name: project.settings[name] for name in own if name in project.settings}
    if "methods" not in project.settings:
        taken.pop("ks" if "epsilon" in trial else "epsilons", None)
    return taken, [name for name in trial if name not in taken and name not in ("method", "k", "epsilon")]


def _named(project: Project) -> Settings:
    """A column's kind and rules are kept while it has no role that takes them, so that a slip loses nothing."""
    if project.shape != "table":
        guessed = (role.key for role in SHAPES[project.shape].roles if role.is_guessed)
        # Or a column that is shown as left out would be found by its header, and released.
        return dict.fromkeys(() if is_xes(project.source.file) else guessed, "") | project.settings
    settings: Settings = {"quasi": [], **project.settings}  # Or the columns that were left out would all be released.
    released = {name for role in SHAPES["table"].role_options for name in names_in(settings.get(role))}
    released -= {*names_in(settings.get("person")), *names_in(settings.get("household"))}
    for option in (*KINDS, "recode", "hierarchy"):
        for column in set(names_in(settings.get(option))) - (
            set(settings["quasi"]) if option == "hierarchy" else released
        ):
            set_rule(settings, option, column, None)
    return settings


def require_roles(project: Project) -> None:
    """They too would be guessed."""
    for role in SHAPES[project.shape].roles:
        if role.is_required and not project.settings.get(role.key) and not is_xes(project.source.file):
            raise SettingsError(f"No column has the role `{role.key}`. Give it to one.")


def require_resource(settings: Settings) -> None:
    """It too would be guessed, and released."""
    if settings.get("items") in ("resource", "both") and not settings.get("resource"):
        raise SettingsError("With these `items`, a column is released as the resource. Name it in `resource`.")


def releases_stages(project: Project) -> bool:
    """A log's times mean nothing without the column that tells starts from completions."""
    settings, _ = for_protect(project)
    has_times = settings.get("times") != "none" and settings.get("time") != ""
    return settings["method"] == "cluster" and has_times and settings.get("lifecycle") != "complete"


def released_without_role(project: Project, columns: list[str]) -> dict[str, str]:
    """Each column that an option names all the same, with that option. The verbs forgive letter case and a prefix."""

    def folded(name: str) -> str:
        return name.strip().casefold().removeprefix("case:")

    settings, shape = for_protect(project)[0], SHAPES[project.shape]
    named = {name: role for role in shape.role_options for name in names_in(settings.get(role)) if name not in columns}
    named |= {text.partition("=")[0]: option for option in _ATTRIBUTES for text in names_in(settings.get(option))}
    alike = {folded(name): option for name, option in named.items() if name not in columns}
    found = {name: named.get(name) or alike.get(folded(name)) for name in columns if not shape.role_of(name, settings)}
    return {name: option for name, option in found.items() if option}


def checked(settings: Settings, declared: Mapping[str, Option], folder: Folder) -> Settings:
    """As the verbs take them, with whole paths, all of which are inside the folder."""
    for name in settings.keys() - {name for name, each in declared.items() if each.in_settings}:
        raise SettingsError(f"The project has a setting {name!r}, which the workbench lacks. Upgrade Incrowd.")
    return {name: checked_value(declared[name], value, folder) for name, value in settings.items()}


def checked_value(option: Option, value: Any, folder: Folder) -> Any:
    def whole(file: str) -> str:
        try:
            return str(folder.input(file))
        except SettingsError as error:
            raise SettingsError(f"`{option.name}`: {error}") from None

    if option.type.sections:
        return {name: checked(each, option.type.sections.declared(), folder) for name, each in value.items()}
    if option.type.typed_as is Path:
        return whole(str(value))
    value = option.type.checked(option.name, value)
    if option.type.files is None:
        return value
    rules = {name or "": rule for name, rule in rule_entries(value)}
    return with_files(value if "" in rules else rules, option.type.files, whole)


def files_named(settings: Settings, declared: Mapping[str, Option]) -> list[str]:
    found = []
    for name in sorted(settings.keys() & declared.keys()):
        kind, value = declared[name].type, settings[name]
        if kind.sections:
            found += [file for each in value.values() for file in files_named(each, kind.sections.declared())]
        else:
            found += [value] if kind.typed_as is Path else files_in(value, kind.files) if kind.files else []
    return found


def data_of(source: Source, folder: Folder) -> str:
    if source.file is None:
        return str(source.url)
    path = folder.input(source.file)
    return f"sqlite:///{quote(str(path))}" if source.is_sqlite else str(path)


def settings_file(trial: Run, folder: Folder) -> str:
    """Reading and roles stand at the top, where `risk` and `compare` find them too."""
    shape = SHAPES[trial.shape]
    every = checked(trial.settings, shape.options, folder)
    shared = {name: value for name, value in every.items() if name in (*READING, *shape.role_options, *KINDS)}
    own = {name: value for name, value in every.items() if name not in shared}
    return tomli_w.dumps({"format_version": FORMAT_VERSION, "shape": trial.shape, **shared, "protect": own})


def settings_name(trial: Run) -> str:
    return f"trial-{trial.number}.toml"


def command(project: Project, trial: Run, folder: Folder) -> str:
    """To be run where the settings file is."""
    words = ["incrowd", trial.shape, "protect", data_of(project.source, folder), "-o", f"release.{trial.extension}"]
    return shlex.join([*words, "--settings", settings_name(trial), "--codebook", "codebook.html"])


def needs_key(settings: Settings) -> bool:
    return _is_keyed(settings) and "key_file" not in settings and KEY_VARIABLE not in os.environ


def _is_keyed(settings: Settings) -> bool:
    tables = (settings, *settings.get("linked", {}).values())
    return any(each.get(name) for each in tables for name in ("pseudonym", "shift_dates"))
