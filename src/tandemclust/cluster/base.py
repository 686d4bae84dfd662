"""What all clusterers share: checks on their settings, and groups numbered by size."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state

from tandemclust._core.blocks import in_memory, map_blocks, sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.settings import check_count
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust.model.components import Prototypes
from tandemclust.model.rung import Rung
from tandemclust.schema.frames import is_lazy_frame
from tandemclust.schema.validation import answer_rows, check_rows


class Clusterer(ClusterMixin, BaseEstimator):
    """A clusterer whose `labels_` are its predictions, numbered by decreasing size."""

    n_clusters: int | None
    random_state: Seed

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the groups. `y` is ignored."""
        rows, n_groups = self._check_fit(X)
        with one_blas_thread(rows):
            self._fit(rows, n_groups, check_random_state(self.random_state))
        if is_lazy_frame(X):  # These carry the frame's index.
            self.labels_ = self.predict(X)
            if hasattr(self, "outliers_"):
                self.outliers_ = self.predict_outliers(X)
        return self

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
        return answer_rows(self, function, X)

    def _check_fit(self, X: TableLike) -> tuple[Rows, int]:
        rows = check_rows(self, X, reset=True, allow_lazy=True)
        n_groups = 2 if self.n_clusters is None else check_count("n_clusters", self.n_clusters)
        check_distinct_rows(rows, n_groups)
        return rows, n_groups

    def _label(self, rows: Rows, centres: Array) -> None:
        self._reorder(order_by_size(group_sizes(self._assign, rows, len(centres)), centres))
        self.labels_ = map_blocks(self._assign, rows)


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

    def _reorder(self, order: Array) -> None:
        self.cluster_centers_ = self.cluster_centers_[order]


def group_sizes(assign: Callable[[Array], Array], rows: Rows, n_groups: int) -> Array:
    """How many of the rows `assign` gives to each group."""
    return sum_blocks(lambda block: np.bincount(assign(block), minlength=n_groups), rows)


def order_by_size(sizes: Array, centres: Array) -> Array:
    """The groups by decreasing size, and equal ones by their centres."""
    return np.lexsort([*centres.T[2::-1], -sizes])


def check_distinct_rows(X: Rows, n_groups: int) -> None:
    """Refuse more groups than there are distinct rows."""
    if (distinct := count_distinct_rows(X, n_groups)) < n_groups:
        raise InputError(
            f"{n_groups} groups were asked for, but the number of distinct rows is {distinct}."
        )


def count_distinct_rows(X: Rows, most: int) -> int:
    """The number of distinct rows, or `most` if there are at least that many."""

    def distinct(block: Array) -> set[bytes]:
        # Adding zero turns -0.0 into 0.0.
        return set(map(bytes, np.ascontiguousarray(block + 0.0)))

    found = distinct(in_memory(X[: 2 * most]))
    if len(found) < most:
        found = sum_blocks(
            lambda block: set(list(distinct(block))[:most]), X, combine=lambda a, b: a | b
        )
    return min(len(found), most)
