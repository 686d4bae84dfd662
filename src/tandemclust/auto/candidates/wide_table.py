"""A wide table as the search sees it, and the evidence that it gives for a partition."""

from functools import cached_property

import numpy as np
from scipy import sparse

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array, Rows
from tandemclust.auto import policy
from tandemclust.auto.boundary import Landscape
from tandemclust.auto.candidates.wide_columns import columns_with_valleys, marker_columns
from tandemclust.auto.candidates.wide_views import WideView, view_of, views_of, working_table
from tandemclust.auto.sampling import canonical_order, sparse_if_mostly_zero
from tandemclust.auto.table import SearchTable
from tandemclust.auto.valley import Space, Valleys, line_valleys
from tandemclust.kernels.groups import between_squares
from tandemclust.kernels.leading import leading_components, normalised_rows, spreads, take_columns
from tandemclust.kernels.ranks import columns_that_follow, normal_scores, splits_that_agree
from tandemclust.kernels.saddles import find_saddles
from tandemclust.kernels.starts import PAIRWISE_ROWS
from tandemclust.kernels.tree import connected_parts
from tandemclust.preprocessing.steps import Indicators, fit_indicators


class WideTable:
    """The working `values`, the `steps` to them from prepared rows, and each column's source.

    `few` is a view of the few columns that have a valley which the rest of the table does not
    share, if there are such. `is_lone` says that no two of them agree.
    """

    def __init__(self, table: SearchTable, seed: int) -> None:
        self.seed = seed
        rows, sources, codes = _numbers(table)
        is_dense = not sparse.issparse(rows)
        cuts = columns_with_valleys(rows[: table.n_searched]) if is_dense else {}
        working = working_table(rows, list(cuts))
        self.values, self.sources = working.values, sources[working.columns]
        choice = Indicators(self.sources, codes[working.columns]).simplified()
        self.steps = (choice, *working.steps)
        self.few: WideView | None = None
        self.is_lone = False
        if 0 < len(cuts) <= policy.FEW_COLUMNS:
            sides = (rows[:, list(cuts)] > list(cuts.values())).T
            self._find_few(np.searchsorted(working.columns, list(cuts)), sides)
        self._components: dict[bytes, tuple[Array, int]] = {}

    @cached_property
    def views(self) -> list[WideView]:
        """The views that vote: `few` alone, if the other columns are independent noise."""
        if self.few is not None:
            rest = np.delete(np.arange(len(self.sources)), self.few.columns)
            if not len(rest) or not self._ranked_components(rest)[1]:
                return [self.few]
        return list(views_of(self.values, np.random.RandomState(self.seed)))

    def valleys(self, view: WideView, labels: Array) -> Valleys:
        """The valleys in leading components that were fitted without the labels.

        They are those of the columns' normal scores, and not the view's own: rows put at unit
        length turn a continuous factor into two clumps, and some column always has a valley.
        """
        scores, column = view.scores, None
        if view is self.few and self.is_lone:
            column = self.markers(labels)[0]
        elif view is not self.few:
            # A search can always find a gap in the components that are only noise.
            scores, rank = self._ranked_components(view.columns)
            most = len(labels) // policy.ROWS_A_VALLEY_AXIS
            scores = scores[:, : max(min(rank, most), labels.max()) if rank else 0]
        if not scores.size:
            return Valleys(np.zeros((0, 2), int), np.zeros(0))
        variances = scores.var(axis=0)
        found = line_valleys(
            Space(scores / np.sqrt(variances), variances / variances.mean()), labels
        )
        depths = found.depths - policy.WIDE_ALLOWANCE
        if policy.valley_depth(depths) >= policy.VALLEY and _is_one_bend(view, labels):
            depths = np.zeros(len(depths))
        return Valleys(found.pairs, depths, column)

    def markers(self, labels: Array) -> tuple[int, ...]:
        """The prepared columns that best tell the groups apart."""
        found = self.sources[marker_columns(self._ranked, labels)]
        return tuple(dict.fromkeys(found.tolist()))

    def variance_explained(self, labels: Array) -> float:
        between = between_squares(self.values, labels) @ self._weights**2
        return float(between / len(labels) / np.count_nonzero(self._weights))

    @cached_property
    def _weights(self) -> Array:
        return reciprocal(spreads(self.values))

    @cached_property
    def _ranked(self) -> Rows:
        ranked = normal_scores(self.values)
        return normalised_rows(ranked) if sparse.issparse(ranked) else ranked

    def _ranked_components(self, columns: Array) -> tuple[Array, int]:
        if (key := columns.tobytes()) not in self._components:
            values, rng = take_columns(self._ranked, columns), np.random.RandomState(self.seed)
            self._components[key] = leading_components(values, rng)[1:]
        return self._components[key]

    def _find_few(self, columns: Array, sides: Array) -> None:
        """Add the columns that follow the splits. If they are many, the other views show them."""
        follows = columns_that_follow(sides, self._ranked, policy.ASSOCIATION_LEVEL)
        follows[:, columns] |= splits_that_agree(sides, policy.ASSOCIATION_LEVEL)
        follows[np.arange(len(columns)), columns] = False
        together = np.union1d(columns, np.flatnonzero(follows.any(axis=0)))
        if len(together) <= policy.FEW_COLUMNS:
            name, rng = "the few columns that show a valley", np.random.RandomState(self.seed)
            widths = reciprocal(self._weights)
            self.few = view_of(name, self.values, (), together, widths, rng)
            self.is_lone = not follows.any()


def _is_one_bend(view: WideView, labels: Array) -> bool:
    """Whether the groups are bent pieces of one hollow shape, all joined by dense boundaries.

    A straight line between two pieces of a curve passes through empty space.
    """
    rows, own = view.scores[:PAIRWISE_ROWS, : max(view.rank, 2)], labels[:PAIRWISE_ROWS]
    if np.bincount(own, minlength=labels.max() + 1).min() < policy.LEAST_REAL_GROUP:
        return False
    landscape = Landscape(rows)
    if landscape.is_bridged(own):
        return True
    hollow = landscape.hollowness
    if hollow(own >= 0) < policy.HOLLOW:
        return False
    if np.mean([hollow(own == group) for group in range(own.max() + 1)]) < policy.HOLLOW / 4:
        return False
    saddles = find_saddles(rows, landscape.graph, own)
    joined = saddles.pairs[saddles.scores() < policy.VALLEY + policy.FIRST_VALLEY]
    return not connected_parts(joined, own.max() + 1).any()


def _numbers(table: SearchTable) -> tuple[Rows, Array, Array]:
    """The rows with a 0/1 column for each level, in canonical order, and those `Indicators`."""
    # The rows are in canonical order already, so the first few settle that of the columns.
    some = table.rows if sparse.issparse(table.rows) else table.rows[: PAIRWISE_ROWS // 4]
    sources, columns = canonical_order(some)[1], table.prepared.columns
    if any(column.kind == "category" for column in columns):
        every = fit_indicators(table.rows, columns)
        order = np.argsort(np.argsort(sources)[every.sources], kind="stable")
        sources, codes = every.sources[order], every.codes[order]
        rows = Indicators(sources, codes).apply(table.rows)
    else:
        codes = np.full(len(sources), np.nan)
        rows = table.rows
        rows = rows[:, sources] if sparse.issparse(rows) else rows.take(sources, axis=1)
    return sparse_if_mostly_zero(rows), sources, codes
