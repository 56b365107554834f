"""The edge of the Python API: pandas in gives pandas out, and Polars in gives Polars out."""

import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from incrowd.errors import InputError


@dataclass(frozen=True)
class Flavour:
    """What kind of frame the caller holds, and the types of its columns."""

    is_pandas: bool = False
    dtypes: Mapping[str, Any] = field(default_factory=dict)

    def passing(self, unchanged: Collection[str]) -> Self:
        """Only columns that a release leaves unchanged get their own type back."""
        return replace(self, dtypes={name: dtype for name, dtype in self.dtypes.items() if name in unchanged})

    def convert(self, frame: pl.DataFrame) -> Any:
        return frame.to_pandas() if self.is_pandas else frame.clone()

    def restore(self, frame: pl.DataFrame) -> Any:
        if not self.is_pandas:
            return frame.with_columns(frame[name].cast(dtype) for name, dtype in self.dtypes.items())
        result = frame.to_pandas()
        for name, dtype in self.dtypes.items():
            # By way of Arrow, or whole numbers with gaps would pass through floats.
            column = frame[name].to_pandas(use_pyarrow_extension_array=True)
            if dtype.name != "category":
                result[name] = column.astype(dtype) if dtype.name != "object" else result[name].astype(object)
            elif dtype.ordered:
                result[name] = result[name].astype(dtype).cat.remove_unused_categories()
            else:  # The original list of categories could show who came first, and who was left out.
                result[name] = result[name].astype("category")
        return result


def from_frame(data: Any) -> tuple[pl.DataFrame, Flavour]:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return without_dictionaries(data), Flavour(False, dict(data.schema))
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return _from_pandas(data)
    raise InputError(f"Expected a path, a pandas frame or a Polars frame, not {type(data).__name__}.")


def without_dictionaries(frame: pl.DataFrame) -> pl.DataFrame:
    """A dictionary of categories would be written along with the data, in its own order and with unused entries."""
    return frame.with_columns(
        frame[name].cast(pl.String) for name, dtype in frame.schema.items() if dtype in (pl.Categorical, pl.Enum)
    )


def _from_pandas(data: Any) -> tuple[pl.DataFrame, Flavour]:
    """The index is dropped: it often names people, and always tells the original order."""
    import pyarrow

    names = [str(name) for name in data.columns]
    if len(set(names)) < len(names):
        raise InputError("The frame has two columns with the same name. Rename one.")
    columns = {}
    for name, (_, column) in zip(names, data.items(), strict=True):
        try:
            values = pyarrow.array(column, from_pandas=True)
            if pyarrow.types.is_dictionary(values.type):
                values = values.cast(values.type.value_type)
            columns[name] = pl.Series(values)
        except (pyarrow.ArrowException, pl.exceptions.PolarsError, OverflowError, TypeError):  # Mixed Python objects.
            columns[name] = pl.Series(pyarrow.array(column.astype("string"), from_pandas=True))
    return pl.DataFrame(columns), Flavour(True, dict(zip(names, data.dtypes, strict=True)))
