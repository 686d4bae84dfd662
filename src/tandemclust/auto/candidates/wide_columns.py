"""What single columns of a wide table say: their ranks, their own valleys, and the markers."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr, ndtri, xlogy

from tandemclust._core.linalg import reciprocal, squared_norms
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.wide_views import Matrix, column_means, spreads
from tandemclust.auto.valley import tally, valley_depths

_MOST_MARKERS = 30


def normal_scores(values: Matrix) -> Matrix:
    """Each cell as the normal quantile of its mid-rank in its column, up to a shift of the column.

    No column has a valley of its own then, so one that remains is shared by several.
    """
    n_rows = values.shape[0]
    quantiles = ndtri((np.arange(2 * n_rows - 1) + 1) / (2 * n_rows)).astype(np.float32)
    if sparse.issparse(values):
        scores = sparse.csc_array(values, copy=True)
        counts = np.diff(scores.indptr)
        column = np.repeat(np.arange(len(counts)), counts)
        order = np.lexsort([scores.data, column])
        ordered, zeros = scores.data[order], n_rows - counts
        starts = (np.diff(ordered, prepend=np.nan) != 0) | (np.diff(column, prepend=-1) != 0)
        ranks = _doubled_ranks(starts) + 2 * ((ordered > 0) * zeros[column] - scores.indptr[column])
        zero_ranks = 2 * np.bincount(column[ordered < 0], minlength=len(counts)) + zeros - 1
        scores.data[order] = (
            quantiles[ranks] - quantiles[zero_ranks.clip(0, 2 * n_rows - 2)][column]
        )
        return sparse.csr_array(scores)
    scores = np.empty(values.shape[::-1], np.float32)
    step = max((1 << 16) // n_rows, 1)
    for first in range(0, len(scores), step):
        tile = np.ascontiguousarray(values[:, first : first + step].T)
        offsets = np.arange(0, tile.size, n_rows)[:, None]
        order = (tile.argsort(axis=1) + offsets).ravel()
        starts = np.diff(tile.ravel()[order], prepend=np.nan) != 0
        starts[::n_rows] = True
        ranks = _doubled_ranks(starts).reshape(tile.shape) - 2 * offsets
        scores[first : first + step].ravel()[order] = quantiles[ranks.ravel()]
    return scores.T


def _doubled_ranks(starts: Array) -> Array:
    """Twice the middle position of each cell's run of ties, given where the runs start."""
    edges = np.append(np.flatnonzero(starts), len(starts))
    return np.repeat(edges[:-1] + edges[1:] - 1, np.diff(edges))


def columns_with_valleys(table: Array) -> dict[int, float]:
    """The columns whose valley is significant after looking at all of them, and where it lies."""
    n_rows, n_columns = table.shape
    least = max(n_rows // 20, policy.LEAST_GROUP)
    if n_rows < 4 * least:
        return {}
    ordered = np.subtract(table.T, column_means(table)[:, None], order="C")
    ordered[np.isnan(ordered)] = 0
    ordered.sort(axis=1)
    # The levels of a coarse column are no valleys.
    is_fine = np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1) >= policy.COARSE_LEVELS
    weights, below = reciprocal(squared_norms(ordered)), np.arange(least, n_rows - least)
    between = ordered.cumsum(axis=1)[:, below - 1] ** 2 / (below * (n_rows - below))
    strongest = np.argsort(-between.max(axis=1) * weights, kind="stable")
    found = {}
    for column in strongest[is_fine[strongest]][: policy.FEW_COLUMNS + 1].tolist():
        cells = table[~np.isnan(table[:, column]), column]
        share = below[between[column].argmax()] / n_rows
        low, high = np.sort(cells)[(len(cells) * np.array([share, 1 + share]) / 2).astype(int)]
        depth = valley_depths(tally((cells - low) / (high - low))) if high > low else 0
        if depth >= np.sqrt(2 * np.log(20 * n_columns)):
            found[column] = (low + high) / 2
    return found


def columns_that_follow(sides: Array, scores: Array) -> Array:
    """Whether each column, given by its normal scores, depends on each of the splits `sides`.

    This is Lepage's test of location and spread, at a level that allows for all the pairs.
    """
    ranks = ndtr(scores)
    centred = sides - sides.mean(axis=1, keepdims=True)
    contrasts = centred * reciprocal(np.sqrt(squared_norms(centred)))[:, None]
    squares = 12 * (contrasts @ ranks) ** 2 + 48 * (contrasts @ np.abs(ranks - 0.5)) ** 2
    return chdtrc(2, squares) * squares.size < policy.ASSOCIATION_LEVEL


def splits_that_agree(sides: Array) -> Array:
    """Whether each two splits depend on each other, by a G test that allows for all the pairs."""
    halves = np.array([sides, ~sides], float)
    counts = np.einsum("ain,bjn->abij", halves, halves)
    expected = (
        counts.sum(axis=0, keepdims=True) * counts.sum(axis=1, keepdims=True) / sides.shape[1]
    )
    deviance = 2 * xlogy(counts, counts * reciprocal(expected)).sum(axis=(0, 1))
    return chdtrc(1, deviance.clip(0)) * deviance.size < policy.ASSOCIATION_LEVEL


def marker_columns(scores: Matrix, labels: Array) -> Array:
    """The columns whose normal scores best set a group apart, taking the groups in turn."""
    members = labels == np.unique(labels)[:, None]
    centred = members - members.mean(axis=1, keepdims=True)
    contrasts = centred / np.sqrt(squared_norms(centred))[:, None]
    strength = np.abs(contrasts @ scores) * reciprocal(spreads(scores))
    best = np.argsort(-strength.round(4), axis=1, kind="stable")[:, :_MOST_MARKERS]
    strength = np.take_along_axis(strength, best, axis=1)
    # The largest of so many would reach this by chance.
    is_marker = strength >= min(np.sqrt(2 * np.log(20 * scores.shape[1])), strength.max())
    order = np.argsort(-strength[:, 0], kind="stable")
    turns = best[order].T[is_marker[order].T]
    return np.array(list(dict.fromkeys(turns.tolist()))[:_MOST_MARKERS])
