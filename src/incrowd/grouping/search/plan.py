"""How much the search does. Effort is counted in work, never in seconds, so that results repeat."""

from typing import NamedTuple


class _Effort(NamedTuple):
    chains: int  # Independent searches, whose best parts are combined. A large table gets only one.
    base_work: float  # What even a small table gets, in each chain.
    work_per_record: int
    fewest_rounds: int
    most_rounds: int
    largest_block: int


_EFFORTS = {
    "fast": _Effort(1, 5e6, 100, 3, 4, 1024),
    "normal": _Effort(1, 1.4e8, 400, 6, 20, 3072),
    "best": _Effort(4, 5e8, 8000, 24, 120, 6144),
}
_BASE_ROWS = 800  # A smaller table gets only its share of the base work.
_ONE_CHAIN_FROM = 20_000
_RECOMBINE_UP_TO = 5000
_SMALLEST_BLOCK = 1100
_BLOCKS_WANTED = 8  # So that the cores share a table of middle size.
_GROUPS_PER_BLOCK = 24
_ROUND_WORK_PER_RECORD = 1000  # More rounds than this allows would go into finding neighbours.
_NARROW = 16
_ROWS_PER_ROUND = 25


class Plan(NamedTuple):
    chains: int
    rounds: int
    blocks: int
    work_per_round: float
    recombines: bool


def rounds_for_part(rounds: int, rows: int, share: float) -> int:
    """Among thousands of tiny strata, setting up a round costs more than its search."""
    return rounds if share == 1 else min(rounds, 2 + rows // _ROWS_PER_ROUND)


def make_plan(rows: int, columns: int, k: int, effort: str, share: float = 1.0) -> Plan:
    level = _EFFORTS[effort]
    work = level.base_work * min(share, rows / _BASE_ROWS) + level.work_per_record * rows
    work /= max(1.0, columns / _NARROW) ** 0.5
    rounds = min(max(int(work / rows / _ROUND_WORK_PER_RECORD), level.fewest_rounds), level.most_rounds)
    rounds = rounds_for_part(rounds, rows, share)
    block = max(min(max(rows // _BLOCKS_WANTED, _SMALLEST_BLOCK), level.largest_block), _GROUPS_PER_BLOCK * k)
    chains = level.chains if rows / share < _ONE_CHAIN_FROM else 1
    return Plan(chains, rounds, -(-rows // block), work / rounds, chains > 1 and rows / share <= _RECOMBINE_UP_TO)
