"""Sparse k-means, which weights the columns while it finds the groups."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from tandemclust._core.blocks import sample_rows
from tandemclust._core.errors import FitError
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Rows, Seed
from tandemclust.cluster.base import CentreClusterer
from tandemclust.cluster.kmeans import KMeansClustering
from tandemclust.kernels.distinct import count_distinct_rows
from tandemclust.kernels.groups import group_centres
from tandemclust.kernels.lloyd import SEARCH_ROWS
from tandemclust.model.components import Prototypes
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.steps import ColumnSelection, Linear, Steps, apply_steps

_MAX_ITER = 15
_N_BOUNDS = 6


class SparseKMeans(CentreClusterer):
    """k-means that gives each column a weight, and most columns none.

    It maximises the weighted sum of the columns' between-group sums of squares, over partitions
    and over weights w >= 0 with sum(w²) <= 1 and sum(w) <= `bound`. The columns are taken in the
    units that they come in. Above 20,000 rows it is fitted to a sample.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    bound : float or None, default=None
        The limit on the sum of the weights, at least 1. At least about `bound` ** 2 columns get
        a weight. None tries six bounds up to the square root of the number of columns, and takes
        the smallest whose gap statistic is within one standard deviation of the best.
    n_permutations : int, default=5
        The number of tables with shuffled columns behind the gap statistic. Not used if `bound`
        is given.
    n_init : int, default=10
        The number of starts of each k-means.
    random_state : int, RandomState or None, default=None
        The seed of the starts and the shuffles.

    Attributes
    ----------
    weights_ : ndarray of shape (n_features,)
        Each column's weight in the squared distance.
    bound_ : float
        The bound that was given or chosen.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The group means, in all the columns.
    labels_ : ndarray of shape (n_samples,)
        Each row's group. The largest group is 0.

    See Also
    --------
    AutoTandem : Chooses the columns, the scaling and the number of groups itself.
    KMeansClustering : k-means with every column at the same weight.

    References
    ----------
    Witten, D. M. and Tibshirani, R. (2010). A framework for feature selection in clustering.
    Journal of the American Statistical Association 105, 713-726.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust import SparseKMeans
    >>> X = np.random.default_rng(0).normal(size=(60, 200))
    >>> X[:20, :4] += 4
    >>> model = SparseKMeans(2, bound=1.9, random_state=0).fit(X)
    >>> np.flatnonzero(model.weights_).tolist(), np.bincount(model.labels_).tolist()
    ([0, 1, 2, 3], [40, 20])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        bound: float | None = None,
        n_permutations: int = 5,
        n_init: int = 10,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.bound = bound
        self.n_permutations = n_permutations
        self.n_init = n_init
        self.random_state = random_state

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        sample = sample_rows(rows, SEARCH_ROWS, rng)
        mean = sample.mean(axis=0)
        centred, kmeans = sample - mean, KMeansClustering(n_groups, n_init=self.n_init)
        kmeans.set_params(random_state=rng)
        if self.bound is None:
            best = _by_gap(centred, kmeans, check_count("n_permutations", self.n_permutations), rng)
        else:
            check_number("bound", self.bound, 1)
            (best,) = _path(centred, kmeans, np.array([self.bound]))
        self.bound_, self.weights_ = best.bound, best.weights
        self.cluster_centers_ = best.centres + mean
        if count_distinct_rows(best.centres[:, best.weights > 0], n_groups) < n_groups:
            raise FitError(
                f"The columns that a bound of {best.bound:.3g} leaves cannot tell {n_groups} "
                "groups apart. Raise the bound."
            )
        self._label(rows, self.cluster_centers_)

    def as_rung(self) -> Rung:
        steps = self._weighting()
        centres = apply_steps(steps, self.cluster_centers_)
        return Rung(steps, Prototypes(centres), np.arange(len(centres)), ())

    def _weighting(self) -> Steps:
        used = np.flatnonzero(self.weights_)
        return ColumnSelection(used), Linear(np.zeros(len(used)), np.sqrt(self.weights_[used]))

    def _squared_distances(self, block: Array) -> Array:
        steps = self._weighting()
        centres, rows = apply_steps(steps, self.cluster_centers_), apply_steps(steps, block)
        return cdist(centres, rows, "sqeuclidean")


class _Solution(NamedTuple):
    objective: float
    bound: float
    weights: Array
    centres: Array


def bounded_weights(gains: Array, bound: float) -> Array:
    """The w >= 0 of unit length and a sum of at most `bound` that maximises w @ gains."""
    if not gains.any():
        gains = np.ones_like(gains)
    gains = gains / gains.max()
    if gains.sum() <= bound * np.linalg.norm(gains):
        return gains / np.linalg.norm(gains)
    low, high = 0.0, 1 - 1e-12
    for _ in range(45):
        excess = gains[gains > (middle := (low + high) / 2)] - middle
        too_many = excess.sum() > bound * np.linalg.norm(excess)
        low, high = (middle, high) if too_many else (low, middle)
    weights = np.maximum(gains - high, 0)
    # Columns that tie for the best can pass the bound together, and then share it.
    return weights / max(float(np.linalg.norm(weights)), weights.sum() / bound)


def _path(centred: Array, kmeans: KMeansClustering, bounds: Array) -> list[_Solution]:
    """A solution for each bound, all from the partition that equal weights give."""
    start = kmeans.fit(centred).labels_
    return [_alternate(centred, kmeans, start, bound) for bound in bounds.tolist()]


def _alternate(centred: Array, kmeans: KMeansClustering, labels: Array, bound: float) -> _Solution:
    best = _weigh(centred, labels, bound)
    for _ in range(_MAX_ITER):
        used = np.flatnonzero(best.weights)
        weighted, n_groups = centred[:, used] * np.sqrt(best.weights[used]), len(best.centres)
        if count_distinct_rows(weighted, n_groups) < n_groups:
            break
        later = _weigh(centred, kmeans.fit(weighted).labels_, bound)
        if later.objective <= best.objective * (1 + 1e-9):
            break
        best = later
    return best


def _weigh(centred: Array, labels: Array, bound: float) -> _Solution:
    centres = group_centres(centred, labels)
    between = np.bincount(labels) @ centres**2
    weights = bounded_weights(between, bound)
    return _Solution(float(weights @ between), bound, weights, centres)


def _by_gap(
    centred: Array, kmeans: KMeansClustering, n_permutations: int, rng: np.random.RandomState
) -> _Solution:
    """The sparsest solution that beats tables of shuffled columns by about as much as any."""
    bounds = np.geomspace(1.2, max(np.sqrt(centred.shape[1]), 1.2), _N_BOUNDS)
    solutions = _path(centred, kmeans, bounds)
    shuffler = np.random.default_rng(rng.randint(1 << 30))
    tables = (shuffler.permuted(centred, axis=0) for _ in range(n_permutations))
    paths = [
        _path(table, kmeans, bounds)
        for table in tables
        if count_distinct_rows(table, kmeans.n_clusters or 2) == kmeans.n_clusters
    ]
    if not paths:
        return solutions[-1]
    logs = np.log([[one.objective + 1e-300 for one in path] for path in (solutions, *paths)])
    gaps = logs[0] - logs[1:].mean(axis=0)
    return solutions[np.argmax(gaps >= gaps.max() - logs[1:, gaps.argmax()].std())]
