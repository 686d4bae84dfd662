"""Means, covariances and distances for many subsets of the rows at once."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg.lapack import dtrtri

from tandemclust._core.blocks import map_blocks
from tandemclust._core.linalg import TRIANGULAR_FROM, project, squared_norms
from tandemclust._core.typing import Array

_BATCH_CELLS = 1 << 16


def batches(items: Array, item_cells: int) -> Iterator[Array]:
    """Cache-sized runs of `items`, for work that holds `item_cells` numbers for each."""
    step = max(1, _BATCH_CELLS // item_cells)
    return (items[start : start + step] for start in range(0, len(items), step))


def smallest(values: Array, count: int) -> Array:
    """For each row, the ascending positions of its `count` least values; ties go to the first."""
    edge = np.partition(values, count - 1, axis=1)[:, count - 1, None]
    # Values that differ only by rounding are tied, or the choice would depend on the units of X.
    slack = 1e-11 * np.abs(edge) + 1e-13
    chosen = values <= edge + slack
    positions = np.flatnonzero(chosen)
    if len(positions) > count * len(values):
        for row in np.flatnonzero(np.count_nonzero(chosen, axis=1) > count):
            tied = np.flatnonzero(chosen[row] & (values[row] >= edge[row] - slack[row]))
            chosen[row, tied[count - np.count_nonzero(chosen[row]) :]] = False
        positions = np.flatnonzero(chosen)
    return positions.reshape(-1, count) - np.arange(0, values.size, values.shape[1])[:, None]


def subset_moments(Z: Array, subsets: Array) -> tuple[Array, Array]:
    """The mean and covariance of the rows of Z that each row of `subsets` lists."""
    size = subsets.shape[1]
    members = Z.take(subsets, axis=0)
    means = np.full(size, 1 / size) @ members
    members -= means[:, None]
    scatters = members.transpose(0, 2, 1) @ members
    scatters /= size - 1
    return means, scatters


def squared_distances(Z: Array, means: Array, factors: Array) -> Array:
    """Mahalanobis distances (fits x rows) for means and Cholesky factors of covariances."""
    n_fits, rank = means.shape
    inverses = np.array([dtrtri(factor, lower=True)[0] for factor in factors])
    stacked, shifts = inverses.reshape(-1, rank), (inverses @ means[:, :, None]).reshape(-1, 1)

    def fit_by_fit(block: Array) -> Array:
        fits = zip(means, inverses, strict=True)
        return np.array([squared_norms(project(block, mean, root.T)) for mean, root in fits]).T

    def all_at_once(block: Array) -> Array:
        scores = stacked @ block.T
        scores -= shifts
        return squared_norms(scores.reshape(n_fits, rank, -1).transpose(0, 2, 1)).T

    distances = map_blocks(fit_by_fit if rank >= TRIANGULAR_FROM else all_at_once, Z)
    return np.ascontiguousarray(distances.T)
