"""What is typical of each group and of all rows, in each column's own terms."""

from dataclasses import dataclass, fields
from functools import cached_property
from math import ceil, log10
from typing import Self

import numpy as np

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array
from tandemclust.kernels.groups import cross_counts
from tandemclust.plots.sample import RowSample
from tandemclust.plots.style import number, percent
from tandemclust.schema.columns import Column

QUARTILES = np.array([0.25, 0.5, 0.75])
_NORMAL_IQR = 1.349


@dataclass(frozen=True)
class Profile:
    """Statistics of the observed cells, with a row for each group and a last one for all rows.

    Each column of the arrays is a *line*: the "median" or "mean" of the column `owners[line]`,
    or the "share" of its cells that equal `levels[line]`. `spread` is a standard deviation, from
    the quartiles where they differ, and `explained` the share of variance between the groups.
    """

    columns: tuple[Column, ...]
    owners: Array
    levels: Array
    statistics: Array
    typical: Array
    spread: Array
    lower_quartile: Array
    upper_quartile: Array
    explained: Array

    def only_columns(self, chosen: Array) -> Self:
        """The lines of the columns at these increasing positions."""
        lines = np.isin(self.owners, chosen)
        arrays = {field.name: getattr(self, field.name)[..., lines] for field in fields(self)[1:]}
        arrays["owners"] = np.searchsorted(chosen, arrays["owners"])
        return type(self)(tuple(self.columns[at] for at in chosen), **arrays)

    def column(self, line: int) -> Column:
        return self.columns[self.owners[line]]

    def level(self, line: int) -> str:
        """The level whose share a line gives, or "" for another line."""
        return self.column(line).show(self.levels[line])

    def label(self, line: int) -> str:
        """ "age", "children (mean)" or "contract: monthly"."""
        name = self.column(line).name
        if self.statistics[line] == "share":
            return f"{name}: {self.level(line)}"
        return f"{name} (mean)" if self.statistics[line] == "mean" else name

    def texts(self, line: int) -> list[str]:
        """A line's values as a reader would write them."""
        values = self.typical[:, line].tolist()
        if self.statistics[line] == "share":
            return list(map(percent, values))
        return [show(self.column(line), value, self.spread[-1, line]) for value in values]

    @cached_property
    def standardised(self) -> Array:
        """Each group's distance from all rows, in standard deviations of all rows."""
        differences = self.typical[:-1] - self.typical[-1]
        # Quartiles overlook a far minority, beside which every other group would seem far too.
        scale = np.fmax(self.spread[-1], np.fmax.reduce(np.abs(differences)) / 3)
        return np.nan_to_num(differences * reciprocal(scale))

    @cached_property
    def ranking(self) -> Array:
        """The positions of the columns, those that differ most between the groups first."""
        best = np.zeros(len(self.columns))
        np.maximum.at(best, self.owners, self.explained)
        return np.argsort(-best, kind="stable")

    def lines_of(self, column: int) -> Array:
        return np.arange(*np.searchsorted(self.owners, [column, column + 1]))

    def main_lines(self, column: int, most: int) -> list[int]:
        """A column's typical value, or else its most telling levels. One of two says it all."""
        lines = self.lines_of(column)
        if len(lines) and self.statistics[lines[0]] != "share":
            return [int(lines[0])]
        if len(lines) == 2:
            return [int(lines[1])]
        return sorted(lines[np.argsort(-self.explained[lines], kind="stable")[:most]].tolist())


def profile_of(sample: RowSample) -> Profile:
    """Medians of amounts, and shares of levels.

    A column in which one value fills a fifth of the rows gets means, since its medians would turn
    49% against 51% into 0 against 1. One with worded levels or with limits has no mean.
    """
    amounts = [at for at, column in enumerate(sample.columns) if not is_nominal(column)]
    counted = [at for at, column in enumerate(sample.columns) if not has_mean(column)]
    parts = [_amount_lines(sample, amounts), *(_share_lines(sample, at) for at in counted)]
    arrays = [np.concatenate(pieces, axis=-1) for pieces in zip(*parts, strict=True)]
    order = np.argsort(arrays[0], kind="stable")
    return Profile(sample.columns, *(array[..., order] for array in arrays))


def is_nominal(column: Column) -> bool:
    """Whether a column's values are names, and not amounts."""
    return column.kind in ("binary", "category")


def has_mean(column: Column) -> bool:
    return not (is_nominal(column) or column.levels or column.below or column.above)


def show(column: Column, value: float, resolution: float) -> str:
    """A cell or a typical value, with enough digits to show a difference of `resolution`."""
    if not has_mean(column) or value != value:
        text = column.show(value)
        if column.levels or is_nominal(column) or text[:1] in "<>":
            return text
    needed = 1 + ceil(log10(abs(value) / resolution) + 0.5) if value and resolution > 0 else 0
    return number(value, min(max(needed, 3), 15))


def quantiles(values: Array, weights: Array, shares: Array) -> Array:
    """Weighted quantiles of each column's observed cells, with a row for each of `shares`.

    With whole weights they are those of the repeated rows, and the median is the usual one.
    """
    if not weights.any():
        return np.full((len(shares), values.shape[1]), np.nan)
    if np.ptp(weights) == 0:
        ordered = np.sort(np.ascontiguousarray(values.T))
        targets = shares[:, None] * np.count_nonzero(ordered == ordered, axis=1)
        below, above = np.ceil(targets - 1e-9) - 1, np.floor(targets + 1e-9)
    else:
        order = np.argsort(np.ascontiguousarray(values.T))
        ordered = np.take_along_axis(values.T, order, axis=1)
        running = np.where(np.isnan(ordered), 0, weights[order]).cumsum(axis=1)
        running *= reciprocal(running[:, -1:])
        below = np.array([(running < share - 1e-12).sum(axis=1) for share in shares])
        above = np.array([(running <= share + 1e-12).sum(axis=1) for share in shares])
    columns = np.arange(len(ordered))
    places = np.clip([below, above], 0, len(weights) - 1).astype(int)
    return ordered[columns, places].mean(axis=0)


def _amount_lines(sample: RowSample, chosen: list[int]) -> tuple[Array, ...]:
    values = sample.values if len(chosen) == len(sample.columns) else sample.values[:, chosen]
    members = [*(sample.labels == group for group in range(len(sample.sizes))), slice(None)]
    quartiles = np.stack(
        [quantiles(values[rows], sample.weights[rows], QUARTILES) for rows in members], axis=1
    )
    worded = np.array([bool(sample.columns[at].levels) for at in chosen], dtype=bool)
    lower, medians, upper = np.where(worded, np.floor(quartiles), quartiles)
    means, variances = sample.moments(values)
    averaged = _is_tied(values) & np.array([has_mean(sample.columns[at]) for at in chosen], bool)
    by_quartiles = ~averaged & ~worded & (upper > lower)
    return (
        np.array(chosen, dtype=int),
        np.full(len(chosen), np.nan),
        np.where(averaged, "mean", "median"),
        np.where(averaged, means, medians),
        np.where(by_quartiles, (upper - lower) / _NORMAL_IQR, np.sqrt(variances)),
        lower,
        upper,
        sample.explained(values)
        if sample.outliers.any()
        else sample.between_share(means, variances),
    )


def _is_tied(values: Array) -> Array:
    ordered, run = np.sort(np.ascontiguousarray(values.T)), max(len(values) // 5, 1)
    return (ordered[:, run:] == ordered[:, :-run]).any(axis=1)


def _share_lines(sample: RowSample, at: int) -> tuple[Array, ...]:
    """A line for each level of a column, or for each of its limits."""
    column, cells = sample.columns[at], sample.values[:, at]
    observed, n_groups = ~np.isnan(cells), len(sample.sizes)
    levels, codes = np.unique(cells[observed], return_inverse=True)
    shape = n_groups, len(levels)
    counts = cross_counts(sample.labels[observed], codes, shape, sample.weights[observed])
    counts = np.vstack([counts, counts.sum(axis=0)])
    with np.errstate(invalid="ignore"):
        shares = counts / counts.sum(axis=1, keepdims=True)
    if column.below or column.above:
        limits = np.logical_or(*column.censored(levels))
        levels, shares = levels[limits], shares[:, limits]
    variances, blank = shares * (1 - shares), np.full(shares.shape, np.nan)
    return (
        np.full(len(levels), at),
        levels,
        np.full(len(levels), "share"),
        shares,
        np.sqrt(variances),
        blank,
        blank,
        sample.between_share(shares, variances),
    )
