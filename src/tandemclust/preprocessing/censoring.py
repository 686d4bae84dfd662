"""Readings past a limit, such as "<0.01", under a censored regression (Tobin 1958)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tandemclust._core.linalg import centred_cells, column_means
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.preprocessing.logs import ColumnLogs
from tandemclust.schema.columns import Column

_MOST_PREDICTORS = 10
_READINGS_A_PREDICTOR = 15
_MAX_ITER = 200
# Inputs this many standard deviations out say no more about a censored cell than nearer ones.
_FARTHEST_INPUT = 5.0


@dataclass(frozen=True)
class Censoring(Stored):
    """Replace the censored cells of one `column` by their expected values, given their rows.

    The column, or its logarithm if `logged`, is Gaussian with the standard deviation `spread`
    about intercept + inputs @ slopes. The inputs are the columns `predictors`, after `logs`,
    standardised by `location` and `scale`. A replaced cell is always beyond its limit.
    """

    column: int
    below: tuple[float, ...]
    above: tuple[float, ...]
    logged: bool
    predictors: Array
    logs: ColumnLogs
    location: Array
    scale: Array
    intercept: float
    slopes: Array
    spread: float

    def apply(self, block: Array) -> Array:
        return self.drawn(block, None)

    def drawn(self, block: Array, rng: np.random.RandomState | None) -> Array:
        """The block with random values from beyond the limits; expected ones without `rng`."""
        sides = self.sides(block)
        if not (rows := np.flatnonzero(sides)).size:
            return block
        sides, limits = sides[rows], block[rows, self.column]
        means = self.intercept + self.inputs(block[rows]) @ self.slopes
        edges = sides * ((np.log(limits) if self.logged else limits) - means) / self.spread
        beyond = _tail_mean(edges) if rng is None else _tail_draw(edges, rng)
        values = means + sides * self.spread * beyond
        values = np.exp(values) if self.logged else values
        block = block.copy()
        block[rows, self.column] = sides * np.maximum(sides * values, sides * limits)
        return block

    def sides(self, block: Array) -> Array:
        """-1 for a cell below a limit, 1 for one above a limit, and else 0."""
        limits = Column("", below=self.below, above=self.above)
        below, above = limits.censored(block[:, self.column])
        return above.astype(float) - below

    def inputs(self, block: Array) -> Array:
        """The standardised predictors, with 0 for a missing one."""
        scores = (self.logs.apply(block[:, self.predictors]) - self.location) / self.scale
        return np.nan_to_num(scores).clip(-_FARTHEST_INPUT, _FARTHEST_INPUT)


def fit_censoring(sample: Array, columns: Sequence[Column], at: int) -> Censoring:
    """Fit column `at` by maximum likelihood on the columns that go with it most closely."""
    column, rows = columns[at], sample[~np.isnan(sample[:, at])]
    logged = bool(min(rows[:, at].min(), *column.below, *column.above) > 1e-300)
    target = np.log(rows[:, at]) if logged else rows[:, at]
    n_readings = len(rows) - int(np.logical_or(*column.censored(rows[:, at])).sum())
    predictors = _closest(rows, target, columns, at, n_readings // _READINGS_A_PREDICTOR)
    low = np.nanmin(rows[:, predictors], axis=0)
    positive = np.flatnonzero((low > 1e-100) & logged)
    logs = ColumnLogs(positive, low[positive], low[positive])
    inputs = logs.apply(rows[:, predictors])
    location, scale = np.nanmean(inputs, axis=0), np.nanstd(inputs, axis=0)
    step = Censoring(
        at, column.below, column.above, logged, predictors, logs, location, scale, 0, location, 1
    )
    weights, spread = _censored_regression(step.inputs(rows), target, step.sides(rows))
    return replace(step, intercept=float(weights[0]), slopes=weights[1:], spread=spread)


def _closest(rows: Array, target: Array, columns: Sequence[Column], at: int, most: int) -> Array:
    """The positions of the other columns of numbers that correlate most with the target."""
    means, centred = column_means(rows), centred_cells(rows)
    lengths = np.sqrt((centred**2).sum(axis=0))
    usable = (lengths > 1e-9 * np.abs(means)) & [column.kind != "category" for column in columns]
    usable[at] = False
    others = np.flatnonzero(usable)
    closeness = np.abs((target - target.mean()) @ centred[:, others]) / lengths[others]
    return others[np.argsort(-closeness, kind="stable")[: min(most, _MOST_PREDICTORS)]]


def _censored_regression(inputs: Array, target: Array, sides: Array) -> tuple[Array, float]:
    """The intercept and slopes, and the residual spread, by EM."""
    design, rows = np.c_[np.ones(len(inputs)), inputs], np.flatnonzero(sides)
    solver = np.linalg.pinv(design)
    least = 1e-3 * target.std() + 1e-9 * np.abs(target).max() + 1e-100
    expected, hidden, earlier = target.copy(), 0.0, np.full(design.shape[1], np.inf)
    for _ in range(_MAX_ITER):
        weights = solver @ expected
        means = design @ weights
        spread = max(float(np.sqrt((np.sum((expected - means) ** 2) + hidden) / len(means))), least)
        if np.abs(weights - earlier).max() < 1e-4 * spread:
            break
        edges = sides[rows] * (target[rows] - means[rows]) / spread
        beyond = _tail_mean(edges)
        expected[rows] = means[rows] + sides[rows] * spread * beyond
        hidden, earlier = spread**2 * np.sum(1 + beyond * (edges - beyond)), weights
    return weights, spread


def _tail_mean(edges: Array) -> Array:
    """The mean of a standard normal above each edge."""
    from scipy.special import erfcx

    return np.sqrt(2 / np.pi) / erfcx(edges / np.sqrt(2))


def _tail_draw(edges: Array, rng: np.random.RandomState) -> Array:
    from scipy.special import log_ndtr, ndtri_exp

    return -ndtri_exp(log_ndtr(-edges) - rng.standard_exponential(len(edges)))
