"""Columns of few levels, as a latent class model sees them, whatever their levels are called."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.sampling import skew_signs
from tandemclust.auto.table import SearchTable
from tandemclust.auto.tall import TallTable
from tandemclust.mixture.items import Features, Items
from tandemclust.mixture.latent import LatentClasses, LatentFamily
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.steps import ColumnSelection, Steps
from tandemclust.schema.columns import Column


class Answers:
    """The searched rows of the tall table's `used` columns. A missing cell stays missing.

    `marks` has a 0/1 line for each level, in the order in which the canonical rows first show
    them, and `members` one for each item, which marks its levels.
    """

    def __init__(self, table: SearchTable, tall: TallTable, used: Array) -> None:
        self.selection = ColumnSelection(_in_order_of_appearance(tall.indicators.sources[used]))
        rows = self.selection.apply(table.rows[: table.n_searched])
        items = Items.of(rows, [Column("", "category")] * rows.shape[1])
        values = [_in_order_of_appearance(rows[:, at]) for at in items.columns]
        self.items = replace(items, level_values=np.concatenate([[], *values]))
        self.features: Features = self.items.features(rows)
        self.marks = self.items.split(self.features.matrix.T).levels.T
        self.members = (items.level_columns == items.columns[:, None]) * 1.0
        self.freedoms = self.members.sum(axis=1) - 1

    @cached_property
    def scores(self) -> Array:
        """The rows as correspondence analysis scales them, but no rare level makes an outlier."""
        answered = self.items.item_totals(self.marks.T)
        counts, totals = self.marks.sum(axis=1), answered.sum(axis=0)
        residuals = self.marks.T - answered * (counts / totals)
        return residuals / np.sqrt((counts + policy.LEAST_GROUP) / totals)

    @cached_property
    def components(self) -> Array:
        return principal_components(self.scores)

    def rung(self, classes: LatentClasses, picture: Steps) -> Rung:
        return Rung((self.selection,), classes, np.arange(len(classes.weights)), picture)


@dataclass(frozen=True)
class SelectiveFamily(LatentFamily):
    """Latent classes in which an item counts as far as they differ in it by more than chance.

    Each item's probabilities shrink towards the common ones by the rule of James and Stein.
    """

    prior_rows: float = 1.0

    def _probabilities(self, tallies: Array, previous: LatentClasses | None) -> Array:
        totals = self.items.item_totals
        sizes = totals(tallies)
        common = tallies.sum(axis=1, keepdims=True) / sizes.sum(axis=1, keepdims=True)
        offsets = tallies / sizes - common
        chi_squares = totals((sizes * offsets**2 / common).sum(axis=1, keepdims=True))
        freedoms = (totals(np.ones(tallies.shape[-1])) - 1) * (tallies.shape[1] - 1)
        return common + offsets * (1 - freedoms / np.maximum(chi_squares, freedoms + 1e-9))


def is_categorical(table: SearchTable, tall: TallTable) -> Array:
    """Whether each of the tall table's columns is a level of a category, or has two values."""
    cells = table.rows[:, tall.indicators.sources]
    between = (cells > np.fmin.reduce(cells)) & (cells < np.fmax.reduce(cells))
    return ~np.isnan(tall.indicators.codes) | ~between.any(axis=0)


def principal_components(scores: Array) -> Array:
    """The centred scores on their principal axes, each leaning to the right."""
    variances, axes = np.linalg.eigh(scores.T @ scores)
    is_real = variances >= policy.LEAST_VARIANCE * variances.max(initial=0)
    components = scores @ axes[:, is_real][:, ::-1]
    return components * skew_signs(components)


def _in_order_of_appearance(values: Array) -> Array:
    values = values[~np.isnan(values)]
    return values[np.sort(np.unique(values, return_index=True)[1])]
