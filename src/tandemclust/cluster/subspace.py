"""Reduced and Factorial k-means, which look for the groups and their subspace together."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from tandemclust._core.blocks import map_blocks, sample_rows
from tandemclust._core.errors import FitError
from tandemclust._core.linalg import orient, reciprocal, squared_norms
from tandemclust._core.settings import check_count
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust._core.whitening import whiten
from tandemclust.cluster.base import CentreClusterer, WeightedClusterer, weighted_total
from tandemclust.kernels.lloyd import SEARCH_ROWS, Search, Update, group_means
from tandemclust.kernels.polish import polish
from tandemclust.kernels.subspace import factorial_means, reduced_means
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.mixed import fit_mixed_coding
from tandemclust.preprocessing.steps import Linear, Steps, apply_steps
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.frames import as_pandas, is_frame
from tandemclust.schema.validation import column_names, fit_dataset, warn_of_unseen


class _SubspaceKMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, WeightedClusterer, CentreClusterer
):
    """Both methods work on principal components; `total` is their matrix of cross-products."""

    takes_dataset = True
    _rugged = False
    # From a table with categories to the columns of Z: its indicators, and its filling.
    coding_: Any = ()

    def __init__(
        self,
        n_clusters: int | None = None,
        n_components: int | None = None,
        *,
        standardize: bool = True,
        n_init: int = 30,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_components = n_components
        self.standardize = standardize
        self.n_init = n_init
        self.random_state = random_state

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        n_axes = max(n_groups - 1, 1) if self.n_components is None else self.n_components
        basis, variances = self._principal_axes(rows)
        n_axes = min(check_count("n_components", n_axes), len(basis))
        scores = map_blocks(lambda block: self._scaled(block) @ basis.T, rows)
        total = np.diag(variances * (len(rows) - 1))
        self._check_shape(len(rows), len(basis), n_groups)

        sample = sample_rows(scores, SEARCH_ROWS, rng)
        search = Search(sample, rng, self._update(sample.T @ sample, n_axes))
        n_starts = check_count("n_init", self.n_init)
        centres = search.from_seeds(n_groups, n_starts, max(5, n_starts // 3))
        centres = polish(search, centres, patience=2, rugged=self._rugged)
        sums = search.finish(scores, centres, self._update(total, n_axes))[1]
        axes = np.linalg.eigh(self._criterion(total, _between(sums[0])))[1][:, :n_axes]

        weights = orient(axes.T @ basis * reciprocal(self.scale_), rows, self.mean_)
        self.components_ = weights * self.scale_
        means = group_means(sums, total.trace())[0][0]
        self.cluster_centers_ = means @ basis @ self.components_.T

    def _read(self, X: TableLike, sample_weight: Any) -> tuple[Rows, Rows | None]:
        self.schema_, self.coding_ = None, ()
        if not (isinstance(X, Dataset) or _has_words(X)):
            return super()._read(X, sample_weight)
        dataset = fit_dataset(self, X, use_categories=True, sample_weight=sample_weight)
        coding = fit_mixed_coding(dataset.values, dataset.schema.columns, dataset.weights)
        self.schema_, self.coding_, self.terms_ = dataset.schema, coding.steps, coding.names
        return map_blocks(partial(apply_steps, coding.steps), dataset.values), dataset.weights

    def _describe(self, rows: Rows, weights: Array | None) -> None:
        self._label(rows, self.cluster_centers_, weights)
        self.inertia_ = weighted_total(self._losses, rows, weights)

    def _map_rows(self, function: Callable[[Array], Array], X: TableLike) -> Rows:
        if self.schema_ is not None:
            warn_of_unseen(self.schema_, X)
        coding = self.coding_
        return super()._map_rows(lambda block: function(apply_steps(coding, block)), X)

    def transform(self, X: TableLike) -> Rows:
        """The coordinates of the rows in the subspace. Lazy if X is."""
        return self._map_rows(self._project, X)

    def as_steps(self) -> Steps:
        """`transform` as steps that need no scikit-learn, for a recipe's model."""
        return (*self.coding_, Linear(self.mean_, (self.components_ * reciprocal(self.scale_)).T))

    def as_rung(self) -> Rung:
        steps = self.as_steps()
        return replace(super().as_rung(), steps=steps, picture=steps)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _principal_axes(self, rows: Rows) -> tuple[Array, Array]:
        """An orthonormal basis of the scaled rows' span, and the variances along it."""
        whitening = whiten(rows)
        is_level = ~np.isnan(self.coding_[0].codes) if self.coding_ else np.zeros(1, bool)
        names = self.terms_ if self.coding_ else column_names(self)
        # A category's indicators always depend on each other.
        self.notes_ = whitening.dropped(names, dependent=not is_level.any())
        self.mean_ = whitening.location
        self.scale_ = whitening.scale if self.standardize else np.ones_like(self.mean_)
        if is_level.any():
            shares = np.abs(self.mean_) * len(rows) / (len(rows) - 1)
            self.scale_ = np.where(is_level, np.sqrt(shares), self.scale_)
        root = whitening.inverse * reciprocal(self.scale_)
        if self.standardize and not is_level.any():
            return root / whitening.spread[:, None], whitening.spread**2
        _, spread, basis = np.linalg.svd(root, full_matrices=False)
        return basis, spread**2

    def _scaled(self, block: Array) -> Array:
        return (block - self.mean_) * reciprocal(self.scale_)

    def _project(self, block: Array) -> Array:
        return self._scaled(block) @ self.components_.T

    def _squared_distances(self, block: Array) -> Array:
        return super()._squared_distances(self._project(block))

    def _check_shape(self, n_rows: int, rank: int, n_groups: int) -> None:
        """Refuse a table on which the method means nothing."""

    def _criterion(self, total: Array, between: Array) -> Array:
        """The matrix whose eigenvectors of least eigenvalue are the best axes for a partition."""
        raise NotImplementedError

    def _update(self, total: Array, n_axes: int) -> Update:
        """Gives the group means projected onto each start's best subspace, and the losses."""
        raise NotImplementedError


class ReducedKMeans(_SubspaceKMeans):
    """k-means with centres confined to a subspace: min |Z - U M A'|² (De Soete and Carroll 1994).

    With k - 1 components or more, the best partition is that of plain k-means.

    Z is X centred and scaled. A data frame may have columns of words, which enter Z as in `FAMD`.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    n_components : int or None, default=None
        The dimension of the subspace: k - 1 if None, and at most the rank of Z.
    standardize : bool, default=True
        Whether the columns of numbers get unit variances, as well as zero means.
    n_init : int, default=30
        The number of starts.
    random_state : int, RandomState or None, default=None
        The seed of the starts.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, p)
        A', with orthonormal rows. The coordinates are (X - mean_) / scale_ @ A.
    cluster_centers_ : ndarray of shape (n_clusters, n_components)
        M, the centres in those coordinates.
    mean_, scale_ : ndarray of shape (p,)
        What turns the columns, or the terms of a table with words, into Z.
    terms_ : list of str
        Only for a table with words: the numbers and levels that are the columns of Z.
    labels_ : ndarray of shape (n,)
        Each row's group, numbered from 0 by decreasing size.
    inertia_ : float
        The loss.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> from tandemclust import ReducedKMeans
    >>> X = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [9.0, 9.0], [9.0, 10.0]]
    >>> model = ReducedKMeans(2, random_state=0).fit(X)
    >>> model.labels_.tolist(), model.transform(X).shape
    ([0, 0, 0, 1, 1], (5, 1))
    """

    def _criterion(self, total: Array, between: Array) -> Array:
        # Axes that the centres do not need follow the largest remaining variance.
        return -between - 1e-9 * total

    def _update(self, total: Array, n_axes: int) -> Update:
        return partial(reduced_means, n_axes)

    def _losses(self, block: Array) -> Array:
        outside = self._scaled(block) - self._project(block) @ self.components_
        return super()._losses(block) + squared_norms(outside)


class FactorialKMeans(_SubspaceKMeans):
    """k-means in the subspace where groups are tightest: min |Z A - U M|² (Vichi and Kiers 2001).

    It is drawn to directions of little variance. Directions with none at all are left out.

    Z is X centred and scaled. A data frame may have columns of words, which enter Z as in `FAMD`.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    n_components : int or None, default=None
        The dimension of the subspace: k - 1 if None, and at most the rank of Z.
    standardize : bool, default=True
        Whether the columns of numbers get unit variances, as well as zero means.
    n_init : int, default=30
        The number of starts.
    random_state : int, RandomState or None, default=None
        The seed of the starts.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, p)
        A', with orthonormal rows. The coordinates are (X - mean_) / scale_ @ A.
    cluster_centers_ : ndarray of shape (n_clusters, n_components)
        M, the centres in those coordinates.
    mean_, scale_ : ndarray of shape (p,)
        What turns the columns, or the terms of a table with words, into Z.
    terms_ : list of str
        Only for a table with words: the numbers and levels that are the columns of Z.
    labels_ : ndarray of shape (n,)
        Each row's group, numbered from 0 by decreasing size.
    inertia_ : float
        The loss.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> from tandemclust import FactorialKMeans
    >>> X = [[x, side] for x in range(10) for side in (0.0, 1.0)]
    >>> model = FactorialKMeans(2, random_state=0).fit(X)
    >>> abs(model.components_).round(2).tolist()  # only the second column matters
    [[0.0, 1.0]]
    """

    _rugged = True

    def _check_shape(self, n_rows: int, rank: int, n_groups: int) -> None:
        if rank > max(n_rows - n_groups, 1):
            raise FitError(
                f"Factorial k-means needs more rows: with {n_rows} rows in {rank} dimensions, any "
                f"{n_groups} groups fit perfectly in some direction. Try Reduced k-means."
            )

    def _criterion(self, total: Array, between: Array) -> Array:
        return total - between

    def _update(self, total: Array, n_axes: int) -> Update:
        return partial(factorial_means, *np.linalg.eigh(total), n_axes)


def _has_words(X: TableLike) -> bool:
    return is_frame(X) and any(dtype.kind not in "fiub" for dtype in as_pandas(X).dtypes)


def _between(sums: Array) -> Array:
    return (sums[..., :-1] / np.maximum(sums[..., -1:], 1.0)).mT @ sums[..., :-1]
