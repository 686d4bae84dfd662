"""The estimator that searches for the subspace in which the groups separate."""

from itertools import islice

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from tandemclust._core.blocks import sample_rows
from tandemclust._core.errors import FitError
from tandemclust._core.linalg import orient
from tandemclust._core.settings import check_number
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust._core.whitening import whiten
from tandemclust.cluster.base import Clusterer
from tandemclust.kernels.discriminant import discriminant_axes
from tandemclust.kernels.pursuit_splits import TIED_T, grow_partitions
from tandemclust.kernels.scattered import scattered_rows
from tandemclust.kernels.starts import kmeans_start
from tandemclust.mixture.density import Mixture
from tandemclust.mixture.em import estimate, run_em
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.steps import Linear, Steps
from tandemclust.scatter.base import WhitenedRows
from tandemclust.schema.validation import column_names

_SAMPLE_ROWS = 50_000


class ClusterPursuit(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """An affine invariant search for the directions that separate the groups.

    The rows are whitened and split one group at a time. Each split is the best of many
    fixed-point searches for a direction with a valley, polished by EM with t components that share
    one covariance. The coordinates are the k - 1 discriminant directions of the result. The
    search sees at most 50,000 rows, and the estimate is finished on all of them.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    effort : float, default=1.0
        Multiplies the number of starts. The search stops early at a clear split, so a higher
        effort costs time only where the groups are hard to find, or absent.
    random_state : int, RandomState or None, default=None
        The seed of the starts.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Each row's group, numbered from 0 by decreasing size.
    components_ : ndarray of shape (n_clusters - 1, p)
        The coordinates are (X - location_) @ components_.T.
    location_ : ndarray of shape (p,)
        The mean of the searched rows.
    mixture_ : Mixture
        The groups as a mixture in the whitened columns.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> from tandemclust import ClusterPursuit
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> X, groups = make_hidden_clusters(300, 8, random_state=0)
    >>> from tandemclust.metrics import adjusted_rand_score
    >>> labels = ClusterPursuit(3, random_state=0).fit_predict(X)
    >>> bool(adjusted_rand_score(groups, labels) > 0.95)
    True
    """

    def __init__(
        self, n_clusters: int | None = None, *, effort: float = 1.0, random_state: Seed = None
    ) -> None:
        self.n_clusters = n_clusters
        self.effort = effort
        self.random_state = random_state

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        check_number("effort", self.effort, 0.01, 1e4)
        sample = sample_rows(rows, _SAMPLE_ROWS, rng)
        sample = sample[~scattered_rows(sample)]
        whitening, names = whiten(sample), column_names(self)
        WhitenedRows(sample, whitening, names).require_tall("Pursuit")
        self.location_, self.whitener_ = whitening.location, whitening.matrix
        self.notes_ = whitening.dropped(names)

        self.mixture_ = self._search(whitening.apply(sample), n_groups, rng)
        if len(rows) > _SAMPLE_ROWS:
            self.mixture_ = estimate(whitening.apply(rows), self.mixture_, TIED_T)
        axes = discriminant_axes(self.mixture_) if n_groups > 1 else np.eye(whitening.rank, 1)
        self.components_ = orient((self.whitener_ @ axes).T, sample, self.location_)
        self._label(rows, self.mixture_.means @ whitening.inverse @ self.components_.T)

    def transform(self, X: TableLike) -> Rows:
        """The discriminant coordinates, in units of the spread within a group. Lazy if X is."""
        return self._map_rows(lambda block: (block - self.location_) @ self.components_.T, X)

    def predict_proba(self, X: TableLike) -> Rows:
        """The probability of each group. Lazy if X is."""
        return self._map_rows(lambda block: self.mixture_.posteriors(self._whitened(block)), X)

    def as_steps(self) -> Steps:
        """`transform` as steps that need no scikit-learn, for a recipe's model."""
        return (Linear(self.location_, self.components_.T),)

    def as_rung(self) -> Rung:
        steps, groups = (Linear(self.location_, self.whitener_),), len(self.mixture_.weights)
        return Rung(steps, self.mixture_, np.arange(groups), self.as_steps())

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _search(self, Z: Array, n_groups: int, rng: np.random.RandomState) -> Mixture:
        fits = list(islice(grow_partitions(Z, rng, self.effort), n_groups - 1))
        if n_groups > 1 and len(fits) == n_groups - 1:
            return fits[-1]
        # One group needs no search, and the groups of a tiny table are too small to be cut.
        start = kmeans_start(Z, rng, n_groups)
        if len(np.unique(start)) < n_groups:
            raise FitError(f"Too many rows are alike to form {n_groups} groups. Ask for fewer.")
        return run_em(Z, start, TIED_T, max_iter=1).mixture

    def _whitened(self, block: Array) -> Array:
        return (block - self.location_) @ self.whitener_

    def _assign(self, block: Array) -> Array:
        return self.mixture_.labels(self._whitened(block))

    def _reorder(self, order: Array) -> None:
        self.mixture_ = self.mixture_.reordered(order)
