"""Outlier scores from the leading invariant coordinates."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from tandemclust._blocks import map_blocks, sample_rows
from tandemclust._linalg import squared_norms
from tandemclust._settings import check_count, check_number
from tandemclust._threads import one_blas_thread
from tandemclust._typing import Array, Rows, Seed, TableLike
from tandemclust._validation import check_rows, column_names
from tandemclust.reduce.ics import ICS
from tandemclust.scatter.ties import sorted_median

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
    scatter1, scatter2 : as in `ICS`, the more robust one first.
    level : the share of clean Gaussian rows that is flagged, on average.
    n_simulations : the number of Gaussian tables; each costs one fit of ICS.

    Attributes
    ----------
    outliers_ : the mask of fitted rows whose `distances` exceed `cutoff_`.
    new_row_cutoff_ : the cut-off for rows that had no part in choosing the components.
    n_components_ : the number of leading components that count, 1 at least.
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
        check_number("level", self.level, 1e-4, 0.5)
        check_count("n_simulations", self.n_simulations, least=10)
        X = check_rows(self, X, reset=True, allow_lazy=True)
        with one_blas_thread(X):
            return self._fit(X, check_random_state(self.random_state))

    def _fit(self, X: Rows, rng: np.random.RandomState) -> Self:
        ics = ICS(self.scatter1, self.scatter2, random_state=rng)
        self.notes_ = ics.fit_checked(X, column_names(self)).notes_
        self.location_, weights, scores = _standardize(ics, sample_rows(X, _MEASURED_ROWS, rng))
        shape = min(len(X), max(_SIMULATED_ROWS, 10 * scores.shape[1])), scores.shape[1]
        tails, fitted, new = self._simulate(ics, shape, rng)
        heavy = _tail_weights(scores) > np.quantile(tails, 1 - _SELECTION_LEVEL, axis=0)
        self.n_components_ = count = max(int(np.cumprod(heavy).sum()), 1)
        self.weights_ = weights[:, :count]
        self.cutoff_, self.new_row_cutoff_ = (
            float(np.quantile(squared_norms(rows[..., :count]), 1 - self.level))
            for rows in (fitted, new)
        )
        self.outliers_ = self._distances(X) > self.cutoff_
        return self

    def distances(self, X: TableLike) -> Rows:
        """Each row's sum of squared scores on the components that count; lazy if X is."""
        return self._distances(check_rows(self, X, reset=False, allow_lazy=True))

    def predict_outliers(self, X: TableLike) -> Rows:
        """The mask of outliers among new rows. For the fitted rows, use `outliers_`."""
        return self.distances(X) > self.new_row_cutoff_

    def _distances(self, X: Rows) -> Rows:
        location, weights = self.location_, self.weights_
        return map_blocks(lambda block: squared_norms((block - location) @ weights), X)

    def _simulate(
        self, ics: ICS, shape: tuple[int, int], rng: np.random.RandomState
    ) -> list[Array]:
        """For each Gaussian table: tail weights, and scores of some fitted and some new rows."""
        generator = np.random.default_rng(rng.randint(2**31))
        n_kept = int(1000 / (self.level * self.n_simulations)) + 1
        names, draws = [f"x{column}" for column in range(shape[1])], []
        for _ in range(self.n_simulations):
            X = generator.standard_normal(shape)
            location, weights, scores = _standardize(ics.fit_checked(X, names), X)
            kept = scores[:n_kept].astype(np.float32)
            new = (generator.standard_normal(kept.shape) - location) @ weights
            draws.append((_tail_weights(scores), kept, new.astype(np.float32)))
        return [np.array(part) for part in zip(*draws, strict=True)]


def _standardize(ics: ICS, X: Array) -> tuple[Array, Array, Array]:
    """A location, weights, and their scores, with medians 0 and a median squared length of p.

    Neither a mean that outliers have dragged away nor the first scatter's size then matters.
    """
    scores = (X - ics.location_) @ ics.weights_
    middle = sorted_median(scores.T)
    scores -= middle
    lengths = squared_norms(scores)
    factor = np.sqrt(scores.shape[1] / np.median(lengths[lengths > 0]))
    return ics.location_ + middle @ ics.mixing_, ics.weights_ * factor, scores * factor


def _tail_weights(scores: Array) -> Array:
    """The fourth standardised moment of each centred column."""
    squares = scores.T**2
    return squared_norms(squares) * len(scores) / squares.sum(axis=1) ** 2
