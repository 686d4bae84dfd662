"""The MCD's starts that use no random numbers. They depend on the choice of columns."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from tandemclust._core.linalg import reciprocal, squared_norms
from tandemclust._core.typing import Array
from tandemclust.scatter.ties import median_and_scale, sorted_median


def median_distances(X: Array) -> Array:
    """Each row's squared distance from the column medians, in MADs."""
    return squared_norms(_standardized(X))


def deterministic_distances(X: Array) -> Array:
    """The rows' squared distances from six robust estimates (Hubert, Rousseeuw, Verdonck 2012).

    The scales are MADs, where the paper has Qn.
    """
    Z = _standardized(X)
    ranks, radii = rankdata(Z, axis=0), np.sqrt(squared_norms(Z))
    signs = Z * reciprocal(radii)[:, None]
    shapes = [
        np.corrcoef(np.tanh(Z).T),
        np.corrcoef(ranks.T),
        np.corrcoef(ndtri((ranks - 1 / 3) / (len(Z) + 1 / 3)).T),
        signs.T @ signs,
        np.cov(Z[radii <= np.median(radii)].T),
        _gnanadesikan_kettenring(Z),
    ]
    return np.array([_distances_on_axes(Z, np.atleast_2d(shape)) for shape in shapes])


def _standardized(X: Array) -> Array:
    median, scale = median_and_scale(X)
    return ((X - median) * reciprocal(scale))[:, scale > 0]


def _gnanadesikan_kettenring(Z: Array) -> Array:
    """Covariances, up to a factor, from the robust spreads of sums and differences of columns."""
    columns = np.ascontiguousarray(np.clip(Z, -1e6, 1e6).T, dtype=np.float32)
    upper = np.zeros((len(columns), len(columns)))
    for first, column in enumerate(columns):
        plus, minus = (sorted_median(np.abs(columns[first:] + side)) for side in (column, -column))
        upper[first, first:] = plus**2 - minus**2
    return upper + np.triu(upper, 1).T


def _distances_on_axes(Z: Array, shape: Array) -> Array:
    """Keep the eigenvectors of `shape`, and measure the spread and centre along them robustly."""
    axes = np.linalg.eigh(shape)[1]
    scores = Z @ axes
    scale = median_and_scale(scores)[1]
    sphered = (scores * reciprocal(np.where(scale > 1e-10, scale, 0))) @ axes.T
    return squared_norms(sphered - sorted_median(sphered.T))
