"""The columns of a latent class model, and the features that its log-likelihood is linear in."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import lgamma
from typing import Any, NamedTuple, Self

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.schema.columns import Column

# Whole numbers with no more values than this are answers, whatever they count or measure.
MOST_NUMERIC_LEVELS = 10
# A count with more variance than this many times its mean is no mixture of a few Poissons.
MOST_DISPERSION = 10
_LEAST_VARIANCE_SHARE = 1e-6


@dataclass(frozen=True)
class Features:
    """`matrix` has a column for each row. Measurements are taken about `centre`."""

    matrix: Array
    centre: Array

    def __len__(self) -> int:
        return self.matrix.shape[1]


class Parts(NamedTuple):
    """The features in order, or anything that has an entry for each of them on its last axis."""

    ones: Array
    log_factorials: Array
    levels: Array
    counted: Array
    counts: Array
    measured: Array
    values: Array
    squares: Array
    limits: Array


@dataclass(frozen=True)
class Items(Stored):
    """How each column is modelled: by its levels, as a Poisson count or as a Gaussian.

    Level j is the value `level_values[j]` in column `level_columns[j]`. Limit j is the stored cell
    `limit_cells[j]` of measurement `limit_items[j]`, with side -1 for "below" and 1 for "above".
    A column that does not vary is in none of the lists.
    """

    level_columns: Array
    level_values: Array
    level_is_ordered: Array
    count_columns: Array
    measured_columns: Array
    centres: Array
    least_variances: Array
    limit_items: Array
    limit_cells: Array
    limit_sides: Array

    @classmethod
    def of(
        cls,
        rows: Array,
        columns: Sequence[Column],
        weights: Array | None = None,
        declared: Collection[str] = (),
    ) -> Self:
        """The items of coded rows. The kinds of the `declared` columns are taken as they are."""
        levels: list[tuple[int, float, bool]] = []
        counts: list[int] = []
        measured: list[tuple[int, float, float]] = []
        limits: list[tuple[int, float, float]] = []
        weights = np.ones(len(rows)) if weights is None else weights
        for index, (column, cells) in enumerate(zip(columns, rows.T, strict=True)):
            seen = ~np.isnan(cells)
            values = np.arange(len(column.levels)) if column.levels else np.unique(cells[seen])
            if len(values) < 2 or not seen.any():
                continue
            model = _model_of(column, values, cells[seen], weights[seen], column.name in declared)
            if model == "levels":
                levels += [(index, at, column.kind != "category") for at in values.tolist()]
            elif model == "count":
                counts.append(index)
            else:
                for side, own in ((-1, column.below), (1, column.above)):
                    limits += [(len(measured), np.nextafter(at, side * np.inf), side) for at in own]
                measured.append((index, values[len(values) // 2], _least_variance(values)))
        tables = (np.reshape(table, (-1, 3)).T for table in (levels, measured, limits))
        by_level, by_measurement, by_limit = tables
        arrays = [*by_level, counts, *by_measurement, *by_limit]
        dtypes = (int, float, bool, int, int, float, float, int, float, float)
        return cls(*(np.asarray(*pair) for pair in zip(arrays, dtypes, strict=True)))

    def features(self, block: Array, dtype: Any = np.float64) -> Features:
        """A missing cell, or a level that the fit did not see, has all its features at 0."""
        matrix = np.empty((self._ends[-1], len(block)), dtype)
        parts = Parts(*(part.T for part in self.split(matrix.T)))
        cells = np.ascontiguousarray(block.T)
        parts.ones[:] = 1.0
        parts.levels[:] = cells[self.level_columns] == self.level_values[:, None]

        counts = cells[self.count_columns]
        parts.counted[:] = counted = counts >= 0
        parts.counts[:] = counts = np.where(counted, counts, 0.0)
        distinct, places = np.unique(counts, return_inverse=True)
        log_factorials = np.array([lgamma(count + 1) for count in distinct])
        parts.log_factorials[:] = log_factorials[places.reshape(counts.shape)].sum(axis=0)

        values = cells[self.measured_columns]
        parts.limits[:] = censored = values[self.limit_items] == self.limit_cells[:, None]
        for item, own in zip(self.limit_items, censored, strict=True):
            values[item, own] = np.nan
        parts.measured[:] = measured = ~np.isnan(values)
        parts.values[:] = np.where(measured, values - self.centres[:, None], 0.0)
        np.square(parts.values, out=parts.squares)
        return Features(matrix, self.centres)

    def unseen(self, block: Array) -> list[int]:
        """The columns of levels in which the block has a value that is none of them."""
        firsts = self._level_items[0]
        columns, found = self.level_columns[firsts], []
        for column, levels in zip(columns, np.split(self.level_values, firsts[1:]), strict=False):
            if not (np.isin(block[:, column], levels) | np.isnan(block[:, column])).all():
                found.append(int(column))
        return found

    def split(self, by_feature: Array) -> Parts:
        """Views of each kind of feature."""
        return Parts(*(by_feature[..., part] for part in self._slices))

    def item_totals(self, by_level: Array) -> Array:
        """For each level, the sum over all the levels of its column."""
        firsts, items = self._level_items
        return np.add.reduceat(by_level, firsts, axis=-1)[..., items] if len(firsts) else by_level

    @cached_property
    def level_ranks(self) -> Array:
        """Each level's position in its column."""
        firsts, items = self._level_items
        return np.arange(len(items)) - firsts[items]

    @property
    def columns(self) -> Array:
        """The columns that are modelled."""
        return np.unique(np.r_[self.level_columns, self.count_columns, self.measured_columns])

    @property
    def n_features(self) -> int:
        return self._ends[-1]

    @cached_property
    def _level_items(self) -> tuple[Array, Array]:
        return np.unique(self.level_columns, return_index=True, return_inverse=True)[1:]

    @cached_property
    def _ends(self) -> list[int]:
        counts, measured = [len(self.count_columns)] * 2, [len(self.measured_columns)] * 3
        sizes = [1, 1, len(self.level_columns), *counts, *measured, len(self.limit_items)]
        return np.cumsum(sizes).tolist()

    @cached_property
    def _slices(self) -> list[slice]:
        return list(map(slice, [0, *self._ends], self._ends))


def _model_of(column: Column, values: Array, cells: Array, weights: Array, declared: bool) -> str:
    if column.kind not in ("measurement", "count"):
        return "levels"
    if column.below or column.above:
        return "measurement"
    if declared:
        return column.kind
    if len(values) <= MOST_NUMERIC_LEVELS and (len(values) == 2 or (values % 1 == 0).all()):
        return "levels"
    if column.kind == "count":
        mean = np.average(cells, weights=weights)
        if np.average((cells - mean) ** 2, weights=weights) <= MOST_DISPERSION * mean:
            return "count"
    return "measurement"


def _least_variance(values: Array) -> float:
    """That of rounding to the column's finest step, so that no class can shrink onto a tie."""
    spread = values[-1 - len(values) // 4] - values[len(values) // 4]
    return max(np.diff(values).min() ** 2 / 12, _LEAST_VARIANCE_SHARE * spread**2)
