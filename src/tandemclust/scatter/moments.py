"""The covariance and its one-step reweightings. All are exact sums over row blocks.

Below, m and C are the mean and covariance (divisor n - 1) and r² = (x - m)' C⁻¹ (x - m).
"""

from collections.abc import Callable

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.linalg import squared_norms
from tandemclust._core.settings import check_number
from tandemclust._core.typing import Array
from tandemclust.scatter.base import Estimate, Scatter, WhitenedRows


class Cov(Scatter):
    """The mean and the covariance matrix, with divisor n - 1.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The mean.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import Cov
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> Cov().fit(X).covariance_.diagonal().round(1).tolist()
    [1.0, 4.0]
    """

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, np.eye(rows.shape[1]))


class Cov4(Scatter):
    """The scatter of fourth moments, Σ r² (x - m)(x - m)' / (n (p + 2)).

    m is the mean, and r² the squared Mahalanobis distance from it.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The mean.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import Cov4
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> Cov4().fit(X).covariance_.diagonal().round(1).tolist()
    [1.0, 3.8]
    """

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, power_scatter(rows, 1) / (rows.shape[1] + 2))


class CovAxis(Scatter):
    """The principal axis scatter, p Σ (x - m)(x - m)' / (n r²).

    m is the mean, and r² the squared Mahalanobis distance from it.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The mean.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import CovAxis
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> CovAxis().fit(X).covariance_.diagonal().round(1).tolist()
    [1.0, 3.9]
    """

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, power_scatter(rows, -1) * rows.shape[1])


class CovW(Scatter):
    """The one-step M-estimator cf Σ (r²)^alpha (x - m)(x - m)' / n.

    m is the mean, and r² the squared Mahalanobis distance from it.

    Parameters
    ----------
    alpha : float, default=1.0
        The power of r², from -10 to 10. Below 0, far rows count less.
    cf : float, default=1.0
        A positive constant factor.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The mean.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import CovW
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> CovW(alpha=1, cf=1 / 4).fit(X).covariance_.diagonal().round(1).tolist()
    [1.0, 3.8]
    """

    def __init__(self, alpha: float = 1.0, cf: float = 1.0) -> None:
        self.alpha = alpha
        self.cf = cf

    def estimate(self, rows: WhitenedRows) -> Estimate:
        check_number("alpha", self.alpha, -10, 10)
        check_number("cf", self.cf, 1e-100)
        return _about_mean(rows, power_scatter(rows, self.alpha) * self.cf)


class SCov(Scatter):
    """Σ w (x - m)(x - m)' / Σ w with w = exp(-beta r² / 2), which favours the central rows.

    m is the mean, and r² the squared Mahalanobis distance from it.

    Parameters
    ----------
    beta : float, default=0.2
        How fast a row's weight falls with its distance, from 0 to 10.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The mean.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import SCov
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> SCov().fit(X).covariance_.diagonal().round(1).tolist()
    [0.8, 3.3]
    """

    def __init__(self, beta: float = 0.2) -> None:
        self.beta = beta

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, gaussian_weighted_scatter(rows, self.beta))


class UCov(SCov):
    """(SCOV⁻¹ - beta C⁻¹)⁻¹, which estimates the covariance of Gaussian data.

    SCOV is the matrix of `SCov`, and C the covariance.

    Parameters
    ----------
    beta : float, default=0.2
        How fast a row's weight falls with its distance, from 0 to 10.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The mean.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import UCov
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> UCov().fit(X).covariance_.diagonal().round(1).tolist()
    [1.0, 4.0]
    """

    def estimate(self, rows: WhitenedRows) -> Estimate:
        variances, axes = np.linalg.eigh(gaussian_weighted_scatter(rows, self.beta))
        if self.beta * variances[-1] >= 1:
            raise FitError(
                f"UCov with beta={self.beta} is not positive definite along "
                f"{rows.columns_along(axes[:, -1:])}. Try a smaller beta."
            )
        return _about_mean(rows, (axes * variances / (1 - self.beta * variances)) @ axes.T)


def power_scatter(rows: WhitenedRows, power: float) -> Array:
    """The mean of (r²)^power z z' over whitened rows z."""

    def weigh(radii: Array) -> Array:
        # A row at the mean has no direction, so it adds nothing.
        return np.power(radii, power, out=np.zeros_like(radii), where=radii > 1e-24)

    return _weighted_products(rows, weigh)[0] / rows.shape[0]


def gaussian_weighted_scatter(rows: WhitenedRows, beta: float) -> Array:
    """The mean of z z' over whitened rows z, with weights exp(-beta r² / 2)."""
    check_number("beta", beta, 0, 10)
    rank = rows.shape[1]
    # r² is about p, so taking p away keeps the weights from underflowing together.
    products, total = _weighted_products(
        rows, lambda radii: np.exp(np.minimum(beta / 2 * (rank - radii), 600))
    )
    return products / total


def _weighted_products(rows: WhitenedRows, weigh: Callable[[Array], Array]) -> tuple[Array, float]:
    def sums(Z: Array) -> tuple[Array, float]:
        weights = weigh(squared_norms(Z))
        Z *= np.sqrt(weights)[:, None]
        return Z.T @ Z, weights.sum()

    return rows.sum(sums)


def _about_mean(rows: WhitenedRows, scatter: Array) -> Estimate:
    return Estimate(rows.whitening, scatter, np.zeros(len(scatter)))
