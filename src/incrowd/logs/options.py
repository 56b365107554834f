"""Every option of the verbs for event logs. `--help` reads this file, so it loads no heavy library."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

from incrowd.cluster.options import Spreading
from incrowd.core.errors import SettingsError
from incrowd.core.method import Methods
from incrowd.core.options import Options, option
from incrowd.core.settings_file import VerbOptions
from incrowd.core.value_types import (
    COLUMN,
    COLUMNS,
    DATA,
    PATH,
    SHARE,
    SWITCH,
    TEXT,
    VALUES,
    Data,
    Location,
    Names,
    ValueType,
    choice,
    number,
    whole,
)
from incrowd.io.options import Dates, Reading, Writing
from incrowd.pipeline.options import Searching, Strengths, Sweeping
from incrowd.privacy.dp.options import AMOUNT, Amount, Delta, PrivacyBudget, WholePeople, WhoseCases
from incrowd.privacy.options import Diversifying

Activities = Location | Iterable[str]

METHODS = Methods("incrowd.logs.methods")
# For `verify`, which loads no method. It is needed only for a file with no manifest.
MODEL_OF_METHOD = {"cluster": "k-anonymity", "pretsa": "pretsa", "pretsa-best-first": "pretsa", "tlkc": "tlkc"}
UNIT_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
MOST_CAP = 100_000  # The noise grows with it.

_USUAL_CONFIDENCE = 0.9
_TIME = replace(COLUMNS, metavar="COL[,COL]", is_list=False)
_WITH_BINS = COLUMNS.shown_as("NAME[=BINS]")
_DEADLINES = ValueType(str | list[str], "text or a list of texts", metavar="'B within T of A'", is_list=True)
_PRIVATELY = "Estimated privately if not given."


class LogColumns(Dates, Reading):
    case: Names | None = option(_TIME, "The case's id, in one column or more. Guessed from a well-known header.")
    activity: Names | None = option(_TIME, "What happened, likewise. In XES, also the name of a classifier.")
    time: Names | None = option(_TIME, 'A time, or a date and a time of day. "" for none.')
    order: str | None = option(COLUMN, 'Numbers that order events of one time. "" for none.', of_original=True)


class Starts(Options):
    start: Names | None = option(_TIME, "When each event began, if it has a column.", of_original=True)


class Lifecycle(Options):
    lifecycle: str = option(
        choice("all", "complete"), "Whether start events and the like count.", default="all", of_original=True
    )


class LogReading(Starts, Lifecycle, LogColumns):
    """What it takes to load a log."""


class PublicActivities(Options):
    activities: Activities | None = option(
        DATA, "A list with one on each line, from the process's documentation and not from the log.", of_method=True
    )


class PrivateOptions(PrivacyBudget, PublicActivities):
    """What every differentially private release of a log takes."""


class Anonymity(Diversifying):
    """The parameters of the models that `verify` can check."""

    k: int | None = option(whole(2), "The least number of cases that look alike.", of_method=True, in_manifest="always")
    sensitive: Names | None = option(COLUMNS, "Case attributes that an outsider must not learn.", of_method=True)
    t_closeness: float | None = option(
        SHARE.shown_as("T"),
        "Of sensitive values, or of pretsa's durations.  [pretsa: 0.2]",
        of_method=True,
        in_manifest="changed",
    )
    knowledge: str = option(
        choice("set", "multiset", "sequence", "relative"),
        "For tlkc: the attacker's background knowledge.",
        default="sequence",
        of_method=True,
        in_manifest="always",
    )
    length: int = option(
        whole(1).shown_as("L"), "For tlkc: the most known events.", default=2, of_method=True, in_manifest="always"
    )
    items: str = option(
        choice("activity", "resource", "both"),
        "For tlkc: what is known of an event.",
        default="activity",
        of_method=True,
        in_manifest="always",
    )
    resource: str | None = option(
        COLUMN.shown_as("COL[=BINS]"), "Who did each event. Bins are for --epsilon.", of_method=True
    )
    resolution: str = option(choice(*UNIT_SECONDS), "For relative knowledge.", default="day", of_method=True)
    confidence: float | None = option(
        SHARE.shown_as("C"),
        "For tlkc: the top share of a sensitive value.  [with --sensitive: 0.9]",
        of_method=True,
        in_manifest="changed",
    )

    def with_background(self, sensitive: Sequence[str]) -> Self:
        """With the parameters of TLKC-privacy complete. It refuses those that do not go together."""
        if self.knowledge != "relative" and "resolution" in self.given:
            raise SettingsError("`resolution` applies only to `knowledge='relative'`. Leave it out.")
        if not sensitive and self.confidence not in (None, 1):
            raise SettingsError("`sensitive` is missing: `confidence` is about it. Name it too.")
        return self.changed(confidence=_USUAL_CONFIDENCE) if sensitive and self.confidence is None else self


class Generating(Options):
    period: str | None = option(
        TEXT.shown_as("DAY..DAY"), "With --epsilon: the public span of absolute times.", of_method=True
    )
    case_attribute: Names | None = option(_WITH_BINS, "With --epsilon: such as Sex=F|M or Age=0..120.", of_method=True)
    event_attribute: Names | None = option(_WITH_BINS, "With --epsilon: a value of each event.", of_method=True)
    depth: int | None = option(whole(2, 1000), f"For prefix-tree, sacofa and gan. {_PRIVATELY}", of_method=True)
    rules: Data | None = option(DATA, "For sacofa: a public graph as CSV.", of_method=True)
    steps: int = option(whole(0), "For gan: steps of training.", default=400, of_method=True)


class Deadlines(Options):
    deadline: Names | None = option(_DEADLINES, "Also measure such a share, as in 'Pay within 30d of Invoice'.")


class RiskOptions(WhoseCases, Spreading, LogReading, VerbOptions, shape="log", verb="risk"):
    knows: Names | None = option(COLUMNS, "Case attributes that are known.")
    fields: Names | None = option(COLUMNS, "What is known of an event.  [default: activity,time]")
    projection: str | None = option(choice(*"ABCDEF").shown_as("A..F"), "A usual choice of fields.")
    points: int | float | str | None = option(
        ValueType(int | float | str, "a number of events, or a share of them", metavar="M|P%"),
        "How many of a case's events are known.  [default: 2]",
    )
    resolution: str = option(
        choice("second", "minute", "hour", "day", "month", "year"), "How exactly times are known.", default="day"
    )
    positional: bool = option(SWITCH, "The known events are the first, in order.", default=False)
    knowledge: str | None = option(choice("set", "multiset", "sequence"), "For disclosure.  [default: all three]")
    length: int = option(whole(1), "Known activities, for disclosure.", default=2)
    sensitive: str | None = option(COLUMN.shown_as("NAME"), "For attribute disclosure.")
    scores: Location | None = option(PATH, "Write a PRIVATE list of exposed cases.")


class ProtectOptions(
    Anonymity,
    Searching,
    PrivateOptions,
    Generating,
    Deadlines,
    Spreading,
    Writing,
    LogReading,
    VerbOptions,
    shape="log",
    verb="protect",
):
    method: str | None = option(METHODS.value_type, "How.  [default: cluster with -k, and synthesis with --epsilon]")
    times: str | None = option(choice("relative", "absolute", "none"), "relative starts all cases at one moment.")
    quasi: Names | None = option(COLUMNS, "For cluster: attributes that a group shares.", of_method=True)
    pin: Names | None = option(COLUMNS, "With -k: activities that no case may gain or lose.", of_method=True)
    deletion: str = option(
        choice("local", "global"),
        "For tlkc: local or global suppression.",
        default="local",
        of_method=True,
        in_manifest="always",
    )


class VerifyOptions(Anonymity, Spreading, LogColumns, VerbOptions, shape="log", verb="verify"):
    method: str | None = option(choice(*MODEL_OF_METHOD), "Whose guarantee to check.  [default: cluster]")
    keep: Names | None = option(COLUMNS, "Columns to set apart from the check.")


class CompareOptions(Deadlines, LogReading, VerbOptions, shape="log", verb="compare"):
    pass


class FrontierOptions(
    Sweeping, WholePeople, Delta, PublicActivities, LogReading, VerbOptions, shape="log", verb="frontier"
):
    epsilons: Strengths | None = option(VALUES.shown_as("0.3,1,3"), "The epsilons to try.")


class DfgOptions(PrivateOptions, Spreading, Writing, LogReading, VerbOptions, shape="log", verb="dfg"):
    cap: int | None = option(
        whole(1, MOST_CAP), f"The contribution bound: the most edges that one case adds. {_PRIVATELY}"
    )


class QualityOptions(LogReading, VerbOptions, shape="log", verb="quality"):
    scores: Location | None = option(PATH, "Write a PRIVATE list of outlier scores.")


class ConvertOptions(Writing, Starts, LogColumns, VerbOptions, shape="log", verb="convert"):
    pass


class PlanOptions(Options):
    epsilon: Amount | None = option(AMOUNT.shown_as("E"), "Show the error that this gives.")
    error: float | None = option(
        number("a number of at least 1", ge=1), "Show the epsilon that keeps 19 counts in 20 within this."
    )
    delta: Amount | None = option(AMOUNT.shown_as("D"), "Also show the size that a variant needs.")
    cap: int = option(whole(1), "The most that one case adds to the counts.", default=1)
    max_cases: int = option(whole(1), "How many cases of each person count.", default=1)
