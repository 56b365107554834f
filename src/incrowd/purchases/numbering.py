"""From ids and item codes to the numbers that methods work on, and back to the columns of a release."""

import numpy as np
import polars as pl

from incrowd.files.frames import Flavour
from incrowd.files.source import Source
from incrowd.purchases.roles import REQUIRED, Roles
from incrowd.sets.sparse import numbered


def as_numbers(rows: pl.DataFrame, generator: np.random.Generator) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
    """The rows with numbers for customers and items, and what each number stands for.

    Customers are shuffled, so that no method breaks its ties by their ids.
    """
    ids, items = (rows[role].unique().sort() for role in REQUIRED)
    shuffle = generator.permutation(len(ids))
    rows = rows.with_columns(customer=shuffle[numbered(rows, "customer")], item=numbered(rows, "item"))
    return rows, ids.gather(np.argsort(shuffle)), items


def as_released(result: pl.DataFrame, items: pl.Series, source: Source, released: Roles) -> pl.DataFrame:
    """The columns under their own names and in their own order, as plainly as their values allow."""
    columns = {role: result[role] for role in released.columns}
    columns |= {"customer": result["pseudonym"].cast(pl.Int64), "item": items.gather(result["item"])}
    for role, plainer in (("quantity", pl.Int64), ("invoice", pl.Int64), ("time", pl.Date)):
        if role in columns:
            plain = columns[role].cast(plainer, strict=False)
            columns[role] = plain if plain.cast(columns[role].dtype).equals(columns[role]) else columns[role]
    by_name = {name: columns[role] for role, name in released.columns.items()}
    return pl.DataFrame({name: by_name[name] for name in source.frame.columns if name in by_name})


def released_flavour(source: Source, items: pl.Series, is_unchanged: bool) -> Flavour:
    """A pandas caller gets the items in their own type, each taken from the first row that has it."""
    if not (source.flavour.is_pandas and is_unchanged):
        return Flavour(source.flavour.is_pandas)
    column = source.frame[items.name]
    firsts = column.arg_unique()
    return source.flavour.passing([items.name], items.replace_strict(column.gather(firsts), firsts).to_numpy())
