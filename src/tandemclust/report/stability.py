"""Each group's stability: the default method's own figures, or those from a few refits."""

from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.blocks import in_memory
from tandemclust.model.diagnostics import Decision
from tandemclust.model.result import Result
from tandemclust.plots.rows import as_series
from tandemclust.plots.sample import stratified_rows
from tandemclust.plots.sampling import ClusteredTable
from tandemclust.report.summary import Stability
from tandemclust.report.wording import counted
from tandemclust.schema.dataset import Dataset

_ROWS = 1000
# Fewer rows than this for each column would measure the sample's weakness, not the groups'.
_ROWS_PER_COLUMN = 25
_MOST_REFITS = 5
_FEWEST_REFITS = 2
# Work is rows x columns x groups. This much takes about as long as starting the program.
_WORK_ALLOWED = 700_000
# Searches use at most this many rows, so more rows earn no more refits.
_SEARCHED_ROWS = 20_000
_ENOUGH_REFITS = 10


def measure_stability(
    model: Any,
    table: ClusteredTable,
    n_groups: int,
    truth: Any,
    n_resamples: int | None,
    rng: np.random.Generator,
) -> tuple[Stability, dict[int, float]]:
    """How it was measured, and each group's mean overlap with its best match in other fits.

    `model` is the estimator to refit. `truth` is for a recipe that is fitted with known classes.
    """
    result = table.result
    can_refit = not isinstance(model, Result) and n_groups == result.model.n_clusters
    if result.decision and not (n_resamples and can_refit):
        return _from_the_search(result.decision, n_groups)
    if n_resamples == 0 or not can_refit or (result.supervised and truth is None):
        return Stability(0, 0, "Stability was not measured."), {}
    labels, width = table.labels, table.coded.shape[1]
    size = max(_ROWS, _ROWS_PER_COLUMN * width)
    # The refits should see nearly the table's own proportions, of outliers too.
    rows, _ = stratified_rows(labels, np.zeros(len(labels), dtype=bool), size, rng, even_share=0.1)
    if not (refits := n_resamples or _affordable_refits(width, n_groups, len(rows), len(labels))):
        reason = "refitting a model of this size would take long"
        return _not_measured(f"{reason}. In Python, metrics.cluster_stability measures it."), {}

    from tandemclust.metrics.stability import cluster_stability

    classes = None if truth is None else pd.factorize(as_series(truth).iloc[rows])[0]
    weights = None if table.dataset.weights is None else table.weights(rows)
    sampled = Dataset(in_memory(table.coded[rows]), result.model.schema, weights)
    overlaps = cluster_stability(model, sampled, refits, int(rng.integers(2**31)), y=classes)
    if not np.nansum(overlaps):
        return _not_measured("the method failed on every resample."), {}
    drawn_from = "the rows" if len(rows) == len(labels) else f"a sample of {len(rows):,} rows"
    rough = ", which gives only a rough guide" if refits < _ENOUGH_REFITS else ""
    sentence = f"The method was refitted on {counted(refits, 'resample')} of {drawn_from}{rough}."
    by_group = {group: float(value) for group, value in enumerate(overlaps) if np.isfinite(value)}
    return Stability(refits, len(rows), sentence), by_group


def _from_the_search(decision: Decision, n_groups: int) -> tuple[Stability, dict[int, float]]:
    for split in decision.evidence.splits:
        if split.n_clusters == n_groups and split.stability:
            sentence = "The search found other fits of the same rows, from other starts and models."
            return Stability(0, 0, sentence), dict(enumerate(split.stability))
    return Stability(0, 0, "Stability was not measured."), {}


def _affordable_refits(width: int, n_groups: int, n_sampled: int, n_rows: int) -> int:
    """As many as fit in a fixed allowance, or in the work of the fit itself; never by a clock."""
    # In a wide table, the cost of scatter matrices takes over.
    row_work = width * max(width / 100, 1) * n_groups
    affordable = int(max(_WORK_ALLOWED / row_work, min(n_rows, _SEARCHED_ROWS)) / n_sampled)
    refits = min(_MOST_REFITS, affordable)
    return refits if refits >= _FEWEST_REFITS else 0


def _not_measured(reason: str) -> Stability:
    return Stability(0, 0, f"Stability was not measured: {reason}")
