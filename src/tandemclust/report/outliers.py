"""The oddest of the flagged rows, and the cells that make each odd."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tandemclust._core.blocks import row_slices
from tandemclust._core.linalg import centred_cells, reciprocal, squared_norms
from tandemclust._core.typing import Array
from tandemclust.plots.profile import is_nominal, quantiles, show
from tandemclust.plots.sample import stratified_rows
from tandemclust.plots.sampling import ClusteredTable
from tandemclust.plots.style import percent
from tandemclust.report.summary import Outlier
from tandemclust.report.wording import counted
from tandemclust.schema.columns import Column

_MOST_LISTED = 50
_MOST_CELLS = 3
# What is usual is judged on this many cells at most, and the flagged rows are ranked on as many.
_CELLS_READ = 4_000_000
_ROWS_READ = 100_000
# A cell this many standard deviations from its group's median explains the flag by itself.
_FAR = 4.0
# Among more columns than this, only the ones in which a row is farthest out are set side by side.
_MOST_COMBINED = 30
_RIDGE = 1e-3


@dataclass(frozen=True)
class _Reference:
    """The rows with which a group's outliers are compared."""

    columns: tuple[Column, ...]
    values: Array
    weights: Array
    medians: Array
    spreads: Array
    place: str

    def deviations(self, cells: Array) -> Array:
        """In standard deviations. A level counts as the normal deviate that is as rare as it."""
        deviations = (cells - self.medians) * reciprocal(self.spreads)
        for at in (at for at, column in enumerate(self.columns) if is_nominal(column)):
            shares = self.shares(at, cells[:, at]) + 0.5 / len(self.values)
            deviations[:, at] = np.sqrt(-2 * np.log(np.minimum(shares, 1)))
        return np.where(np.isnan(cells), 0, np.nan_to_num(deviations))

    def shares(self, at: int, levels: Array) -> Array:
        """The share of the observed cells of a column that equal each of `levels`."""
        distinct, places = np.unique(levels, return_inverse=True)
        cells = self.values[:, at]
        total = self.weights @ ~np.isnan(cells) or 1.0
        return np.array([self.weights @ (cells == level) for level in distinct])[places] / total

    def clause(self, at: int, value: float) -> str:
        column, usual = self.columns[at], self.medians[at]
        if is_nominal(column):
            share = percent(self.shares(at, np.array([value]))[0])
            return f"{column.name} is {column.show(value)}, as for {share} of the rows{self.place}"
        usual = np.floor(usual) if column.levels else usual
        resolution = self.spreads[at] or abs(value - usual)
        cell, typical = (show(column, number, resolution) for number in (value, usual))
        return f"{column.name} is {cell}, where {typical} is typical{self.place}"

    def reason(self, cells: Array) -> tuple[int, str]:
        """The column that is most to blame, and a sentence that names the odd cells."""
        deviations = self.deviations(cells[None])[0]
        order = np.argsort(-np.abs(deviations), kind="stable")
        order = order[~np.isnan(cells[order] + self.medians[order])]
        if not len(order):
            return 0, "Every value is missing."
        if not (n_far := int(np.count_nonzero(np.abs(deviations) >= _FAR))):
            blamed = self._oddest_combination(order[:_MOST_COMBINED], deviations)
            clauses = "; ".join(self.clause(at, cells[at]) for at in blamed)
            return blamed[0], f"An unusual combination: {clauses}."
        clauses = "; ".join(self.clause(at, cells[at]) for at in order[: min(n_far, _MOST_CELLS)])
        rest = f" Far out too: {counted(n_far - _MOST_CELLS, 'more value')}."
        return int(order[0]), f"{clauses}.{rest if n_far > _MOST_CELLS else ''}"

    def _oddest_combination(self, columns: Array, deviations: Array) -> list[int]:
        """The columns that add most to the row's Mahalanobis distance."""
        scores = np.nan_to_num(self.values[:, columns] - self.medians[columns])
        scores *= reciprocal(np.linalg.norm(scores, axis=0))
        ridge = _RIDGE + len(columns) / len(scores) / 10
        correlations = scores.T @ scores + ridge * np.eye(len(columns))
        parts = deviations[columns] * np.linalg.solve(correlations, deviations[columns])
        order = np.argsort(-parts, kind="stable")[:_MOST_CELLS]
        return columns[order[: max(2, np.count_nonzero(parts > parts.max() / 3))]].tolist()


def oddest_rows(table: ClusteredTable, rng: np.random.Generator) -> tuple[Outlier, ...]:
    """The flagged rows with the cells farthest from their groups' usual ones, as yet unnamed."""
    flagged = np.flatnonzero(table.outliers)
    if len(flagged) in (0, len(table.labels)):  # With no ordinary row, no value is known as usual.
        return ()
    columns = table.dataset.schema.columns
    budget = int(np.clip(_CELLS_READ // len(columns), 4 * _MOST_LISTED, _ROWS_READ))
    flagged = np.sort(rng.choice(flagged, min(budget, len(flagged)), replace=False))
    cells, groups = table.cells(flagged), table.labels[flagged]
    references = dict(_references(table, np.unique(groups), budget, rng))
    farthest = np.zeros(len(flagged))
    for group, reference in references.items():
        rows = np.flatnonzero(groups == group)
        for block in row_slices(len(rows), len(columns)):
            farthest[rows[block]] = np.abs(reference.deviations(cells[rows[block]])).max(axis=1)
    order = np.argsort(-farthest, kind="stable")[:_MOST_LISTED]
    found = []
    for row, group, values in zip(
        flagged[order].tolist(), groups[order], cells[order], strict=True
    ):
        worst, reason = references[group].reason(values)
        value, usual = float(values[worst]), float(references[group].medians[worst])
        found.append(Outlier(row, "", int(group), columns[worst].name, value, usual, reason))
    return tuple(found)


def _references(
    table: ClusteredTable, groups: Array, budget: int, rng: np.random.Generator
) -> Iterator[tuple[int, _Reference]]:
    """Each group's own rows. One that is mostly outliers is compared with the whole table."""
    drawn, counts = stratified_rows(table.labels, table.outliers, budget, rng)
    weights = counts * table.weights(drawn)
    values, labels, ordinary = table.cells(drawn), table.labels[drawn], ~table.outliers[drawn]
    overall = _spreads(values[ordinary])
    for group in groups.tolist():
        rows, place = labels == group, " in its group"
        if rows.all() or weights @ (rows & ordinary) <= weights @ rows / 2:
            rows, place = np.ones(len(labels), dtype=bool), ""
        medians = quantiles(values[rows], weights[rows], np.array([0.5]))[0]
        spreads = _spreads(values[rows & ordinary])
        spreads = np.where(spreads > 0, spreads, overall)
        # A column that is constant but for the outliers is the very reason for them.
        spreads = np.where(spreads > 0, spreads, 1e-6 * (1 + np.abs(medians)))
        columns = table.dataset.schema.columns
        yield group, _Reference(columns, values[rows], weights[rows], medians, spreads, place)


def _spreads(values: Array) -> Array:
    counts = np.maximum(np.count_nonzero(values == values, axis=0), 1)
    return np.sqrt(squared_norms(centred_cells(values).T) / counts)
