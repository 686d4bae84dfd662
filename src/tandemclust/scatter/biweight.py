"""Tukey's biweight correlation: a bivariate S-estimate for each pair of columns."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from tandemclust._core.blocks import sample_rows
from tandemclust._core.errors import FitError
from tandemclust._core.linalg import reciprocal
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust._core.whitening import whiten
from tandemclust.scatter.subsets import batches
from tandemclust.scatter.ties import median_and_scale, sorted_median
from tandemclust.schema.validation import check_rows, column_names

_MAX_COLUMNS = 1000
_TOLERANCE = 1e-10
_MAX_STEPS = 1000


class Biweight(BaseEstimator):
    """Pairwise biweight correlations (Hardin, Mitani, Hicks and VanKoten 2007).

    Not affine equivariant: it follows only shifts and rescalings of single columns.

    Parameters
    ----------
    breakdown : float, default=0.4
        The share of outliers that a pair resists, from 0 to 0.5. At 0 the results are the mean,
        the standard deviation and Pearson's correlation.
    max_rows : int, default=20_000
        A larger table is represented by a random sample of this many rows.
    random_state : int, RandomState or None, default=None
        The seed of that sample.

    Attributes
    ----------
    location_, scale_ : ndarray of shape (p,)
        Each column's median and MAD. Where the MAD is 0, the scale is the mean absolute
        deviation, and the column's breakdown point is at most half its share of untied rows.
    correlation_ : ndarray of shape (p, p)
        The correlations, repaired if the pairs together make an indefinite matrix.
    covariance_ : ndarray of shape (p, p)
        `correlation_` at the scales `scale_`.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import Biweight
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> X[:20] = 1000  # gross errors
    >>> Biweight().fit(X).covariance_.diagonal().round(1).tolist()
    [1.1, 3.9]
    """

    def __init__(
        self, breakdown: float = 0.4, *, max_rows: int = 20_000, random_state: Seed = None
    ) -> None:
        self.breakdown = breakdown
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Estimate the correlations.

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
        X = check_rows(self, X, reset=True)
        with one_blas_thread(X):
            return self.fit_checked(X, column_names(self))

    def fit_checked(self, X: Rows, names: list[str]) -> Self:
        """`fit` for rows that the caller has checked already."""
        check_number("breakdown", self.breakdown, 0, 0.5)
        check_count("max_rows", self.max_rows, least=3)
        self.notes_: list[Note] = []
        if self.breakdown == 0:
            whitening = whiten(X, principal=False)
            self.location_, self.scale_ = whitening.location, whitening.scale
            self.correlation_ = pearson_correlation(whitening.inverse, whitening.scale)
        else:
            self._fit_pairs(X, names)
        self.covariance_ = self.correlation_ * np.outer(self.scale_, self.scale_)
        return self

    def _fit_pairs(self, X: Rows, names: list[str]) -> None:
        if X.shape[1] > _MAX_COLUMNS:
            raise FitError(
                f"The biweight correlation fits every pair of columns and takes {_MAX_COLUMNS} "
                f"columns at most, but the table has {X.shape[1]}. Use Pearson's correlation."
            )
        X = sample_rows(X, self.max_rows, check_random_state(self.random_state))
        self.location_, self.scale_ = median_and_scale(X)
        untied = np.not_equal(X, self.location_).mean(axis=0)
        breakdowns = np.where(untied > 0.5, self.breakdown, np.minimum(self.breakdown, untied / 2))
        if (tied := (untied <= 0.5) & (untied > 0)).any():
            self.notes_.append(
                Note(
                    "tied-values",
                    "Half of the values or more are tied, so the biweight resists fewer outliers "
                    f"in: {name_columns(names, tied)}.",
                )
            )
        pairwise = biweight_correlation((X - self.location_) * reciprocal(self.scale_), breakdowns)
        self.correlation_, least = repair_correlation(pairwise)
        if least < 0:
            self.notes_.append(
                Note(
                    "correlations-repaired",
                    f"The biweight correlations had an eigenvalue of {least:.2g} "
                    "and were repaired.",
                )
            )


def pearson_correlation(root: Array, scale: Array) -> Array:
    """The correlations of the covariance root'root; a constant column correlates with no other."""
    loadings = root * reciprocal(scale)
    correlation = loadings.T @ loadings
    np.fill_diagonal(correlation, 1.0)
    return correlation


def repair_correlation(correlation: Array) -> tuple[Array, float]:
    """Raise negative eigenvalues to just above 0 and restore the unit diagonal.

    Also returns the least eigenvalue, or 0 if the matrix needed no repair.
    """
    eigenvalues, axes = np.linalg.eigh(correlation)
    if eigenvalues[0] > -1e-10:
        return correlation, 0.0
    root = (axes * np.sqrt(np.maximum(eigenvalues, 1e-8))).T
    return pearson_correlation(root, np.linalg.norm(root, axis=0)), float(eigenvalues[0])


def biweight_correlation(standardized: Array, breakdowns: Array) -> Array:
    """All pairs' correlations, each at the lower breakdown point of its two columns.

    The columns have median 0 and scale 1. Those with breakdown point 0 are taken as constant.
    """
    columns = np.ascontiguousarray(np.clip(standardized, -1e50, 1e50).T)
    pairs = np.argwhere(np.triu(np.outer(breakdowns, breakdowns), 1))
    correlation = np.eye(len(columns))
    for batch in batches(pairs, len(standardized)):
        first, second = batch.T
        found = _fit_batch(columns[first], columns[second], breakdowns[batch].min(axis=1))
        correlation[first, second] = correlation[second, first] = found
    return correlation


def _fit_batch(x: Array, y: Array, breakdown: Array) -> Array:
    """Iterate the S-estimates of many pairs together, dropping those that have settled.

    An estimate is the ellipse d = c, held as the six coefficients of t = 1 - d² / c² in the
    monomials of x and y. With t cut off at 0, the weights are t² and the constraint on the size
    is mean(1 - t³) = breakdown, so that the constant c is never needed.
    """
    monomials = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    ellipses = np.zeros((6, len(x)))
    ellipses[0] = 1
    ellipses[[3, 5]] = -1 / _start_size(monomials[:, 3] + monomials[:, 5], breakdown)
    correlation, active = np.zeros(len(x)), np.arange(len(x))
    settled = np.zeros(len(x), dtype=bool)
    for _ in range(_MAX_STEPS):
        weights = ellipses.T[:, None, :] @ monomials
        np.square(np.maximum(weights, 0, out=weights), out=weights)
        moments = (monomials @ weights.transpose(0, 2, 1))[:, :, 0].T / x.shape[1]
        updated, found = _next_ellipses(ellipses, moments, breakdown)
        # Nothing is left to learn from points that have collapsed onto a line.
        flat = ~(np.abs(found) < 1 - 1e-9) | ~(np.abs(updated) < 1e15).all(axis=0)
        usable = ~settled & np.isfinite(found)
        correlation[active[usable]] = np.clip(found[usable], -1, 1)
        change = np.abs(updated - ellipses).max(axis=0)
        settled |= flat | (change < _TOLERANCE * np.abs(ellipses[3:]).max(axis=0))
        ellipses = np.where(settled, ellipses, updated)
        if settled.all():
            break
        if 3 * np.count_nonzero(settled) > len(settled):
            going = ~settled
            monomials, ellipses, settled = monomials[going], ellipses[:, going], settled[going]
            active, breakdown = active[going], breakdown[going]
    return correlation


def _start_size(radii: Array, breakdown: Array) -> Array:
    """The c² of the circle that meets the constraint, for squared distances from the medians."""
    size = np.maximum(sorted_median(radii), 1.0) * 3 / breakdown
    for _ in range(100):
        inside = np.maximum(1 - radii / size[:, None], 0)
        weights = inside * inside
        step = _size_step(weights.mean(axis=1), (weights * inside).mean(axis=1), breakdown)
        size *= step
        if np.abs(step - 1).max() < 1e-3:
            break
    return size


def _size_step(squares: Array, cubes: Array, breakdown: Array) -> Array:
    """The factor for c² from one bounded Newton step on mean(1 - t³) = breakdown."""
    slope = np.maximum(3 * (squares - cubes), 1e-300)
    return np.exp(np.clip((1 - cubes - breakdown) / slope, -0.5, 0.5))


@np.errstate(all="ignore")
def _next_ellipses(ellipses: Array, moments: Array, breakdown: Array) -> tuple[Array, Array]:
    """The next coefficients and the correlations, from the weighted means of the monomials."""
    squares, cubes = moments[0], (ellipses * moments).sum(axis=0)
    x, y, xx, xy, yy = moments[1:] / squares
    xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
    # c² S = 2 Σ w (z - T)(z - T)' / Σ w (1 - t), resized towards the constraint.
    size = 2 * squares / (squares - cubes) * _size_step(squares, cubes, breakdown)
    a, b, c = np.array([yy, -xy, xx]) / (size * (xx * yy - xy * xy))
    pull_x, pull_y = a * x + b * y, b * x + c * y
    updated = np.array([1 - x * pull_x - y * pull_y, 2 * pull_x, 2 * pull_y, -a, -2 * b, -c])
    return updated, xy / np.sqrt(xx * yy)
