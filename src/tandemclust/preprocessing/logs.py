"""Logarithms of the columns that are sizes or are skewed."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array


@dataclass(frozen=True)
class ColumnLogs(Stored):
    """t = log(1 + (x - low) / width) for the `columns` given, and t = x for the others.

    With width = low that is the plain logarithm, up to a constant. Below `low`, the least value
    seen, t goes on as a straight line, so that every new row has an image.
    """

    columns: Array
    low: Array
    width: Array

    def apply(self, block: Array) -> Array:
        if not len(self.columns):
            return block
        ratios, mapped = (block[:, self.columns] - self.low) / self.width, block.copy()
        mapped[:, self.columns] = np.log1p(np.maximum(ratios, 0)) + np.minimum(ratios, 0)
        return mapped

    def slopes(self, block: Array) -> Array:
        """dt / dx in every cell."""
        slopes = np.ones_like(block)
        slopes[:, self.columns] = 1 / (
            np.maximum(block[:, self.columns] - self.low, 0) + self.width
        )
        return slopes


NO_LOGS = ColumnLogs(np.zeros(0, int), np.zeros(0), np.zeros(0))


def choose_logs(X: Array) -> ColumnLogs:
    """Log the positive columns unless that skews them badly, and any other with a long right tail.

    Sizes are logged together, skewed or not, since that is what makes their ratios linear.
    """
    low = X.min(axis=0)
    above = np.sort(X, axis=0) - low
    # A column that reaches 0 or below is measured from its least value, in units of its low ones.
    quarter = ((above == 0).sum(axis=0) * 3 + len(X) - 1) // 4
    width = np.where(low > 0, low, above[np.minimum(quarter + 1, len(X) - 1), np.arange(len(low))])
    # A value next to 0, such as a p-value of 1e-310, would overflow the ratios and the slopes.
    width = np.maximum(width, 1e-140 * above[-1])
    before, after = _skewness(above), _skewness(np.log1p(above / width))
    levels = np.count_nonzero(np.diff(above, axis=0), axis=0) + 1
    helps = np.where(low > 0, after > -np.maximum(1, np.abs(before)), before > 1)
    columns = np.flatnonzero(helps & (levels > 10))
    return ColumnLogs(columns, low[columns], width[columns])


def _skewness(X: Array) -> Array:
    scores = (X - X.mean(axis=0)) / X.std(axis=0)
    return (scores * scores * scores).mean(axis=0)
