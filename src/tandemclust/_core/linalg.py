"""Centring, scaling, projecting and component signs, shared by every method."""

import numpy as np

from tandemclust._core.blocks import sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows

EPS = float(np.finfo(np.float64).eps)
# From this many columns, skipping the zeros of a triangular matrix pays.
TRIANGULAR_FROM = 32


def project(block: Array, location: Array, matrix: Array) -> Array:
    """(block - location) @ matrix, in half the work if the matrix is upper triangular."""
    centred = block - location
    size = len(matrix)
    if size >= TRIANGULAR_FROM and matrix.shape[1] == size:
        # Imported here, since it would be an eighth of the time of the predict command.
        from scipy.linalg import bandwidth, blas

        if not bandwidth(matrix)[0]:
            return blas.dtrmm(1.0, matrix, centred.T, trans_a=True, overwrite_b=True).T
    return centred @ matrix


def column_sums(block: Array) -> Array:
    """Sums down the columns; BLAS does this several times faster than `sum(axis=0)`."""
    return np.ones(len(block), block.dtype) @ block


def squared_norms(block: Array) -> Array:
    """The squared length of each row."""
    return np.einsum("...j,...j->...", block, block)


def unit_rows(rows: Array) -> Array:
    """Each row at unit length. A row of zeros stays one."""
    return rows * reciprocal(np.sqrt(squared_norms(rows)))[:, None]


def central_point(rows: Array, n_used: int) -> Array:
    """The medians of about `n_used` evenly spaced rows, which no outlier drags away."""
    some = np.sort(rows[:: len(rows) // n_used + 1], axis=0)
    return some[len(some) // 2]


def column_means(table: Array) -> Array:
    """The mean of each column's observed cells, or 0."""
    means = table.mean(axis=0)
    if (lacking := np.flatnonzero(np.isnan(means))).size:
        seen = ~np.isnan(cells := table[:, lacking])
        means[lacking] = cells.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1)
    return means


def centred_cells(table: Array) -> Array:
    """The cells less their column's mean, with 0 for a missing one."""
    return np.where(np.isnan(table), 0.0, table - column_means(table))


def first_observed(table: Array) -> Array:
    """Each column's first value. Sums about it lose no digits to a large offset."""
    return table[np.isnan(table).argmin(axis=0), np.arange(table.shape[1])]


def mean_and_scale(X: Rows) -> tuple[Array, Array]:
    """Column means and n - 1 standard deviations, exactly 0 for a constant column."""
    mean, squares = centred_products(X, diagonal=True)
    return mean, scale_from(mean, squares)


def reciprocal(scale: Array) -> Array:
    """1 / scale, and 0 where the scale is 0, so that constant columns drop out."""
    return np.divide(1.0, scale, out=np.zeros_like(scale), where=scale > 0)


def centred_products(X: Rows, *, diagonal: bool) -> tuple[Array, Array]:
    """The column means, and the covariance matrix or its diagonal."""
    n_rows = len(X)
    if n_rows < 2:
        raise InputError(f"At least 2 rows are needed, but n_samples = {n_rows}.")
    rough_mean = sum_blocks(column_sums, X) / n_rows

    def sums(block: Array) -> tuple[Array, Array]:
        centred = block - rough_mean
        return column_sums(centred), squared_norms(centred.T) if diagonal else centred.T @ centred

    with np.errstate(over="ignore", invalid="ignore"):
        total, products = sum_blocks(sums, X)
    if not np.isfinite(products).all():
        raise InputError("The data hold values that are missing, infinite or above 1e150 in size.")
    # The rough mean's rounding error matters beside a large offset.
    error = total / n_rows
    products -= total * error if diagonal else np.outer(total, error)
    return rough_mean + error, products / (n_rows - 1)


def scale_from(mean: Array, variances: Array) -> Array:
    """Standard deviations, with 0 for one that is only the rounding of the mean."""
    scale = np.sqrt(np.maximum(variances, 0.0))
    return np.where(scale > 4 * EPS * np.abs(mean), scale, 0.0)


def orient(components: Array, X: Rows, mean: Array) -> Array:
    """Flip each row of `components` so that the mean of its scores is not below their median.

    Symmetric scores leave that open; the largest weight is then made positive.
    """
    n_rows = len(X)
    below = sum_blocks(lambda block: np.count_nonzero(components @ (block - mean).T < 0, axis=1), X)
    lean = np.sign(2.0 * below - n_rows)
    if (halved := lean == 0).any():
        lean[halved] = _lean_of_middle_pair(components[halved], X, mean)
    largest = components[np.arange(len(components)), np.abs(components).argmax(axis=1)]
    return components * np.where(np.where(lean == 0, largest, lean) < 0, -1.0, 1.0)[:, None]


def _lean_of_middle_pair(components: Array, X: Rows, mean: Array) -> Array:
    """With half of the scores on each side of the mean, the two nearest it fix the median."""

    def least_distances(block: Array) -> Array:
        scores = components @ (block - mean).T
        lower = np.min(-scores, axis=1, where=scores < 0, initial=np.inf)
        return np.array([lower, np.min(scores, axis=1, where=scores >= 0, initial=np.inf)])

    nearest: Array = sum_blocks(least_distances, X, combine=np.minimum)
    lower, upper = nearest
    return np.where(np.abs(lower - upper) > 1e-9 * (lower + upper), lower - upper, 0.0)
