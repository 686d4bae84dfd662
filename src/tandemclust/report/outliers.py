"""The oddest of the flagged rows, and what is odd about each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.blocks import row_slices
from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array, TableLike
from tandemclust.plots.sample import stratified_rows
from tandemclust.plots.sampling import name_rows, row_budget, take
from tandemclust.plots.style import number
from tandemclust.report.summary import Outlier
from tandemclust.schema.validation import check_rows, column_names

_MOST_LISTED = 50
# A cell this many standard deviations from its group's median explains the flag by itself.
_FAR = 4.0


def oddest_rows(
    model: Any,
    X: TableLike,
    labels: Array,
    outliers: Array,
    row_names: Sequence[Any] | None,
    rng: np.random.Generator,
) -> tuple[Outlier, ...]:
    """The flagged rows with the cells farthest from what is usual in their groups."""
    flagged = np.flatnonzero(outliers)
    if len(flagged) in (0, len(labels)):  # With no ordinary row, no value is known to be usual.
        return ()

    def cells(rows: Array) -> Array:
        return check_rows(model, take(X, rows), reset=False, allow_nan=True)

    drawn, _ = stratified_rows(labels, outliers, row_budget(model.n_features_in_), rng)
    typical, spread = _usual_cells(cells(drawn), labels[drawn], outliers[drawn], model.n_clusters_)

    def distances(rows: Array) -> Array:
        groups = labels[rows]
        return np.nan_to_num(np.abs(cells(rows) - typical[groups]) * reciprocal(spread)[groups])

    blocks = row_slices(len(flagged), model.n_features_in_)
    farthest = np.concatenate([distances(flagged[block]).max(axis=1) for block in blocks])
    rows = flagged[np.argsort(-farthest, kind="stable")[:_MOST_LISTED]]
    columns = column_names(model)
    found = []
    for row, name, values, far in zip(
        rows.tolist(), name_rows(X, row_names, rows), cells(rows), distances(rows), strict=True
    ):
        group, worst = int(labels[row]), int(far.argmax())
        value, usual = float(values[worst]), float(typical[group, worst])
        empty = np.isnan(values).all()
        reason = "Every value is missing." if empty else _reason(columns[worst], value, usual, far)
        found.append(Outlier(row, name, group, columns[worst], value, usual, reason))
    return tuple(found)


def _usual_cells(
    values: Array, labels: Array, outliers: Array, n_groups: int
) -> tuple[Array, Array]:
    """Each group's medians and spreads. A group that cannot give them borrows the table's."""
    ordinary = ~outliers
    table = pd.DataFrame(values[ordinary])
    by_group = table.groupby(labels[ordinary])
    typical = by_group.median().reindex(range(n_groups)).to_numpy()
    spread = by_group.std().reindex(range(n_groups)).to_numpy()
    return (
        np.where(np.isnan(typical), table.median(), typical),
        np.where(spread > 0, spread, table.std()),
    )


def _reason(column: str, value: float, typical: float, distances: Array) -> str:
    cell = f"{column} is {number(value)}, where {number(typical)} is typical."
    n_far = np.count_nonzero(distances >= _FAR)
    if n_far == 0:
        return "No single value stands out; their combination is unusual."
    if n_far == 1:
        return cell
    return f"{cell} {n_far - 1} other {'value is' if n_far == 2 else 'values are'} far out too."
