"""Turn what a user passes as X into a checked float64 matrix."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from tandemclust._blocks import as_lazy_rows, in_memory, is_lazy
from tandemclust._errors import InputError
from tandemclust._typing import Array, Rows, TableLike


def check_rows(
    estimator: Any, X: TableLike, *, reset: bool, allow_nan: bool = False, allow_lazy: bool = False
) -> Rows:
    """X as float64 rows. `reset` records its columns; otherwise they are matched by name."""
    if not reset:
        check_is_fitted(estimator)
        X = _fitted_columns(estimator, X)
    if is_lazy(X) and allow_lazy:
        validate_data(estimator, getattr(X, "_meta", X), reset=reset, skip_check_array=True)
        return as_lazy_rows(X, count_rows=reset)
    rows = validate_data(
        estimator,
        in_memory(X),
        reset=reset,
        dtype=np.float64,
        ensure_all_finite=False,
        ensure_min_samples=2 if reset else 1,
    )
    _refuse_non_finite(rows, column_names(estimator), allow_nan)
    return rows


def column_names(estimator: Any) -> list[str]:
    """The names of the columns that an estimator was fitted on; x0, x1, ... for an array."""
    if hasattr(estimator, "feature_names_in_"):
        return list(estimator.feature_names_in_)
    return [f"x{column}" for column in range(estimator.n_features_in_)]


def _fitted_columns(estimator: Any, X: TableLike) -> TableLike:
    if not (hasattr(estimator, "feature_names_in_") and hasattr(X, "columns")):
        return X
    names = column_names(estimator)
    present = set(X.columns)
    if missing := [name for name in names if name not in present]:
        raise InputError(f"The model needs columns that the table lacks: {', '.join(missing)}.")
    return X[names]


def _refuse_non_finite(rows: Array, names: list[str], allow_nan: bool) -> None:
    bad = np.isinf(rows) if allow_nan else ~np.isfinite(rows)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        kind = "is missing (NaN)" if np.isnan(rows[row, column]) else "is infinite"
        raise InputError(f"The value in row {row} (from 0), column {names[column]}, {kind}.")
