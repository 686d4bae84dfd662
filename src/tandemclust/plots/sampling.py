"""Take a `RowSample` from a fitted model and its table, or from a table and its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tandemclust._core.blocks import as_lazy_rows, in_memory, is_lazy, is_sparse, map_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.io.table import Table
from tandemclust.model.result import Result
from tandemclust.plots.rows import check_lengths, given_names, name_rows, other_cells, take
from tandemclust.plots.sample import RowSample, stratified_rows
from tandemclust.preprocessing.rows import RowScaling
from tandemclust.preprocessing.steps import apply_steps
from tandemclust.schema.columns import Column, Schema, numbered_names
from tandemclust.schema.dataset import Dataset, as_dataset, checked_weights
from tandemclust.schema.frames import as_pandas, as_text, is_frame
from tandemclust.schema.roles import IGNORED, WEIGHTS

_MOST_ROWS = 100_000
_FEWEST_ROWS = 250
_MOST_CELLS = 10_000_000
_SCALED_NAMES = {"shares": "share of", "standardise": "standardised", "log-ratio": "log-ratio of"}


@dataclass(frozen=True)
class ClusteredTable:
    """A table with a model's answer for each of its rows.

    `dataset` is the table in the user's units. `coded` is what the model takes: the same values,
    unless the first steps of a pipeline lie between.
    """

    result: Result
    given: TableLike
    dataset: Dataset
    coded: Rows
    labels: Array
    outliers: Array
    given_names: pd.Series | None

    @classmethod
    def of(
        cls,
        model: Any,
        X: TableLike,
        labels: Any = None,
        outliers: Any = None,
        row_names: Sequence[Any] | None = None,
        sample_weight: Any = None,
    ) -> Self:
        """From an estimator, a pipeline or a result. Answers that are not given are predicted."""
        result = result_of(model)
        fitted = result.model
        ignored = {name for name, why in fitted.schema.set_aside.items() if why == IGNORED}
        if len(getattr(model, "steps", ())) > 1:
            ignored |= _dropped_columns(model[0])
            types = {n: "ignore" for n in getattr(X, "columns", ()) if as_text(n) in ignored}
            dataset = as_dataset(X, use_categories=True, column_types=types)
            coded = _counted(fitted.schema.rows(model[:-1].transform(X)))
        else:
            read = X.dataset if isinstance(X, Table) else X
            weights = read.weights if isinstance(read, Dataset) else None
            coded = _counted(fitted.schema.rows(X))
            dataset = Dataset(coded, fitted.schema, weights)
        if isinstance(X, Table):
            X = replace(X, ids=[name for name in X.ids if name not in ignored])
            X, row_names = X.categories, X.row_names if row_names is None else row_names
        if is_frame(X := _in_pandas(X)):
            sample_weight = _weights_column(X, fitted.schema, sample_weight)
        given = {"labels": labels, "outliers": outliers, "sample_weight": sample_weight}
        check_lengths(coded.shape[0], row_names=row_names, **given)
        if not coded.shape[0]:
            raise InputError("The table has no rows.")
        if sample_weight is not None:
            dataset = replace(dataset, weights=checked_weights(sample_weight, coded))
        labels = np.asarray(map_blocks(fitted.labels, coded) if labels is None else labels, np.intp)
        if labels.min() < 0 or labels.max() >= fitted.n_clusters:
            raise InputError(f"`labels` must be the model's groups, 0 to {fitted.n_clusters - 1}.")
        flagged = map_blocks(fitted.outliers, coded) if outliers is None else outliers
        names = given_names(X, row_names)
        return cls(result, X, dataset, coded, labels, np.asarray(flagged, dtype=bool), names)

    @cached_property
    def scaled_columns(self) -> dict[str, Column]:
        """For a model that rescales each row, the column that it makes of each of the table's."""
        return {
            name: Column(f"{_SCALED_NAMES[step.method]} {name}")
            for step in self.result.model.steps
            if isinstance(step, RowScaling)
            for name in map(self.result.model.schema.names.__getitem__, step.columns)
        }

    def labels_at(self, n_clusters: int) -> Array:
        """Every row's group on one rung of the ladder."""
        model = self.result.model
        if n_clusters == model.n_clusters:
            return self.labels
        return np.asarray(map_blocks(lambda block: model.labels(block, n_clusters), self.coded))

    def cells(self, rows: Array) -> Array:
        """Some rows' values in the columns of `dataset`."""
        return in_memory(self.dataset.values[rows])

    def weights(self, rows: Array) -> Array:
        weights = self.dataset.weights
        return np.ones(len(rows)) if weights is None else in_memory(weights[rows])

    def sample(
        self, n_clusters: int, labels: Array, rng: np.random.Generator, keep: Sequence[int] = ()
    ) -> RowSample:
        """As many rows as are quick to describe, with those in `keep`, on one rung of the ladder.

        The columns are the table's, and then any `scaled_columns`.
        """
        width = max(self.coded.shape[1], self.dataset.values.shape[1])
        rows, counts = stratified_rows(labels, self.outliers, _row_budget(width), rng, keep=keep)
        values = self.cells(rows)
        coded = values if self.coded is self.dataset.values else in_memory(self.coded[rows])
        model = self.result.model
        sample = RowSample(
            columns=self.dataset.schema.columns,
            axes=self.result.axis_names(n_clusters),
            group_names=group_names(self.result, n_clusters),
            sizes=np.bincount(labels, minlength=n_clusters),
            positions=rows,
            names=name_rows(self.given, self.given_names, rows, self.dataset.schema),
            values=values,
            coded=coded,
            coordinates=map_blocks(lambda block: model.coordinates(block, n_clusters), coded),
            labels=labels[rows],
            outliers=self.outliers[rows],
            stands_for=counts,
            own_weights=self.weights(rows),
        )
        for at, step in enumerate(model.steps):
            if isinstance(step, RowScaling):
                scaled = apply_steps(model.steps[: at + 1], coded)[:, step.columns]
                return sample.with_columns(list(self.scaled_columns.values()), [scaled])
        return sample

    def other_cells(self, rows: Array) -> pd.DataFrame:
        """Some rows of the frame's own columns that are not clustered."""
        return other_cells(self.given, self.dataset.schema, rows)


def final_step(model: Any) -> Any:
    """The last step of a pipeline, or any other model itself."""
    return final_step(model.steps[-1][1]) if hasattr(model, "named_steps") else model


def result_of(model: Any) -> Result:
    """The `Result` of a fitted estimator, or of the last step of a pipeline."""
    result = getattr(final_step(model), "result_", model)
    if not isinstance(result, Result):
        raise InputError(
            "Pass a fitted AutoTandem or TandemClustering, or a pipeline that ends in one, "
            f"and not this {type(final_step(model)).__name__}."
        )
    return result


def group_names(result: Result, n_clusters: int) -> tuple[str, ...]:
    """The model's own names, or numbers. A table without groups is divided into segments."""
    model = result.model
    if len(model.group_names) == n_clusters:
        return model.group_names
    if n_clusters == 1:
        return ("All rows",)
    word = "Segment" if model.n_clusters == 1 else "Group"
    return tuple(f"{word} {label}" for label in range(n_clusters))


def regrouped(sample: RowSample, result: Result, n_clusters: int) -> RowSample:
    """The same rows on another rung of the ladder. The sizes are what these rows stand for."""
    model = result.model
    labels = map_blocks(lambda block: model.labels(block, n_clusters), sample.coded)
    return replace(
        sample,
        axes=result.axis_names(n_clusters),
        group_names=group_names(result, n_clusters),
        sizes=np.rint(np.bincount(labels, sample.stands_for, n_clusters)).astype(int),
        coordinates=map_blocks(lambda block: model.coordinates(block, n_clusters), sample.coded),
        labels=labels,
    )


def as_sample(
    source: Any, data: Any, row_names: Sequence[Any] | None = None, outliers: Any = None
) -> RowSample:
    """The sample to draw, from a fitted model and a table or from a table and its labels."""
    rng = np.random.default_rng(0)
    if not (hasattr(source, "fit") or isinstance(source, Result)):
        return _sample_of_table(source, data, row_names, outliers, rng)
    if data is None:
        raise InputError("Pass a fitted model and the table, or else coordinates and their labels.")
    table = ClusteredTable.of(source, data, outliers=outliers, row_names=row_names)
    return table.sample(table.result.model.n_clusters, table.labels, rng)


def _dropped_columns(step: Any) -> set[str]:
    """The names of the columns that a fitted `ColumnTransformer` only drops."""
    if not (hasattr(step, "transformers_") and hasattr(step, "feature_names_in_")):
        return set()
    names = pd.Series(step.feature_names_in_, step.feature_names_in_)
    used = set()
    for _, transformer, columns in step.transformers_:
        if transformer != "drop":
            ends = [columns.start, columns.stop] if isinstance(columns, slice) else columns
            by_name = any(isinstance(end, str) for end in np.ravel(np.array(ends, dtype=object)))
            used |= set(np.ravel((names.loc if by_name else names.iloc)[columns]))
    return set(names) - used


def _counted(rows: Rows) -> Rows:
    """Lazy rows with the lengths of their blocks known, so that they can be taken by position."""
    return as_lazy_rows(rows, count_rows=True) if is_lazy(rows) else rows


def _in_pandas(X: TableLike) -> TableLike:
    return as_pandas(X) if is_frame(X) else X


def _weights_column(frame: TableLike, schema: Schema, sample_weight: Any) -> Any:
    """The weights that were passed, or the column that they name, or that weighted the fit."""
    if sample_weight is None:
        fitted = (name for name, why in schema.set_aside.items() if why == WEIGHTS)
        sample_weight = next((name for name in fitted if name in frame.columns), None)
    if not isinstance(sample_weight, str):
        return sample_weight
    if sample_weight not in frame.columns:
        raise InputError(f"There is no column {sample_weight!r} of weights.")
    return frame[sample_weight]


def _row_budget(n_columns: int) -> int:
    return int(np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS))


def _sample_of_table(
    table: TableLike,
    labels: Any,
    row_names: Sequence[Any] | None,
    outliers: Any,
    rng: np.random.Generator,
) -> RowSample:
    n_rows = table.shape[0] if is_sparse(table) else len(table)
    check_lengths(n_rows, labels=labels, row_names=row_names, outliers=outliers)
    given = np.zeros(n_rows, dtype=int) if labels is None else np.asarray(labels)
    codes, levels = pd.factorize(given, sort=True, use_na_sentinel=False)
    flagged = np.zeros(n_rows, dtype=bool) if outliers is None else np.asarray(outliers, dtype=bool)
    width = np.size(take(table, np.zeros(1, dtype=int)))
    rows, counts = stratified_rows(codes, flagged, _row_budget(width), rng)
    values = np.asarray(take(table, rows), dtype=float).reshape(len(rows), -1)
    if not np.isfinite(values).all():
        raise InputError("The table has missing or infinite values. Pass `model.fill(X)` instead.")
    schema = Schema.of_measurements(map(str, getattr(table, "columns", numbered_names(width))))
    prefix = "Group " if given.dtype.kind in "iu" else ""
    return RowSample(
        columns=schema.columns,
        axes=tuple(schema.names),
        group_names=tuple(f"{prefix}{level}" for level in levels),
        sizes=np.bincount(codes),
        positions=rows,
        names=name_rows(table, given_names(table, row_names), rows, schema),
        values=values,
        coded=values,
        coordinates=values,
        labels=codes[rows],
        outliers=flagged[rows],
        stands_for=counts,
        own_weights=np.ones(len(rows)),
    )
