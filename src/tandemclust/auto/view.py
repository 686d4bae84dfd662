"""The rows that are searched, read plainly or logged, in the forms that the routes need."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tandemclust._core.typing import Array
from tandemclust._core.whitening import Whitening, whiten
from tandemclust.auto.rounding import rounding_steps, spikes
from tandemclust.cluster.base import count_distinct_rows
from tandemclust.kernels.scattered import scattered_rows
from tandemclust.preprocessing.logs import NO_LOGS, ColumnLogs, choose_logs


@dataclass(frozen=True)
class View:
    """The searched rows after `logs`.

    `blurred` is `values` with each cell moved at random within the range that it stands for,
    and `floor` is the variance that this adds to each column. `log_slope` is the mean log of the
    volume that `logs` gives a unit around a row, which makes likelihoods comparable.
    """

    logs: ColumnLogs
    values: Array
    blurred: Array
    floor: Array
    log_slope: float

    @cached_property
    def whitening(self) -> Whitening:
        return whiten(self.blurred)

    @cached_property
    def whitened(self) -> Array:
        """The principal components of the blurred rows, at unit variance."""
        return self.whitening.apply(self.blurred)

    @property
    def components(self) -> Array:
        """The same at their own variances, which keeps the distances of the standardised rows."""
        return self.whitened * self.whitening.spread

    @cached_property
    def ranges(self) -> Array:
        return np.ptp(self.values, axis=0)

    @property
    def tall(self) -> bool:
        """Whether there are enough rows to estimate a covariance matrix of all the columns."""
        return len(self.values) > 3 * self.values.shape[1]

    def n_leading(self, n_groups: int) -> int:
        """How many principal components hold the groups, if the largest variances do."""
        affordable = max(len(self.values) // (4 * n_groups), 2)
        return min(self.whitening.rank, max(2 * n_groups, 6), affordable)


class Prepared(NamedTuple):
    """The views of a sample, which of its columns they hold, and the whitening of all columns.

    `screened` says that the columns were picked for showing groups by themselves.
    """

    views: list[View]
    columns: Array
    whitening: Whitening
    screened: bool = False


def prepare(sample: Array, least_rows: int, rng: np.random.RandomState) -> Prepared:
    """Leave out repeats, scattered rows and redundant columns, keeping `least_rows` distinct."""
    X = _without_copies(sample)
    steps, tied = rounding_steps(X), spikes(X)
    noise = np.array([rng.uniform(-np.sqrt(3), np.sqrt(3), X.shape), rng.standard_normal(X.shape)])
    kept = ~scattered_rows(_view(X, NO_LOGS, steps, tied, noise).blurred)
    if count_distinct_rows(X[kept], least_rows) < least_rows:
        kept[:] = True
    whitening = whiten(X[kept])
    columns = np.flatnonzero(whitening.independent_columns(int(kept.sum())))
    X, steps, noise = (cells[..., kept, :][..., columns] for cells in (X, steps, noise))
    logs = choose_logs(X)
    readings = [NO_LOGS, logs] if len(logs.columns) else [NO_LOGS]
    views = [_view(X, reading, steps, tied[columns], noise) for reading in readings]
    return Prepared(views, columns, whitening)


def _view(X: Array, logs: ColumnLogs, steps: Array, tied: Array, noise: Array) -> View:
    """`noise` holds a uniform and a normal draw of variance 1 for each cell."""
    values, slopes = logs.apply(X), logs.slopes(X)
    rounding, spread = steps * slopes / np.sqrt(12), np.zeros(X.shape[1])
    offsets = np.abs(values - logs.apply(tied[None]))
    for column in np.flatnonzero((offsets > 0).any(axis=0)):
        # Two normal bumps merge into one when they are two standard deviations apart.
        spread[column] = np.median(offsets[offsets[:, column] > 0, column]) / 2
        rounding[:, column] = 0.0
    blurred = values + rounding * noise[0] + spread * noise[1]
    floor = (rounding**2).mean(axis=0) + spread**2
    return View(logs, values, blurred, floor, float(np.log(slopes).sum() / len(X)))


def _without_copies(X: Array) -> Array:
    """Each row once, if the columns are too fine for rows to coincide by chance.

    Copies would pass for evidence, and would leak between the halves that test a split.
    """
    as_bytes = np.ascontiguousarray(X).view(f"V{X.shape[1] * X.itemsize}").ravel()
    first = np.sort(np.unique(as_bytes, return_index=True)[1])
    if len(first) == len(X):
        return X
    levels = np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0) + 1.0
    by_chance = levels.max() <= 20 or np.log(levels).sum() < 1.5 * np.log(len(first))
    return X if by_chance else X[first]
