"""The rows that a recipe is fitted to, on their way from one of its parts to the next."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from tandemclust._core.blocks import in_memory, is_lazy, is_sparse, map_blocks, sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.linalg import mean_and_scale, reciprocal
from tandemclust._core.typing import Array, Rows
from tandemclust.preprocessing.filling import ConstantFilling, has_values
from tandemclust.preprocessing.preparation import Prepared
from tandemclust.preprocessing.sampling import are_whole, counted_weights, weighted_positions
from tandemclust.preprocessing.steps import Linear, Steps, apply_steps, fit_indicators
from tandemclust.schema.columns import Column, Schema
from tandemclust.schema.dataset import Dataset
from tandemclust.tandem.parts import is_own

# Another package's part sees this many rows of a lazy table.
_FOREIGN_ROWS = 10_000
# Weighted rows are copied, and sparse ones made dense, up to this many cells.
_MOST_CELLS = 50_000_000
_MOST_COPIES = 1_000_000


@dataclass(frozen=True)
class Stage:
    """`rows`, with their `weights` and `known` groups, and the `steps` that made them.

    The steps start from prepared rows. `columns` describe the rows; `named` says whether the parts
    are told their names.
    """

    rows: Rows
    columns: tuple[Column, ...]
    named: bool
    weights: Array | None
    known: Array | None
    seed: int
    steps: Steps = ()

    @classmethod
    def first(cls, dataset: Dataset, prepared: Prepared, known: Array | None) -> Self:
        """The prepared rows that have a value, repeated if their weights are whole numbers."""
        values, weights = dataset.values, dataset.weights
        n_rows = values.shape[0]
        if known is not None and len(known) != n_rows:
            raise InputError(f"y has {len(known):,} entries, but the table has {n_rows:,} rows.")
        weights = None if weights is None else np.asarray(in_memory(weights))
        rows = map_blocks(prepared.apply, _dense(values)) if prepared.steps else values
        stage = cls(rows, prepared.columns, dataset.schema.named, weights, known, prepared.seed)
        if _has_missing(rows):
            # Empty rows would all sit at the mean, and could pass for a group.
            used = in_memory(map_blocks(has_values, rows))
            stage = stage if used.all() else stage._at(np.flatnonzero(used))
        if stage.weights is None:
            return stage
        if are_whole(stage.weights) and stage.weights.sum() <= stage._most_copies:
            return stage.sampled(stage._most_copies)
        return stage._at(np.flatnonzero(stage.weights))

    @property
    def n_rows(self) -> int:
        return int(self.rows.shape[0])

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def then(self, steps: Steps, columns: tuple[Column, ...] | None = None) -> Self:
        """The next stage. Its `columns` are the same unless given."""
        return replace(self, rows=_dense(self.rows), columns=columns or self.columns).reduced(steps)

    def reduced(self, steps: Steps) -> Self:
        """The next stage, after steps that make the rows short enough to hold densely."""
        rows = map_blocks(partial(apply_steps, steps), self.rows)
        return replace(self, rows=rows, steps=self.steps + steps)

    def thinned(self, size: int) -> Self:
        """`size` of the rows, in memory, with their weights."""
        stage = self._at(weighted_positions(self.n_rows, None, size, self.seed))
        return replace(stage, rows=stage.rows.compute()) if is_lazy(stage.rows) else stage

    def sampled(self, size: int) -> Self:
        """At most `size` rows in proportion to their weights, which they then no longer have."""
        if self.weights is None and self.n_rows <= size:
            return self
        positions = weighted_positions(self.n_rows, self.weights, size, self.seed)
        return replace(self._at(positions), weights=None)

    def sample(self, size: int) -> Array:
        """The rows of `sampled`, in memory."""
        return in_memory(self.sampled(size).rows)

    def input_for(self, part: Any, prepared: Prepared, standardize: bool) -> Self:
        """The first stage as this part takes it: filled, and with indicators for categories."""
        typed = takes_kinds(part, self.columns)
        stage, sources = self, np.arange(len(self.columns))
        if not (typed and _allows_nan(part)):
            fills_codes = typed or all(column.kind != "category" for column in self.columns)
            filling = prepared.filling
            if not fills_codes:
                filling = tuple(step for step in filling if not isinstance(step, ConstantFilling))
            stage = self.then(filling) if _has_missing(self.rows) else replace(self, steps=filling)
            if not fills_codes:
                stage, sources = stage._with_indicators(prepared.apply(prepared.sample))
        return stage._standardised(sources, typed) if standardize else stage

    def fit(self, part: Any, method: str = "fit", *, tell_known: bool = False) -> tuple[Self, Any]:
        """Fit the part to these rows as it can take them. Gives those rows, and its answer."""
        stage, settings = self, {}
        if is_lazy(self.rows) and not is_own(part):
            stage = self.sampled(_FOREIGN_ROWS)
            stage = replace(stage, rows=in_memory(stage.rows))
        weights = None if stage.weights is None else counted_weights(stage.weights)
        if takes_kinds(part, self.columns):
            table = Dataset(stage.rows, Schema(self.columns, {}, self.named), weights)
        else:
            if weights is not None and method == "fit" and has_fit_parameter(part, "sample_weight"):
                settings = {"sample_weight": weights}
            elif weights is not None:
                stage = stage.sampled(max(stage.n_rows, min(self._most_copies, 20_000)))
            table = stage._table(keep_sparse=_takes_sparse(part))
        known = (stage.known,) if tell_known else ()
        return stage, getattr(part, method)(table, *known, **settings)

    @property
    def _most_copies(self) -> int:
        return max(self.n_rows, min(_MOST_COPIES, _MOST_CELLS // len(self.columns)))

    def _at(self, positions: Array) -> Self:
        weights, known = (
            None if by is None else by[positions] for by in (self.weights, self.known)
        )
        return replace(self, rows=self.rows[positions], weights=weights, known=known)

    def _table(self, *, keep_sparse: bool) -> Any:
        if is_lazy(self.rows) or (is_sparse(self.rows) and keep_sparse):
            return self.rows
        rows = _dense(self.rows)
        return pd.DataFrame(rows, columns=self.names, copy=False) if self.named else rows

    def _with_indicators(self, sample: Array) -> tuple[Self, Array]:
        indicators = fit_indicators(sample, self.columns)
        # A missing category counts for each level by that level's share.
        shares = ConstantFilling(np.nanmean(indicators.apply(sample), axis=0))
        columns = tuple(map(Column, indicators.names(self.columns)))
        return self.then((indicators, shares), columns), indicators.sources

    def _standardised(self, sources: Array, typed: bool) -> Self:
        """Each column gets variance 1, which the indicators of one category share.

        For a part that takes the kinds of the columns, only measurements are standardised.
        """
        if not typed:
            mean, scale = mean_and_scale(_dense(self.sampled(self._most_copies).rows))
            scale = np.sqrt(np.bincount(sources, scale**2))[sources]
            return self.then((Linear(mean, reciprocal(scale)),))
        sample, measured = self.sample(20_000), [c.kind == "measurement" for c in self.columns]
        mean = np.where(measured, np.nanmean(sample, axis=0), 0.0)
        scale = np.where(measured, np.nanstd(sample, axis=0, ddof=1), 1.0)
        columns = tuple(Column(c.name) if c.kind == "measurement" else c for c in self.columns)
        return self.then((Linear(mean, reciprocal(scale)),), columns)


def takes_kinds(part: Any, columns: tuple[Column, ...]) -> bool:
    """Whether the part is given a `Dataset`, because it has a use for these kinds of column."""
    mixed = any(column.kind != "measurement" for column in columns)
    return getattr(part, "takes_dataset", False) and (mixed or _allows_nan(part))


def _allows_nan(part: Any) -> bool:
    return bool(get_tags(part).input_tags.allow_nan)


def _takes_sparse(part: Any) -> bool:
    return hasattr(part, "__sklearn_tags__") and bool(get_tags(part).input_tags.sparse)


def _has_missing(rows: Rows) -> bool:
    if is_sparse(rows):
        return bool(np.isnan(rows.data).any())
    return bool(sum_blocks(lambda block: int(np.isnan(block).any()), rows))


def _dense(rows: Rows) -> Rows:
    if not is_sparse(rows):
        return rows
    if (cells := rows.shape[0] * rows.shape[1]) > _MOST_CELLS:
        raise InputError(
            f"This recipe needs a dense table, and {cells:,} cells are more than the "
            f"{_MOST_CELLS:,} that it makes dense. Use AutoTandem, or a reducer that takes sparse "
            "input, such as scikit-learn's TruncatedSVD, without scaling."
        )
    return rows.toarray()
