"""The few ways to look at a wide table, each reduced to its leading components."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from tandemclust._core.errors import ALL_CONSTANT, InputError
from tandemclust._core.linalg import column_means, reciprocal
from tandemclust._core.typing import Array, Rows
from tandemclust.kernels.leading import leading_components, normalised_rows, spreads, take_columns
from tandemclust.preprocessing.filling import ConstantFilling
from tandemclust.preprocessing.steps import ColumnSelection, Linear, Steps
from tandemclust.preprocessing.wide import Arcsinh, UnitRows

MOST_COLUMNS = 10_000
_SKEWED = 2.0


@dataclass(frozen=True)
class WorkingTable:
    """The most variable `columns` of a table, less skewed and with no missing cell.

    `steps` take those columns to the `values`.
    """

    values: Rows
    columns: Array
    steps: Steps


@dataclass(frozen=True, eq=False)
class WideView:
    """Leading components of some `columns` of the working table.

    The `scores` are its values after `steps`, times the `loadings`. The first `rank` components
    stand out from the noise.
    """

    name: str
    steps: Steps
    columns: Array
    loadings: Array
    scores: Array
    rank: int


def working_table(table: Rows, wanted: list[int]) -> WorkingTable:
    """Transform all the cells alike, which keeps a unit that the columns share.

    The `wanted` columns are kept however little they vary.
    """
    if sparse.issparse(table):
        values = table.copy()
        values.data[np.isnan(values.data)] = 0
        values.eliminate_zeros()
        if unit := _unit_if_skewed(values.data):
            values.data = np.arcsinh(values.data / unit)
        fill = np.zeros(table.shape[1])
    else:
        values = np.arcsinh(table / unit) if (unit := _unit_if_skewed(table.ravel())) else table
        fill = column_means(values)
        values = ConstantFilling(fill).apply(values)
    columns = np.union1d(_largest(spreads(values), MOST_COLUMNS), wanted).astype(np.intp)
    if not len(columns):
        raise InputError(ALL_CONSTANT)
    steps: Steps = (*([Arcsinh(unit)] if unit else []), ConstantFilling(fill[columns]))
    return WorkingTable(take_columns(values, columns), columns, steps)


def views_of(values: Rows, rng: np.random.RandomState) -> Iterator[WideView]:
    """All the columns and the most variable, in their shared unit; and columns put on a par."""
    n_rows, n_columns = values.shape
    tenth = max(n_columns // 10, min(300, n_columns // 2))
    fiftieth = max(n_columns // 50, min(50, n_columns // 4))
    if is_sparse := sparse.issparse(values):
        # Among counts, a row's length is that of a text or the depth of a sample, and never kept.
        rarity = np.log((n_rows + 1) / np.bincount(values.indices, minlength=n_columns))
        steps = (Linear(np.zeros(n_columns), rarity), UnitRows(centred=False))
        rows = normalised_rows(sparse.csr_array(values * rarity))
        yield from _views("{} weighted by rarity", rows, steps, [n_columns], rng)
    else:
        yield from _views("{} in their own unit", values, (), [n_columns, fiftieth], rng)
        yield from _views("{} standardised", values, (), [n_columns], rng, standardise=True)
    rows, counts = normalised_rows(values), [n_columns, tenth, fiftieth]
    yield from _views("{} of normalised rows", rows, (UnitRows(not is_sparse),), counts, rng)


def view_of(
    name: str, rows: Rows, steps: Steps, columns: Array, widths: Array, rng: np.random.RandomState
) -> WideView:
    """The components of these columns of `rows`, each divided by its entry in `widths`."""
    values = take_columns(rows, columns)
    scaling = Linear(values.mean(axis=0), reciprocal(widths[columns]))
    scaled = values * scaling.matrix if sparse.issparse(values) else scaling.apply(values)
    selection = [ColumnSelection(columns)] if len(columns) < len(widths) else []
    return WideView(name, (*steps, *selection, scaling), columns, *leading_components(scaled, rng))


def _views(
    name: str,
    rows: Rows,
    steps: Steps,
    counts: list[int],
    rng: np.random.RandomState,
    standardise: bool = False,
) -> Iterator[WideView]:
    spread = spreads(rows)
    order = _largest(spread, len(spread))
    if not len(order):
        return
    # A few columns in a larger unit must not drown the rest.
    widths = spread if standardise else np.maximum(spread, 3 * spread[order[len(order) // 10]])
    for count in sorted({min(max(count, 2), len(order)) for count in counts}, reverse=True):
        columns = np.sort(order[:count])
        which = "all columns" if count == len(order) else f"the {count:,} most variable columns"
        yield view_of(name.format(which), rows, steps, columns, widths, rng)


def _largest(spread: Array, count: int) -> Array:
    """The most variable columns, in that order, without the constant ones."""
    return np.argsort(-spread, kind="stable")[: min(count, np.count_nonzero(spread))]


def _unit_if_skewed(cells: Array) -> float | None:
    """The typical size of the nonzero cells, if they are amounts with a long upper tail."""
    some = cells[:: len(cells) // 100_000 | 1]
    some = some[np.abs(some) > 0]
    if not len(some):
        return None
    scaled = some / np.abs(some).max()
    centred = scaled - scaled.mean()
    skewed = (centred**2 @ centred) / len(some) > _SKEWED * centred.var() ** 1.5
    are_amounts = 2 * scaled.mean() > np.abs(scaled).mean()
    return float(np.median(np.abs(some))) if skewed and are_amounts else None
