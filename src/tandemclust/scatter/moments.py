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
    """The mean and the covariance matrix, with divisor n - 1."""

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, np.eye(rows.shape[1]))


class Cov4(Scatter):
    """The scatter of fourth moments, Σ r² (x - m)(x - m)' / (n (p + 2))."""

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, power_scatter(rows, 1) / (rows.shape[1] + 2))


class CovAxis(Scatter):
    """The principal axis scatter, p Σ (x - m)(x - m)' / (n r²)."""

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, power_scatter(rows, -1) * rows.shape[1])


class CovW(Scatter):
    """The one-step M-estimator cf Σ (r²)^alpha (x - m)(x - m)' / n."""

    def __init__(self, alpha: float = 1.0, cf: float = 1.0) -> None:
        self.alpha = alpha
        self.cf = cf

    def estimate(self, rows: WhitenedRows) -> Estimate:
        check_number("alpha", self.alpha, -10, 10)
        check_number("cf", self.cf, 1e-100)
        return _about_mean(rows, power_scatter(rows, self.alpha) * self.cf)


class SCov(Scatter):
    """Σ w (x - m)(x - m)' / Σ w with w = exp(-beta r² / 2), which favours the central rows."""

    def __init__(self, beta: float = 0.2) -> None:
        self.beta = beta

    def estimate(self, rows: WhitenedRows) -> Estimate:
        return _about_mean(rows, gaussian_weighted_scatter(rows, self.beta))


class UCov(SCov):
    """(SCOV⁻¹ - beta C⁻¹)⁻¹, which estimates the covariance of Gaussian data."""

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
