"""What all clusterers share: checks on their settings, and groups numbered by size."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state

from tandemclust._core.blocks import PickledWithoutLazyRows, in_memory, map_blocks, sum_blocks
from tandemclust._core.settings import check_count
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust.kernels.distinct import check_distinct_rows
from tandemclust.model.components import Prototypes
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.sampling import MOST_COPIES, are_whole, bounded_sample
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import checked_weights
from tandemclust.schema.frames import is_lazy_frame
from tandemclust.schema.validation import answer_rows, check_rows

# Few rows have many optima that are about as good, and their order should not pick one.
_SORTED_ROWS = 1000


class Clusterer(PickledWithoutLazyRows, ClusterMixin, BaseEstimator):
    """A clusterer whose `labels_` are its predictions, numbered by decreasing size."""

    n_clusters: int | None
    random_state: Seed

    # Set by a clusterer that takes columns of other kinds than measurements.
    schema_: Schema | None = None

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the groups.

        Parameters
        ----------
        X : array or data frame of shape (n, p)
            The rows, in memory or in Dask, with no missing cell.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        rows, n_groups = check_rows(self, X, reset=True), self._n_groups()
        check_distinct_rows(rows, n_groups)
        with one_blas_thread(rows):
            self._fit(rows, n_groups, check_random_state(self.random_state))
        return self._with_index_of(X)

    def predict(self, X: TableLike) -> Rows:
        """The group of each row. Lazy if X is."""
        return self._map_rows(self._assign, X)

    def as_rung(self) -> Rung:
        """The fitted groups as a predictor that needs no scikit-learn, for a recipe's model."""
        raise NotImplementedError

    def least_log_density(self) -> float | None:
        """The `log_density` of that rung below which the fit sets a row aside, if it does."""
        return None

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        raise NotImplementedError

    def _assign(self, block: Array) -> Array:
        raise NotImplementedError

    def _reorder(self, order: Array) -> None:
        raise NotImplementedError

    def _map_rows(self, function: Callable[[Array], Array], X: TableLike) -> Rows:
        return answer_rows(self, function, X, self.schema_)

    def _n_groups(self) -> int:
        return 2 if self.n_clusters is None else check_count("n_clusters", self.n_clusters)

    def _label(self, rows: Rows, centres: Array, weights: Array | None = None) -> None:
        sizes = group_sizes(self._assign, rows, len(centres), weights)
        self._reorder(order_by_size(sizes, centres))
        self.labels_ = map_blocks(self._assign, rows)

    def _with_index_of(self, X: TableLike) -> Self:
        """The answers for a Dask frame carry its index."""
        if is_lazy_frame(X):
            self.labels_ = self.predict(X)
            if hasattr(self, "outliers_"):
                self.outliers_ = self.predict_outliers(X)
        return self


class WeightedClusterer(Clusterer):
    """A clusterer that takes row weights. It searches among copies of the rows in proportion."""

    def fit(self, X: TableLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the groups.

        Parameters
        ----------
        X : array or data frame of shape (n, p)
            The rows, in memory or in Dask.
        y : None
            Ignored.
        sample_weight : array of shape (n,) or None, default=None
            How much each row counts. A whole number equals that many copies of the row.

        Returns
        -------
        self
        """
        (rows, weights), n_groups = self._read(X, sample_weight), self._n_groups()
        weights = None if weights is None else in_memory(weights)
        copies = rows if weights is None else bounded_sample(rows, weights, MOST_COPIES, 0)
        check_distinct_rows(copies, n_groups)
        if len(copies) <= _SORTED_ROWS:
            copies = in_memory(copies)
            copies = copies[np.lexsort(copies.T[7::-1])]
        rng = check_random_state(self.random_state)
        with one_blas_thread(rows):
            if weights is None or (are_whole(weights) and len(copies) == weights.sum()):
                self._fit(copies, n_groups, rng)
            else:
                self._fit_weighted(copies, n_groups, rng, rows, weights)
            self._describe(rows, weights)
        return self._with_index_of(X)

    def _read(self, X: TableLike, sample_weight: Any) -> tuple[Rows, Rows | None]:
        rows = check_rows(self, X, reset=True)
        return rows, checked_weights(sample_weight, rows)

    def _fit_weighted(
        self, copies: Array, n_groups: int, rng: np.random.RandomState, rows: Rows, weights: Array
    ) -> None:
        """Fit rows whose weights the copies only come near."""
        self._fit(copies, n_groups, rng)

    def _describe(self, rows: Rows, weights: Array | None) -> None:
        """Number the groups by size, and set the attributes that describe these rows."""
        raise NotImplementedError


class CentreClusterer(Clusterer):
    """A clusterer that gives each row to the nearest of `cluster_centers_`."""

    cluster_centers_: Array

    def as_rung(self) -> Rung:
        centres = self.cluster_centers_
        return Rung((), Prototypes(centres), np.arange(len(centres)), ())

    def _squared_distances(self, block: Array) -> Array:
        return cdist(self.cluster_centers_, block, "sqeuclidean")

    def _assign(self, block: Array) -> Array:
        return self._squared_distances(block).argmin(axis=0)

    def _losses(self, block: Array) -> Array:
        return self._squared_distances(block).min(axis=0)

    def _reorder(self, order: Array) -> None:
        self.cluster_centers_ = self.cluster_centers_[order]


def group_sizes(
    assign: Callable[[Array], Array], rows: Rows, n_groups: int, weights: Array | None = None
) -> Array:
    """How many of the rows, or how much of their weight, `assign` gives to each group."""

    return sum_blocks(lambda block, own: np.bincount(assign(block), own, n_groups), rows, weights)


def weighted_total(losses: Callable[[Array], Array], rows: Rows, weights: Array | None) -> float:
    """The weighted sum of `losses(block)`, which has an entry for each row."""
    if weights is None:
        return float(sum_blocks(lambda block: losses(block).sum(), rows))
    return float(sum_blocks(lambda block, own: losses(block) @ own, rows, weights))


def order_by_size(sizes: Array, centres: Array) -> Array:
    """The groups by decreasing size, and equal ones by their centres."""
    return np.lexsort([*centres.T[2::-1], -sizes])
