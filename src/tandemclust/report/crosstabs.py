"""How text columns and known classes spread over the groups."""

from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array, TableLike
from tandemclust.metrics.agreement import adjusted_rand_of_labels
from tandemclust.report.summary import Crosstab
from tandemclust.report.wording import counted

_MOST_COLUMNS_READ = 50
_MOST_COLUMNS_KEPT = 12
_MOST_LEVELS = 12
_MOST_CLASSES = 40
# A column whose commonest values cover less than this share of the rows names rows, not kinds.
_LEAST_COVERED = 0.2


def category_tables(categories: TableLike, labels: Array, n_groups: int) -> tuple[Crosstab, ...]:
    """The text columns that sort rows into kinds, those that follow the groups best first."""
    tables = []
    for name in list(categories.columns)[:_MOST_COLUMNS_READ]:
        codes, levels = _encode(categories[name])
        totals = np.sort(np.bincount(codes))[::-1]
        repeated = totals[totals > 2][:_MOST_LEVELS].sum()
        if len(totals) > 1 and repeated >= _LEAST_COVERED * len(codes):
            tables.append(_crosstab(str(name), codes, levels, labels, n_groups, _MOST_LEVELS))
    return tuple(sorted(tables, key=lambda table: -table.association)[:_MOST_COLUMNS_KEPT])


def truth_table(truth: Any, labels: Array, n_groups: int) -> tuple[Crosstab, float | None]:
    """Known classes against the groups, and the ARI on the rows whose class is known."""
    codes, levels = _encode(truth)
    known = ~pd.isna(levels)[codes]
    ari = adjusted_rand_of_labels(codes[known], labels[known]) if known.any() else None
    name = str(getattr(truth, "name", None) or "class")
    return _crosstab(name, codes, levels, labels, n_groups, _MOST_CLASSES), ari


def _encode(column: Any) -> tuple[Array, Any]:
    cells = column if isinstance(column, pd.Series) else pd.Series(np.asarray(column, dtype=object))
    return pd.factorize(cells, use_na_sentinel=False)


def _crosstab(
    name: str, codes: Array, levels: Any, labels: Array, n_groups: int, most: int
) -> Crosstab:
    commonest = np.argsort(-np.bincount(codes), kind="stable")
    shown = commonest if len(commonest) <= most else commonest[: most - 1]
    names = ["(empty)" if pd.isna(level) or level == "" else str(level) for level in levels[shown]]
    if hidden := len(commonest) - len(shown):
        names.append(f"({counted(hidden, 'other value')})")
    places = np.minimum(np.argsort(commonest), len(shown))[codes]
    counts = np.bincount(places * n_groups + labels, minlength=len(names) * n_groups)
    counts = counts.reshape(-1, n_groups)
    return Crosstab(name, tuple(names), tuple(map(tuple, counts.tolist())), _cramers_v(counts))


def _cramers_v(counts: Array) -> float:
    """With Bergsma's (2013) correction, so that chance alone gives about 0 in a small table."""
    counts = counts[:, counts.any(axis=0)]
    total, shape = counts.sum(), np.array(counts.shape)
    freedom = (shape - 1 - (shape - 1) ** 2 / max(total - 1, 1)).min()
    if freedom <= 0:
        return 0.0
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return float(np.sqrt(np.clip((phi_squared - np.prod(shape - 1) / (total - 1)) / freedom, 0, 1)))
