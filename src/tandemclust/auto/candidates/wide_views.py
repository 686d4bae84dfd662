"""The few ways to look at a wide table, each reduced to its leading components."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal, scale_from, squared_norms
from tandemclust._core.typing import Array
from tandemclust.preprocessing.filling import ConstantFilling
from tandemclust.preprocessing.steps import ColumnSelection, Linear, Steps
from tandemclust.preprocessing.wide import Arcsinh, UnitRows

Matrix: TypeAlias = Array | sparse.csr_array

MOST_COLUMNS = 10_000
_SKEWED = 2.0
_MOST_COMPONENTS = 50
_MOST_LOADINGS = 200_000
# The singular value at this place, or the median one if that comes first, is taken for noise.
_NOISE_PLACE = 60
# Up to this many rows or columns, their matrix of products is quicker than iterating.
_EXACT_SIZE = 400


@dataclass(frozen=True)
class WorkingTable:
    """The most variable `columns` of a table, less skewed and with no missing cell.

    `steps` take those columns to the `values`.
    """

    values: Matrix
    columns: Array
    steps: Steps


@dataclass(frozen=True, eq=False)
class View:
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


def working_table(table: Matrix, wanted: list[int]) -> WorkingTable:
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
        raise InputError("Every column is constant, so there is nothing to cluster.")
    steps = (*([Arcsinh(unit)] if unit else []), ConstantFilling(fill[columns]))
    return WorkingTable(take_columns(values, columns), columns, steps)


def sparse_if_mostly_zero(table: Matrix) -> Matrix:
    """The cells decide how a table is treated, and not the form that it was stored in."""
    is_sparse = sparse.issparse(table)
    if 2 * np.count_nonzero(table.data if is_sparse else table) < np.prod(table.shape):
        return sparse.csr_array(table)
    return table.toarray() if is_sparse else table


def column_means(table: Array) -> Array:
    """The mean of each column's observed cells, or 0."""
    means = table.mean(axis=0)
    if (lacking := np.flatnonzero(np.isnan(means))).size:
        seen = ~np.isnan(cells := table[:, lacking])
        means[lacking] = cells.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
    return means


def views_of(values: Matrix, rng: np.random.RandomState) -> Iterator[View]:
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
    name: str, rows: Matrix, steps: Steps, columns: Array, widths: Array, rng: np.random.RandomState
) -> View:
    """The components of these columns of `rows`, each divided by its entry in `widths`."""
    values = take_columns(rows, columns)
    scaling = Linear(values.mean(axis=0), reciprocal(widths[columns]))
    scaled = values * scaling.matrix if sparse.issparse(values) else scaling.apply(values)
    selection = [ColumnSelection(columns)] if len(columns) < len(widths) else []
    return View(name, (*steps, *selection, scaling), columns, *leading_components(scaled, rng))


def _views(
    name: str,
    rows: Matrix,
    steps: Steps,
    counts: list[int],
    rng: np.random.RandomState,
    standardise: bool = False,
) -> Iterator[View]:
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


def normalised_rows(values: Matrix) -> Matrix:
    """Rows at unit length, and centred unless that would fill in their zeros."""
    if sparse.issparse(values):
        lengths = np.sqrt((values * values).sum(axis=1))
        return sparse.csr_array(values * reciprocal(lengths)[:, None])
    return UnitRows(centred=True).apply(values)


def leading_components(values: Matrix, rng: np.random.RandomState) -> tuple[Array, Array, int]:
    """The loadings, the scores, and how many of them stand out from the noise.

    The values must be of about unit size. They need not be centred, so sparse ones stay sparse.
    """
    n_rows, n_columns = values.shape
    size = min(n_rows - 1, n_columns)
    count = min(size, _NOISE_PLACE + 1)
    matrix = values.astype(np.float32, copy=False)
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
    basis = _leading_span(matrix, count, rng)
    across = (matrix.T @ basis).astype(np.float64)
    variances, rotation = np.linalg.eigh(across.T @ across)
    singular = np.sqrt(np.maximum(variances[::-1], 0))
    # Beyond the precision of the products there is only rounding.
    kept = min(np.count_nonzero(singular > 1e-3 * singular[0]), _MOST_COMPONENTS)
    loadings = across @ (rotation[:, ::-1][:, :kept] / singular[:kept])
    loadings = loadings.astype(np.float32)
    scores = (matrix @ loadings).astype(np.float64)
    # The edge of Marchenko and Pastur's law, from the middle of it.
    edge = singular[min(size // 2, count - 1)] * (1 + np.sqrt(size / max(n_rows, n_columns)))
    rank = min(int(np.count_nonzero(singular > 1.05 * edge)), kept, _MOST_LOADINGS // n_columns)
    return loadings, scores - scores.mean(axis=0), rank


def spreads(values: Matrix) -> Array:
    """The columns' standard deviations, exactly 0 for a constant one."""
    mean = values.mean(axis=0)
    if sparse.issparse(values):
        absent = values.shape[0] - np.bincount(values.indices, minlength=len(mean))
        deviations = values.data - mean[values.indices]
        squares = np.bincount(values.indices, deviations**2, len(mean)) + absent * mean**2
    else:
        squares = squared_norms((values - mean).T)
    return scale_from(mean, squares / values.shape[0])


def take_columns(values: Matrix, columns: Array) -> Matrix:
    """The columns at these increasing positions, without a copy if they are all."""
    if len(columns) == values.shape[1]:
        return values
    return values[:, columns] if sparse.issparse(values) else values.take(columns, axis=1)


def _leading_span(matrix: Matrix, count: int, rng: np.random.RandomState) -> Array:
    """An orthonormal basis of about the leading scores of the centred columns."""
    n_rows = matrix.shape[0]
    if n_rows <= _EXACT_SIZE:
        products = matrix @ matrix.T
        products = products.toarray() if sparse.issparse(products) else products
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        basis = eigh(products, driver="evd")[1][:, -count:]
        return basis - basis.mean(axis=0)
    basis = rng.standard_normal((n_rows, count)).astype(np.float32)
    for _ in range(4):
        basis = matrix @ (matrix.T @ (basis - basis.mean(axis=0)))
        basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
    return basis - basis.mean(axis=0)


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
