"""Turn what a user passes as X into a checked float64 matrix."""

from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted, validate_data

from tandemclust._core.blocks import as_lazy_rows, in_memory, is_lazy
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema.roles import (
    EMPTY,
    MEASURED,
    SAMPLE_CELLS,
    columns_to_set_aside,
    from_polars,
    holds_numbers,
    numeric_columns,
)
from tandemclust.schema.spelling import plain_numbers


def check_rows(
    estimator: Any,
    X: TableLike,
    *,
    reset: bool,
    allow_nan: bool = False,
    allow_lazy: bool = False,
    find_measurements: bool = False,
) -> Rows:
    """X as float64 rows. `reset` records its columns; otherwise they are matched by name.

    With `find_measurements`, a frame's text, dates and identifiers are left out of the fit and
    recorded in `set_aside_`. Lazy rows are checked as they are computed.
    """
    if reset and find_measurements:
        estimator.set_aside_ = {}
    if _needs_no_conversion(estimator, X, reset):
        estimator.n_features_in_ = X.shape[1]
        return _finite(X, estimator, allow_nan)
    if not reset:
        if _is_frame_of_numbers(X) and _has_fitted_names(estimator, X):
            return _finite(X.to_numpy(np.float64, na_value=np.nan), estimator, allow_nan)
        check_is_fitted(estimator)
    _refuse_lookalikes(X)
    if not allow_lazy:
        X = in_memory(X)
    if hasattr(X, "columns"):
        X = _numeric_frame(estimator, X, reset, find_measurements)
    elif isinstance(X, np.ndarray) and X.ndim == 2 and _holds_text(X):
        X = _as_numbers(pd.DataFrame(X).add_prefix("x")).to_numpy()
    if is_lazy(X):
        return _lazy_rows(estimator, X, reset, allow_nan)
    if reset and hasattr(X, "columns"):
        _require_two_rows(X)
    if _is_frame_of_numbers(X):
        # scikit-learn would look at the type of each column several times over.
        validate_data(estimator, X, reset=reset, skip_check_array=True)
        return _finite(X.to_numpy(np.float64, na_value=np.nan), estimator, allow_nan)
    rows = validate_data(
        estimator,
        X,
        reset=reset,
        dtype=np.float64,
        ensure_all_finite=False,
        ensure_min_samples=2 if reset else 1,
    )
    return _finite(rows, estimator, allow_nan)


def column_names(estimator: Any) -> list[str]:
    """The names of the columns that an estimator was fitted on; x0, x1, ... for an array."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{column}" for column in range(estimator.n_features_in_)]


def _needs_no_conversion(estimator: Any, X: TableLike, reset: bool) -> bool:
    """scikit-learn's checks take longer than a small fit, and have nothing to say about these."""
    if type(X) is not np.ndarray or X.dtype != np.float64 or X.ndim != 2 or not X.size:
        return False
    if hasattr(estimator, "feature_names_in_"):
        return False
    return len(X) > 1 if reset else X.shape[1] == getattr(estimator, "n_features_in_", None)


def _is_frame_of_numbers(X: TableLike) -> bool:
    return isinstance(X, pd.DataFrame) and not X.empty and bool(numeric_columns(X).all())


def _has_fitted_names(estimator: Any, X: TableLike) -> bool:
    return X.columns.tolist() == list(getattr(estimator, "feature_names_in_", ()))


def _refuse_lookalikes(X: TableLike) -> None:
    if isinstance(X, str | PathLike):
        raise InputError("X must be a table, not a path: pass read_table(path).measurements.")
    if {"set_aside", "measurements"} <= set(getattr(X, "__dict__", ())):
        raise InputError("X is the whole result of read_table: pass its .measurements.")
    if hasattr(type(X), "collect_schema") and hasattr(type(X), "collect"):
        raise InputError("X is a polars LazyFrame: pass X.collect().")


def _require_two_rows(X: TableLike) -> None:
    if len(X) < 2:
        raise InputError(f"At least 2 rows are needed, but the table has {len(X)}.")


def _holds_text(X: Array) -> bool:
    return X.dtype.kind in "OU" and any(isinstance(cell, str) for cell in X.flat)


def _numeric_frame(estimator: Any, X: TableLike, reset: bool, find_measurements: bool) -> TableLike:
    if hasattr(X, "get_columns"):
        X = from_polars(X)
    if not hasattr(X, "iloc"):
        return X
    if X.columns.has_duplicates:
        raise InputError(f"Two columns are named {X.columns[X.columns.duplicated()][0]}.")
    if reset and find_measurements:
        estimator.set_aside_ = _find_set_aside(X)
    if not reset and hasattr(estimator, "feature_names_in_"):
        names = column_names(estimator)
        if missing := [name for name in names if name not in X.columns]:
            raise InputError(f"The model needs columns that the table lacks: {', '.join(missing)}.")
        X = X[names]
    elif set_aside := getattr(estimator, "set_aside_", None):
        X = X[[name for name in X.columns if str(name) not in set_aside]]
    if all(dtype.kind in "fiubc" for dtype in set(X.dtypes)):
        return X
    if is_lazy(X):
        return X.map_partitions(_as_numbers, meta=dict.fromkeys(X.columns, np.float64))
    return _as_numbers(X)


def _find_set_aside(X: TableLike) -> dict[str, str]:
    chosen = _layout(X).attrs.get(MEASURED, ())
    reasons = columns_to_set_aside(_first_rows(X) if is_lazy(X) else X, chosen)
    if is_lazy(X):
        # Numbers may begin below the rows that were looked at.
        unseen = [name for name in reasons if reasons[name] == EMPTY and holds_numbers(X[name])]
        reasons = {name: reasons[name] for name in reasons if name not in unseen}
    if reasons and len(reasons) == len(X.columns):
        found = ", ".join(f"{name} ({reason})" for name, reason in list(reasons.items())[:8])
        raise InputError(f"No column holds measurements: {found}. To use them, pass an array.")
    return {str(name): reason for name, reason in reasons.items()}


def _layout(X: TableLike) -> pd.DataFrame:
    """A pandas frame with the columns of X, found without computing anything."""
    if not is_lazy(X):
        return X
    from dask.dataframe.utils import make_meta

    return make_meta(X)


def _first_rows(X: TableLike) -> pd.DataFrame:
    parts = []
    for partition in X.partitions:
        parts.append(partition.map_partitions(pd.DataFrame.head, SAMPLE_CELLS).compute())
        if sum(map(len, parts)) >= SAMPLE_CELLS:
            break
    return pd.concat(parts)


def _as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    def place(row: int) -> str:
        return f"row {frame.index[row]}"

    numbers = {name: plain_numbers(frame[name], place) for name in frame}
    return pd.DataFrame(numbers, index=frame.index)


def _lazy_rows(estimator: Any, X: TableLike, reset: bool, allow_nan: bool) -> Rows:
    if X.ndim != 2:
        raise InputError(f"A table of rows and columns is needed, but X is {X.ndim}-dimensional.")
    layout = _layout(X) if hasattr(X, "columns") else np.empty((1, X.shape[1]))
    validate_data(estimator, layout, reset=reset, skip_check_array=True)
    rows = as_lazy_rows(X, count_rows=reset)
    if reset:
        _require_two_rows(rows)
    starts = np.cumsum([0, *rows.chunks[0]])
    check = partial(_finite_block, column_names(estimator), allow_nan, starts)
    return rows.map_blocks(check, meta=np.empty((0, 0)))


def _finite_block(
    names: Sequence[str], allow_nan: bool, starts: Array, block: Array, block_id: Any = None
) -> Array:
    if found := _first_non_finite(block, allow_nan):
        row, column, kind = found
        start = starts[block_id[0]]
        place = f"{row} of block {block_id[0]}" if np.isnan(start) else str(int(start) + row)
        raise _non_finite_error(place, names[column], kind)
    return block


def _finite(rows: Array, estimator: Any, allow_nan: bool) -> Array:
    if found := _first_non_finite(rows, allow_nan):
        row, column, kind = found
        raise _non_finite_error(str(row), column_names(estimator)[column], kind)
    return rows


def _first_non_finite(rows: Array, allow_nan: bool) -> tuple[int, int, str] | None:
    # With gaps allowed nothing later would notice the NaN that squaring a huge value leads to.
    bad = (rows > 1e150) | (rows < -1e150) if allow_nan else ~np.isfinite(rows)
    if not bad.any():
        return None
    row, column = np.argwhere(bad)[0]
    if np.isfinite(value := rows[row, column]):
        return row, column, "above 1e150 in size"
    return row, column, "missing (NaN)" if np.isnan(value) else "infinite"


def _non_finite_error(row: str, column: str, kind: str) -> InputError:
    return InputError(f"The value in row {row} (from 0), column {column}, is {kind}.")
