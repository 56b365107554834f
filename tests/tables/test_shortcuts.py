"""The measures skip what cannot matter. Each is held to a plain version that skips nothing."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist

from incrowd import tables
from incrowd.privacy import equivalence_classes
from incrowd.tables.measures.linkage import nearest_row


@pytest.mark.parametrize(("columns", "values"), [(1, 400), (3, 9), (12, 3)])
def test_linkage_finds_every_nearer_and_equally_near_row(columns, values):
    generator = np.random.default_rng(columns)
    before = generator.integers(0, values, (1200, columns)).astype(float)
    after = before + generator.integers(-1, 2, before.shape) * (generator.random(before.shape) < 0.4)
    order, distances = generator.permutation(1200), cdist(before, after)
    nearest = distances == distances.min(axis=1, keepdims=True)
    found = nearest_row(before, after[order], order.argsort())
    assert found.rate == pytest.approx((nearest.diagonal() / nearest.sum(axis=1)).mean())


def test_rows_whose_hashes_partly_collide_are_told_apart(monkeypatch):
    monkeypatch.setattr(equivalence_classes, "_hashes", lambda cells: cells.select(pl.first() % 3 * 2**40))
    cells = np.random.default_rng(0).integers(0, 40, 300).tolist()
    numbers = {cell: number for number, cell in enumerate(dict.fromkeys(cells))}
    found = equivalence_classes.class_numbers(pl.DataFrame({"cell": cells}), ["cell"])
    assert found.tolist() == [numbers[cell] for cell in cells]


def test_padding_and_marks_count_for_nothing_among_many_values():
    cells = [f"café {number}" for number in range(25_000)] + [" café 7", "cafe\u0301\u00a08", "NA", "?", None]
    found = tables.risk(pl.DataFrame({"place": cells}), quasi="place")
    assert found.class_sizes == {1: 24_998, 2: 2, 3: 1}


@pytest.mark.parametrize("seed", range(3))
def test_the_fewest_columns_single_out_a_person_and_not_a_row(seed):
    generator = np.random.default_rng(seed)
    people = generator.integers(0, 60, 150)
    cells = generator.integers(0, [30, 6, 4, 3], (60, 4))[people] + (generator.random((150, 4)) < 0.2)
    fewest = [None] * 150
    for size in (4, 3, 2, 1):
        for chosen in combinations(range(4), size):
            holders = defaultdict(set)
            for row, person in zip(cells[:, chosen], people, strict=True):
                holders[*row].add(person)
            fewest = [
                size if len(holders[*row]) == 1 else old for row, old in zip(cells[:, chosen], fewest, strict=True)
            ]
    frame = pl.DataFrame(cells, schema=list("abcd")).with_columns(who=people)
    assert tables.risk(frame, person="who", set_size=4).scores["fewest_columns"].to_list() == fewest
    assert len(Counter(fewest)) > 3


@pytest.mark.parametrize(
    ("last", "expected"), [([None, None], 0), (["flu", None], 1), (["flu", "flu"], 1), (["flu", "gout"], 2)]
)
def test_l_is_that_of_the_poorest_class(last, expected):
    frame = pl.DataFrame({"town": [*"aaabb"], "who": [1, 1, 2, 3, 4], "illness": ["flu", "gout", "flu", *last]})
    assert tables.risk(frame, person="who", sensitive="illness").disclosure["illness"].l_diversity == expected


@pytest.mark.parametrize("padded", [" 1.5", "1.5 ", "1.5\t", "\u00a01.5"])
def test_a_padded_number_is_the_same_number(padded):
    assert tables.risk(pl.DataFrame({"dose": ["1.5", padded, "2.5"]}), quasi="dose").class_sizes == {1: 1, 2: 1}
