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
LARGE = 8192  # Rows. Above this, the first groups are made across blocks, and rounds may leave cheap groups out.
_BASE_ROWS = 800  # A smaller table gets only its share of the base work.
_ONE_CHAIN_FROM = 20_000
_RECOMBINE_UP_TO = 5000
_SMALLEST_BLOCK = 1100
_BLOCKS_WANTED = 8  # So that the cores share a table of middle size.
_GROUPS_PER_BLOCK = 24
_ROUND_WORK_PER_RECORD = 1000  # More rounds than this allows would go into finding neighbours.
_NARROW = 16
_ROWS_PER_ROUND = 25


class _Focus(NamedTuple):
    """The rounds of a large table. They work on its costliest groups."""

    fewest_rounds: int
    most_rounds: int
    fewest_records: int  # So few are one block, as outliers find their partners far away.
    fewest_cells: int  # A narrow table's records are cheap to take along.
    largest_share: float  # Of the records, however many are costly.
    work_per_record: int  # Of the whole table.


_FOCUSES = {"fast": _Focus(2, 2, LARGE // 2, 50_000, 0.04, 20), "normal": _Focus(3, 8, LARGE, 250_000, 1.0, 400)}
# The first groups and the neighbours are paid for out of the base work. At so many cells, they have used most of it.
_PAID_UP, _LEAST_LEFT = 1_250_000, 0.08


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


def make_plan(rows: int, columns: int, k: int, effort: str, share: float = 1.0, costly: int | None = None) -> Plan:
    """`costly` records have nearly all the loss of the first groups."""
    if rows > LARGE and effort in _FOCUSES:
        return _focused_plan(rows, columns, k, effort, share, costly or rows)
    level = _EFFORTS[effort]
    work = (level.base_work * min(share, rows / _BASE_ROWS) + level.work_per_record * rows) / _slowness(columns)
    rounds = min(max(int(work / rows / _ROUND_WORK_PER_RECORD), level.fewest_rounds), level.most_rounds)
    rounds = rounds_for_part(rounds, rows, share)
    block = max(min(max(rows // _BLOCKS_WANTED, _SMALLEST_BLOCK), level.largest_block), _GROUPS_PER_BLOCK * k)
    recombines = count_chains(rows, effort, share) > 1 and rows / share <= _RECOMBINE_UP_TO
    return Plan(rows, rounds, -(-rows // block), work / rounds, recombines)


def _focused_plan(rows: int, columns: int, k: int, effort: str, share: float, costly: int) -> Plan:
    level, focus = _EFFORTS[effort], _FOCUSES[effort]
    block = _GROUPS_PER_BLOCK * k
    wanted = min(costly, int(focus.largest_share * rows))
    searched = min(max(wanted, focus.fewest_records, focus.fewest_cells // columns, block), rows)
    base_work = level.base_work * share * max(1 - rows * columns / _PAID_UP, _LEAST_LEFT)
    work = (base_work + focus.work_per_record * rows) / _slowness(columns)
    rounds = min(max(round(work / searched / _ROUND_WORK_PER_RECORD), focus.fewest_rounds), focus.most_rounds)
    block = max(focus.fewest_records**2 // searched, level.largest_block, block)
    return Plan(searched, rounds, max(1, round(searched / block)), work / rounds, False)


def _slowness(columns: int) -> float:
    return float(max(1.0, columns / _NARROW) ** 0.5)
