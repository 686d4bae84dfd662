"""What a Gaussian says of a row's missing cells, given the others."""

from collections.abc import Iterator
from math import log, pi
from typing import NamedTuple

import numpy as np

from tandemclust._core.typing import Array

_BATCH_CELLS = 1 << 17
# The largest matrices that are swept, and how many it takes for each further column.
_MOST_SWEPT, _LEAST_SWEPT = 16, 8


class Conditional(NamedTuple):
    """Rows with their missing cells filled, and what one Gaussian says of their observed cells."""

    filled: Array
    log_density: Array
    squared_distances: Array
    # The conditional covariances of the filled cells, summed over the rows; 0 unless asked for.
    uncertainty: Array


class Gaps(NamedTuple):
    """The flat `places` of a block's missing cells.

    Each batch has rows that lack equally many, and for each of them those places and columns.
    """

    places: Array
    batches: list[tuple[Array, Array, Array]]


def condition(
    block: Array,
    mean: Array | float,
    precision: Array,
    log_determinant: float | None = None,
    *,
    gaps: Gaps | None = None,
    with_uncertainty: bool = False,
) -> Conditional:
    """Condition one Gaussian on the observed cells of each row.

    `log_determinant` is that of `precision`, and `gaps` are those of the block, if already known.
    """
    n_rows, n_columns = block.shape
    if log_determinant is None:
        log_determinant = np.linalg.slogdet(precision)[1]
    gaps = find_gaps(block) if gaps is None else gaps
    centred = np.subtract(block, mean, order="C")
    centred.put(gaps.places, 0.0)
    constants = np.full(n_rows, n_columns * log(2 * pi) - log_determinant)
    uncertainty = np.zeros(n_columns**2)
    gradients = centred @ precision
    for rows, places, columns in gaps.batches:
        cells = columns[:, :, None] * n_columns + columns[:, None]
        covariances, log_determinants = _invert(precision.take(cells))
        shifts = np.einsum("rij,rj->ri", covariances, gradients.take(places))
        centred.put(places, -shifts)
        constants[rows] += log_determinants - places.shape[1] * log(2 * pi)
        if with_uncertainty:
            uncertainty += np.bincount(cells.ravel(), covariances.ravel(), len(uncertainty))
    if len(gaps.places):
        gradients, block = centred @ precision, block.copy()
        block.put(gaps.places, (centred + mean).take(gaps.places))
    distances = np.einsum("ij,ij->i", centred, gradients)
    return Conditional(
        block, -0.5 * (constants + distances), distances, uncertainty.reshape(precision.shape)
    )


def find_gaps(block: Array) -> Gaps:
    """Where the block's missing cells are. It serves any number of Gaussians."""
    places = np.flatnonzero(np.isnan(block))
    return Gaps(places, list(_equally_incomplete(places, block.shape[1])))


def _equally_incomplete(places: Array, n_columns: int) -> Iterator[tuple[Array, Array, Array]]:
    rows, columns = np.divmod(places, n_columns)
    counts = np.bincount(rows)[rows]
    for count in np.flatnonzero(np.bincount(counts)).tolist():
        cells = np.flatnonzero(counts == count).reshape(-1, count)
        step = max(_BATCH_CELLS // count**2, 1)
        for start in range(0, len(cells), step):
            batch = cells[start : start + step]
            yield rows[batch[:, 0]], places[batch], columns[batch]


def _invert(matrices: Array) -> tuple[Array, Array]:
    """Inverses and log determinants of positive definite matrices.

    Many small ones are swept together (Goodnight 1979), which beats a LAPACK call for each.
    """
    count, size, _ = matrices.shape
    if size > _MOST_SWEPT or count < _LEAST_SWEPT * (size - 1):
        return np.linalg.inv(matrices), np.linalg.slogdet(matrices)[1]
    swept, pivots = np.ascontiguousarray(matrices.T), np.empty((size, count))
    for at in range(size):
        pivots[at] = swept[at, at]
        row = swept[at] / pivots[at]
        swept -= swept[:, at, None] * row
        swept[at] = swept[:, at] = row
        swept[at, at] = -1 / pivots[at]
    return -swept.T, np.log(np.abs(pivots)).sum(axis=0)
