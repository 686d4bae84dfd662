"""Fill missing cells with their expected values, given the other cells of their row."""

from dataclasses import dataclass, replace

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import centred_cells, column_means, first_observed
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.preprocessing.conditioning import condition
from tandemclust.preprocessing.sampling import thinned

# A table gets a p x p matrix up to this many columns, or up to twice as many if it is tall.
_MOST_FULL_COLUMNS = 200
_MAX_ITER = 40
# EM stops when the log-likelihood of a row changes by less than this.
_TOLERANCE = 0.01
_MOST_FACTORS = 20
_MOST_LOADINGS = 100_000
_FACTOR_CELLS = 1_000_000
# Below this, the order of the columns means nothing and plays no part.
_LEAST_SMOOTHNESS = 0.3


@dataclass(frozen=True)
class ConstantFilling(Stored):
    """Each missing cell gets its column's entry in `values`."""

    values: Array

    def apply(self, block: Array) -> Array:
        missing = np.isnan(block)
        return np.where(missing, self.values, block) if missing.any() else block


@dataclass(frozen=True)
class ModelFilling(Stored):
    """Filling of `columns` by a model of (cells - mean) / scale. Other columns stay as they are."""

    columns: Array
    mean: Array
    scale: Array

    def apply(self, block: Array) -> Array:
        """The block with its missing cells filled; the block itself if it has none."""
        missing = np.isnan(block)
        if not missing.any():
            return block
        rows = np.flatnonzero(missing[:, self.columns].any(axis=1))[:, None]
        cells, filled = block[rows, self.columns], block.copy()
        expected = self.mean + self._expected((cells - self.mean) / self.scale) * self.scale
        filled[rows, self.columns] = np.where(np.isnan(cells), expected, cells)
        return filled

    def drawn(self, block: Array, rng: np.random.RandomState) -> Array:
        """The block with each missing cell drawn at random, given the rest of its row."""
        missing = np.isnan(block[:, self.columns])
        rows = np.flatnonzero(missing.any(axis=1))
        # A random row, less what filling makes of it, has just the spread that filling leaves out.
        random = self._random_rows(len(rows), rng)
        error = random - self._expected(np.where(missing[rows], np.nan, random))
        drawn = self.apply(block).copy()
        drawn[rows[:, None], self.columns] += np.where(missing[rows], error * self.scale, 0.0)
        return drawn

    def _expected(self, scaled: Array) -> Array:
        raise NotImplementedError

    def _random_rows(self, n_rows: int, rng: np.random.RandomState) -> Array:
        raise NotImplementedError


@dataclass(frozen=True)
class Filling(ModelFilling):
    """The model is one Gaussian, with this `precision` matrix."""

    precision: Array

    def _expected(self, scaled: Array) -> Array:
        return condition(scaled, 0.0, self.precision, log_determinant=0.0).filled

    def _random_rows(self, n_rows: int, rng: np.random.RandomState) -> Array:
        root = np.linalg.cholesky(self.precision).T
        return np.linalg.solve(root, rng.randn(len(root), n_rows)).T


@dataclass(frozen=True)
class FactorFilling(ModelFilling):
    """The model of a wide table: a few standard normal factors @ `loadings`, plus unit noise.

    `smoothness` is the correlation of the noise in adjacent columns, as in a spectrum.
    """

    loadings: Array
    smoothness: float

    def _expected(self, scaled: Array) -> Array:
        expected = _factor_scores(scaled, self.loadings) @ self.loadings
        if self.smoothness:
            expected += _interpolated(scaled - expected, self.smoothness)
        return expected

    def _random_rows(self, n_rows: int, rng: np.random.RandomState) -> Array:
        noise = rng.randn(len(self.columns), n_rows)
        for at in range(1, len(noise) if self.smoothness else 0):
            noise[at] = (
                self.smoothness * noise[at - 1] + (1 - self.smoothness**2) ** 0.5 * noise[at]
            )
        return rng.randn(n_rows, len(self.loadings)) @ self.loadings + noise.T


def fit_filling(sample: Array, columns: Array | None = None) -> Filling | FactorFilling:
    """Model the `columns`, by default all, giving gross errors little weight.

    Each column needs a value in some row of the sample.
    """
    columns = np.arange(sample.shape[1]) if columns is None else columns
    cells = sample if len(columns) == sample.shape[1] else sample[:, columns]
    # Measured from one of its own values, a constant column is exactly zero.
    origin = first_observed(cells)
    if wide := len(columns) > np.clip(len(cells) // 2, _MOST_FULL_COLUMNS, 2 * _MOST_FULL_COLUMNS):
        cells = thinned(cells, max(_FACTOR_CELLS // len(columns), 100))
    scaled = cells - origin
    known = np.where(np.isnan(scaled), 0.0, scaled)
    scale = np.sqrt(np.einsum("ij,ij->j", known, known) / len(cells))
    if not np.isfinite(scale).all():
        raise InputError("The data hold values above 1e150 in size.")
    scale[scale == 0] = 1.0
    scaled /= scale
    if wide:
        model = _fit_factors(scaled, columns)
        return replace(model, mean=origin + model.mean * scale, scale=model.scale * scale)
    mean, precision = _fit_gaussian(scaled)
    return Filling(columns, origin + mean * scale, scale, precision)


def has_values(block: Array) -> Array:
    """Whether each row has a cell that is not missing."""
    return np.asarray(~np.isnan(block).all(axis=1))


def _fit_gaussian(rows: Array) -> tuple[Array, Array]:
    n_rows, n_columns = rows.shape
    missing = np.isnan(rows)
    complete = not missing.any()
    filled = rows if complete else np.where(missing, np.nanmean(rows, axis=0), rows)
    # Groups often differ along directions of very little variance, which any visible ridge would
    # blur. So it is next to nothing until there are few rows for each column.
    ridge = max(0.2 * min(n_columns / n_rows, 1.0) ** 8, 1e-10)
    far = _far_distance(n_columns)
    weights, uncertainty, earlier = np.ones(n_rows), np.zeros(()), -np.inf
    for _ in range(_MAX_ITER):
        mean = weights @ filled / weights.sum()
        weighted = (filled - mean) * np.sqrt(weights)[:, None]
        covariance = (weighted.T @ weighted + uncertainty) / n_rows
        variances = covariance.diagonal()
        covariance += np.diag(np.where(variances > 0, ridge * variances, 1.0))
        precision = np.linalg.inv(covariance)
        filled, log_density, distances, uncertainty = condition(
            rows, mean, (precision := (precision + precision.T) / 2), with_uncertainty=True
        )
        if complete and distances.max() <= far:
            break
        weights = far / np.maximum(distances, far)
        fit = float(np.mean(log_density + (1 - weights) * distances / 2))
        if abs(fit - earlier) < _TOLERANCE:
            break
        earlier = fit
    return mean, precision


def _far_distance(n_columns: int) -> float:
    """Twice the 99.9% point of chi-square, by the approximation of Wilson and Hilferty."""
    variance = 2 / (9 * n_columns)
    return 2 * n_columns * (1 - variance + 3.09 * variance**0.5) ** 3


def _fit_factors(rows: Array, columns: Array) -> FactorFilling:
    """The leading principal components of the standardised columns, found by subspace iteration."""
    missing = np.isnan(rows)
    counts = np.maximum(len(rows) - missing.sum(axis=0), 1)
    mean, scores = column_means(rows), centred_cells(rows)
    scale = np.sqrt(np.einsum("ij,ij->j", scores, scores) / counts)
    scale[scale == 0] = 1e-8
    scores /= scale
    # Rows far longer than most would each claim a factor.
    lengths = np.einsum("ij,ij->i", scores, scores) + 1e-100
    scores *= np.sqrt(np.minimum(25 * np.median(lengths) / lengths, 1.0))[:, None]
    n_factors = max(min(_MOST_FACTORS, len(rows) // 3, max(_MOST_LOADINGS // len(columns), 2)), 1)
    basis = np.random.default_rng(0).normal(size=(len(rows), n_factors))
    # Filling starts with few factors, or the spare ones would learn the errors of the first fill.
    for rank in (1, 1, 2, 2, 3, 5, 8, 12, n_factors) if missing.any() else (0, 0, 0):
        basis = np.linalg.qr(scores @ (scores.T @ basis))[0]
        loadings = basis.T @ scores
        if rank:
            np.copyto(scores, basis[:, :rank] @ loadings[:rank], where=missing)
    residuals = scores - basis @ loadings
    left = np.einsum("ij,ij->j", residuals, residuals)
    noise = np.sqrt(np.maximum(left / np.maximum(counts - n_factors - 1, 1), 1e-3))
    residuals /= noise
    adjacent = np.einsum("ij,ij->", residuals[:, 1:], residuals[:, :-1])
    smoothness = min(float(adjacent / (np.sum(left / noise**2) + 1e-100)), 0.999)
    loadings /= noise * np.sqrt(len(rows))
    smoothness = smoothness if smoothness > _LEAST_SMOOTHNESS else 0.0
    return FactorFilling(columns, mean, scale * noise, loadings, smoothness)


def _factor_scores(scaled: Array, loadings: Array) -> Array:
    """The expected factors of each row, given its observed cells."""
    missing = np.isnan(scaled).astype(float)
    whole = np.eye(len(loadings)) + loadings @ loadings.T
    lost = np.array([missing @ (loadings * factor).T for factor in loadings]).transpose(1, 0, 2)
    totals = np.nan_to_num(scaled) @ loadings.T
    return np.linalg.solve(whole - lost, totals[:, :, None])[:, :, 0]


def _interpolated(noise: Array, correlation: float) -> Array:
    """For each missing cell of autoregressive rows, its expectation from the nearest known two."""
    missing, known = np.isnan(noise), np.nan_to_num(noise)
    at, last = np.arange(noise.shape[1]), noise.shape[1] - 1
    before = np.maximum.accumulate(np.where(missing, -1, at), axis=1)
    after = np.minimum.accumulate(np.where(missing, last + 1, at)[:, ::-1], axis=1)[:, ::-1]
    left = np.where(missing & (before >= 0), correlation ** (at - before), 0.0)
    right = np.where(missing & (after <= last), correlation ** (after - at), 0.0)
    total = left * (1 - right**2) * np.take_along_axis(known, np.maximum(before, 0), axis=1)
    total += right * (1 - left**2) * np.take_along_axis(known, np.minimum(after, last), axis=1)
    return total / (1 - (left * right) ** 2)
