"""The normal scores of many columns, and tests of whether columns go with splits of the rows."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr, ndtri, xlogy

from tandemclust._core.blocks import row_slices
from tandemclust._core.linalg import reciprocal, unit_rows
from tandemclust._core.typing import Array, Rows


def normal_scores(values: Rows) -> Rows:
    """Each cell as the normal quantile of its mid-rank in its column, up to a shift of the column.

    No column has a valley of its own then, so one that remains is shared by several.
    """
    n_rows = values.shape[0]
    quantiles = ndtri((np.arange(2 * n_rows - 1) + 1) / (2 * n_rows)).astype(np.float32)
    return (_sparse_scores if sparse.issparse(values) else _dense_scores)(values, quantiles)


def columns_that_follow(sides: Array, scores: Array, level: float) -> Array:
    """Whether each column, given by its normal scores, depends on each of the splits `sides`.

    This is Lepage's test of location and spread, at a level that allows for all the pairs.
    """
    ranks = ndtr(scores)
    contrasts = unit_rows(sides - sides.mean(axis=1, keepdims=True))
    squares = 12 * (contrasts @ ranks) ** 2 + 48 * (contrasts @ np.abs(ranks - 0.5)) ** 2
    return chdtrc(2, squares) * squares.size < level


def splits_that_agree(sides: Array, level: float) -> Array:
    """Whether each two splits depend on each other, by a G test that allows for all the pairs."""
    halves = np.array([sides, ~sides], float)
    counts = np.einsum("ain,bjn->abij", halves, halves)
    expected = (
        counts.sum(axis=0, keepdims=True) * counts.sum(axis=1, keepdims=True) / sides.shape[1]
    )
    deviance = 2 * xlogy(counts, counts * reciprocal(expected)).sum(axis=(0, 1))
    return chdtrc(1, deviance.clip(0)) * deviance.size < level


def _doubled_ranks(starts: Array) -> Array:
    """Twice the middle position of each cell's run of ties, given where the runs start."""
    edges = np.append(np.flatnonzero(starts), len(starts))
    return np.repeat(edges[:-1] + edges[1:] - 1, np.diff(edges))


def _dense_scores(values: Array, quantiles: Array) -> Array:
    n_rows = len(values)
    scores = np.empty(values.shape[::-1], np.float32)
    for columns in row_slices(len(scores), n_rows):
        tile = np.ascontiguousarray(values[:, columns].T)
        offsets = np.arange(0, tile.size, n_rows)[:, None]
        order = (tile.argsort(axis=1) + offsets).ravel()
        starts = np.diff(tile.ravel()[order], prepend=np.nan) != 0
        starts[::n_rows] = True
        ranks = _doubled_ranks(starts).reshape(tile.shape) - 2 * offsets
        scores[columns].ravel()[order] = quantiles[ranks.ravel()]
    return scores.T


def _sparse_scores(values: Rows, quantiles: Array) -> Rows:
    """Each column is shifted so that its zeros stay zero."""
    scores = sparse.csc_array(values, copy=True)
    counts = np.diff(scores.indptr)
    column = np.repeat(np.arange(len(counts)), counts)
    order = np.lexsort([scores.data, column])
    ordered, zeros = scores.data[order], values.shape[0] - counts
    starts = (np.diff(ordered, prepend=np.nan) != 0) | (np.diff(column, prepend=-1) != 0)
    ranks = _doubled_ranks(starts) + 2 * ((ordered > 0) * zeros[column] - scores.indptr[column])
    zero_ranks = 2 * np.bincount(column[ordered < 0], minlength=len(counts)) + zeros - 1
    scores.data[order] = quantiles[ranks] - quantiles.take(zero_ranks, mode="clip")[column]
    return sparse.csr_array(scores)
