"""Purchase rows inside the package: a frame whose columns are named after their roles."""

import polars as pl


def revenue(rows: pl.DataFrame) -> pl.Expr:
    """Without a quantity, a row's price is all that was paid."""
    return pl.col("price") * pl.col("quantity") if "quantity" in rows else pl.col("price")
