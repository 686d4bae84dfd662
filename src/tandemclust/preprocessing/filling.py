"""Fill missing cells with their expected values, given the other cells of their row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import log, pi
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from tandemclust._core.blocks import sample_rows, sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.linalg import column_sums, name_columns, squared_norms
from tandemclust._core.typing import Array, Rows

_SAMPLE_ROWS = 20_000
_MAX_ITER = 40
# EM stops when the log-likelihood of a row changes by less than this.
_TOLERANCE = 0.01
# A wide table is modelled in bands of adjacent columns, so that no p x p matrix is needed.
_MOST_COLUMNS = 200
_BAND_COLUMNS = 40
_BATCH_CELLS = 1 << 20


class Conditional(NamedTuple):
    """Rows with their gaps filled, and what one Gaussian says of their observed cells."""

    filled: Array
    log_density: Array
    squared_distances: Array
    # The conditional covariances of the filled cells, summed over the rows with their weights.
    uncertainty: Array


class Gaps(NamedTuple):
    """The missing cells of a table of `n_rows`, the rows with any, and those with nothing else."""

    cells: int
    rows: int
    empty_rows: int
    n_rows: int

    def sentences(self) -> list[str]:
        notes = []
        if self.cells:
            notes.append(
                f"Missing cells were filled from the rest of their row: {self.cells:,} in all, "
                f"affecting {self.rows:,} of the {self.n_rows:,} rows."
            )
        if self.empty_rows:
            notes.append(f"Rows with no value at all are flagged as outliers: {self.empty_rows:,}.")
        return notes


@dataclass(frozen=True)
class Imputer:
    """A Gaussian model of (X - mean) / scale, with a precision matrix for each band of columns."""

    mean: Array
    scale: Array
    precisions: tuple[Array, ...]

    def fill(self, block: Array) -> Array:
        """The block with its gaps filled; the block itself if it has none."""
        gaps = np.isnan(block)
        if not gaps.any():
            return block
        filled, start = block.copy(), 0
        for precision in self.precisions:
            band = slice(start, start := start + len(precision))
            rows = np.flatnonzero(gaps[:, band].any(axis=1))
            scaled = (block[rows, band] - self.mean[band]) / self.scale[band]
            expected = condition(scaled, 0.0, precision, log_determinant=0.0).filled
            expected = self.mean[band] + expected * self.scale[band]
            filled[rows, band] = np.where(gaps[rows, band], expected, block[rows, band])
        return filled


def condition(
    block: Array,
    mean: Array | float,
    precision: Array,
    log_determinant: float | None = None,
    weights: Array | None = None,
) -> Conditional:
    """Condition one Gaussian on the observed cells of each row.

    `log_determinant` is that of `precision`, if already known. `weights` enter `uncertainty` only.
    """
    n_rows, n_columns = block.shape
    if log_determinant is None:
        log_determinant = np.linalg.slogdet(precision)[1]
    gaps = np.isnan(block)
    centred = np.where(gaps, 0.0, block - mean)
    constants = np.full(n_rows, n_columns * log(2 * pi) - log_determinant)
    uncertainty = np.zeros(n_columns**2)
    pulls = centred @ precision
    for rows, columns in _equal_gap_counts(gaps):
        cells = columns[:, :, None] * n_columns + columns[:, None]
        covariances, log_determinants = _invert(precision.take(cells))
        shifts = np.einsum("rij,rj->ri", covariances, pulls[rows[:, None], columns])
        centred[rows[:, None], columns] = -shifts
        constants[rows] += log_determinants - columns.shape[1] * log(2 * pi)
        if weights is not None:
            covariances *= weights[rows, None, None]
        uncertainty += np.bincount(cells.ravel(), covariances.ravel(), len(uncertainty))
    if gaps.any():
        pulls, block = centred @ precision, np.where(gaps, centred + mean, block)
    distances = np.einsum("ij,ij->i", centred, pulls)
    return Conditional(
        block, -0.5 * (constants + distances), distances, uncertainty.reshape(precision.shape)
    )


def fit_imputer(X: Rows, rng: np.random.RandomState, names: Sequence[str]) -> Imputer:
    """Estimate the model by EM on at most 20,000 rows, giving gross errors little weight."""
    sample = sample_rows(X, _SAMPLE_ROWS, rng)
    gaps = np.isnan(sample)
    if (empty := np.asarray(gaps.all(axis=0))).any():
        raise InputError(f"Too few values to fill the gaps from in: {name_columns(names, empty)}.")
    # Measured from one of its own values, a constant column is exactly zero.
    origin = sample[gaps.argmin(axis=0), np.arange(sample.shape[1])]
    scaled = sample - origin
    scale = np.sqrt(squared_norms(np.where(gaps, 0.0, scaled).T) / len(sample))
    if not np.isfinite(scale).all():
        raise InputError("The data hold values above 1e150 in size.")
    scale[scale == 0] = 1.0
    scaled /= scale
    n_rows, n_columns = sample.shape
    narrow = n_columns <= max(_MOST_COLUMNS, min(n_rows // 2, 5 * _MOST_COLUMNS))
    bands = np.array_split(scaled, 1 if narrow else -(-n_columns // _BAND_COLUMNS), axis=1)
    means, precisions = zip(*map(_estimate, bands), strict=True)
    return Imputer(origin + np.concatenate(means) * scale, scale, precisions)


def count_gaps(X: Rows) -> Gaps:
    """Count the missing cells of X in one pass."""

    def count(block: Array) -> Array:
        gaps = np.isnan(block)
        if not gaps.any():
            return np.zeros(3, dtype=int)
        return np.array([gaps.sum(), gaps.any(axis=1).sum(), gaps.all(axis=1).sum()])

    cells, rows, empty_rows = sum_blocks(count, X)
    return Gaps(cells, rows, empty_rows, len(X))


def has_values(block: Array) -> Array:
    """Whether each row has a cell that is not missing."""
    return np.asarray(~np.isnan(block).all(axis=1))


def _estimate(rows: Array) -> tuple[Array, Array]:
    n_rows, n_columns = rows.shape
    gaps = np.isnan(rows)
    complete = not gaps.any()
    filled = rows if complete else np.where(gaps, np.nanmean(rows, axis=0), rows)
    # Groups often differ along directions of very little variance, which any visible ridge would
    # blur. So it is next to nothing until there are few rows for each column.
    ridge = max(0.2 * min(n_columns / n_rows, 1.0) ** 8, 1e-10)
    far = 2 * chdtri(n_columns, 0.001)
    weights, uncertainty, earlier = np.ones(n_rows), np.zeros(()), -np.inf
    for _ in range(_MAX_ITER):
        mean = weights @ filled / weights.sum()
        weighted = (filled - mean) * np.sqrt(weights)[:, None]
        covariance = (weighted.T @ weighted + uncertainty) / n_rows
        variances = covariance.diagonal()
        covariance += np.diag(np.where(variances > 0, ridge * variances, 1.0))
        precision = np.linalg.inv(covariance)
        filled, log_density, distances, uncertainty = condition(
            rows, mean, (precision := (precision + precision.T) / 2)
        )
        if complete and distances.max() <= far:
            break
        weights = far / np.maximum(distances, far)
        fit = column_sums(log_density + (1 - weights) * distances / 2) / n_rows
        if abs(fit - earlier) < _TOLERANCE:
            break
        earlier = fit
    return mean, precision


def _equal_gap_counts(gaps: Array) -> Iterator[tuple[Array, Array]]:
    """Batches of rows that lack equally many cells, and for each row the columns that it lacks."""
    rows, columns = np.divmod(np.flatnonzero(gaps), gaps.shape[1])
    counts = np.bincount(rows)[rows]
    for count in np.flatnonzero(np.bincount(counts)).tolist():
        cells = np.flatnonzero(counts == count).reshape(-1, count)
        step = max(_BATCH_CELLS // count**2, 1)
        for start in range(0, len(cells), step):
            batch = cells[start : start + step]
            yield rows[batch[:, 0]], columns[batch]


def _invert(matrices: Array) -> tuple[Array, Array]:
    """Inverses and log determinants; most rows lack one cell, which needs no LAPACK call."""
    if matrices.shape[1] == 1:
        return 1 / matrices, np.log(matrices[:, 0, 0])
    return np.linalg.inv(matrices), np.linalg.slogdet(matrices)[1]
