"""Outlier scores from the leading invariant coordinates."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from tandemclust._core.blocks import sample_rows
from tandemclust._core.linalg import squared_norms
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust.reduce.ics import ICS
from tandemclust.scatter.subsets import batches
from tandemclust.scatter.ties import sorted_median
from tandemclust.schema.columns import numbered_names
from tandemclust.schema.validation import answer_rows, check_rows, column_names

# Longer tables are simulated at this size, where chance extremes are if anything larger.
_SIMULATED_ROWS = 5000
_MEASURED_ROWS = 100_000
_SELECTION_LEVEL = 0.05


class ICSOutliers(BaseEstimator):
    """Flag rows that lie far out on the leading invariant coordinates.

    After Archimbaud, Nordhausen and Ruiz-Gazen (2018). The leading components count for as long as
    their tails are heavier than on simulated Gaussian tables of the same shape, and the same
    simulations give the cut-off.

    Parameters
    ----------
    scatter1 : str or object, default="cov"
        The more robust scatter, given as for `ICS`.
    scatter2 : str or object, default="cov4"
        The less robust one.
    level : float, default=0.01
        The share of clean Gaussian rows that is flagged, on average.
    n_simulations : int, default=100
        The number of Gaussian tables. Each costs one fit of ICS.
    random_state : int, RandomState or None, default=None
        The seed of the simulations.

    Attributes
    ----------
    outliers_ : ndarray of shape (n,)
        A mask of the fitted rows whose `distances` exceed `cutoff_`.
    cutoff_, new_row_cutoff_ : float
        The cut-offs for the fitted rows, and for rows that had no part in the fit.
    n_components_ : int
        The number of leading components that count, 1 at least.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.reduce import ICSOutliers
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> X[0] += 10
    >>> bool(ICSOutliers(n_simulations=20, random_state=0).fit(X).outliers_[0])
    True
    """

    def __init__(
        self,
        scatter1: Any = "cov",
        scatter2: Any = "cov4",
        *,
        level: float = 0.01,
        n_simulations: int = 100,
        random_state: Seed = None,
    ) -> None:
        self.scatter1 = scatter1
        self.scatter2 = scatter2
        self.level = level
        self.n_simulations = n_simulations
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the components that show outliers, and the cut-offs.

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
        check_number("level", self.level, 1e-4, 0.5)
        check_count("n_simulations", self.n_simulations, least=10)
        rows = check_rows(self, X, reset=True)
        with one_blas_thread(rows):
            self._fit(rows, check_random_state(self.random_state))
        self.outliers_ = self.distances(X) > self.cutoff_
        return self

    def _fit(self, X: Rows, rng: np.random.RandomState) -> None:
        ics = ICS(self.scatter1, self.scatter2, random_state=rng)
        self.notes_ = ics.fit_checked(X, column_names(self)).notes_
        scores = (sample_rows(X, _MEASURED_ROWS, rng) - ics.location_) @ ics.weights_
        middle, factor = _middle_and_factor(scores)
        self.location_, scores = ics.location_ + middle[0] @ ics.mixing_, (scores - middle) * factor
        shape = min(len(X), max(_SIMULATED_ROWS, 10 * scores.shape[1])), scores.shape[1]
        tails, fitted, new = self._simulate(ics, shape, rng)
        heavy = _tail_weights(scores) > np.quantile(tails, 1 - _SELECTION_LEVEL, axis=0)
        self.n_components_ = count = max(int(np.cumprod(heavy).sum()), 1)
        self.weights_ = ics.weights_[:, :count] * factor
        self.cutoff_, self.new_row_cutoff_ = (
            float(np.quantile(squared_norms(rows[..., :count]), 1 - self.level))
            for rows in (fitted, new)
        )

    def distances(self, X: TableLike) -> Rows:
        """Each row's sum of squared scores on the components that count; lazy if X is."""
        return answer_rows(self, self._distances, X)

    def predict_outliers(self, X: TableLike) -> Rows:
        """The mask of outliers among new rows. For the fitted rows, use `outliers_`."""
        return self.distances(X) > self.new_row_cutoff_

    def _distances(self, block: Array) -> Array:
        return squared_norms((block - self.location_) @ self.weights_)

    def _simulate(
        self, ics: ICS, shape: tuple[int, int], rng: np.random.RandomState
    ) -> tuple[Array, Array, Array]:
        """For each Gaussian table: tail weights, and scores of some fitted and some new rows."""
        generator = np.random.default_rng(rng.randint(2**31))
        n_rows, rank = shape
        n_kept = min(int(1000 / (self.level * self.n_simulations)) + 1, n_rows)
        names = numbered_names(rank)
        tails = np.empty((self.n_simulations, rank))
        fitted, new = np.empty((2, self.n_simulations, n_kept, rank), dtype=np.float32)
        for batch in batches(np.arange(self.n_simulations), n_rows * rank):
            tables = generator.standard_normal((len(batch), n_rows + n_kept, rank))
            scores = tables @ np.array(list(ics.unsigned_weights(tables[:, :n_rows], names)))
            middle, factor = _middle_and_factor(scores[:, :n_rows])
            scores -= middle
            scores *= factor
            tails[batch] = _tail_weights(scores[:, :n_rows])
            fitted[batch], new[batch] = scores[:, :n_kept], scores[:, n_rows:]
        return tails, fitted, new


def _middle_and_factor(scores: Array) -> tuple[Array, Array]:
    """The shift and factor for medians 0 and a median squared length of p, in a table or a stack.

    Neither a mean that outliers have dragged away nor the first scatter's size then matters.
    """
    middle = sorted_median(scores.mT)[..., None, :]
    lengths = squared_norms(scores - middle)
    # Rows that are tied at the middle say nothing of the spread.
    if lengths.all():
        typical = sorted_median(lengths)
    else:
        typical = np.nanmedian(np.where(lengths > 0, lengths, np.nan), axis=-1)
    return middle, np.sqrt(scores.shape[-1] / typical)[..., None, None]


def _tail_weights(scores: Array) -> Array:
    """The fourth standardised moment of each centred column, in a table or a stack."""
    squares = np.square(scores.mT, order="C")
    return squared_norms(squares) * squares.shape[-1] / squares.sum(axis=-1) ** 2
