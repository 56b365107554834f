"""From a log file to the little that the engine keeps of it."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.engine import clock
from incrowd.engine.records import encoded
from incrowd.engine.storage.store import Store
from incrowd.errors import InputError, SettingsError
from incrowd.files.identifiers import identifiers
from incrowd.files.numbers import numbers
from incrowd.files.reading import sha256_of
from incrowd.files.xes.flattening import CASE_PREFIX
from incrowd.logs.events import LogOptions
from incrowd.logs.methods.private.cases import places_in, tidied
from incrowd.logs.model import Log
from incrowd.logs.strict import load_strictly
from incrowd.results import counted
from incrowd.settings import Names


class Fingerprints(NamedTuple):
    """The last two stay the same in another file type, order or time zone."""

    file: str
    without_ids: str
    with_ids: str


@dataclass(frozen=True)
class Intake:
    cases: pl.DataFrame  # `id` of the person, `ended` and `record`.
    person_column: str | None
    attributes: list[str]
    has_times: bool
    fingerprints: Fingerprints
    notes: list[str]

    def under(self, store: Store, cohort: int) -> pl.DataFrame:
        """The cases, with each id replaced by the `person` that it is in a cohort."""
        persons = pl.Series([store.pseudonym(cohort, each) for each in self.cases["id"]], dtype=pl.String)
        return self.cases.drop("id").with_columns(person=persons)


def take_in(file: Path, activities: pl.Series, person: str | None, attributes: Names, reading: LogOptions) -> Intake:
    log = load_strictly(file, **reading)
    if not log.events.height:
        raise InputError(f"{file} has no events. Register a log that has some.")
    notes = list(log.notes)
    person_column = None if person is None else _of_whole_cases(log, [person], "--person")[0]
    declared = _of_whole_cases(log, attributes, "--attributes")
    if person_column in declared:
        raise SettingsError("--attributes cannot hold the --person column, as ids are not stored. Leave it out.")
    has_times = "time" in log.events
    letters = pl.Series(places_in(tidied(log.activities), activities, -1)[log.traces.letters])
    times = (
        log.events["time"].dt.epoch("us") if has_times else pl.repeat(None, len(letters), dtype=pl.Int64, eager=True)
    )
    if undeclared := int((letters < 0).sum()):
        notes.append(f"Left out {counted(undeclared, 'event')} whose activity is not in --activities.")
    if undeclared == len(letters):
        raise SettingsError(f"No activity of {file} is in --activities. Check that list, and --activity.")

    def per_case(summary: pl.Expr) -> pl.Series:
        return log.per_case(summary, letter=letters, moment=times)

    is_kept = pl.col("letter") >= 0
    values = [_as_text(log, name) for name in declared]
    records = pl.DataFrame(
        {
            "activities": per_case(pl.col("letter").filter(is_kept)).fill_null([]),
            "times": per_case(pl.col("moment").filter(is_kept)).fill_null([]),
        }
    ).with_columns(attributes=pl.concat_list(values) if values else pl.lit([], pl.List(pl.String)))
    ended = per_case(pl.col("moment").max()).fill_null(clock.microseconds(clock.now()))
    cases = pl.DataFrame({"id": _ids(log, person_column), "ended": ended, "record": encoded(records)})
    fingerprints = Fingerprints(sha256_of(file), *_of_content(log, cases["id"]))
    person_column = person_column and _bare(person_column).casefold()
    return Intake(cases, person_column, list(map(_bare, declared)), has_times, fingerprints, notes)


def _bare(name: str) -> str:
    return name.removeprefix(CASE_PREFIX)


def _of_whole_cases(log: Log, names: Names, flag: str) -> list[str]:
    found = log.attribute_names(names, flag)
    if flag == "--person" and len(found) != 1:
        raise SettingsError("--person names one column.")
    for name in found:
        if not log.is_constant(name):
            raise SettingsError(f"{flag}: {name!r} varies within cases. Name an attribute of whole cases.")
        if flag == "--attributes" and set(name) & set("<>=!"):
            raise SettingsError(f"{flag}: no filter could name {name!r}. Rename it, without <, >, = and !.")
    if len(set(map(_bare, found))) < len(found):
        raise SettingsError(f"{flag}: two of them differ only by {CASE_PREFIX!r}. Rename one.")
    return found


def _ids(log: Log, person: str | None) -> pl.Series:
    ids = log.ids.cast(pl.String) if person is None else identifiers(log.case_values(person))
    if missing := ids.null_count():
        raise InputError(
            f"{log.origin.name}: {counted(missing, 'case')} with no {'id' if person is None else repr(person)}. "
            "Nobody could ask for their erasure. Fill that in, or remove them."
        )
    ids = tidied(ids)
    if person is None and not ids.is_unique().all():
        raise InputError(f"{log.origin.name}: some cases share an id. Make the ids distinct, or give --person.")
    return ids


def _as_text(log: Log, name: str) -> pl.Series:
    values = log.case_values(name)
    if values.dtype == pl.String and values.str.contains(r"\d,\d").any():
        with suppress(InputError):  # Then it is text, and no number with a comma.
            source = replace(log.origin, frame=values.to_frame(name), positions=np.arange(len(values)))
            values = numbers(source, name, "")
    return values.cast(pl.String).alias(name)


def _of_content(log: Log, ids: pl.Series) -> list[str]:
    events = (log.unfiltered or log).events
    minutes = (events["time"].dt.minute() % 15).cast(pl.String).fill_null("") if "time" in events else ""
    digests = []
    for mark in (minutes, ids.gather(events["case"])):
        texts = events.select("case", text=tidied(events["activity"]) + "\t" + mark)
        whole = texts.group_by("case").agg(pl.col("text").sort().str.join("\t"))["text"].sort().str.join("\n").item()
        digests.append(hashlib.sha256(whole.encode()).hexdigest())
    return digests
