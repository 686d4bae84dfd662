"""Turn a table's cells into the numbers that its schema describes."""

from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.blocks import as_lazy_rows, is_lazy, is_sparse, sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note, list_names
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema import frames
from tandemclust.schema.columns import Column, Schema
from tandemclust.schema.levels import is_blank, level_key, positions
from tandemclust.schema.names import own_spellings
from tandemclust.schema.parsing import Parsed, first_too_large, parse
from tandemclust.schema.spelling import NON_ANSWERS


def coded_rows(schema: Schema, X: TableLike) -> Rows:
    """X as float64 rows, with one column for each of the schema's."""
    if hasattr(type(X), "from_parts"):
        return _rows_of_dataset(schema, X)
    X = _as_frame_or_rows(schema, X)
    if not frames.is_frame(X):
        return _without_codes(schema, X)
    read = frame_reader(schema, X)
    if not is_lazy(X):
        return read(X)
    parts = X.to_delayed()
    return frames.stacked(frames.each(read, parts), [np.nan] * len(parts), len(schema.columns))


def frame_reader(schema: Schema, X: TableLike) -> Callable[[pd.DataFrame], Array]:
    """The function that codes a pandas frame with the columns of X."""
    parser = _parser(schema, X)
    return lambda frame: code(schema, parser(frame))


def code(schema: Schema, parsed: Parsed) -> Array:
    """The parsed cells as rows of the schema."""
    if schema.names == parsed.measured:
        return _without_codes(schema, parsed.numbers)
    numbers = dict(zip(parsed.measured, parsed.numbers.T, strict=True))
    rows = np.empty((len(parsed.numbers), len(schema.columns)), order="F")
    for column, cells in zip(schema.columns, rows.T, strict=True):
        if column.levels:
            words, place = parsed.words[column.name], positions(column.levels)
            places = [place.get(level_key(text), np.nan) for text in words.texts]
            cells[:] = np.array([*places, np.nan])[words.codes]
        else:
            cells[:] = numbers[column.name]
    return _without_codes(schema, rows, may_change=True)


def notes_on_rows(schema: Schema, X: TableLike) -> list[Note]:
    """The levels of X that the schema lacks, and the columns that are empty once coded."""
    X = X.values if hasattr(type(X), "from_parts") else _as_frame_or_rows(schema, X)
    if frames.is_frame(X):
        parts = X.to_delayed() if is_lazy(X) else [X]
        return notes_on_parts(schema, frames.each(_parser(schema, X), parts))
    rows = as_lazy_rows(X, count_rows=True) if is_lazy(X) else X
    return _empty_columns(schema, sum_blocks(_count_filled, rows))


def notes_on_parts(schema: Schema, parts: list[Any]) -> list[Note]:
    """As `notes_on_rows`, for `Parsed` parts that may be delayed."""
    found = frames.gather(partial(_contents, schema), parts)
    notes = []
    for column in (column for column in schema.columns if column.levels):
        notes += unseen_levels(column, sum((words[column.name] for _, words in found), Counter()))
    return notes + _empty_columns(schema, np.sum([filled for filled, _ in found], axis=0))


def _empty_columns(schema: Schema, n_filled: Array) -> list[Note]:
    empty = [schema.names[at] for at in np.flatnonzero(n_filled == 0)]
    text = f"No values in {list_names(empty)}; the groups rest on the other columns."
    return [Note("empty-column", text)] if empty else []


def unseen_levels(column: Column, counts: Mapping[str, int]) -> list[Note]:
    """A note on the cells that hold none of the column's levels, if there are any."""
    known = positions(column.levels).keys() | NON_ANSWERS
    unseen = sorted(
        t for t in counts if counts[t] and level_key(t) not in known and not is_blank(t)
    )
    if not unseen:
        return []
    n_cells = sum(counts[text] for text in unseen)
    cells = "1 cell counts" if n_cells == 1 else f"{n_cells:,} cells count"
    listed = list_names([repr(text[:40]) for text in unseen], 5)
    text = f"In {column.name}, {cells} as missing, for a level that the model lacks: {listed}."
    return [Note("unseen-levels", text)]


def as_table(X: TableLike) -> TableLike:
    """X as a pandas or Dask frame, or as a two-dimensional dense, sparse or Dask array."""
    if isinstance(X, str | PathLike):
        raise InputError("X must be a table, not a path: pass read_table(path).")
    if frames.is_frame(X):
        return frames.as_pandas(X)
    if hasattr(type(X), "read_again"):  # What read_table gives.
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


def _as_frame_or_rows(schema: Schema, X: TableLike) -> TableLike:
    if hasattr(type(X), "read_again") and not schema.named:
        X = X.measurements
    X = as_table(X)
    if frames.is_frame(X):
        return X
    names = _names_by_position(schema, X.shape[1])
    has_levels = any(column.levels for column in schema.columns)
    if holds_text(X) or (not schema.named and (has_levels or schema.set_aside)):
        return array_as_frame(X, names)
    return float_rows(X, names, count_rows=False)


def _names_by_position(schema: Schema, n_columns: int) -> list[str]:
    expected = len(schema.columns) + (0 if schema.named else len(schema.set_aside))
    if n_columns != expected:
        kind = "" if schema.named else "unnamed "
        raise InputError(
            f"The model was fitted on {expected} {kind}columns, but the table has {n_columns}."
        )
    return schema.names if expected == len(schema.columns) else [f"x{j}" for j in range(expected)]


def match_columns(schema: Schema, names: list[str]) -> list[str]:
    """A table's names, with those of the schema's columns spelled as the schema has them."""
    if not schema.named:
        return _names_by_position(schema, len(names))
    if names == schema.names:
        return names
    own = dict(zip(schema.names, own_spellings(schema.names, names), strict=True))
    if absent := [name for name in own if own[name] is None]:
        raise InputError(f"The model needs columns that the table lacks: {list_names(absent)}.")
    spelling = {theirs: ours for ours, theirs in own.items()}
    return [spelling.get(name, name) for name in names]


def _parser(schema: Schema, X: TableLike) -> Callable[[pd.DataFrame], Parsed]:
    names = match_columns(schema, frames.text_names(X))
    return lambda frame: parse(frames.renamed(frame, names), schema.measured, schema.worded)


def _rows_of_dataset(schema: Schema, dataset: Any) -> Rows:
    if dataset.schema.columns == schema.columns:
        return dataset.values
    if schema.worded or dataset.schema.worded:
        raise InputError("This Dataset is coded for another model: pass the table itself.")
    place = {name: at for at, name in enumerate(match_columns(schema, dataset.schema.names))}
    return dataset.values[:, [place[name] for name in schema.names]]


def _without_codes(schema: Schema, rows: Rows, *, may_change: bool = False) -> Rows:
    """The rows with NaN for their missing codes. They are copied only if they hold any."""
    if is_sparse(rows) or not (schema.coded or schema.missing_codes):
        return rows
    if is_lazy(rows):
        return rows.map_blocks(partial(_without_codes, schema), meta=np.empty((0, 0)))
    coded = schema.coded
    if schema.missing_codes and np.fmin.reduce(rows, None, initial=0) <= max(schema.missing_codes):
        coded = list(range(rows.shape[1]))
    for at in coded:
        found = np.isin(rows[:, at], schema.columns[at].missing_codes + schema.missing_codes)
        if found.any():
            rows, may_change = rows if may_change else rows.copy(order="K"), True
            rows[found, at] = np.nan
    return rows


def _contents(schema: Schema, parsed: Parsed) -> tuple[Array, dict[str, Counter[str]]]:
    counts = {name: words.counts() for name, words in parsed.words.items()}
    return _count_filled(code(schema, parsed)), counts


def _count_filled(block: Array) -> Array:
    return np.count_nonzero(~np.isnan(block), axis=0)
