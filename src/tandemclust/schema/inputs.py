"""Whatever is passed as X, as a frame or as checked rows of numbers."""

from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.blocks import as_lazy_rows, is_lazy, is_sparse
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema import frames
from tandemclust.schema.parsing import first_too_large
from tandemclust.schema.roles import Choices


class ReadTable:
    """What this layer knows of the `Table` that `read_table` gives."""

    measurements: pd.DataFrame
    dataset: Any

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def read_again(self, choices: Choices) -> "ReadTable":
        raise NotImplementedError


def as_table(X: TableLike) -> TableLike:
    """X as a pandas or Dask frame, or as a two-dimensional dense, sparse or Dask array."""
    if isinstance(X, str | PathLike):
        raise InputError("X must be a table, not a path: pass read_table(path).")
    if frames.is_frame(X):
        return frames.as_pandas(X)
    if isinstance(X, ReadTable):
        return X.to_frame()
    if not is_lazy(X) and not is_sparse(X):
        X = _unmasked(X)
    if X.ndim != 2:
        raise InputError(
            f"A table of rows and columns is needed, but X is {X.ndim}-dimensional. "
            "Reshape your data: X.reshape(-1, 1) is one column, and X.reshape(1, -1) one row."
        )
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported.")
    return X


def require_columns(X: TableLike) -> None:
    """Refuse a table with no columns, in the words that scikit-learn's tools look for."""
    if not (len(X.columns) if frames.is_frame(X) else X.shape[1]):
        shape = (len(X), 0)
        raise InputError(f"Found 0 feature(s) (shape={shape}) while a minimum of 1 is required.")


def holds_text(X: TableLike) -> bool:
    """Whether an array in memory has words among its cells."""
    if not isinstance(X, np.ndarray) or X.dtype.kind not in "OUS":
        return False
    return any(isinstance(cell, str | bytes) or cell is pd.NA for cell in X.flat)


def array_as_frame(X: TableLike, names: list[str]) -> TableLike:
    """An array as a frame whose columns can differ in type."""
    if is_lazy(X):
        import dask.dataframe as dd

        return dd.from_dask_array(as_lazy_rows(X, count_rows=True), columns=names)
    if is_sparse(X):
        raise InputError(
            "Every column of a sparse matrix is used as it is. To choose, type or adjust columns, "
            "pass a dense array or a data frame."
        )
    return pd.DataFrame(X.astype(str) if X.dtype.kind == "S" else X, columns=names).infer_objects()


def float_rows(X: TableLike, names: list[str], *, count_rows: bool) -> Rows:
    """An array of numbers as float64, with NaN for masked cells. Infinite values are refused."""
    if is_lazy(X):
        rows = as_lazy_rows(X, count_rows=count_rows)
        starts = np.cumsum([0, *rows.chunks[0]])
        return rows.map_blocks(partial(_checked_chunk, names, starts), meta=np.empty((0, 0)))
    if not is_sparse(X):
        rows = np.asarray(X, np.float64)
        if found := first_too_large(rows):
            raise cell_error(str(found[0]), names[found[1]], rows[found])
        return rows
    from scipy.sparse import csr_array

    rows = csr_array(X, dtype=np.float64)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if found := first_too_large(rows.data[:, None]):
        row = np.searchsorted(rows.indptr, found[0], side="right") - 1
        raise cell_error(str(row), names[rows.indices[found[0]]], rows.data[found[0]])
    return rows


def cell_error(row: str, column: str, value: float) -> InputError:
    """The refusal of a missing, infinite or huge value in an array."""
    size = "infinite" if np.isinf(value) else "above 1e150 in size"
    fault = "missing (NaN)" if np.isnan(value) else size
    return InputError(f"The value in row {row} (from 0), column {column}, is {fault}.")


def row_in_chunk(row: int, starts: Array, block_id: Any) -> str:
    """Where a row of a Dask chunk is in the table, as far as is known."""
    start = starts[block_id[0]]
    return f"{row} of block {block_id[0]}" if np.isnan(start) else str(int(start) + row)


def _checked_chunk(names: list[str], starts: Array, block: Array, block_id: Any = None) -> Array:
    block = _unmasked(block)
    if found := first_too_large(block):
        raise cell_error(row_in_chunk(found[0], starts, block_id), names[found[1]], block[found])
    return block


def _unmasked(X: TableLike) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64 if X.dtype.kind in "fiub" else object), np.nan)
    array = np.asarray(X)
    # NumPy turns the numbers in a list into text if there are words beside them.
    return np.array(X, dtype=object) if array.dtype.kind == "U" and isinstance(X, list) else array
