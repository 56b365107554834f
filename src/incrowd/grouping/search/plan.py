"""How much the search does. Effort is counted in work, never in seconds, so that results repeat."""

from typing import NamedTuple


class _Effort(NamedTuple):
    chains: int  # Independent searches, whose best parts are combined. A large table gets only one.
    base_work: float  # What even a small table gets, in each chain.
    work_per_record: int
    fewest_rounds: int
    most_rounds: int
    largest_block: int
    cuts: int  # For the first groups of a large table.


_EFFORTS = {
    "fast": _Effort(1, 5e6, 100, 3, 4, 1024, 2),
    "normal": _Effort(1, 1.4e8, 400, 6, 20, 3072, 5),
    "best": _Effort(4, 5e8, 8000, 24, 120, 6144, 10),
}
LARGE = 8192  # Rows. Above this, the first groups are made across blocks.
_BASE_ROWS = 800  # A smaller table gets only its share of the base work.
_ONE_CHAIN_FROM = 20_000
_RECOMBINE_UP_TO = 5000
_SMALLEST_BLOCK = 1100
_BLOCKS_WANTED = 8  # So that the cores share a table of middle size.
_GROUPS_PER_BLOCK = 24
_ROUND_WORK_PER_RECORD = 1000  # More rounds than this allows would go into finding neighbours.
_NARROW = 16
_ROWS_PER_ROUND = 25


class _Brief(NamedTuple):
    """A few rounds on the costliest groups, for a table on which a round over all is dear."""

    rounds: int
    base_work: float
    work_per_record: int  # Of the whole table.
    fewest_records: int  # So few are one block, as outliers find their partners far away.
    largest_share: float  # Of the records, however many are costly.


_BRIEF = {"fast": _Brief(2, 1e6, 20, LARGE // 2, 0.04), "normal": _Brief(3, 1e7, 400, LARGE, 1.0)}
_BRIEF_FROM = 500_000  # Cells.


class Plan(NamedTuple):
    searched: int  # The records that take part in a round.
    rounds: int
    blocks: int
    work_per_round: float
    recombines: bool


def rounds_for_part(rounds: int, rows: int, share: float) -> int:
    """Among thousands of tiny strata, setting up a round costs more than its search."""
    return rounds if share == 1 else min(rounds, 2 + rows // _ROWS_PER_ROUND)


def count_chains(rows: int, effort: str, share: float) -> int:
    return _EFFORTS[effort].chains if rows / share < _ONE_CHAIN_FROM else 1


def count_cuts(rows: int, columns: int, effort: str) -> int:
    return max(2, _EFFORTS[effort].cuts * _NARROW // max(columns, _NARROW)) if rows > LARGE else 1


def make_plan(rows: int, columns: int, k: int, effort: str, share: float = 1.0) -> Plan:
    level = _EFFORTS[effort]
    work = (level.base_work * min(share, rows / _BASE_ROWS) + level.work_per_record * rows) / _slowness(columns)
    rounds = min(max(int(work / rows / _ROUND_WORK_PER_RECORD), level.fewest_rounds), level.most_rounds)
    rounds = rounds_for_part(rounds, rows, share)
    block = max(min(max(rows // _BLOCKS_WANTED, _SMALLEST_BLOCK), level.largest_block), _GROUPS_PER_BLOCK * k)
    recombines = count_chains(rows, effort, share) > 1 and rows / share <= _RECOMBINE_UP_TO
    return Plan(rows, rounds, -(-rows // block), work / rounds, recombines)


def begins_briefly(rows: int, columns: int, effort: str) -> bool:
    return effort in _BRIEF and rows > LARGE and rows * columns > _BRIEF_FROM


def brief_plan(rows: int, columns: int, k: int, effort: str, share: float, costly: int) -> Plan:
    """`costly` records have nearly all the loss of the first groups."""
    level, smallest = _BRIEF[effort], _GROUPS_PER_BLOCK * k
    searched = min(max(min(costly, int(level.largest_share * rows)), level.fewest_records, smallest), rows)
    work = (level.base_work * share + level.work_per_record * rows) / _slowness(columns)
    block = max(level.fewest_records**2 // searched, _EFFORTS[effort].largest_block, smallest)
    return Plan(searched, level.rounds, max(1, round(searched / block)), work / level.rounds, False)


def _slowness(columns: int) -> float:
    return float(max(1.0, columns / _NARROW) ** 0.5)
