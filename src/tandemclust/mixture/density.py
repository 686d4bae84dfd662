"""The parameters of a Gaussian or t mixture, and the densities that they give."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma, log, pi
from typing import Literal

import numpy as np
from scipy.linalg.lapack import dtrtri

from tandemclust._core.typing import Array

# How covariances and scatter sums are stored: as (k, p), (1, p, p) or (k, p, p).
Form = Literal["diagonal", "tied", "full"]
# Shares below e^-100 count for nothing, and arithmetic on subnormal numbers is very slow.
_LEAST_LOG_SHARE = -100.0
# Above this many columns it pays to skip the zero half of a triangular matrix.
_BAND = 24


@dataclass(frozen=True)
class Mixture:
    """k components, Gaussian or t with `df` degrees of freedom, and perhaps uniform noise.

    `covariances` is (k, p) if diagonal, (1, p, p) if tied and (k, p, p) otherwise; for t
    components it holds the scale matrices. `weights` and `noise_weight` together sum to 1.
    The methods take a block of rows in memory and answer with one row for each.
    """

    weights: Array
    means: Array
    covariances: Array
    df: float | None = None
    noise_weight: float = 0.0
    noise_log_density: float | None = None

    def squared_distances(self, block: Array) -> Array:
        """Squared Mahalanobis distances to the components, (n, k)."""
        return self.column_distances(as_columns(block, self.centre)).T

    def log_joint(self, block: Array) -> Array:
        """log(weight * density), (n, k), with one more column for the noise if there is any."""
        return self.column_log_joint(self.squared_distances(block).T).T

    def log_density(self, block: Array) -> Array:
        """The log density of the whole mixture, (n,)."""
        return normalise(self.log_joint(block).T)[1]

    def posteriors(self, block: Array) -> Array:
        """The probability of each component, given that the row is not noise, (n, k)."""
        return normalise(self.log_joint(block).T[: len(self.means)])[0].T

    def labels(self, block: Array) -> Array:
        """The most probable component of each row, noise aside."""
        return self.log_joint(block)[:, : len(self.means)].argmax(axis=1)

    def reordered(self, order: Array) -> "Mixture":
        """The same mixture with its components in the given order."""
        covariances = self.covariances if len(self.covariances) == 1 else self.covariances[order]
        return replace(
            self, weights=self.weights[order], means=self.means[order], covariances=covariances
        )

    def full_covariances(self) -> Array:
        """The covariances as (k, p, p), however they are stored."""
        n_groups, n_columns = self.means.shape
        if self.covariances.ndim == 2:
            return self.covariances[:, :, None] * np.eye(n_columns)
        return np.broadcast_to(self.covariances, (n_groups, n_columns, n_columns)).copy()

    @cached_property
    def centre(self) -> Array:
        """The origin of all sums, so that a large offset costs no accuracy."""
        return self.weights @ self.means / (1 - self.noise_weight)

    @cached_property
    def roots(self) -> Array:
        """R with R'R the inverse covariance, stored like `covariances`."""
        if self.covariances.ndim == 2:
            return self.covariances**-0.5
        # Factoring in reverse order makes R upper triangular.
        lower = np.linalg.cholesky(self.covariances[:, ::-1, ::-1])
        return _invert_lower(lower)[:, ::-1, ::-1].copy()

    def column_distances(self, columns: Array, squares: Array | None = None) -> Array:
        """Squared distances, (k, n), of rows prepared by `as_columns` about `centre`.

        `squares`, the squared centred cells, saves work if the covariances are diagonal.
        """
        if self.covariances.ndim == 2:
            distances = self.roots**2 @ (columns[:-1] ** 2 if squares is None else squares)
        elif len(self.covariances) == 1:
            distances = _squared_lengths(self.roots, columns[:-1])
        else:
            return _squared_lengths(self.linear_part, columns)
        return np.maximum(self.linear_part @ columns + distances, 0.0)

    def column_log_joint(self, distances: Array) -> Array:
        """log(weight * density), (k, n), and a last row for any noise, from squared distances."""
        if self.df is None:
            joint = -0.5 * distances
        else:
            joint = -0.5 * (self.df + self.means.shape[1]) * np.log(1 + distances / self.df)
        joint += self._log_heights
        if self.noise_log_density is None:
            return joint
        noise = log(self.noise_weight) + self.noise_log_density
        return np.vstack([joint, np.full(joint.shape[1], noise)])

    @cached_property
    def linear_part(self) -> Array:
        """Whitening maps if covariances are full; else the terms of d² that are linear in x."""
        means, roots = self.means - self.centre, self.roots
        if roots.ndim == 3 and len(roots) > 1:
            return np.concatenate([roots, roots @ -means[:, :, None]], axis=2)
        pulls = means * roots**2 if roots.ndim == 2 else means @ roots[0].T @ roots[0]
        return np.concatenate([-2 * pulls, (pulls * means).sum(axis=1, keepdims=True)], axis=1)

    @cached_property
    def _log_heights(self) -> Array:
        half = self.means.shape[1] / 2
        if self.df is None:
            constant = -half * log(2 * pi)
        else:
            constant = lgamma(self.df / 2 + half) - lgamma(self.df / 2) - half * log(self.df * pi)
        pivots = self.roots if self.roots.ndim == 2 else self.roots.diagonal(axis1=1, axis2=2)
        return (np.log(self.weights) + np.log(pivots).sum(axis=1) + constant)[:, None]


def as_columns(block: Array, centre: Array) -> Array:
    """The centred rows as columns above a row of ones, so that one product also adds offsets."""
    # Work along short rows is slow, but so is transposing long ones.
    columns = np.empty(
        (block.shape[1] + 1, len(block)), order="F" if len(centre) > 2 * _BAND else "C"
    )
    np.subtract(block.T, centre[:, None], out=columns[:-1])
    columns[-1] = 1.0
    return columns


def _invert_lower(lower: Array) -> Array:
    """Inverses of lower triangular matrices; one batched call wins only for many tiny ones."""
    if lower.shape[-1] < len(lower):
        return np.linalg.inv(lower)
    return np.array([dtrtri(matrix.T)[0].T for matrix in lower])


def _squared_lengths(maps: Array, columns: Array) -> Array:
    """|map @ column|² for each map, which is upper triangular before any column of offsets."""
    n_maps, size, width = maps.shape
    step = -(-size // max(size // _BAND, 1))
    lengths = None
    for start in range(0, size, step):
        band = maps[:, start : start + step, start:].reshape(-1, width - start) @ columns[start:]
        band = band.reshape(n_maps, -1, columns.shape[1])
        part = np.einsum("gjn,gjn->gn", band, band)
        del band
        lengths = part if lengths is None else lengths + part
    assert lengths is not None
    return lengths


def normalise(log_joint: Array) -> tuple[Array, Array]:
    """Posteriors, (k, n), and log densities, (n,), from log(weight * density), (k, n)."""
    top = log_joint.max(axis=0)
    shares = log_joint - top
    np.exp(np.maximum(shares, _LEAST_LOG_SHARE, out=shares), out=shares)
    total = shares.sum(axis=0)
    shares /= total
    return shares, top + np.log(total)
