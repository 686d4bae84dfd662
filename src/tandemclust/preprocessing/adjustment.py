"""Remove what a known nuisance, such as site, batch or age, adds to the other columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import centred_cells
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.preprocessing.steps import Indicators, fit_indicators
from tandemclust.schema.columns import Column

_MOST_LEVELS = 1000


@dataclass(frozen=True)
class Adjustment(Stored):
    """Subtract (design - location) @ effects from the columns `kept`, and drop the others.

    The design is what `design` makes of a row: the nuisance, or an indicator for each of its
    levels. A row whose nuisance is missing, or is a new level, is left as it is.
    """

    design: Indicators
    location: Array
    effects: Array
    kept: Array

    def apply(self, block: Array) -> Array:
        design = np.nan_to_num(self.design.apply(block) - self.location)
        return block[:, self.kept] - design @ self.effects


def is_adjusted(column: Column) -> bool:
    """Whether a shift makes sense for the column, as it does not for a category or a yes/no."""
    return not column.nuisance and column.kind in ("measurement", "count", "ordered")


def fit_adjustment(sample: Array, columns: Sequence[Column]) -> Adjustment:
    """Regress each column on the nuisance, by least squares over the rows that have both."""
    source = [column.nuisance for column in columns].index(True)
    kept = np.delete(np.arange(len(columns)), source)
    codes = fit_indicators(sample[:, [source]], [columns[source]]).codes
    design = Indicators(np.full(len(codes), source), codes)
    known = sample[~np.isnan(sample[:, source])]
    if len(codes) > _MOST_LEVELS or len(codes) >= len(known) > 1:
        raise InputError(
            f"{columns[source].name} has {len(codes):,} different values, too many to adjust for. "
            f"Name a column with at most {_MOST_LEVELS:,}, each shared by several rows."
        )
    X, cells = design.apply(known), known[:, kept]
    observed = ~np.isnan(cells)
    counts = np.maximum(observed.sum(axis=0), 1)
    centred = centred_cells(cells)
    if columns[source].kind == "category":
        location = np.zeros(len(codes))
        effects = X.T @ centred / np.maximum(X.T @ observed, 1)
    else:
        location = X.mean(axis=0)
        X = X - location
        squares = (X**2).T @ observed - (X.T @ observed) ** 2 / counts
        effects = X.T @ centred / np.where(squares > 0, squares, np.inf)
    adjusted = [is_adjusted(columns[at]) for at in kept.tolist()]
    return Adjustment(design, location, np.where(adjusted, effects, 0.0), kept)
