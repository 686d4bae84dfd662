"""Take a `Sample` from a fitted model and its table, or from a table and its labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.blocks import in_memory
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, TableLike
from tandemclust.plots.sample import Sample, stratified_rows
from tandemclust.schema.validation import column_names

_MOST_ROWS = 4000
_FEWEST_ROWS = 600
_MOST_CELLS = 4_000_000


def row_budget(n_columns: int) -> int:
    """How many rows a sample of this width may hold."""
    return int(np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS))


def take(table: TableLike, rows: Array) -> TableLike:
    """Rows by position, in the table's own type."""
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    return in_memory(table[rows]) if hasattr(table, "shape") else [table[row] for row in rows]


def name_rows(X: TableLike, row_names: Sequence[Any] | None, rows: Array) -> Array:
    """The given names, else a data frame's own index, else "row 1", "row 2", ..."""
    if (
        row_names is None
        and isinstance(X, pd.DataFrame)
        and not X.index.equals(pd.RangeIndex(len(X)))
    ):
        row_names = X.index
    if row_names is None:
        return np.array([f"row {row + 1}" for row in rows], dtype=object)
    return np.array([str(name) for name in take(row_names, rows)], dtype=object)


def check_lengths(n_rows: int, **aligned: Any) -> None:
    """Refuse arguments that do not have one entry for each row."""
    for name, values in aligned.items():
        if values is not None and len(values) != n_rows:
            raise InputError(f"`{name}` has {len(values)} entries, but there are {n_rows} rows.")


def sample_of_model(
    model: Any,
    X: TableLike,
    labels: Array,
    outliers: Array,
    row_names: Sequence[Any] | None,
    rng: np.random.Generator,
    keep: Sequence[int] = (),
) -> Sample:
    """A sample of X in the model's coordinates, which includes the rows in `keep`."""
    drawn, weights = stratified_rows(labels, outliers, row_budget(model.n_features_in_), rng)
    added = np.setdiff1d(np.asarray(keep, dtype=int), drawn)
    rows = np.concatenate([drawn, added])
    chosen = take(X, rows)
    return Sample(
        columns=tuple(column_names(model)),
        axes=tuple(map(str, model.get_feature_names_out())),
        group_names=tuple(f"Group {label}" for label in range(model.n_clusters_)),
        sizes=np.bincount(labels, minlength=model.n_clusters_),
        names=name_rows(X, row_names, rows),
        values=np.asarray(model.fill(chosen), dtype=float),
        coordinates=np.asarray(model.transform(chosen), dtype=float),
        labels=labels[rows],
        outliers=outliers[rows],
        weights=np.concatenate([weights, np.ones(len(added))]),
    )


def as_sample(
    source: Any, data: Any, row_names: Sequence[Any] | None = None, outliers: Any = None
) -> Sample:
    """The sample to draw, from a fitted model and a table or from a table and its labels."""
    if isinstance(source, Sample):
        return source
    rng = np.random.default_rng(0)
    if not hasattr(source, "fit"):
        return _sample_of_table(source, data, row_names, outliers, rng)
    if not hasattr(source, "fill") or data is None:
        raise InputError(
            "Pass a fitted AutoTandem or TandemClustering and the table, or else an array of "
            "coordinates and their labels."
        )
    check_lengths(len(data), row_names=row_names, outliers=outliers)
    flagged = source.predict_outliers(data) if outliers is None else outliers
    labels = np.asarray(source.predict(data))
    return sample_of_model(source, data, labels, np.asarray(flagged, dtype=bool), row_names, rng)


def _sample_of_table(
    table: TableLike,
    labels: Any,
    row_names: Sequence[Any] | None,
    outliers: Any,
    rng: np.random.Generator,
) -> Sample:
    n_rows = len(table)
    check_lengths(n_rows, labels=labels, row_names=row_names, outliers=outliers)
    given = np.zeros(n_rows, dtype=int) if labels is None else np.asarray(labels)
    codes, levels = pd.factorize(given, sort=True, use_na_sentinel=False)
    flagged = np.zeros(n_rows, dtype=bool) if outliers is None else np.asarray(outliers, dtype=bool)
    width = np.size(take(table, np.zeros(1, dtype=int)))
    rows, weights = stratified_rows(codes, flagged, row_budget(width), rng)
    values = np.asarray(take(table, rows), dtype=float).reshape(len(rows), -1)
    if not np.isfinite(values).all():
        raise InputError("The table has missing or infinite values. Pass `model.fill(X)` instead.")
    columns = tuple(map(str, getattr(table, "columns", [f"x{j}" for j in range(values.shape[1])])))
    prefix = "Group " if given.dtype.kind in "iu" else ""
    return Sample(
        columns=columns,
        axes=columns,
        group_names=tuple(f"{prefix}{level}" for level in levels),
        sizes=np.bincount(codes),
        names=name_rows(table, row_names, rows),
        values=values,
        coordinates=values,
        labels=codes[rows],
        outliers=flagged[rows],
        weights=weights,
    )
