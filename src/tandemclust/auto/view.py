"""The rows of a tall table, read plainly or logged, in the forms that the search needs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tandemclust._core.linalg import EPS
from tandemclust._core.typing import Array
from tandemclust._core.whitening import Whitening, whiten
from tandemclust.auto import policy
from tandemclust.auto.jitter import Ties, spike_spreads
from tandemclust.preprocessing.logs import ColumnLogs


@dataclass(frozen=True, eq=False)
class View:
    """The rows after `logs`.

    `jittered` is `values` with each cell moved at random within the range that it stands for,
    and `floor` is the variance that this adds to each column. `log_slope` is the mean log of the
    volume that `logs` gives a unit around a row, which makes likelihoods comparable.
    """

    logs: ColumnLogs
    values: Array
    jittered: Array
    floor: Array
    log_slope: float

    @cached_property
    def whitening(self) -> Whitening:
        return whiten(self.jittered)

    @cached_property
    def whitened(self) -> Array:
        """The principal components of the jittered rows, at unit variance."""
        return self.whitening.apply(self.jittered)

    @cached_property
    def centred(self) -> Array:
        return self.values - self.whitening.location

    @property
    def is_logged(self) -> bool:
        return len(self.logs.columns) > 0

    @property
    def tall(self) -> bool:
        """Whether there are enough rows to estimate a covariance matrix of all the columns."""
        return len(self.values) > policy.ROWS_A_COLUMN * self.values.shape[1]

    def n_leading(self, n_groups: int) -> int:
        """How many principal components hold the groups, if the largest variances do."""
        affordable = max(len(self.values) // (4 * n_groups), 2)
        return min(self.whitening.rank, max(2 * n_groups, 6), affordable)


def make_view(X: Array, logs: ColumnLogs, ties: Ties, noise: Array) -> View:
    """`noise` holds a uniform and a normal draw of variance 1 for each cell, or 0 to leave it."""
    values, slopes = logs.apply(X), logs.slopes(X)
    rounding = slopes * (ties.steps / np.sqrt(12))
    spreads = spike_spreads(values, logs.apply(ties.spikes[None]))
    jittered = values + rounding * noise[0] + spreads * noise[1]
    floor = (rounding**2).mean(axis=0) + spreads**2
    loose = noise[1].any(axis=1)
    log_slope = np.log(slopes[loose]).sum() / max(np.count_nonzero(loose), 1)
    return View(logs, values, jittered, floor, float(log_slope))


def choose_logs(X: Array, ties: Ties) -> ColumnLogs:
    """Log the fine columns that do not lean left, from an origin that follows from the values.

    So degrees Celsius and kelvins are read alike. Groups skew a column too, and the log is milder
    than the one that would make it symmetric. Symmetric columns are logged as well, from half
    their range below: that makes the ratios of sizes linear.
    """
    columns = np.flatnonzero((ties.levels > policy.COARSE_LEVELS) & (np.ptp(X, axis=0) > 0))
    ordered = np.sort(X[:, columns], axis=0)
    low, span = ordered[0], ordered[-1] - ordered[0]
    above = (ordered - low) / span
    middle = above[(np.count_nonzero(above == 0, axis=0) - 1 + len(X)) // 2, np.arange(len(low))]
    symmetric = middle**2 / np.maximum(1 - 2 * middle, EPS)
    width = np.clip(policy.LOG_MILDNESS * symmetric, EPS, 0.5)
    helps = _skewness(np.log1p(above / width)) > -np.maximum(1, np.abs(_skewness(above)))
    return ColumnLogs(columns[helps], low[helps], (width * span)[helps])


def _skewness(X: Array) -> Array:
    centred = X - X.mean(axis=0)
    squares = centred**2
    return (squares * centred).mean(axis=0) / (squares.mean(axis=0) ** 1.5 + 1e-300)
