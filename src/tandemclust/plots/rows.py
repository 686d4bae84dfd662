"""Rows of any kind of table by position, and a name for each that tells it from the others."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.blocks import in_memory
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, TableLike
from tandemclust.schema.columns import Schema
from tandemclust.schema.frames import as_pandas, as_text, is_frame, is_lazy_frame
from tandemclust.schema.roles import IGNORED, WEIGHTS

_MOST_OTHER_COLUMNS = 50


def take(table: TableLike, rows: Array) -> TableLike:
    """The rows at these increasing positions, in memory."""
    if is_lazy_frame(table):
        return _take_from_partitions(table, rows)
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    return in_memory(table[rows]) if hasattr(table, "shape") else [table[row] for row in rows]


def as_series(cells: Any) -> pd.Series:
    """A list, an array, an index or any library's series as a pandas series."""
    if isinstance(cells, pd.Series):
        return cells
    # As objects, NumPy's dates in nanoseconds would become whole numbers.
    is_dates = isinstance(cells, np.ndarray) and cells.dtype.kind == "M"
    return pd.Series(cells if is_dates else np.asarray(cells, dtype=object))


def take_frame(frame: TableLike, rows: Array) -> pd.DataFrame:
    """The first 50 columns of a pandas, polars or Dask frame, at these positions."""
    return as_pandas(take(frame, rows)).iloc[:, :_MOST_OTHER_COLUMNS]


def other_cells(X: TableLike, schema: Schema, rows: Array) -> pd.DataFrame:
    """Some rows of the columns that are neither clustered nor ignored. An array has none."""
    hidden = (name for name, why in schema.set_aside.items() if why in (IGNORED, WEIGHTS))
    taken = {*schema.names, *hidden}
    others = [name for name in X.columns if as_text(name) not in taken] if is_frame(X) else []
    if not others or not schema.named:
        return pd.DataFrame(index=range(len(rows)))
    return take_frame(X[list(dict.fromkeys(others))[:_MOST_OTHER_COLUMNS]], rows)


def given_names(X: TableLike, row_names: Sequence[Any] | None) -> pd.Series | None:
    """The names that were passed, or else a frame's index unless that only counts the rows."""
    if row_names is not None:
        return as_series(row_names)
    if isinstance(X, pd.DataFrame) and not X.index.equals(pd.RangeIndex(len(X))):
        return pd.Series(X.index.to_flat_index())
    return None


def name_rows(X: TableLike, given: pd.Series | None, rows: Array, schema: Schema) -> Array:
    """The given names, else a frame's column of names, else "row 1", "row 2", ...

    Names that repeat come after the row's number, as in "row 15 (2007)".
    """
    if given is not None:
        names, unique = given.iloc[rows], _identifies(given)
    elif (found := _column_of_names(X, schema, rows)) is not None:
        names, unique = found, True
    else:
        return np.array([f"row {row + 1}" for row in rows.tolist()], dtype=object)
    texts = ["" if pd.isna(name) is True else as_text(name) for name in names]
    if not unique:
        remarks = (f" ({text})" if text else "" for text in texts)
        texts = [f"row {row + 1}{mark}" for row, mark in zip(rows.tolist(), remarks, strict=True)]
    return np.array(texts, dtype=object)


def check_lengths(n_rows: int, **aligned: Any) -> None:
    """Refuse arguments that do not have one entry for each row."""
    for name, values in aligned.items():
        if values is not None and len(values) != n_rows:
            raise InputError(f"`{name}` has {len(values)} entries, but there are {n_rows} rows.")


def _identifies(cells: pd.Series) -> bool:
    try:
        return not cells.hasnans and cells.is_unique
    except TypeError:  # Cells that are lists or dicts.
        return False


def _column_of_names(X: TableLike, schema: Schema, rows: Array) -> pd.Series | None:
    cells = other_cells(X, schema, rows)
    columns = (column for _, column in cells.items() if column.dtype.kind != "f")
    return next((column for column in columns if _identifies(column)), None)


def _take_from_partitions(frame: TableLike, rows: Array) -> TableLike:
    import dask

    starts = np.cumsum([0, *frame.map_partitions(len).compute()])
    wanted = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    pieces = (
        partition.iloc[places - start]
        for partition, places, start in zip(frame.to_delayed(), wanted, starts, strict=False)
        if len(places)
    )
    return pd.concat(dask.compute(*pieces))
