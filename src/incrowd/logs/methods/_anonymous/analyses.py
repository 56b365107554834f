"""Which analyses survive when cases take the sequences of others. The words follow the settings alone."""

from collections.abc import Sequence
from dataclasses import replace

from incrowd.core.analyses import Analyses
from incrowd.core.wording import listed
from incrowd.logs.dataset import MISSING_ACTIVITY

NO_CALENDAR = (
    "Dates, weekdays, hours, seasons, workload and queues. All cases start at one made-up moment, so only the time "
    "within a case means anything."
)


def of_groups(
    k: int,
    times: str,
    shared: Sequence[str],
    secrets: Sequence[str],
    pins: Sequence[str],
    *,
    has_starts: bool,
    has_people: bool,
) -> Analyses:
    """For cases that also take their group's times, and its values of the `shared` attributes."""
    found = _of_sequences(k, pins)
    caution, valid, approximate, invalid = [found.caution], [*found.valid], [*found.approximate], [*found.invalid]
    if times != "none":
        caution.append("Its times are those of its group.")
        approximate.append(
            "The mean, median and percentiles of the wait between two activities that often follow each other"
            f"{', and of the duration of each activity' if has_starts else ''}. Deadlines and the durations of cases, "
            "which add up several waits, are further off, and more so for a large k."
        )
        invalid.append(f"The shortest and longest waits, and waits between steps that fewer than {k} people took.")
        if times == "absolute":
            approximate.append("Events by month, weekday and hour, also of each common activity.")
            invalid.append("What happened on one day, and queues. Cases that met in the release may never have met.")
        else:
            invalid.append(NO_CALENDAR)
    if shared:
        caution.append(f"Its {listed(shared, 12)} is the group's, and may be far from its own.")
        approximate.append(
            f"The distribution of {listed(shared, 12)}: the mean, spread and percentiles of numbers and dates, and the "
            "counts of common categories."
        )
        invalid.append(
            f"How {listed(shared, 12)} goes with paths, waits or other numbers: such links can be weaker or stronger. "
            f"Extremes, and categories that fewer than {k} people have, are absent."
        )
    if has_people and (shared or times != "none"):
        invalid.append("Totals and means that one person with many unusual cases would decide. Such cases count less.")
    if secrets:
        valid.append(f"Any analysis that counts cases and uses only {listed(secrets, 12)}.")
        approximate.append(f"How {listed(secrets, 12)} differs between common paths.")
    invalid.append("Standard errors that take cases to be independent. They are too small, as most are copies.")
    return replace(
        found, caution=" ".join(caution), valid=tuple(valid), approximate=tuple(approximate), invalid=tuple(invalid)
    )


def of_prefixes(k: int, times: str, pins: Sequence[str]) -> Analyses:
    """For cases that keep their own durations as far as they keep their path."""
    found = _of_sequences(k, pins)
    if times == "none":
        return found
    return replace(
        found,
        caution=f"{found.caution} Where its path was changed, its waits are drawn from other cases.",
        approximate=(
            *found.approximate,
            "The duration of a typical case, and most median waits. In a varied log, some are far off.",
        ),
        invalid=(
            *found.invalid,
            "How a wait depends on the path before it. Paths with unusual waits were changed, and an activity may have "
            "been given its median wait throughout.",
            NO_CALENDAR,
        ),
    )


def of_pins(pins: Sequence[str]) -> tuple[str, ...]:
    return (f"Which cases have {listed(pins, 12)}, and so how many. Not how often, or when.",) if pins else ()


def _of_sequences(k: int, pins: Sequence[str]) -> Analyses:
    return Analyses(
        headline="A case's events may be someone else's",
        caution=(
            f"Every sequence of activities is shown for at least {k} cases. A case may show the sequence of a "
            "similar one, with steps that it never had, and without some that it had."
        ),
        valid=("The number of cases that have events.", *of_pins(pins)),
        approximate=(
            "The main paths of the process map, and how often common activities and direct successions occur. The more "
            "the cases differed, the further these are off.",
        ),
        invalid=(
            "The number of variants and the share of each. Rare ones were merged into others.",
            "Deviations, conformance rates, rework and outliers, since unusual cases are those that were changed.",
            f"Rare activities. One that fewer than {k} people have is absent, or shown as {MISSING_ACTIVITY}.",
        ),
    )
