"""Turn a table's cells into the numbers that its schema describes."""

import numpy as np
import pandas as pd

from tandemclust._core.blocks import as_lazy_rows, is_lazy
from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema.columns import Column, Schema
from tandemclust.schema.roles import from_polars
from tandemclust.schema.spelling import plain_numbers


def coded_rows(schema: Schema, X: TableLike) -> Rows:
    """X as float64 rows, with one column for each of the schema's."""
    X = from_polars(X) if hasattr(X, "get_columns") else X
    if not hasattr(X, "columns"):
        return as_lazy_rows(X, count_rows=True) if is_lazy(X) else np.asarray(X, np.float64)
    X = X.rename(columns=str if schema.named else dict(zip(X.columns, schema.names, strict=True)))
    if absent := [name for name in schema.names if name not in X.columns]:
        raise InputError(f"The model needs columns that the table lacks: {', '.join(absent)}.")
    if is_lazy(X):
        return as_lazy_rows(X[schema.names], count_rows=True)
    return np.column_stack([_coded(column, X[column.name]) for column in schema.columns])


def notes_on_rows(schema: Schema, X: TableLike) -> list[Note]:
    """The columns of X that are empty once they are coded."""
    empty = np.compress(np.isnan(coded_rows(schema, X)).all(axis=0), schema.names)
    return [Note("empty-column", f"{name} is empty.") for name in empty]


def _coded(column: Column, cells: pd.Series) -> Array:
    if not column.levels:
        return plain_numbers(cells, lambda row: f"row {cells.index[row]}")
    positions = pd.Index(column.levels).get_indexer(cells.astype(str))
    return np.where(positions < 0, np.nan, positions)
