"""What the robust scatters do when tied values leave them no spread to measure."""

import numpy as np
from scipy.special import ndtri

from tandemclust._core.typing import Array

# Variances below this, in whitened coordinates, are rounding error.
FLAT = 1e-12


def sorted_median(values: Array) -> Array:
    """The median along the last axis; NumPy's vectorised sort is quicker than its `median`."""
    ordered = np.sort(values, axis=-1)
    count = values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def median_and_mad(X: Array) -> tuple[Array, Array]:
    """Each column's median and MAD, the latter scaled to a normal standard deviation."""
    columns = np.ascontiguousarray(X.T)
    median = sorted_median(columns)
    return median, sorted_median(np.abs(columns - median[:, None])) / ndtri(0.75)


def median_and_scale(X: Array) -> tuple[Array, Array]:
    """As `median_and_mad`, with the mean absolute deviation from the median where the MAD is 0."""
    median, scale = median_and_mad(X)
    tied = scale == 0
    scale[tied] = np.abs(X[:, tied] - median[tied]).mean(axis=0) * np.sqrt(np.pi / 2)
    return median, scale


def fill_flat(scatter: Array) -> tuple[Array, Array]:
    """A whitened scatter made nonsingular, and the directions (columns) that had no spread.

    These get the median variance of the other directions, so that ICS finds them unremarkable.
    """
    variances, axes = np.linalg.eigh(scatter)
    flat = variances < FLAT * max(variances[-1], 1.0)
    typical = 1.0 if flat.all() else np.median(variances[~flat])
    return scatter + typical * axes[:, flat] @ axes[:, flat].T, axes[:, flat]


def cholesky_with_floor(scatters: Array) -> Array:
    """Lower Cholesky factors of a stack of whitened scatters that may be singular."""
    floor = 1e-14 * (1 + np.einsum("sjj->s", scatters))
    floored = scatters.copy()
    np.einsum("sjj->sj", floored)[:] += floor[:, None]
    return np.linalg.cholesky(floored)


def log_determinants(factors: Array) -> Array:
    """The log-determinants of a stack of matrices, from their Cholesky factors."""
    return 2 * np.log(np.einsum("sjj->sj", factors)).sum(axis=1)
