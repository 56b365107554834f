"""`inspect`: how a file was read, what its columns seem to be, and settings to start from. It shows no cell."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from incrowd.core.errors import InputError, OutputError, SettingsError, with_flags
from incrowd.core.results import PRIVATE, Frozen, Grid, Result, Section, counted
from incrowd.core.value_types import Data, Location
from incrowd.core.verbs import verb
from incrowd.core.wording import repeated_person
from incrowd.inspection.hierarchies import chosen_rules, hierarchy_files, relative_to, write_hierarchies
from incrowd.inspection.identifying import identifying
from incrowd.inspection.options import InspectOptions
from incrowd.inspection.template import Column, draft, quasi_among
from incrowd.io.atomic import check_writable, replacing
from incrowd.io.codebook import Codebook
from incrowd.io.formats import as_path, is_xes
from incrowd.io.kinds import Declared, infer_kind, typed
from incrowd.io.options import Reading
from incrowd.io.reading import read
from incrowd.io.source import Source
from incrowd.io.xes.document import NAME
from incrowd.io.xes.flattening import CASE
from incrowd.logs import roles as log_roles
from incrowd.logs.options import LogReading
from incrowd.logs.people import unnamed_person
from incrowd.logs.reading.events import case_ids, read_events
from incrowd.logs.reading.loading import load
from incrowd.privacy.likely_people import is_named_like_a_household, likely_person
from incrowd.purchases import roles as purchase_roles

_HOLDING_CODES = ("customer", "item", "invoice", "case", "activity")
_SHOWN_ROWS = 20

Roles = dict[str, str | list[str]]


@dataclass(frozen=True, repr=False, kw_only=True)
class Inspection(Result):
    """`draft` is the text of a settings file, and `output` is where it was written."""

    name: str
    shape: str
    rows: int
    columns: tuple[Column, ...]
    roles: Mapping[str, str | list[str]]  # The columns that are suggested for each.
    lifecycle: str | None  # A log's column that tells starts from completions.
    likely_person: str | None  # A column that looks like a person's id, and repeats.
    notes: tuple[str, ...]
    draft: str
    output: str | None
    hierarchies: Mapping[str, str]  # For each column, the private file that its hierarchy was written to.
    _head: pl.DataFrame = field(compare=False)
    _codebook: Codebook = field(compare=False)

    def value_labels(self, column: str) -> dict[str, str]:
        """By code, from SPSS, Stata and SAS."""
        return dict(self._codebook[column].value_labels)

    @property
    def head(self) -> pl.DataFrame:
        """The first rows as they were read. They are private, and no summary shows them."""
        return self._head.clone()

    def _sections(self) -> list[Section]:
        rows = [(each.name, each.kind or "-", f"{each.missing:,}", f"{each.distinct:,}") for each in self.columns]
        flagged = [f"- {each.name}: {each.identifier}" for each in self.columns if each.identifier]
        summary = f"{self.name}: {counted(self.rows, 'row')} and {counted(len(rows), 'column')}, as shape {self.shape}."
        unit = "case" if self.shape == "log" else "row"
        written = [f"{self.output}: a draft to review, and then to give as --settings."] if self.output else []
        written += [
            f"{file}: PRIVATE. The hierarchy of {name}, with its values." for name, file in self.hierarchies.items()
        ]
        return [
            (
                f"Several {unit}s for one person?",
                [repeated_person(self.likely_person, unit)] if self.likely_person else [],
            ),
            ("Read", [summary, Grid(("Column", "Kind", "Missing", "Distinct"), rows)]),
            ("Labels", [f"- {each.name}: {each.label}" for each in self.columns if each.label]),
            ("Likely direct identifiers", [*(flagged or ["None was noticed."]), "This can miss some: look yourself."]),
            ("Problems", [f"- {each.problem}" for each in self.columns if each.problem]),
            ("Notes", [*self.notes, PRIVATE]),
            ("Written", written),
        ]


@verb(InspectOptions)
def inspect(data: Data, options: InspectOptions) -> Inspection:
    """Describe a file or frame, flag likely direct identifiers, and draft its settings.

    `shape` is "table", "purchases" or "log", and is guessed if not given. The draft is written if `output` is given.
    `hierarchies` names a folder for a table's built hierarchies. They hold its values, and so are private.
    """
    shape, output, reading = options.shape, options.output, options.only(Reading)
    if is_xes(data) and shape not in (None, "log"):
        raise SettingsError("An XES file is an event log. Give `shape='log'`, or leave it out.")
    source, roles = (_from_xes(data, reading), Roles()) if is_xes(data) else (read(data, reading), None)
    notes = list(source.notes)
    if roles is None and shape is None:
        shape = next((each for each in ("log", "purchases") if _seems(source, each)), "table")
        notes.append("The shape was guessed from the header. --shape table, purchases or log says otherwise.")
    shape = shape or "log"
    if roles is None:
        try:
            roles = _roles(source, shape)
        except SettingsError as error:
            notes.append(f"{with_flags(error)} Fill that in, in the draft.")
    codes = [name for role, name in (roles or {}).items() if role in _HOLDING_CODES]
    columns = tuple(_column(source, name, name in codes, options.dates) for name in source.frame.columns)
    if shape == "log":
        named = [(roles or {}).get("case", CASE), (roles or {}).get("activity", NAME)]
        columns = tuple(_as_names(each, source) if each.name in named else each for each in columns)
    person = _likely_person(data, source, shape, columns, options) if roles is not None else None
    if person is not None:
        roles = {
            **(roles or {}),
            "household" if shape == "table" and is_named_like_a_household(person) else "person": person,
        }
    files, quasi = {}, [each for each in quasi_among(columns, roles) if not each.problem]
    if rules := chosen_rules(options.hierarchy, source):
        quasi = [each for each in columns if each.name in rules]
    if options.hierarchies is None:
        options.refuse("hierarchy", to="a job without `hierarchies`")
    else:
        if shape != "table":
            raise SettingsError("`hierarchies` applies only to tables. Give `shape='table'`, or leave it out.")
        files = hierarchy_files([each.name for each in quasi], as_path(options.hierarchies), source)
    known = [each.name for each in quasi_among(columns, roles)]
    beside = Path() if output is None else as_path(output).parent
    text = draft(shape, columns, roles, {**reading.given, "dates": options.dates}, relative_to(beside, files))
    if output is not None:
        _write(text, output, source)
    write_hierarchies(source, quasi, files, rules, options.dates)
    return Inspection(
        name=source.name,
        shape=shape,
        rows=source.frame.height,
        columns=columns,
        roles=Frozen({**(roles or {}), **({"quasi": known} if shape == "table" else {})}),
        lifecycle=log_roles.guess_lifecycle(source, []) if shape == "log" else None,
        likely_person=person,
        notes=tuple(notes),
        draft=text,
        output=None if output is None else str(as_path(output)),
        hierarchies=Frozen({name: str(path) for name, path in files.items()}),
        _codebook=source.codebook,
        _head=source.frame.head(_SHOWN_ROWS),
    )


def _likely_person(
    data: Data, source: Source, shape: str, columns: Sequence[Column], options: InspectOptions
) -> str | None:
    if shape == "log":
        try:
            return unnamed_person(load(data, options.only(Reading).only(LogReading, time="")))
        except (InputError, SettingsError):  # The log's own verbs will say what is wrong with it.
            return None
    plain = [source.frame[each.name] for each in columns if each.kind]
    known = [source.frame[each.name] for each in columns if each.kind and not each.identifier]
    return likely_person(plain, known) if shape == "table" and source.frame.height else None


def _from_xes(data: Data, reading: Reading) -> Source:
    events = read_events(data, reading.only(LogReading, time=""))
    of_cases = (column.gather(events.owners).alias(name) for name, column in events.cases.items())
    return replace(events.source, frame=events.source.frame.with_columns(of_cases))


def _seems(source: Source, shape: str) -> bool:
    """A table may have a column of case or customer ids too, but has each only once."""
    try:
        roles = _roles(source, shape, with_details=False)
    except (InputError, SettingsError):
        return False
    return source.frame[str(roles["case" if shape == "log" else "customer"])].drop_nulls().is_duplicated().any()


def _roles(source: Source, shape: str, with_details: bool = True) -> Roles:
    if shape == "table":
        return {}
    if shape == "purchases":
        guessed = purchase_roles.Named._fields if with_details else purchase_roles.REQUIRED
        return dict(purchase_roles.assign_roles(source, purchase_roles.Named(**dict.fromkeys(guessed))).columns)
    found = log_roles.assign_roles(source, LogReading(time=None if with_details else ""), [])
    if found.activity is None:
        raise SettingsError(f"{source.name} has no column with a usual name for the activity.")
    times = {role: list(names) for role, names in (("time", found.time), ("start", found.start)) if names}
    return {"case": found.case, "activity": found.activity, **times, **({"order": found.order} if found.order else {})}


def _column(source: Source, name: str, is_code: bool, dates: str | None) -> Column:
    column, label = source.frame[name], source.codebook[name].label
    try:
        source.require_plain(name)
    except InputError as error:
        return Column(
            name=name,
            label=label,
            kind=None,
            missing=column.null_count(),
            distinct=0,
            identifier=None,
            problem=with_flags(error),
        )
    kind, problem = "nominal" if is_code else infer_kind(source, name), None
    try:
        values = typed(source, name, Declared(kind), dates).values
    except (InputError, SettingsError) as error:
        values, problem = column, with_flags(error)
    distinct = values.drop_nulls().n_unique() if values.dtype != pl.Null else 0
    return Column(
        name=name,
        label=label,
        kind=kind,
        missing=values.null_count(),
        distinct=distinct,
        identifier=identifying(column, label, kind),
        problem=problem,
    )


def _as_names(column: Column, source: Source) -> Column:
    """Of cases and activities, only an empty cell is a gap. NA is a name like any other."""
    if column.kind is None:
        return column
    names = case_ids(source.frame[column.name])
    return replace(column, missing=names.null_count(), distinct=names.drop_nulls().n_unique())


def _write(text: str, output: Location, source: Source) -> None:
    path = as_path(output)
    if path.suffix.lower() != ".toml":
        raise SettingsError(f"{path}: the draft is TOML, so its name must end in .toml.")
    check_writable([path], source.paths)
    if path.exists():
        raise OutputError(f"{path} exists, and may hold settings that someone reviewed. Choose another name.")
    with replacing([path]) as (written,):
        written.write_bytes(text.encode())
