"""The columns that were not clustered, and known classes, against the groups."""

from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array
from tandemclust.kernels.groups import cross_counts
from tandemclust.metrics.agreement import adjusted_rand_of_labels
from tandemclust.plots.rows import as_series
from tandemclust.plots.sample import RowSample
from tandemclust.report.summary import Crosstab
from tandemclust.report.wording import counted
from tandemclust.schema.columns import Column
from tandemclust.schema.frames import as_text

_MOST_COLUMNS = 20
_MOST_LEVELS = 60
# Numbers with no more values than this are counted like words.
_FEW_NUMBERS = 12
# A value of fewer rows names those rows, and no kind of row.
_LEAST_ROWS = 3


def code_other_columns(
    cells: pd.DataFrame, sample: RowSample, *, amounts: bool
) -> tuple[list[Column], list[Array], tuple[Crosstab, ...]]:
    """The columns that sort the sample's rows into kinds, coded, and counted by group.

    Those that follow the groups best come first. With `amounts`, columns of numbers follow.
    """
    counted_columns, measured = [], []
    for name, column in cells.items():
        if column.dtype.kind in "iuf" and column.nunique() > _FEW_NUMBERS:
            values = column.to_numpy(dtype=float, na_value=np.nan)
            measured.append((Column(str(name)), np.where(np.isfinite(values), values, np.nan)))
            continue
        try:
            codes, levels = pd.factorize(column, use_na_sentinel=False)
        except TypeError:  # Cells that are lists or dicts are no kinds.
            continue
        repeated = (np.bincount(codes) >= _LEAST_ROWS) & ~pd.isna(levels)
        if len(levels) > 1 and repeated[codes].sum() >= column.count() / 2 > 0:
            by_group = sample.labels, sample.stands_for, len(sample.sizes)
            counted_columns.append(_crosstab(str(name), codes, levels, *by_group))
    best = sorted(counted_columns, key=lambda pair: -pair[0].association)[:_MOST_COLUMNS]
    coded = [(Column(table.name, "category", table.levels), codes) for table, codes in best]
    if amounts:
        coded += measured[:_MOST_COLUMNS]
    return [pair[0] for pair in coded], [pair[1] for pair in coded], tuple(pair[0] for pair in best)


def truth_table(truth: Any, labels: Array, n_groups: int) -> tuple[Crosstab, Array, float | None]:
    """Known classes against the groups, each row's level, and the ARI where the class is known."""
    codes, levels = pd.factorize(as_series(truth), use_na_sentinel=False)
    known = ~pd.isna(levels)[codes]
    ari = adjusted_rand_of_labels(codes[known], labels[known]) if known.any() else None
    name = str(getattr(truth, "name", None) or "class")
    return *_crosstab(name, codes, levels, labels, np.ones(len(codes)), n_groups, least=1), ari


def _crosstab(
    name: str,
    codes: Array,
    levels: Any,
    labels: Array,
    weights: Array,
    n_groups: int,
    least: int = _LEAST_ROWS,
) -> tuple[Crosstab, Array]:
    """The table, with its rare levels pooled once the association is known, and each row's line."""
    counts = cross_counts(codes, labels, (len(levels), n_groups), weights)
    totals = np.bincount(codes)
    commonest = np.argsort(-totals, kind="stable")
    shown = commonest[: min(np.count_nonzero(totals >= least), _MOST_LEVELS)]
    names = [
        "(empty)" if pd.isna(level) is True or level == "" else as_text(level)
        for level in levels[shown]
    ]
    pooled = counts[shown]
    if hidden := len(commonest) - len(shown):
        names.append(f"({counted(hidden, 'other value')})")
        pooled = np.vstack([pooled, counts.sum(axis=0) - pooled.sum(axis=0)])
    whole = tuple(map(tuple, np.rint(pooled).astype(int).tolist()))
    table = Crosstab(name, tuple(names), whole, _cramers_v(counts, len(codes)))
    return table, np.minimum(np.argsort(commonest), len(shown))[codes].astype(float)


def _cramers_v(counts: Array, n_rows: int) -> float:
    """Adjusted as the Rand index is: chance gives about 0, and a perfect match still gives 1."""
    counts = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
    freedom = np.array(counts.shape) - 1
    by_chance = freedom.prod() / max(n_rows - 1, 1)
    if freedom.min() <= by_chance:
        return 0.0
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return float(np.sqrt(np.clip((phi_squared - by_chance) / (freedom.min() - by_chance), 0, 1)))
