"""k-medoids by PAM's build and swap steps, with all the swaps of a pass priced together."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from tandemclust._core.blocks import sample_rows, sum_blocks
from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array, Rows, Seed
from tandemclust.cluster.base import CentreClusterer
from tandemclust.kernels.lloyd import lowest
from tandemclust.metrics.distances import distance_tiles, tile_slices

# The distances among this many rows (32 MB) are the largest square array that is ever held.
MATRIX_ROWS = 2000
# Beyond that, a pass over all the rows computes about this many distances, and keeps none.
_PASS_CELLS = 10**8
_CANDIDATE_POOL = 100_000


class KMedoids(CentreClusterer):
    """The k rows with the least sum of Euclidean distances to their groups.

    Up to 2,000 rows this is PAM (Kaufman and Rousseeuw 1990). Beyond that, PAM runs on a sample
    and swaps go on over all rows. Up to 10,000 rows every row is a candidate; after that, only
    those nearest to the groups' means.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    random_state : int, RandomState or None, default=None
        The seed of the samples of a long table.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, p)
        The medoids, which are rows of X.
    labels_ : ndarray of shape (n,)
        Each row's group, numbered from 0 by decreasing size.
    inertia_ : float
        The sum of distances, not squared, to the nearest medoid.

    Examples
    --------
    >>> from tandemclust import KMedoids
    >>> X = [[0.0], [1.0], [2.0], [3.0], [2.5], [10.0], [11.0], [15.0]]
    >>> KMedoids(2).fit(X).cluster_centers_.ravel().tolist()
    [2.0, 11.0]
    """

    def __init__(self, n_clusters: int | None = None, *, random_state: Seed = None) -> None:
        self.n_clusters = n_clusters
        self.random_state = random_state

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        sample = sample_rows(rows, max(MATRIX_ROWS, n_groups), rng)
        medoids = sample[_pam(sample, n_groups)]
        if len(sample) < len(rows):
            pool = sample_rows(rows, _CANDIDATE_POOL, rng)
            count = max(_PASS_CELLS // len(rows), 8 * n_groups)
            medoids = _swap_over_all_rows(rows, medoids, _central_rows(pool, medoids, count))
        self.cluster_centers_ = medoids
        self._label(rows, medoids)
        self.inertia_ = _total_distance(rows, medoids)


def _pam(rows: Array, n_groups: int) -> list[int]:
    distances = np.empty((len(rows), len(rows)))
    for part, tile in distance_tiles(rows, rows):
        distances[part] = tile
    tiles = [(part, distances[part]) for part in tile_slices(len(rows), len(rows))]
    ones, nearest = np.ones(len(rows)), np.full(len(rows), np.inf)
    medoids: list[int] = []
    for _ in range(n_groups):
        costs = np.concatenate([np.minimum(tile, nearest) @ ones for _, tile in tiles])
        medoids.append(lowest(costs))
        nearest = np.minimum(nearest, distances[medoids[-1]])
    while True:
        costs = _swap_costs(iter(tiles), distances[medoids])
        row, group = divmod(lowest(costs.ravel()), n_groups)
        if not costs[row, group] < distances[medoids].min(axis=0).sum() * (1 - 1e-10):
            return medoids
        medoids[group] = row


def _swap_over_all_rows(X: Rows, medoids: Array, candidates: Array) -> Array:
    """Make the best swap, and in the same pass every other medoid's best swap that still pays."""

    def price(block: Array) -> Array:
        return _swap_costs(distance_tiles(candidates, block), cdist(medoids, block))

    total, earlier = _total_distance(X, medoids), np.inf
    while total < earlier:
        costs, earlier = sum_blocks(price, X), total
        for group in np.argsort(costs.min(axis=0), kind="stable"):
            if costs[:, group].min() < earlier * (1 - 1e-10):
                trial = medoids.copy()
                trial[group] = candidates[lowest(costs[:, group])]
                if (lower := _total_distance(X, trial)) < total:
                    medoids, total = trial, lower
    return medoids


def _swap_costs(tiles: Iterator[tuple[slice, Array]], to_medoids: Array) -> Array:
    """The total distance if each candidate took each medoid's place, (candidates, k).

    A row falls back on its second nearest medoid only when its own is the one removed
    (Schubert and Rousseeuw 2021), so two products price all k swaps of a candidate.
    """
    padded = np.vstack([to_medoids, np.full(to_medoids.shape[1], np.inf)])
    first, second = np.partition(padded, 1, axis=0)[:2]
    own = (to_medoids.argmin(axis=0)[:, None] == np.arange(len(to_medoids))).astype(np.float64)
    others = 1 - own
    return np.concatenate(
        [np.minimum(tile, first) @ others + np.minimum(tile, second) @ own for _, tile in tiles]
    )


def _central_rows(pool: Array, medoids: Array, count: int) -> Array:
    """About `count` rows of the pool: those nearest to the mean of each group."""
    if len(pool) <= count:
        return pool
    labels = cdist(medoids, pool).argmin(axis=0)
    central = []
    for group in np.unique(labels):
        members = pool[labels == group]
        order = np.argsort(squared_norms(members - members.mean(axis=0)), kind="stable")
        central.append(members[order[: count // len(medoids)]])
    return np.concatenate(central)


def _total_distance(X: Rows, medoids: Array) -> float:
    return float(sum_blocks(lambda block: cdist(medoids, block).min(axis=0).sum(), X))
