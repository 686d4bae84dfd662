"""Principal components of Pearson's or a robust correlation matrix."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from tandemclust._core.blocks import in_memory, sum_blocks
from tandemclust._core.errors import ALL_CONSTANT, InputError
from tandemclust._core.linalg import column_sums, orient, reciprocal
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.parts import offer, resolve
from tandemclust._core.settings import check_count
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust._core.whitening import WELL_CONDITIONED, principal_axes
from tandemclust.preprocessing.sampling import MOST_COPIES, bounded_sample, counted_weights
from tandemclust.preprocessing.steps import Clipping, Steps
from tandemclust.reduce.projection import Projection
from tandemclust.scatter import Biweight
from tandemclust.scatter.biweight import pearson_correlation
from tandemclust.schema.dataset import checked_weights
from tandemclust.schema.validation import check_rows, column_names

_CLIPPED_AT = 2.0


class CorrelationPCA(Projection):
    """Standardise the columns and project them on the leading eigenvectors of their correlations.

    Parameters
    ----------
    correlation : str or Biweight, default="pearson"
        "pearson" uses means and standard deviations. "biweight", "biweight(breakdown=0.2)" or a
        `Biweight` uses medians and MADs. With more columns than rows, the biweight's scores take
        no cell as further than 2 scaled MADs from its median.
    n_components : int, float, "kaiser" or None, default=None
        A count, which the rank caps; a share of variance to reach, below 1; "kaiser" for the
        eigenvalues above 1, one at least; or None for all.
    max_components : int or None, default=None
        The most to keep, whatever `n_components` says.
    whiten : bool, default=False
        Divide each score by the root of its eigenvalue, for unit variance under Pearson.
    random_state : int, RandomState or None, default=None
        The seed of the biweight's sample of a long table.

    Attributes
    ----------
    correlation_ : ndarray of shape (p, p)
        The matrix, built when asked for, since a wide table's is large.
    eigenvalues_ : ndarray
        All its positive eigenvalues, decreasing.
    components_ : ndarray of shape (n_components_, p)
        The kept eigenvectors.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components_,)
        Their eigenvalues, and their shares of the total.
    location_, scale_ : ndarray of shape (p,)
        What standardises the columns.
    clipping_ : Clipping or None
        Those limits, as `low` and `high`, where they apply.
    n_components_ : int
        How many components were kept.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    See Also
    --------
    FAMD : The same for a table with categories.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from tandemclust import CorrelationPCA
    >>> pca = CorrelationPCA(n_components=0.9).fit(load_iris().data)
    >>> pca.explained_variance_ratio_.round(2).tolist()
    [0.73, 0.23]
    """

    _prefix = "PC"
    clipping_: Clipping | None = None

    def __init__(
        self,
        correlation: Any = "pearson",
        n_components: int | float | str | None = None,
        *,
        max_components: int | None = None,
        whiten: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.correlation = correlation
        self.n_components = n_components
        self.max_components = max_components
        self.whiten = whiten
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array or data frame of shape (n, p)
            The rows, in memory or in Dask, with no missing cell.
        y : None
            Ignored.
        sample_weight : array of shape (n,) or None, default=None
            Whole numbers count as that many copies of a row. Other weights are scaled to mean 1.

        Returns
        -------
        self
        """
        X = check_rows(self, X, reset=True)
        weights = checked_weights(sample_weight, X)
        with one_blas_thread(X):
            if weights is None:
                return self._fit(X, X, column_names(self))
            weights = counted_weights(weights)
            copies = bounded_sample(X, weights, MOST_COPIES, 0)
            return self._fit(copies, _with_moments(X, weights), column_names(self))

    def _fit(self, X: Rows, alike: Rows, names: list[str]) -> Self:
        """`alike` has the exact mean and covariance of the rows that X stands for."""
        biweight = self._biweight()
        if biweight is None:
            self._fit_pearson(alike, names)
            mean = self.location_
        else:
            self._fit_biweight(biweight, X, names)
            mean = sum_blocks(column_sums, X) / len(X)
        self.n_components_ = count = self._count()
        self.clipping_ = None
        if biweight is not None and len(X) < len(names):
            # Among so many cells every row has wild ones, which would decide its scores.
            reach = _CLIPPED_AT * self.scale_
            self.clipping_ = Clipping(self.location_ - reach, self.location_ + reach)
            # Correlations taken pair by pair have more positive eigenvalues than the rows' rank.
            self.n_components_ = count = min(count, len(X) - 1)
        self.selected_ = np.arange(count)
        self.explained_variance_ = self.eigenvalues_[:count]
        self.explained_variance_ratio_ = self.explained_variance_ / self.eigenvalues_.sum()
        weights = orient(self.axes_[:count] * reciprocal(self.scale_), X, mean)
        self.components_ = weights * self.scale_
        spread = np.sqrt(self.explained_variance_) if self.whiten else np.ones(count)
        self.weights_ = weights.T / spread
        self.mixing_ = self.components_ * self.scale_ * spread[:, None]
        return self

    def as_steps(self) -> Steps:
        """`transform` as steps that need no scikit-learn, for a recipe's model."""
        linear = super().as_steps()
        return linear if self.clipping_ is None else (self.clipping_, *linear)

    @property
    def correlation_(self) -> Array:
        root = self.axes_ * np.sqrt(self.eigenvalues_)[:, None]
        return pearson_correlation(root, np.ones(root.shape[1]))

    def _biweight(self) -> Biweight | None:
        """The biweight estimator to use, or None for Pearson's correlation."""
        if self.correlation == "pearson":
            return None
        named = isinstance(self.correlation, str) and self.correlation.startswith("biweight")
        if not (named or isinstance(self.correlation, Biweight)):
            raise InputError(f"correlation must be pearson or biweight, not {self.correlation!r}.")
        biweight = offer(resolve("scatter", self.correlation), random_state=self.random_state)
        return None if biweight.breakdown == 0 else biweight

    def _fit_pearson(self, X: Rows, names: list[str]) -> None:
        # Only a small component that is kept is worth a second pass over the rows.
        for rough in (self.n_components is not None or self.max_components is not None, False):
            found = principal_axes(X, rough=rough)
            self.eigenvalues_ = variances = found.spread**2
            if not rough or variances[self._count() - 1] > WELL_CONDITIONED * variances[0]:
                break
        self.location_, self.scale_ = found.location, found.scale
        self.axes_ = found.axes.T
        # That more columns than rows are dependent is no news.
        dependent = len(variances) < min(len(X) - 1, int(np.count_nonzero(self.scale_)))
        lost = dependent or not self.scale_.all()
        self.notes_ = found.whitening().dropped(names, dependent=dependent) if lost else []

    def _fit_biweight(self, biweight: Biweight, X: Rows, names: list[str]) -> None:
        biweight.fit_checked(X, names)
        self.location_, self.scale_ = biweight.location_, biweight.scale_
        self.notes_ = biweight.notes_
        varying = self.scale_ > 0
        if not varying.any():
            raise InputError(ALL_CONSTANT)
        if not varying.all():
            self.notes_.append(
                Note("constant-columns", f"Constant, so left out: {name_columns(names, ~varying)}.")
            )
        eigenvalues, axes = np.linalg.eigh(biweight.correlation_ * varying)
        positive = np.flatnonzero(eigenvalues > 1e-12 * eigenvalues[-1])[::-1]
        self.eigenvalues_, self.axes_ = eigenvalues[positive], axes.T[positive]

    def _count(self) -> int:
        wanted: Any = self.n_components
        count = rank = len(self.eigenvalues_)
        if wanted == "kaiser":
            count = max(int(np.count_nonzero(self.eigenvalues_ > 1 + 1e-12)), 1)
        elif isinstance(wanted, Integral) and int(wanted) >= 1:
            count = int(wanted)
        elif isinstance(wanted, Real) and 0 < float(wanted) <= 1:
            shares = self.eigenvalues_.cumsum() / self.eigenvalues_.sum()
            count = rank if wanted == 1 else int(np.searchsorted(shares, float(wanted) - 1e-12)) + 1
        elif wanted is not None:
            raise InputError(
                f"n_components must be a count, a share from 0 to 1 or 'kaiser', not {wanted!r}."
            )
        if self.max_components is not None:
            check_count("max_components", self.max_components)
        return min(count, rank, self.max_components or rank)


def _with_moments(X: Rows, weights: Array) -> Rows:
    """Unweighted rows with the weighted mean and covariance of X: each row and its mirror image."""
    if (total := weights.sum()) < 2:
        raise InputError("At least 2 rows are needed, but the weights leave 1.")
    first = in_memory(X[int(weights.argmax())])
    mean = first + sum_blocks(lambda block, own: own @ (block - first), X, weights) / total
    offsets = (X - mean) * np.sqrt(weights * (len(X) - 0.5) / (total - 1))[:, None]
    return np.concatenate([mean + offsets, mean - offsets])
