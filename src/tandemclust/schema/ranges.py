"""The range of each column of numbers, and the kind of column that it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from tandemclust._core.blocks import is_sparse, sum_blocks
from tandemclust._core.typing import Array, Rows
from tandemclust.schema.columns import KINDS, Kind

_GLANCE = 12
_MATRIX_COLUMNS = 50
_LONGEST_SCALE, _HIGHEST_COUNT = 10, 100


@dataclass(frozen=True)
class Ranges:
    """For each column. `total` and `weight` give the mean of those that are `whole`."""

    low: Array
    high: Array
    least_positive: Array
    whole: Array
    total: Array
    weight: Array

    @classmethod
    def of(cls, rows: Rows, weights: Rows | None = None) -> Self:
        """The ranges of dense, sparse or lazy rows."""
        if is_sparse(rows):
            return cls._of_sparse(rows)

        return sum_blocks(cls._of_block, rows, weights, combine=cls.merge)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The ranges of a table, from those of its parts."""
        return reduce(cls.merge, parts)

    def merge(self, other: Self) -> Self:
        """The ranges of two runs of rows together."""
        return type(self)(
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            np.minimum(self.least_positive, other.least_positive),
            self.whole & other.whole,
            self.total + other.total,
            self.weight + other.weight,
        )

    def kinds(self) -> list[Kind]:
        """0/1 is binary, a short scale is ordered, and what tails off from 0 is a count."""
        if not self.whole.any() or self._is_matrix_of_counts():
            return ["measurement"] * len(self.whole)
        low, high = self.low, self.high
        varies = self.whole & (low < high)
        tails_off = 4 * self.total < np.maximum(high, 0) * self.weight
        is_scale = (low >= 0) & (low <= 2) & (high <= _LONGEST_SCALE)
        is_scale |= (low == -high) & (2 * high <= _LONGEST_SCALE)
        found = np.select(
            [
                varies & (low == 0) & (high == 1),
                varies & (low == 0) & (high > 4) & (high <= _HIGHEST_COUNT) & tails_off,
                varies & is_scale,
            ],
            [KINDS.index("binary"), KINDS.index("count"), KINDS.index("ordered")],
            KINDS.index("measurement"),
        )
        return [KINDS[at] for at in found.tolist()]

    def _is_matrix_of_counts(self) -> bool:
        """Among the counts of genes, words or pixels, one that stays small is not a rating."""
        if len(self.whole) < _MATRIX_COLUMNS or not self.whole.all():
            return False
        return bool(np.mean((self.low == 0) & (self.high > _LONGEST_SCALE)) > 0.1)

    @classmethod
    def _of_block(cls, block: Array, weights: Array | None) -> Self:
        low = np.fmin.reduce(block, initial=np.inf)
        high = np.fmax.reduce(block, initial=-np.inf)
        least_positive = low if (low > 0).all() else _least_positive(block)
        whole = np.count_nonzero(block[:_GLANCE] > np.floor(block[:_GLANCE]), axis=0) == 0
        total, weight = np.zeros((2, block.shape[1]))
        if whole.any():
            cells = block[:, whole]
            present = ~np.isnan(cells)
            weights = np.ones(len(block)) if weights is None else weights
            total[whole], weight[whole] = weights @ np.where(present, cells, 0), weights @ present
            whole[whole] = ~(cells > np.floor(cells)).any(axis=0)
        return cls(low, high, least_positive, whole, total, weight)

    @classmethod
    def _of_sparse(cls, rows: Rows) -> Self:
        def sums(cells: Array) -> Array:
            return np.bincount(rows.indices, cells, rows.shape[1])

        low, high = (extreme(axis=0).toarray().ravel() for extreme in (rows.nanmin, rows.nanmax))
        whole = sums(rows.data > np.floor(rows.data)) == 0
        weight = rows.shape[0] - sums(np.isnan(rows.data))
        return cls(low, high, low, whole, sums(np.nan_to_num(rows.data)), weight)


def _least_positive(block: Array) -> Array:
    """Each column's, or infinity. A mask of the signs would take five times as long.

    As unsigned integers, positive floats keep their order, and come before NaN and negative ones.
    Taking 1 off sends zero to the end too.
    """
    bits, infinity = np.asarray(block, np.float64).view(np.uint64), np.array(np.inf).view(np.uint64)
    return ((bits - 1).min(axis=0, initial=int(infinity) - 1) + 1).view(np.float64)
