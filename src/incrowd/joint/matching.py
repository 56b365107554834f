"""What the event split needs of a log, so that no case can change how another one is matched or merged."""

from incrowd.errors import InputError, SettingsError
from incrowd.files.formats import is_xes
from incrowd.files.reading import Data
from incrowd.files.xes.document import NAME
from incrowd.files.xes.flattening import CASE
from incrowd.logs.events import Events, LogOptions, read_events
from incrowd.results import counted


def require_matchable(data: Data, reading: LogOptions, *, is_noisy: bool) -> None:
    """It reads the log once more, which is nothing beside the secure merge."""
    needs_fixed_dates = is_noisy and reading.get("dates") is None
    if is_xes(data) or needs_fixed_dates:
        events = read_events(data, reading, keeps_text=True)
        _require_own_names(events)
        if needs_fixed_dates and events.roles.time:
            _require_clear_dates(events)


def _require_own_names(events: Events) -> None:
    """The reader names such traces by their place. Strangers would match, and one case less would shift them all."""
    if events.document is None:
        return
    ids, stated = events.cases[CASE], events.document.traces.values.get(NAME)
    if made_up := len(ids) if stated is None else int(ids.ne_missing(stated).sum()):
        raise InputError(
            f"{events.source.name} has {counted(made_up, 'trace')} whose {NAME} is missing or repeated. The event "
            "split matches cases by it: give each case one trace, with the id that the other owners use."
        )


def _require_clear_dates(events: Events) -> None:
    """Epsilon covers a change to one case here, and one date that goes from 13/01 to 01/13 can turn all the others."""
    for order in ("dmy", "mdy"):
        try:
            events.times(events.roles.time, order)
        except InputError:
            raise SettingsError(
                f"{events.source.name}: only its content tells day from month, and under differential privacy nothing "
                "is guessed from the content. Give --dates dmy, mdy or ymd."
            ) from None
