"""Which purchases stay as they are, which become a category, and which go.

1. Items are offered by popularity, but those with many rare pairs last. One stays if all its buyers can keep it.
2. Each level of categories is offered in turn for the purchases that are still out. If some remain, that is repeated
   with ever fewer items, and the best trial wins.
3. Purchases that are still out are put back for as many buyers as is safe.
"""

import numpy as np

from incrowd.core import progress
from incrowd.core.arrays import Integers
from incrowd.purchases.methods._km.growing import Growing, Marks
from incrowd.sets.sparse import Sets, holder_counts, set_sizes, sets_of

_CONTENDERS = 5000  # The most popular items, whose pairs are all counted.
_FEWER = 0.7  # The share of the items that each further trial keeps.


def chosen_labels(sets: Sets, paths: Integers, k: int, length: int) -> tuple[Integers, Integers]:
    """The released rows of a customer and a label, and the label that stands for each pair of `sets`, or -1.

    `paths` has each item's labels, from its own upwards.
    """
    labels, owners = paths[sets.indices], np.repeat(np.arange(sets.shape[0]), set_sizes(sets))
    width = int(paths.max()) + 1
    possible = sets_of(np.repeat(owners, paths.shape[1]), labels.ravel(), (sets.shape[0], width))
    release = Growing(possible, k, length)
    entries = np.searchsorted(release.owners * width + possible.indices, owners[:, None] * width + labels)

    def offer(level: int, order: Integers | None = None, *, whole: bool = False) -> list[int]:
        """To the purchases that no label stands for yet. Without an order, the label that most of them have first."""
        is_wanted = np.zeros(possible.nnz, bool)
        is_wanted[entries[~release.is_kept[entries].any(axis=1), level]] = True
        if order is None:
            order = _by_count(np.bincount(possible.indices[is_wanted], minlength=width), k)
        with progress.task("Choosing categories" if level else "Choosing items", len(order)) as show:
            taken = []
            for number, label in enumerate(order.tolist()):
                taken += [label] if release.offer(label, is_wanted, whole=whole) else []
                show(number)
        return taken

    def worth(is_kept: Marks) -> float:
        """A purchase counts 1 as it is, a little less with each level that it rises, and nothing if it goes."""
        return float((is_kept[entries] * 0.75 ** np.arange(paths.shape[1])).max(axis=1).sum())

    items = offer(0, paths[_item_order(sets, k, length), 0], whole=True)
    if paths.shape[1] > 1:
        # Each item that stays makes rare sets with some categories, so fewer items may save far more purchases.
        with_all, trials = release.is_kept, list[Marks]()
        while True:
            release.is_kept = with_all & np.isin(possible.indices, items)
            for level in range(1, paths.shape[1]):
                offer(level)
            trials = [max([*trials, release.is_kept], key=worth)]
            if not items or release.is_kept[entries].any(axis=1).all():
                break
            items = items[: int(_FEWER * len(items))]
        release.is_kept = trials[0]
    offer(0)
    is_shown = release.is_kept[entries]
    rows = np.column_stack([release.owners, possible.indices])[release.is_kept]
    return rows, np.where(is_shown.any(axis=1), labels[np.arange(len(labels)), is_shown.argmax(axis=1)], -1)


def _by_count(counts: Integers, k: int) -> Integers:
    return np.argsort(-counts, kind="stable")[: (counts >= k).sum()]


def _item_order(sets: Sets, k: int, length: int) -> Integers:
    """By popularity, but first those that remain when the item with the most rare pairs for each buyer keeps going."""
    buyers = holder_counts(sets)
    order = _by_count(buyers, k)
    top = order[:_CONTENDERS]
    if length == 1 or not len(top):
        return order
    together = (sets[:, top].T @ sets[:, top]).toarray()
    is_rare = (together > 0) & (together < k)
    rare_pairs, remains = is_rare.sum(axis=1), np.ones(len(top), bool)
    while rare_pairs.any():
        worst = np.argmax(rare_pairs / buyers[top])
        remains[worst] = False
        rare_pairs = (rare_pairs - is_rare[worst]) * remains
    return np.concatenate([top[remains], top[~remains], order[_CONTENDERS:]])
