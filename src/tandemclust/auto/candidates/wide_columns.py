"""What single columns of a wide table say: their own valleys, and which mark the groups."""

import numpy as np

from tandemclust._core.linalg import column_means, reciprocal, squared_norms, unit_rows
from tandemclust._core.typing import Array, Rows
from tandemclust.auto import policy
from tandemclust.auto.valley import tally, valley_depths
from tandemclust.kernels.groups import memberships
from tandemclust.kernels.leading import spreads

_MOST_MARKERS = 30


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


def marker_columns(scores: Rows, labels: Array) -> Array:
    """The columns whose normal scores best set a group apart, taking the groups in turn."""
    members = memberships(labels)
    contrasts = unit_rows(members - members.mean(axis=1, keepdims=True))
    strength = np.abs(contrasts @ scores) * reciprocal(spreads(scores))
    best = np.argsort(-strength.round(4), axis=1, kind="stable")[:, :_MOST_MARKERS]
    strength = np.take_along_axis(strength, best, axis=1)
    # The largest of so many would reach the first by chance. With few rows, no column can.
    is_marker = strength >= min(np.sqrt(2 * np.log(20 * scores.shape[1])), 0.75 * strength.max())
    order = np.argsort(-strength[:, 0], kind="stable")
    turns = best[order].T[is_marker[order].T]
    return np.array(list(dict.fromkeys(turns.tolist()))[:_MOST_MARKERS])
