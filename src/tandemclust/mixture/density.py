"""The parameters of a Gaussian or t mixture, and the densities that they give."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma, log, pi
from typing import Any, Self

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.mixture.monomials import Monomials

# By bytes a number. Smaller responsibilities count for nothing, and subnormal numbers are slow.
_LEAST_LOG_RESPONSIBILITY = {4: -40.0, 8: -100.0}
_log_gamma = np.vectorize(lgamma)


@dataclass(frozen=True)
class Parameters:
    """A mixture of any family. A batch of them has one more axis in front of every array.

    The methods take a block of rows in memory and answer with one row for each.
    """

    weights: Array

    def log_joint(self, block: Array) -> Array:
        """log(weight * density), (n, k), with one more column for the noise if there is any."""
        raise NotImplementedError

    def log_density(self, block: Array) -> Array:
        """The log density of the whole mixture, (n,)."""
        return normalise(self.log_joint(block).mT)[1]

    def posteriors(self, block: Array) -> Array:
        """The probability of each component, given that the row is not noise, (n, k)."""
        return normalise(self.log_joint(block)[..., : self.weights.shape[-1]].mT)[0].mT

    def labels(self, block: Array) -> Array:
        """The most probable component of each row, noise aside."""
        return self.log_joint(block)[..., : self.weights.shape[-1]].argmax(axis=-1)

    def __getitem__(self, index: Any) -> Self:
        """Of a batch, one mixture or a smaller batch; `[None]` makes a batch of one."""
        return replace(self, **{name: array[index] for name, array in self.arrays().items()})

    def arrays(self) -> dict[str, Array]:
        """The fields that differ between the mixtures of a batch."""
        values = ((name, getattr(self, name)) for name in self.__dataclass_fields__)
        return {name: value for name, value in values if isinstance(value, np.ndarray)}


@dataclass(frozen=True)
class Mixture(Parameters, Stored):
    """k components, Gaussian or t with `df` degrees of freedom, and perhaps uniform noise.

    `covariances` is (k, p) if diagonal, (1, p, p) if tied and (k, p, p) otherwise; for t
    components it holds the scale matrices. `weights` and `noise_weight` together sum to 1. In a
    batch, `df` and `noise_weight` are one number for all or an array with one for each.
    """

    means: Array
    covariances: Array
    df: Any = None
    noise_weight: Any = 0.0
    noise_log_density: float | None = None

    def squared_distances(self, block: Array) -> Array:
        """Squared Mahalanobis distances to the components, (n, k)."""
        centre = self.centre.reshape(-1, block.shape[1])
        origin = np.nan_to_num(centre).mean(axis=0) if len(centre) > 1 else centre[0]
        return Monomials(block, origin).squared_distances(self.means, self.roots).mT

    def log_joint(self, block: Array) -> Array:
        return self.column_log_joint(self.squared_distances(block).mT).mT

    def reordered(self, order: Array) -> "Mixture":
        """The same mixture with its components in the given order."""
        covariances = self.covariances if len(self.covariances) == 1 else self.covariances[order]
        return replace(
            self, weights=self.weights[order], means=self.means[order], covariances=covariances
        )

    def full_covariances(self) -> Array:
        """The covariances as (k, p, p), however they are stored."""
        n_columns = self.means.shape[-1]
        if self.is_diagonal:
            return self.covariances[..., None] * np.eye(n_columns)
        return np.broadcast_to(self.covariances, (*self.means.shape, n_columns)).copy()

    @property
    def is_diagonal(self) -> bool:
        return self.covariances.ndim == self.means.ndim

    @cached_property
    def centre(self) -> Array:
        """The mean of all the components: an origin at which a large offset costs no accuracy."""
        weights = self.weights[..., None]
        return (weights * self.means).sum(axis=-2) / weights.sum(axis=-2)

    @cached_property
    def roots(self) -> Array:
        """Upper triangular R with R'R the inverse covariance, stored like `covariances`."""
        if self.is_diagonal:
            return self.covariances**-0.5
        # Factoring in reverse order makes R upper triangular.
        lower = np.linalg.cholesky(self.covariances[..., ::-1, ::-1])
        return _invert_lower(lower)[..., ::-1, ::-1].copy()

    def column_log_joint(self, distances: Array) -> Array:
        """log(weight * density), (k, n), and a last row for any noise, from squared distances."""
        half = self.means.shape[-1] / 2
        pivots = self.roots if self.is_diagonal else self.roots.diagonal(axis1=-2, axis2=-1)
        heights = (np.log(self.weights) + np.log(pivots).sum(axis=-1))[..., None]
        if self.df is None:
            joint = distances * -0.5
            heights -= half * log(2 * pi)
        else:
            df = for_each_row(self.df)
            log_gamma = _log_gamma if isinstance(df, np.ndarray) else lgamma
            joint = distances + df
            np.log(joint, out=joint)
            joint *= -(df / 2 + half)
            heights += log_gamma(df / 2 + half) - log_gamma(df / 2)
            heights += df / 2 * np.log(df) - half * log(pi)
        joint += heights.astype(joint.dtype, copy=False)
        if self.noise_log_density is None:
            return joint
        noise = np.empty_like(joint[..., :1, :])
        noise[...] = np.log(for_each_row(self.noise_weight)) + self.noise_log_density
        return np.concatenate([joint, noise], axis=-2)


def for_each_row(value: Any) -> Any:
    """A number, or one for each mixture of a batch, shaped to go with (B, k, n)."""
    return value[:, None, None] if isinstance(value, np.ndarray) else float(value)


def _invert_lower(lower: Array) -> Array:
    """Inverses of lower triangular matrices."""
    size = lower.shape[-1]
    # One batched call wins for tiny matrices, and spares a prediction the import of SciPy.
    if size < 8 or (lower.ndim == 3 and lower.size * size < 1e7):
        return np.linalg.inv(lower)
    from scipy.linalg.lapack import dtrtri

    inverses = [dtrtri(matrix.T)[0].T for matrix in lower.reshape(-1, size, size)]
    return np.array(inverses).reshape(lower.shape)


def normalise(log_joint: Array) -> tuple[Array, Array]:
    """Responsibilities, (k, n), and log densities, (n,), from log(weight * density), (k, n)."""
    top = log_joint.max(axis=-2, keepdims=True)
    responsibilities = log_joint - top
    least = _LEAST_LOG_RESPONSIBILITY[log_joint.itemsize]
    np.exp(np.maximum(responsibilities, least, out=responsibilities), out=responsibilities)
    total = responsibilities.sum(axis=-2, keepdims=True)
    responsibilities /= total
    top += np.log(total)
    return responsibilities, top[..., 0, :]
