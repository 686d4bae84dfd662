"""Plain and trimmed k-means."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from tandemclust._core.blocks import in_memory, map_blocks, sample_rows
from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal
from tandemclust._core.settings import check_count
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust.cluster.base import CentreClusterer, WeightedClusterer, weighted_total
from tandemclust.kernels.lloyd import SEARCH_ROWS, Search, count_kept, trimming_cutoff
from tandemclust.kernels.polish import polish


class KMeansClustering(WeightedClusterer, CentreClusterer):
    """k-means: the centres with the least sum of squared distances to their rows.

    The most promising third of `n_init` k-means++ starts are finished, and the best is polished by
    moving border rows and single centres. Above 20,000 rows this is done on a sample, and finished
    on all rows.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    n_init : int, default=10
        The number of starts.
    random_state : int, RandomState or None, default=None
        The seed of the starts.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, p)
        The groups' means.
    labels_ : ndarray of shape (n,)
        Each row's group, numbered from 0 by decreasing size.
    inertia_ : float
        The sum of squared distances to the nearest centre.

    See Also
    --------
    TrimmedKMeans : The same without the rows that fit worst.
    MixtureClustering : For groups of other shapes than spheres of one size.

    Examples
    --------
    >>> from tandemclust import KMeansClustering
    >>> X = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [9.0, 9.0], [9.0, 10.0]]
    >>> KMeansClustering(2, random_state=0).fit_predict(X).tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self, n_clusters: int | None = None, *, n_init: int = 10, random_state: Seed = None
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.random_state = random_state

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        scores, restore = _in_own_span(rows)
        search = Search(sample_rows(scores, SEARCH_ROWS, rng), rng)
        n_starts = check_count("n_init", self.n_init)
        centres = polish(search, search.from_seeds(n_groups, n_starts, max(n_starts // 3, 3)))
        self.cluster_centers_ = restore(search.finish(scores, centres)[0])

    def _fit_weighted(
        self, copies: Array, n_groups: int, rng: np.random.RandomState, rows: Rows, weights: Array
    ) -> None:
        self._fit(copies, n_groups, rng)
        search = Search(copies[:: len(copies) // 100 + 1], rng)
        self.cluster_centers_ = search.finish(rows, self.cluster_centers_, weights=weights)[0]

    def _describe(self, rows: Rows, weights: Array | None) -> None:
        self._label(rows, self.cluster_centers_, weights)
        self.inertia_ = weighted_total(self._losses, rows, weights)


class TrimmedKMeans(WeightedClusterer, CentreClusterer):
    """k-means on the floor(n (1 - alpha)) rows that suit it best (Cuesta-Albertos et al. 1997).

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    alpha : float, default=0.05
        The share of rows to trim, at least 0 and below 1.
    n_init : int, default=100
        The number of starts. The best few are run to the end, and the best is polished.
    random_state : int, RandomState or None, default=None
        The seed of the starts.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, p)
        The means of the rows kept.
    labels_ : ndarray of shape (n,)
        Each row's group, numbered from 0 by decreasing size. Trimmed rows have their nearest
        group too.
    outliers_ : ndarray of shape (n,)
        A mask of the trimmed rows.
    cutoff_ : float
        The squared distance beyond which a row is trimmed.
    inertia_ : float
        The sum of squared distances over the rows kept.

    Examples
    --------
    >>> from tandemclust import TrimmedKMeans
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [500.0]]
    >>> model = TrimmedKMeans(2, alpha=0.1, random_state=0).fit(X)
    >>> model.cluster_centers_.ravel().tolist(), model.outliers_.nonzero()[0].tolist()
    ([1.0, 10.5], [5])
    """

    cutoff_: float

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        alpha: float = 0.05,
        n_init: int = 100,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.alpha = alpha
        self.n_init = n_init
        self.random_state = random_state

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        if not (isinstance(self.alpha, Real) and 0 <= self.alpha < 1):
            raise InputError(f"alpha must be at least 0 and below 1, not {self.alpha!r}.")
        if (n_kept := count_kept(len(rows), self.alpha)) < n_groups:
            raise InputError(f"Trimming leaves {n_kept} rows, too few for {n_groups} groups.")
        scores, restore = _in_own_span(rows)
        search = Search(sample_rows(scores, SEARCH_ROWS, rng), rng, trim=self.alpha)
        centres = search.from_seeds(n_groups, check_count("n_init", self.n_init), n_finalists=10)
        centres = polish(search, centres, rugged=True)
        self.cluster_centers_ = restore(search.finish(scores, centres)[0])
        self.cutoff_ = trimming_cutoff(rows, self.cluster_centers_, self.alpha)

    def _describe(self, rows: Rows, weights: Array | None) -> None:
        self._label(rows, self.cluster_centers_, weights)
        self.outliers_ = map_blocks(self._is_trimmed, rows)
        self.inertia_ = weighted_total(self._kept_losses, rows, weights)

    def predict_outliers(self, X: TableLike) -> Rows:
        """Whether each row is as far from every centre as the trimmed rows were."""
        return self._map_rows(self._is_trimmed, X)

    def least_log_density(self) -> float:
        # The margin keeps the farthest row that was kept, whatever the rounding.
        return -0.5 * self.cutoff_ * (1 + 1e-9)

    def _is_trimmed(self, block: Array) -> Array:
        return self._losses(block) > self.cutoff_

    def _kept_losses(self, block: Array) -> Array:
        losses = self._losses(block)
        return np.where(losses <= self.cutoff_, losses, 0.0)


def _in_own_span(X: Rows) -> tuple[Rows, Callable[[Array], Array]]:
    """A wide table in n coordinates that keep its distances, and the way back for centres."""
    if X.shape[1] < max(2 * len(X), 100):
        return X, lambda centres: centres
    rows = in_memory(X)
    origin = np.median(rows[:9], axis=0)
    centred = rows - origin
    products = centred @ centred.T
    # At unit length, a gross outlier cannot drown the other rows in rounding.
    lengths = np.sqrt(products.diagonal())[:, None]
    weights = reciprocal(lengths)
    values, vectors = np.linalg.eigh(products * weights * weights.T)
    real = values >= 1e-12 * values[-1]
    roots, vectors = np.sqrt(np.maximum(values[real], 1e-300)), vectors[:, real]
    back = weights * vectors / roots
    return lengths * vectors * roots, lambda centres: origin + centres @ back.T @ centred
