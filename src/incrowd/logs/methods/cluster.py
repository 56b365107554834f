"""Whole cases in groups of k: first the variants by edit distance, then times and attributes within each variant.

Numbers, dates and times become quantile values, from slices that are widened until they hold k people. Waits are ranked
within each pair of activities, or for a rare pair among all waits before its second. Durations and attributes of events
are ranked within each activity, and starts and attributes of cases within each kind of case.
"""

from functools import partial

import numpy as np
import polars as pl
from numpy.random import Generator

from incrowd.compiled.threads import in_parallel
from incrowd.core import progress
from incrowd.core.arrays import Flags, Floats, Integers
from incrowd.core.errors import SettingsError
from incrowd.core.method import Method
from incrowd.core.results import counted
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.diversity import Requirement, made_diverse
from incrowd.grouping.few import FEW, are_few
from incrowd.grouping.mixed.records import Records
from incrowd.grouping.partition import by_group, renumbered
from incrowd.grouping.search.rounds import SEARCH
from incrowd.logs.dataset import MISSING_ACTIVITY, Log
from incrowd.logs.draft import LogDraft, Protection, drafted, released_times
from incrowd.logs.methods._anonymous.alignment import aligned
from incrowd.logs.methods._anonymous.analyses import of_groups
from incrowd.logs.methods._anonymous.attributes import Attribute
from incrowd.logs.methods._anonymous.blocks import Block, choose_targets
from incrowd.logs.methods._anonymous.centres import best_centres
from incrowd.logs.methods._anonymous.closing import requirement_of, with_failing_closed
from incrowd.logs.methods._anonymous.details import joined
from incrowd.logs.methods._anonymous.measured import kinds_of_cases
from incrowd.logs.methods._anonymous.pins import Pins
from incrowd.logs.methods._anonymous.rarity import edits_from, without_rare_activities
from incrowd.logs.methods._anonymous.sharing import Sharing
from incrowd.logs.methods._anonymous.stages import has_start_rows
from incrowd.logs.methods._anonymous.totals import with_true_counts
from incrowd.logs.options import ProtectOptions
from incrowd.logs.traces import Traces
from incrowd.privacy.encoding import encoded

_WAITS = (
    "its group's waits, also for an event that had no time, each a quantile value of that pair of activities or, for "
    "a rare pair, of other waits"
)
_OF_TIMES = {
    "relative": f"{_WAITS}, counted from one start for all cases",
    "absolute": f"{_WAITS}, counted from a quantile value of the starts, and moved by whole hours to keep the "
    "calendar, on the local clock",
}
_OF_GROUPS = (
    "What a group says about its members. Its trace and its categories may be those of one of them, and its times and "
    "numbers rank as theirs do."
)


def cluster(original: Log, options: ProtectOptions) -> LogDraft:
    assert options.k is not None
    k, times, pins = options.k, released_times(original, options.times), Pins.of(original, options)
    log, notes = without_rare_activities(original, k)
    named, secrets = _roles(log, options, times)
    requirement, generator = requirement_of(log, options, secrets), np.random.default_rng(options.seed)
    pins.require_groups(log, k, requirement)
    attributes = {name: Attribute.of(log, name, options.dates, k) for name in named}
    notes += [_rare_note(name, each.rare, k) for name, each in attributes.items() if each.rare]

    variants, of_case = log.traces.distinct()
    strata, is_named = pins.of_variants(of_case), (log.activities != MISSING_ACTIVITY).to_numpy()
    choose = partial(_chosen, options.effort, requirement, is_named)
    targets = choose_targets(variants, of_case, strata, k, choose, generator)
    targets = with_failing_closed(variants, of_case, strata, targets, requirement)
    new = aligned(log, variants, of_case, targets)

    # Under t-closeness, the tables of sensitive values are meant to be lost.
    beside = [pins.strata, *(encoded(each).ranks for each in secrets.values() if options.t_closeness is None)]
    kinds = kinds_of_cases(targets, new.traces.lengths, pins.strata, k)
    sharing = Sharing.of(log, new, attributes, times=times, kinds=kinds, beside=beside, k=k, generator=generator)
    case_points, event_points = sharing.points(generator)
    values = sharing.by(_groups(new.traces, targets, case_points, event_points, k, requirement, generator))
    # Two diverse groups that are released as equal make a diverse class, unless a person is in both.
    while log.persons and requirement.secrets and requirement.failing(equal := values.classes(new.traces)).any():
        values = sharing.by(_joined(equal, targets, case_points, requirement, generator))

    starts = values.times.starts if values.times else None
    shared = [name for name in named if name not in sharing.stages]
    operations = [("substitution", "case", "case")]
    operations += [] if times == "none" else [("condensation", "event", "time:timestamp")]
    operations += [] if starts is None else [("condensation", "event", name) for name in log.roles.start]
    operations += [("condensation", "case" if name in values.of_cases else "event", name) for name in named]
    protection = Protection(
        traces=new.traces,
        activities=log.activities,
        seconds=values.times.completions if values.times else None,
        starts=starts,
        is_local=sharing.timing is not None and sharing.timing.is_local,
        case_attributes=values.of_cases | secrets,
        event_attributes=values.of_events,
        originals=np.arange(log.cases),
        edits=new.edits if log is original else edits_from(original, new.traces, log.activities),
        of_activities="the sequence of its group, which is that of some real case, with rare names left empty",
        of_times=_OF_TIMES.get(times, ""),
        of_starts="the event's completion, less its group's quantile value of that activity's duration",
        of_attributes={name: each.treatment for name, each in attributes.items()}
        | dict.fromkeys(sharing.stages, "the commonest stages of its sequence of activities")
        | dict.fromkeys(secrets, "each case's own value, on all its events"),
        settings={"times": times, "quasi": tuple(named), "sensitive": tuple(secrets), **pins.settings}
        | ({"no_unanimity": True} if requirement.forbids_unanimity else {}),
        operations=operations,
        exclusions=[_OF_GROUPS, *pins.exclusions],
        analyses=of_groups(
            k,
            times,
            shared,
            list(secrets),
            pins.names,
            has_starts=starts is not None,
            has_people=log.persons is not None,
        ),
        notes=notes,
    )
    return drafted(log, protection, options.seed)


def _roles(log: Log, options: ProtectOptions, times: str) -> tuple[list[str], dict[str, pl.Series]]:
    """The attributes that groups share, and the sensitive ones. Starts and stages are released with the times."""
    named, secrets = log.released_attributes(options.quasi, "quasi"), log.sensitive_values(options.sensitive)
    starts = () if times == "none" else log.roles.start
    if both := [name for name in named if name in secrets]:
        raise SettingsError(f"{both[0]!r} is in both `quasi` and `sensitive`. Give it one role.")
    if both := [name for name in starts if name in secrets]:
        raise SettingsError(f'`sensitive`: {both[0]!r} holds the starts of events. If it does not, give `start=""`.')
    options.require_sensitive(list(secrets))
    if times != "none" and has_start_rows(log) and log.roles.lifecycle not in (*named, *secrets):
        named.append(str(log.roles.lifecycle))
    return [name for name in named if name not in starts], secrets


def _rare_note(name: str, count: int, k: int) -> str:
    return (
        f"In {name}, fewer than {k} people have {counted(count, 'value')}. None of those is released: groups took "
        "other members' values, or gaps."
    )


def _chosen(effort: str, requirement: Requirement, is_named: Flags, block: Block) -> Integers:
    own, requirement = np.repeat(np.arange(len(block.counts)), block.counts), requirement.among(block.cases)
    targets = best_centres(block, effort)
    targets = with_failing_closed(block.variants, own, np.zeros_like(block.counts), targets, requirement)
    return with_true_counts(block, targets, requirement, is_named)


def _groups(
    traces: Traces,
    targets: Integers,
    case_points: list[Floats],
    event_points: list[Floats],
    k: int,
    requirement: Requirement,
    generator: Generator,
) -> Integers:
    order, bounds = by_group(renumbered(targets))
    groups = np.empty(len(order), np.int64)
    groups[order] = np.repeat(bounds[:-1], np.diff(bounds))

    def split(job: tuple[int, Generator]) -> None:
        cases, own_generator = order[bounds[job[0]] : bounds[job[0] + 1]], job[1]
        places = traces.places(cases).reshape(len(cases), -1)
        points = joined([each[cases] for each in case_points] + [each[places] for each in event_points], own_generator)
        labels = Cloud(points, int(own_generator.integers(2**32)), len(cases) / len(order)).group(k, algorithm, "fast")
        groups[cases] += _meeting(points, labels, k, requirement.among(cases), len(cases) / len(order), own_generator)

    large = np.flatnonzero(np.diff(bounds) >= 2 * k).tolist() if case_points or event_points else []
    algorithm = FEW if are_few(np.diff(bounds)[large]) else SEARCH
    in_parallel(split, zip(large, generator.spawn(len(large)), strict=True), "Grouping times and attributes")
    return renumbered(groups)


def _meeting(
    points: Floats, labels: Integers, k: int, requirement: Requirement, share: float, generator: Generator
) -> Integers:
    """Exchanges mend the groups that fail, which loses far less than joining them."""
    if not requirement.failing(labels).any():
        return labels
    from incrowd.grouping.mixed.refining import Refiner

    nothing = np.empty((len(points), 0))
    records = Records.of(points, nothing, nothing.astype(np.int64), np.empty(0))
    with progress.listening(None):
        return Refiner(records, points, k, requirement, "fast", share, generator).refined(labels, False)


def _joined(
    classes: Integers, targets: Integers, case_points: list[Floats], requirement: Requirement, generator: Generator
) -> Integers:
    """With each class that fails joined to a near one of its variant."""
    groups, points = classes.copy(), joined([*case_points, np.zeros(len(classes))], generator)
    for target in np.unique(targets[requirement.failing(classes)[classes]]):
        cases = np.flatnonzero(targets == target)
        mended = made_diverse(points[cases], renumbered(classes[cases]), requirement.among(cases))
        groups[cases] = groups.max() + 1 + mended
    return renumbered(groups)


METHOD = Method(
    run=cluster,
    model="k-anonymity",
    options=("k", "seed", "effort", "person", "pin", "quasi", "sensitive", "l_diversity", "t_closeness"),
)
