"""What an estimator does with X: check it, record its columns, and answer for its rows."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from tandemclust._core.blocks import (
    as_lazy_rows,
    is_lazy,
    is_sparse,
    map_blocks,
    snapshot,
)
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema import frames, inputs
from tandemclust.schema.columns import Schema, numbered_names
from tandemclust.schema.dataset import Dataset, as_dataset
from tandemclust.schema.new_rows import frame_reader


def fit_dataset(estimator: Any, X: TableLike, **options: Any) -> Dataset:
    """`as_dataset`, with the columns recorded in the estimator as scikit-learn expects."""
    dataset = as_dataset(X, **options)
    _require_rows(dataset.values.shape[0], 2)
    record_columns(estimator, dataset.schema)
    estimator.set_aside_ = dict(dataset.schema.set_aside)
    return dataset


def record_columns(estimator: Any, schema: Schema) -> None:
    """Set `n_features_in_`, and `feature_names_in_` if the columns have names."""
    estimator.n_features_in_ = schema.n_given
    if schema.named:
        estimator.feature_names_in_ = np.array(schema.names, dtype=object)
    else:
        estimator.__dict__.pop("feature_names_in_", None)


def check_rows(estimator: Any, X: TableLike, *, reset: bool, allow_nan: bool = False) -> Rows:
    """X as float64 rows, for an estimator that takes every column as a measurement.

    `reset` records the columns; otherwise they are matched by name. Lazy rows are checked as they
    are computed.
    """
    if _needs_no_conversion(estimator, X, reset) and np.isfinite(X).all() and not allow_nan:
        estimator.n_features_in_ = X.shape[1]
        return X
    if not reset:
        check_is_fitted(estimator)
    if _is_read(X):
        raise InputError("X is the whole result of read_table: pass its .measurements.")
    X = inputs.as_table(X)
    if is_sparse(X):
        name = type(estimator).__name__
        raise TypeError(f"{name} does not take sparse data: pass X.toarray(), or use AutoTandem.")
    if reset:
        inputs.require_columns(X)
        is_named = frames.is_frame(X)
        names = frames.text_names(X) if is_named else numbered_names(X.shape[1])
        record_columns(estimator, Schema.of_measurements(names, is_named))
    else:
        _check_width(estimator, X)
    rows = fitted_schema(estimator).rows(X)
    if reset and is_lazy(rows):
        rows = as_lazy_rows(rows, count_rows=True)
    if reset or not is_lazy(rows):
        _require_rows(rows.shape[0], 2 if reset else 1)
    return rows if allow_nan else _complete(rows, column_names(estimator))


def checked_rows(estimator: Any, X: TableLike, schema: Schema) -> Rows:
    """New rows as the schema codes them, with scikit-learn's words for a wrong shape."""
    if not _is_read(X) and not frames.is_lazy_frame(X):
        _check_width(estimator, X := inputs.as_table(X))
    rows = schema.rows(X)
    if not is_lazy(rows):
        _require_rows(rows.shape[0], 1)
    return rows


def answer_rows(
    estimator: Any,
    function: Callable[[Array], Array],
    X: TableLike,
    schema: Schema | None = None,
    columns: Sequence[str] | Array | None = None,
) -> Rows:
    """`function` of each block of X's rows, as the `schema` codes them. Lazy if X is.

    With no schema, every column is a measurement and no cell may be missing. For a Dask frame the
    answer is a Dask series or frame, with these `columns` and the index of X.
    """
    if not frames.is_lazy_frame(X):
        if schema is None:
            return map_blocks(function, check_rows(estimator, X, reset=False))
        return map_blocks(function, checked_rows(estimator, X, schema))

    check_is_fitted(estimator)
    complete = column_names(estimator) if schema is None else None
    schema = schema or fitted_schema(estimator)
    read, function = frame_reader(schema, X), snapshot(function)
    nothing = function(np.ones((1, len(schema.columns))))[:0]

    # The index and the answers come from one task, since a shuffle has no fixed order of rows.
    def answer(part: pd.DataFrame) -> pd.Series | pd.DataFrame:
        rows = read(part)
        if complete is not None and np.isnan(rows).any():
            row, column = np.argwhere(np.isnan(rows))[0]
            raise InputError(f"Row {part.index[row]}, column {complete[column]}: is missing (NaN).")
        found = map_blocks(function, rows) if len(rows) else nothing
        if found.ndim == 1:
            return pd.Series(found, part.index)
        return pd.DataFrame(found, part.index, columns)

    from dask.dataframe.utils import make_meta

    index = make_meta(X).index
    meta = pd.Series(nothing, index) if nothing.ndim == 1 else pd.DataFrame(nothing, index, columns)
    return X.map_partitions(answer, meta=meta)


def warn_of_unseen(schema: Schema, X: TableLike) -> None:
    """Say what in new rows the schema counts as missing. A lazy table is not read for this."""
    if not is_lazy(X) and not _is_read(X) and any(column.levels for column in schema.columns):
        for note in schema.notes_on(X):
            warnings.warn(note, UserWarning, stacklevel=4)


def column_names(estimator: Any) -> list[str]:
    """The names of the columns that an estimator was fitted on; x0, x1, ... for an array."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return numbered_names(estimator.n_features_in_)


def _is_read(X: TableLike) -> bool:
    return isinstance(X, Dataset | inputs.ReadTable)


def fitted_schema(estimator: Any) -> Schema:
    """The schema of an estimator that takes every column as a measurement."""
    return Schema.of_measurements(column_names(estimator), hasattr(estimator, "feature_names_in_"))


def _needs_no_conversion(estimator: Any, X: TableLike, reset: bool) -> bool:
    """The full checks take longer than a small fit, and have nothing to say about these."""
    if type(X) is not np.ndarray or X.dtype != np.float64 or X.ndim != 2 or not X.size:
        return False
    if hasattr(estimator, "feature_names_in_"):
        return False
    return len(X) > 1 if reset else X.shape[1] == getattr(estimator, "n_features_in_", None)


def _check_width(estimator: Any, X: TableLike) -> None:
    if frames.is_frame(X):
        return
    name, expected = type(estimator).__name__, estimator.n_features_in_
    if X.shape[1] != expected:
        raise InputError(
            f"X has {X.shape[1]} features, but {name} is expecting {expected} features as input."
        )
    if hasattr(estimator, "feature_names_in_"):
        text = f"X does not have valid feature names, but {name} was fitted with feature names"
        warnings.warn(text, UserWarning, stacklevel=4)


def _require_rows(n_rows: int, least: int) -> None:
    if n_rows < least:
        needed = "At least 2 rows are" if least > 1 else "At least 1 row is"
        raise InputError(f"{needed} needed, but the table has {n_rows} (n_samples={n_rows}).")


def _complete(rows: Rows, names: list[str]) -> Rows:
    """The rows, unless a cell is missing."""
    if is_lazy(rows):
        check = partial(_complete_block, names, np.cumsum([0, *rows.chunks[0]]))
        return rows.map_blocks(check, meta=np.empty((0, 0)))
    return _complete_block(names, np.zeros(1), rows, (0,))


def _complete_block(names: list[str], starts: Array, block: Array, block_id: Any = None) -> Array:
    if (missing := np.isnan(block)).any():
        row, column = np.argwhere(missing)[0]
        raise inputs.cell_error(inputs.row_in_chunk(row, starts, block_id), names[column], np.nan)
    return block
