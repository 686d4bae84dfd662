"""Quick clusterings of scores, as starts for EM."""

import numpy as np

from tandemclust._core.blocks import sample_rows
from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.kernels.groups import group_centres
from tandemclust.kernels.lloyd import Search
from tandemclust.kernels.polish import polish

_KMEANS_ROWS = 2000
_FEW_GROUPS = 10
# Methods that compare all pairs of rows see this many.
PAIRWISE_ROWS = 1000
_PILOT_ROWS_A_GROUP = 30


def kmeans_start(scores: Array, rng: np.random.RandomState, n_groups: int) -> Array:
    some = sample_rows(scores, _KMEANS_ROWS, rng)
    return nearest_centres(scores, kmeans_centres(some, rng, n_groups, n_starts=10))


def kmeans_from(scores: Array, labels: Array, rng: np.random.RandomState) -> Array:
    """The labels that k-means and its polish reach from these."""
    search = Search(sample_rows(scores, _KMEANS_ROWS, rng), rng)
    centres = group_centres(scores, labels)[np.unique(labels)]
    return nearest_centres(scores, polish(search, centres, is_start=True))


def kmeans_centres(rows: Array, rng: np.random.RandomState, n_groups: int, n_starts: int) -> Array:
    """Of many groups, the best start still puts two centres in one, which EM would not undo."""
    search, many = Search(rows, rng), n_groups > _FEW_GROUPS
    n_starts = min(n_starts, 5) if many else n_starts
    centres = search.from_seeds(n_groups, n_starts, n_finalists=n_starts // 5)
    return polish(search, centres, is_start=True) if many else centres


def nearest_centres(rows: Array, centres: Array) -> Array:
    return (rows @ (-2 * centres.T) + squared_norms(centres)).argmin(axis=1)


def pilot_rows(labels: Array, size: int) -> Array:
    """A mask of about `size` rows, evenly spaced in each group, that keeps small groups."""
    chosen = np.zeros(len(labels), bool)
    for group in range(labels.max() + 1):
        members = np.flatnonzero(labels == group)
        step = min(len(labels) // size, len(members) // _PILOT_ROWS_A_GROUP)
        chosen[members[:: max(step, 1)]] = True
    return chosen
