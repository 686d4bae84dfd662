"""Refit on a few resamples, at a cost that depends on the table's shape and never on a clock."""

from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array, TableLike
from tandemclust.metrics import cluster_stability
from tandemclust.plots.sample import stratified_rows
from tandemclust.plots.sampling import take
from tandemclust.report.summary import Stability
from tandemclust.report.wording import counted

_ROWS = 1000
# Fewer rows than this for each column would measure the sample's weakness, not the groups'.
_ROWS_PER_COLUMN = 25
_MOST_REFITS = 5
# Each of these repeats the whole comparison of methods, at about half the cost of the fit.
_MOST_AUTOMATIC_REFITS = 2
# With fewer rows in a group that comparison seldom ends early, so a smaller sample is no quicker.
_DECISIVE_GROUP = 100
_FEWEST_REFITS = 2
# Work is rows x columns x groups. This much takes about as long as starting the program.
_WORK_ALLOWED = 700_000
# Searches use at most this many rows, so more rows earn no more refits.
_SEARCHED_ROWS = 20_000
_ENOUGH_REFITS = 10


def measure_stability(
    model: Any,
    X: TableLike,
    labels: Array,
    truth: Any,
    n_resamples: int | None,
    rng: np.random.Generator,
) -> tuple[Stability, dict[int, float]]:
    """How it was measured, and each group's mean overlap with its best match in the refits.

    `truth` is for a recipe that is fitted with known classes.
    """
    size = max(_ROWS, _ROWS_PER_COLUMN * model.n_features_in_)
    # The refits should see nearly the table's own proportions, of outliers too.
    rows, _ = stratified_rows(labels, np.zeros(len(labels), dtype=bool), size, rng, even_share=0.1)
    if n_resamples == 0:
        return Stability(0, 0, "Stability was not measured."), {}
    if not (refits := n_resamples or _affordable_refits(model, len(rows), len(labels))):
        reason = "refitting a model of this size would take long"
        return _not_measured(f"{reason}. In Python, metrics.cluster_stability measures it."), {}
    classes = (
        None if truth is None else pd.factorize(np.asarray(take(truth, rows), dtype=object))[0]
    )
    overlaps = cluster_stability(model, take(X, rows), refits, int(rng.integers(2**31)), y=classes)
    if not np.nansum(overlaps):
        return _not_measured("the method failed on every resample."), {}
    drawn_from = "the rows" if len(rows) == len(labels) else f"a sample of {len(rows):,} rows"
    rough = ", which gives only a rough guide" * (refits < _ENOUGH_REFITS)
    sentence = f"The method was refitted on {counted(refits, 'resample')} of {drawn_from}{rough}."
    by_group = {group: float(value) for group, value in enumerate(overlaps) if np.isfinite(value)}
    return Stability(refits, len(rows), sentence), by_group


def _affordable_refits(model: Any, n_sampled: int, n_rows: int) -> int:
    """As many refits as fit in a fixed allowance, or in the work of the fit itself."""
    width = model.n_features_in_
    # In a wide table, the cost of scatter matrices takes over.
    row_work = width * max(width / 100, 1) * model.n_clusters_
    most = _MOST_REFITS
    if hasattr(model, "candidates_"):
        most = _MOST_AUTOMATIC_REFITS
        n_sampled = max(n_sampled, min(n_rows, _DECISIVE_GROUP * model.n_clusters_))
    affordable = int(max(_WORK_ALLOWED / row_work, min(n_rows, _SEARCHED_ROWS)) / n_sampled)
    refits = min(most, affordable)
    return refits if refits >= _FEWEST_REFITS else 0


def _not_measured(reason: str) -> Stability:
    return Stability(0, 0, f"Stability was not measured: {reason}")
