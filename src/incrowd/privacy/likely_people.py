"""Find a column that looks like a person's id and repeats, by its name or by its structure."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from incrowd.core.arrays import Flags, Integers
from incrowd.core.errors import SettingsError
from incrowd.io.dates import date_shaped
from incrowd.io.identifiers import identifiers

_PERSON = (
    "patient|pat|pt|patienten|paciente|paziente|pacjent|person|personen|persona|personne|pers|subject|subj|usubj|"
    "participant|proband|teilnehmer|respondent|resp|individual|customer|cust|client|cliente|kunde|kunden|klant|"
    "member|citizen|resident|beneficiary|bene|student|pupil|applicant|claimant|donor"
)
_ID = "id|identifier|no|nr|nbr|num|number|nummer|numero|key|code|ref|uuid|guid|hash|mrn"
_NAMES = (
    f"(unique|anon|anonymous|pseudo|master|local|hashed|source|{_ID})?({_PERSON})({_ID})+|({_ID})({_PERSON})|"
    f"(mrn|ssn|bsn|cpr)({_ID})?|(medicalrecord|nhs)({_ID})|hospital(no|number)|pid|indid"
)
_BARE_NAMES = "patient|paciente|paziente|person|subject|participant|proband|respondent|customer|client|kunde|student"
# On a log's events, these are the ids of staff or of the events.
_NAMES_ON_ROWS = f"id|(record|user|employee|emp|staff|account|study)({_ID})"
_PLACES = "zip|post(al)?code|plz|tract|block|street|city|town|county|district|municipality|region|area"
_HOUSEHOLDS = "household|haushalt|hogar|menage|family|dwelling|h?hid$|^hh"

MOST_ROWS_EACH = 30  # On average. With more, every known column must be steady.
_MOST_ROWS_EVER = 1000
_LEAST_VALUES = 5
_STEADY = 0.9  # Two rows of one person agree this often, beyond chance. People move, and typists slip.
_LEAST_REPEATS = 4  # Fewer may be rows that were entered twice.
# If only some columns are steady, strangers agree in all of those at most this often: for one column, and for more.
_TELLING = 0.005, 0.05
_AGES, _YEARS = (20, 125), 2  # Whole numbers with a range between these may be ages, which grow between visits.
_LEAST_SURPRISE = 12.0  # The agreement must be less likely by chance than e to the minus this.
_FOLLOWS = 0.8  # A number that is this correlated with another is an amount.
_PAIRS = 20_000  # Of rows that are compared.


def likely_person(
    candidates: Sequence[pl.Series],
    known: Sequence[pl.Series],
    owners: Integers | None = None,
    *,
    only_by_name: Sequence[pl.Series] = (),
) -> str | None:
    """`known` is what an outsider could know. Rows with one of the `owners` are already counted together.

    Where ids nest, as those of stays and patients do, it gives the outer one.
    """
    named = [each for each in (*candidates, *only_by_name) if _is_named_and_repeats(each, owners)]
    found = min(named, key=lambda each: each.n_unique(), default=None)
    found = _by_structure(candidates, known, owners) if found is None else found
    if found is None:
        return None
    others = [each for each in candidates if each.name != found.name]
    inner = np.unique(found.hash().to_numpy(), return_inverse=True)[1]
    outer = _by_structure([each for each in others if each.n_unique() < found.n_unique()], known, inner, others)
    return found.name if outer is None or is_named_like_a_household(outer.name) else outer.name


def is_named_like_a_person(name: str, on_rows: bool = True) -> bool:
    """`on_rows` is false for an attribute that may belong to a log's events."""
    patterns = [_NAMES, _BARE_NAMES, *([_NAMES_ON_ROWS] if on_rows else [])]
    return any(re.fullmatch(pattern, _squeezed(name)) for pattern in patterns)


def is_named_like_a_household(name: str) -> bool:
    return bool(re.search(_HOUSEHOLDS, _squeezed(name)))


def _is_named_and_repeats(column: pl.Series, owners: Integers | None) -> bool:
    if not is_named_like_a_person(column.name) or not (_is_plain(column) or column.dtype == pl.Binary):
        return False
    ids = identifiers(column.bin.encode("hex") if column.dtype == pl.Binary else column)
    # A column that is called just "patient" may hold yes and no.
    is_bare = re.fullmatch(_BARE_NAMES, _squeezed(column.name))
    return bool(len(_repeats(ids, owners)[0])) and (ids.drop_nulls().n_unique() > _LEAST_VALUES or not is_bare)


def _by_structure(
    candidates: Sequence[pl.Series],
    known: Sequence[pl.Series],
    owners: Integers | None,
    beside: Sequence[pl.Series] = (),
) -> pl.Series | None:
    """A date that stays the same is likely that of birth, so it is evidence even where it is left out."""
    names = {each.name for each in known}
    dates = [each for each in beside or candidates if each.name not in names and _holds_dates(each)]
    for column in candidates:
        if not may_be_an_id(column) or re.search(_PLACES, _squeezed(column.name)):
            continue
        # In a large table, all rows of some values are enough, if many of those repeat.
        rows = (column.hash() % (len(column) // _PAIRS + 1) == 0).arg_true().to_numpy()
        rows = rows if column.gather(rows).is_duplicated().sum() >= _PAIRS // 10 else np.arange(len(column))
        ids, whose = column.gather(rows), None if owners is None else owners[rows]
        if not _LEAST_VALUES <= ids.drop_nulls().n_unique() < ids.count():
            continue
        others = [each.gather(rows) for each in known if each.name != column.name]
        if _has_steady_people(ids, others, [each.gather(rows) for each in dates], whose):
            return column
    return None


def _holds_dates(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype in (pl.Date, pl.Datetime)
    text = column.drop_nulls().head(200).str.strip_chars().str.to_lowercase()
    return bool(2 * (date_shaped(text) & ~text.str.contains(r"^\d+$")).sum() > len(text))


def may_be_an_id(column: pl.Series) -> bool:
    """Fractions, dates and truths are none. The first rows are enough to tell."""
    if not _is_plain(column) or _holds_dates(column):
        return False
    text = identifiers(column.drop_nulls().head(200)).drop_nulls()
    return bool(2 * text.str.contains(r"^[-+]?[\d., ]*[.,]\d+([eE][-+]?\d+)?$").sum() < len(text))


def unsettled_person(name: str, unit: str = "row", other_way: str = "") -> SettingsError:
    return SettingsError(
        f"Column {name!r} looks like a person's id, and it repeats, so one person's {unit}s could fill a group. "
        f'Give `person={name!r}`, or `person=""` if each {unit} is a different person.{other_way}'
    )


def outer_id(name: str, person: str) -> str:
    return f"{name} looks like a person's id too, and spans several of {person}. If it is one, give it as --person."


def _squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower().removeprefix("case:"))


def _repeats(ids: pl.Series, owners: Integers | None) -> tuple[Integers, Integers]:
    """Pairs of rows that have one id, and are not yet counted together."""
    hashes = ids.hash().to_numpy()
    order = np.argsort(hashes, kind="stable") if owners is None else np.lexsort((owners, hashes))
    is_pair = np.diff(hashes[order]) == 0
    if owners is not None:
        is_pair &= np.diff(owners[order]) != 0
    first, second = order[:-1][is_pair], order[1:][is_pair]
    has_id = identifiers(ids.gather(first)).is_not_null().to_numpy()
    return first[has_id], second[has_id]


def _has_steady_people(
    ids: pl.Series, known: Sequence[pl.Series], dates: Sequence[pl.Series], owners: Integers | None
) -> bool:
    """Whether rows with one id agree in all the known columns, or in some that tell strangers apart."""
    counts = ids.to_frame("id").select(pl.len().over("id")).to_series()
    usual_rows = ids.count() / ids.drop_nulls().n_unique()
    if usual_rows > _MOST_ROWS_EVER:
        return False
    # One common value, such as 0 or UNKNOWN, is no person's.
    ids = ids.set((counts > max(2 * MOST_ROWS_EACH, 10 * usual_rows)) | _numbers(ids).eq_missing(0), None)
    first, second = _repeats(ids, owners)
    if len(first) < _LEAST_REPEATS:
        return False
    step, strangers = len(first) // _PAIRS + 1, np.random.default_rng(0).integers(len(ids), size=(2, _PAIRS))

    def by_chance(column: pl.Series) -> Flags | None:
        """Which pairs of strangers agree, if the column is steady within ids."""
        owns = list(_agreements(column, first[::step], second[::step]))
        if max(own.mean() for own in owns) < _STEADY:  # That spares comparing the many strangers.
            return None
        for own, usual in zip(owns, _agreements(column, *strangers), strict=False):
            if not usual.all() and 1 - own.mean() <= (1 - _STEADY) * (1 - usual.mean()):
                return None if _follows(ids, column) else usual
        return None

    steady = [found for each in known if (found := by_chance(each)) is not None]
    if not steady:
        return False
    varying = [each for each in known if not each.gather(strangers[0]).eq_missing(each.gather(strangers[1])).all()]
    are_all_steady = len(steady) == len(varying)
    if usual_rows > MOST_ROWS_EACH and not (are_all_steady and len(steady) > 1):
        return False
    steady += [found for each in dates if (found := by_chance(each)) is not None]
    chance = (np.all(steady, axis=0).sum() + 1) / (_PAIRS + 1)
    is_telling = are_all_steady or chance <= _TELLING[len(steady) > 1]
    return bool(is_telling and -np.log(chance) * len(first) >= _LEAST_SURPRISE)


def _is_plain(column: pl.Series) -> bool:
    return column.dtype.is_numeric() or column.dtype == pl.String


def _numbers(column: pl.Series) -> pl.Series:
    return (column if _is_plain(column) else column.is_null().clear(len(column))).cast(pl.Float64, strict=False)


def _agreements(column: pl.Series, first: Integers, second: Integers) -> Iterator[Flags]:
    """Which pairs of rows are equal; and then, for what may be ages, which are close."""
    one, other = column.gather(first), column.gather(second)
    yield one.eq_missing(other).to_numpy()
    known = _numbers(column.gather_every(len(column) // _PAIRS + 1)).drop_nulls().to_numpy()
    if len(known) and np.isfinite(known).all() and _AGES[0] < np.ptp(known) < _AGES[1] and (known % 1 == 0).all():
        yield np.isclose(_numbers(one).to_numpy(), _numbers(other).to_numpy(), 0, _YEARS, equal_nan=True)


def _follows(ids: pl.Series, column: pl.Series) -> bool:
    """Numbers that are far apart and rise with another column are amounts, such as a wage beside its tax."""
    both = pl.DataFrame({"id": _numbers(ids), "other": _numbers(column)}).drop_nulls()
    if 2 * both.height < len(ids):
        return False
    is_spread = pl.col("id").max() - pl.col("id").min() > 2 * pl.col("id").n_unique()
    return bool(both.select(is_spread & (pl.corr("id", "other", method="spearman").abs() > _FOLLOWS)).item())
