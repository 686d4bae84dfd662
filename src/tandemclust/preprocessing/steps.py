"""What a fitted step is, and the simplest ones."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.schema.columns import Column


class Step(Protocol):
    """A fitted map from a block of rows to another, which leaves its input as it is."""

    def apply(self, block: Array) -> Array: ...


Steps = tuple[Step, ...]


def apply_steps(steps: Iterable[Step], block: Array) -> Array:
    """The block after each of the steps in turn."""
    for step in steps:
        block = step.apply(block)
    return block


@dataclass(frozen=True)
class ColumnSelection(Stored):
    """Keep the columns at these positions, in this order."""

    columns: Array

    def apply(self, block: Array) -> Array:
        return block[:, self.columns]


@dataclass(frozen=True)
class Linear(Stored):
    """(block - location) @ matrix. A vector in place of the matrix multiplies each column."""

    location: Array
    matrix: Array

    def apply(self, block: Array) -> Array:
        centred = block - self.location
        return centred * self.matrix if self.matrix.ndim == 1 else centred @ self.matrix


@dataclass(frozen=True)
class Clipping(Stored):
    """A cell beyond its column's `low` or `high` limit counts as that limit."""

    low: Array
    high: Array

    def apply(self, block: Array) -> Array:
        return block.clip(self.low, self.high)


@dataclass(frozen=True)
class Indicators(Stored):
    """Each category becomes, in its place, a 0/1 column for each level. NaN stays NaN.

    Output column j comes from column `sources[j]`. It marks the cells that equal `codes[j]`, or
    is a plain copy where that is NaN.
    """

    sources: Array
    codes: Array

    def apply(self, block: Array) -> Array:
        cells = block[:, self.sources]
        return np.where(np.isnan(cells) | np.isnan(self.codes), cells, cells == self.codes)

    def simplified(self) -> Step:
        """The same step as a mere selection of columns, if it marks no level."""
        return ColumnSelection(self.sources) if np.isnan(self.codes).all() else self

    def names(self, columns: Sequence[Column]) -> list[str]:
        """The names of the output, such as "age" and "plan=monthly"."""
        return [
            column.name if np.isnan(code) else f"{column.name}={column.show(code)}"
            for column, code in zip(map(columns.__getitem__, self.sources), self.codes, strict=True)
        ]


def fit_indicators(sample: Array, columns: Sequence[Column]) -> Indicators:
    """Indicators for the columns of the kind "category". Yes/no columns are one already."""
    codes = [
        _level_codes(cells, column) if column.kind == "category" else np.array([np.nan])
        for cells, column in zip(sample.T, columns, strict=True)
    ]
    sources = np.repeat(np.arange(len(columns)), list(map(len, codes)))
    return Indicators(sources, np.concatenate(codes))


def _level_codes(cells: Array, column: Column) -> Array:
    if column.levels:
        return np.arange(len(column.levels), dtype=float)
    return np.unique(cells[~np.isnan(cells)])
