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
