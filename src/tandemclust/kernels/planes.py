"""Find the columns, or the plane, in which a shape lies among noise."""

import numpy as np
from scipy.special import chdtrc, ndtr

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array

_DEPENDENCE_ROWS = 1000
_BINS = 6
# The density of a whitened plane is smoothed this much, on this grid.
_BANDWIDTH = 0.35
_GRID = np.linspace(-3, 3, 24, dtype=np.float32)
_STEPS, _TOLERANCE = 50, 0.005
# After smoothing, the log density of a Gaussian plane has about this curvature.
_GAUSSIAN_CURVATURE = 0.6


def dependent_columns(rows: Array, level: float) -> Array:
    """A mask of the columns that depend on another, along a line or a curve.

    `level` is the chance that any of a set of independent columns is marked.
    """
    rows = rows[:_DEPENDENCE_ROWS]
    n_rows, n_columns = rows.shape
    others, level = ~np.eye(n_columns, dtype=bool), 2 * level / (n_columns * (n_columns - 1))
    ranks = np.argsort(np.argsort(rows, axis=0), axis=0)
    correlated = 2 * ndtr(-np.abs(np.corrcoef(ranks.T)) * np.sqrt(n_rows)) < level
    if (found := (correlated & others).any(axis=0)).all():
        return found
    # Pearson's test of every two columns, cut at their quantiles, from one matrix product.
    bins = np.eye(_BINS, dtype=np.float32)[ranks * _BINS // n_rows].reshape(n_rows, -1)
    expected = np.outer(bins.sum(axis=0), bins.mean(axis=0))
    cells = ((bins.T @ bins - expected) ** 2 / expected).reshape(n_columns, _BINS, n_columns, _BINS)
    dependent = chdtrc((_BINS - 1) ** 2, cells.sum(axis=(1, 3), dtype=np.float64)) < level
    return found | (dependent & others).any(axis=0)


def densest_plane(whitened: Array) -> Array | None:
    """Two axes on which whitened rows are most concentrated, or None if all have long tails.

    Rings and moons have light tails, so the search starts from the last two invariant coordinates
    of the fourth moments. It then climbs the mean log density, by a fixed point as in FastICA.
    """
    n_rows, n_axes = whitened.shape
    kurtoses, axes = np.linalg.eigh(whitened.T * squared_norms(whitened) @ whitened / n_rows)
    if kurtoses[1] > n_axes + 2:
        return None
    rows, plane = whitened.astype(np.float32), axes[:, :2]
    for _ in range(_STEPS):
        slopes, curvature = _log_density_derivatives(rows @ plane.astype(np.float32))
        ascent = rows.T @ slopes / n_rows
        ascent = ascent - plane @ (plane.T @ ascent)
        step = ascent / max(-curvature - _GAUSSIAN_CURVATURE, 0.1)
        left, _, right = np.linalg.svd(plane + step, full_matrices=False)
        plane = left @ right
        if np.linalg.norm(step) < _TOLERANCE:
            break
    return plane


def _log_density_derivatives(scores: Array) -> tuple[Array, float]:
    """The slopes of the smoothed log density at each row, and its mean second derivative."""
    offsets = (_GRID - scores.T[:, :, None]) / _BANDWIDTH
    kernels = np.exp(-(offsets**2) / 2)
    density = kernels[0].T @ kernels[1]
    logs = np.log(density + 0.01 * density.mean())
    terms = kernels * np.array([kernels[1] @ logs.T, kernels[0] @ logs])
    terms /= kernels.sum(axis=2).prod(axis=0)[:, None] + 1e-9
    slopes = (terms * offsets).sum(axis=2).T / _BANDWIDTH
    return slopes, float((terms * (offsets**2 - 1)).sum(axis=2).mean()) / _BANDWIDTH**2
