"""The public settings of a joint run, on which all parties must agree."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from fractions import Fraction
from importlib.metadata import version
from typing import Any

from incrowd import __version__
from incrowd.core.errors import SettingsError
from incrowd.joint.options import Agreement
from incrowd.joint.parties import Party
from incrowd.privacy.dp.options import as_epsilon, as_text

TAG_BITS = 60  # Of the hash that stands for a case's id.
TIME_BITS = 43  # Milliseconds, for 278 years.
SECOND_BITS = 34

# Raise it with any change to what the parties send. Two builds of one version could otherwise open a wrong graph.
_PROTOCOL = 2
_MOST_ACTIVITIES = {"cases": 1000, "events": 500}
_MOST_SLOTS = 10**7
_MOST_LENGTH = 1000
_MOST_HOURS = 100 * 365 * 24


@dataclass(frozen=True)
class Parameters:
    split: str
    activities: tuple[str, ...]
    case_limit: int | None
    length_limit: int | None
    durations: bool
    epsilon: Fraction | None
    cap: int | None
    gap_seconds: int | None

    @property
    def side(self) -> int:
        """Of the square of counts. Its last row is the start, and its last column the end."""
        return len(self.activities) + 1

    @property
    def table_shape(self) -> tuple[int, int, int]:
        """Of an owner's padded events: cases, places, and a time key, an activity and perhaps a time in seconds."""
        assert self.case_limit is not None
        assert self.length_limit is not None
        return self.case_limit, self.length_limit, 2 + self.durations

    def to_compare(self, parties: tuple[Party, ...]) -> dict[str, Any]:
        """As JSON. Addresses are left out: tunnels give a party different ones at different sites."""
        roster = [((party.certificate or b"").hex(), party.is_owner) for party in parties]
        settings = asdict(self)
        settings["max_gap_hours"] = settings.pop("gap_seconds")
        return settings | {
            "activities": _digest(self.activities),
            "epsilon": self.epsilon and as_text(self.epsilon),
            "the list of parties": _digest(roster),
            # MPyC labels its messages by Python's hash of tuples.
            "the versions of their software": [__version__, version("mpyc"), hash((1, 2)), _PROTOCOL],
        }

    def require_room(self) -> None:
        cases, length, _ = self.table_shape
        if length > _MOST_LENGTH or cases * length > _MOST_SLOTS:
            raise SettingsError(
                f"The event split takes cases of up to {_MOST_LENGTH:,} events, and up to {_MOST_SLOTS:,} events after "
                "padding. Lower `length_limit` or `case_limit`, or divide the logs by period."
            )


def agreed_parameters(options: Agreement, activities: tuple[str, ...]) -> Parameters:
    split, hours = options.split, options.max_gap_hours
    if split == "cases":
        options.refuse("case_limit", "length_limit", to="`split='cases'`")
    if options.epsilon is None:
        options.refuse("cap", "max_gap_hours", to="an exact graph")
    if not options.durations:
        options.refuse("max_gap_hours", to="a graph without `durations`")
    elif options.epsilon is not None and hours is None:
        raise SettingsError(
            "`durations` with `epsilon` needs `max_gap_hours`: a public limit for the gap between events."
        )
    if len(activities) > _MOST_ACTIVITIES[split]:
        raise SettingsError(f"`split={split!r}` takes up to {_MOST_ACTIVITIES[split]:,} activities. List fewer.")
    epsilon = None if options.epsilon is None else as_epsilon(options.epsilon)
    seconds = None if hours is None or epsilon is None else _seconds(hours, epsilon)
    return Parameters(
        split, activities, options.case_limit, options.length_limit, options.durations, epsilon, options.cap, seconds
    )


def _seconds(hours: float, epsilon: Fraction) -> int:
    # Noise is drawn as 64-bit integers. Under this limit they hold a hundred times its widest scale.
    most = min(_MOST_HOURS, math.floor(4_800_000 * epsilon))
    if hours > most:
        raise SettingsError(f"`max_gap_hours` must be a number above 0 and at most {most:,}, not {hours:g}.")
    return max(1, round(hours * 3600))


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
