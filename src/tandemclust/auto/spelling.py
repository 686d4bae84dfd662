"""Codes for the levels of worded columns that do not depend on how those are spelt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tandemclust._core.blocks import sum_blocks
from tandemclust._core.typing import Array, Rows
from tandemclust.preprocessing.steps import fit_indicators
from tandemclust.schema.columns import Column


@dataclass(frozen=True)
class Recoding:
    """For each of some columns, by its position, the new code of every level."""

    codes: dict[int, Array]

    @classmethod
    def by_count(cls, values: Rows, columns: Sequence[Column], weights: Rows | None) -> Self:
        """The levels from the rarest to the commonest."""
        worded = [at for at, column in enumerate(columns) if _is_unordered(column)]

        def count(block: Array, own: Array | None) -> tuple[Array, ...]:
            # 0 is a missing cell.
            cells = np.fmax(block[:, worded] + 1, 0).astype(np.intp).T
            sizes = (len(columns[at].levels) + 1 for at in worded)
            return tuple(np.bincount(c, own, size) for c, size in zip(cells, sizes, strict=True))

        counts = sum_blocks(count, values, weights) if worded else ()
        return cls({at: _ranks(own[1:]) for at, own in zip(worded, counts, strict=True)})

    @classmethod
    def by_appearance(cls, rows: Array, columns: Sequence[Column]) -> Self:
        """The levels in the order of their first rows."""
        return cls(
            {
                at: _ranks(_first_rows(rows[:, at], len(column.levels)))
                for at, column in enumerate(columns)
                if _is_unordered(column)
            }
        )

    def apply(self, block: Array) -> Array:
        block = block.copy() if self.codes else block
        for at, codes in self.codes.items():
            # A missing cell takes the last entry.
            block[:, at] = np.r_[codes, np.nan][np.fmin(block[:, at], len(codes)).astype(np.intp)]
        return block

    def undoing(self, names: Sequence[str], wanted: Sequence[str]) -> Self:
        """The inverse, for a table whose columns are the `wanted` of these `names`."""
        by_name = {names[at]: np.argsort(codes) for at, codes in self.codes.items()}
        return type(self)({at: by_name[name] for at, name in enumerate(wanted) if name in by_name})


def level_marks(rows: Array, columns: Sequence[Column]) -> Array:
    """The rows with a 0/1 column for each level of a category, and for both of a yes/no."""
    columns = [replace(own, kind="category") if _is_unordered(own) else own for own in columns]
    has_categories = any(column.kind == "category" for column in columns)
    return fit_indicators(rows, columns).apply(rows) if has_categories else rows


def _is_unordered(column: Column) -> bool:
    return bool(column.levels) and column.kind != "ordered"


def _ranks(values: Array) -> Array:
    return np.argsort(np.argsort(values, kind="stable"))


def _first_rows(cells: Array, n_levels: int) -> Array:
    firsts, seen = np.full(n_levels, len(cells)), np.flatnonzero(~np.isnan(cells))
    np.minimum.at(firsts, cells[seen].astype(np.intp), seen)
    return firsts
