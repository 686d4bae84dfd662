"""The last stage of every fit: from its partitions to a `Result`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tandemclust._core.blocks import is_sparse, sum_blocks
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array
from tandemclust.model.fitted import FittedModel
from tandemclust.model.outlier_fitting import fit_outlier_rule
from tandemclust.model.outliers import Trimming
from tandemclust.model.result import Baseline, Result
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.censoring import Censoring
from tandemclust.preprocessing.filling import has_values
from tandemclust.preprocessing.preparation import SAMPLE_ROWS, Prepared
from tandemclust.preprocessing.sampling import are_whole, bounded_sample
from tandemclust.preprocessing.steps import ColumnSelection, Steps, apply_steps
from tandemclust.schema.columns import Column
from tandemclust.schema.dataset import Dataset


def finish(
    dataset: Dataset,
    prepared: Prepared,
    rungs: Mapping[int, Rung],
    n_clusters: int,
    *,
    method: str,
    asked: bool,
    notes: Iterable[Note] = (),
    columns_used: Sequence[str] | None = None,
    outlier_steps: Steps = (),
    trimming: Trimming | None = None,
    **diagnostics: Any,
) -> Result:
    """Add the outlier rule, the baseline and the shared notes to the rungs that a method found.

    The outlier rule sees the prepared rows after `outlier_steps`, each of which selects columns or
    maps every cell on its own, and keeps NaN. `diagnostics` are further fields of `Result`.
    """
    rung, unweighted = rungs[n_clusters], prepared.sample
    if dataset.weights is not None:
        unweighted = bounded_sample(dataset.values, None, SAMPLE_ROWS, prepared.seed)
    rows = prepared.apply(unweighted)
    labels = rung.labels(rows)
    coded, groups = unweighted, labels
    # Only whole weights count as evidence about a group's shape.
    if dataset.weights is not None and are_whole(dataset.weights):
        coded, groups = prepared.sample, rung.labels(prepared.apply(prepared.sample))
    complete, kept = _completed(prepared, coded)
    rule = fit_outlier_rule(
        apply_steps(outlier_steps, complete),
        groups[kept],
        outlier_steps,
        _columns_after(outlier_steps, dataset.schema.columns),
        bent=len(rung.groups) > n_clusters,
    )
    rule = replace(rule, trimming=trimming)
    model = FittedModel(
        dataset.schema,
        prepared.steps,
        prepared.columns,
        prepared.filling,
        dict(rungs),
        n_clusters,
        rule,
    )
    shares = np.bincount(labels, minlength=n_clusters) / len(labels)
    every_note = (*dataset.notes, *prepared.notes, *_missing_notes(dataset, prepared), *notes)
    return Result(
        model,
        method,
        asked,
        tuple(dict.fromkeys(every_note)),
        tuple(prepared.names if columns_used is None else columns_used),
        baseline=_baseline(dataset, unweighted, shares, float(rule.flag(rows).mean())),
        **diagnostics,
    )


def _completed(prepared: Prepared, coded: Array) -> tuple[Array, Array]:
    """The prepared rows that have a value, with no cell unknown, and their positions."""
    rows = prepared.apply(coded)
    kept = np.flatnonzero(has_values(rows))
    if not any(isinstance(step, Censoring) for step in prepared.steps):
        return apply_steps(prepared.filling, rows if len(kept) == len(rows) else rows[kept]), kept
    # Expected values would form a tight core, from which the true readings all stand out.
    kept = kept[np.argsort(np.nansum(rows[kept], axis=1), kind="stable")]
    return prepared.drawn(coded[kept], np.random.RandomState(prepared.seed)), kept


def _columns_after(steps: Steps, columns: Sequence[Column]) -> Sequence[Column]:
    """The columns as they were read: a rating is still one when it has been adjusted."""
    columns = [column for column in columns if not column.nuisance]
    for step in steps:
        if isinstance(step, ColumnSelection):
            columns = [columns[at] for at in step.columns]
    return columns


def _missing_notes(dataset: Dataset, prepared: Prepared) -> list[Note]:
    def count(block: Array) -> Array:
        missing = np.isnan(apply_steps(steps, block))
        if not missing.any():
            return np.zeros(3, dtype=int)
        return np.array([missing.sum(), missing.any(axis=1).sum(), missing.all(axis=1).sum()])

    steps, values = prepared.steps, dataset.values
    if is_sparse(values) and not steps and not np.isnan(values.data).any():
        return []
    cells, rows, empty = sum_blocks(count, values)
    notes = []
    if cells:
        text = (
            f"Missing cells: {cells:,} in all, affecting {rows:,} of the {values.shape[0]:,} rows. "
            "A row is placed by the cells that it has."
        )
        notes.append(Note("cells-filled", text))
    if empty:
        text = f"Rows with no value at all are flagged as outliers: {empty:,}."
        notes.append(Note("empty-rows", text))
    return notes


def _baseline(dataset: Dataset, sample: Array, shares: Array, outlier_share: float) -> Baseline:
    missing = np.isnan(sample)
    if missing.any():
        means, spreads = np.nanmean(sample, axis=0), np.nanstd(sample, axis=0)
    else:
        means, spreads = sample.mean(axis=0), sample.std(axis=0)
    levels = {}
    for at, column in enumerate(dataset.schema.columns):
        if column.levels:
            codes = sample[~missing[:, at], at].astype(int)
            levels[at] = np.bincount(codes, minlength=len(column.levels)) / len(codes)
    n_rows = int(dataset.values.shape[0])
    return Baseline(n_rows, shares, outlier_share, means, spreads, missing.mean(axis=0), levels)
