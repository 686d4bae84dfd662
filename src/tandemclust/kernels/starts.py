"""Quick clusterings of scores, as starts for EM."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.linalg import eigh

from tandemclust._core.blocks import sample_rows
from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.kernels.lloyd import Search
from tandemclust.kernels.polish import polish

_KMEANS_ROWS = 2000
_FEW_GROUPS = 10
# Methods that compare all pairs of rows see this many.
PAIRWISE_ROWS = 1000
_GRAPH_NEIGHBOURS = 10
_PILOT_ROWS_A_GROUP = 30


def kmeans_start(scores: Array, rng: np.random.RandomState, n_groups: int) -> Array:
    some = sample_rows(scores, _KMEANS_ROWS, rng)
    return nearest_centres(scores, kmeans_centres(some, rng, n_groups, n_starts=16))


def kmeans_centres(rows: Array, rng: np.random.RandomState, n_groups: int, n_starts: int) -> Array:
    """Of many groups, the best start still puts two centres in one, which EM would not undo."""
    search, many = Search(rows, rng), n_groups > _FEW_GROUPS
    n_starts = min(n_starts, 5) if many else n_starts
    centres = search.from_seeds(n_groups, n_starts, n_finalists=n_starts // 5)
    return polish(search, centres) if many else centres


def ward_start(scores: Array, rng: np.random.RandomState, n_groups: int) -> Array:
    some = sample_rows(scores, PAIRWISE_ROWS, rng)
    return _extend(scores, some, fcluster(ward(some), n_groups, "maxclust") - 1)


def nearest_centres(rows: Array, centres: Array) -> Array:
    return _squared_distances(rows, centres).argmin(axis=1)


def graph_start(scores: Array, rng: np.random.RandomState, n_groups: int) -> Array:
    """Spectral clustering of the graph of nearest neighbours, which follows curved groups."""
    some = sample_rows(scores, PAIRWISE_ROWS, rng)
    size, count = len(some), min(_GRAPH_NEIGHBOURS + 1, len(some))
    nearest = np.argpartition(_squared_distances(some, some), count - 1, axis=1)[:, :count]
    # A faint link between all rows keeps a few stragglers from taking a group.
    links = np.full((size, size), 1 / size)
    np.put_along_axis(links, nearest, 1.0, axis=1)
    links += links.T
    scale = links.sum(axis=1) ** -0.5
    leading = eigh(links * scale * scale[:, None], subset_by_index=[size - n_groups, size - 1])[1]
    leading /= np.sqrt(squared_norms(leading))[:, None]
    return _extend(scores, some, kmeans_start(leading, rng, n_groups))


def pilot_rows(labels: Array, size: int) -> Array:
    """A mask of about `size` rows, evenly spaced in each group, that keeps small groups."""
    chosen = np.zeros(len(labels), bool)
    for group in range(labels.max() + 1):
        members = np.flatnonzero(labels == group)
        step = min(len(labels) // size, len(members) // _PILOT_ROWS_A_GROUP)
        chosen[members[:: max(step, 1)]] = True
    return chosen


def _extend(scores: Array, some: Array, labels: Array) -> Array:
    """Give every row the label of the nearest among `some`."""
    if len(some) == len(scores):
        return labels
    tiles = np.array_split(scores, len(scores) // 256)
    return np.concatenate([labels[nearest_centres(tile, some)] for tile in tiles])


def _squared_distances(rows: Array, others: Array) -> Array:
    """Less each row's own squared length, which does not change which is nearest."""
    return rows @ (-2 * others.T) + squared_norms(others)
