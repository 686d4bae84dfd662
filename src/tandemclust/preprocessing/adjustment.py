"""Remove what a known nuisance, such as site, batch or age, adds to the other columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.preprocessing.steps import Indicators, fit_indicators
from tandemclust.schema.columns import Column

_MOST_LEVELS = 1000
_MOST_ROUNDS = 200
_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Adjustment(Stored):
    """Subtract (design - location) @ effects from the columns `kept`, and drop the others.

    The design is what `design` makes of a row: each nuisance, or an indicator for each of its
    levels. A nuisance that is missing, or is a new level, does not shift its row.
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
    """Regress each column on the nuisances, by least squares over its observed cells."""
    is_nuisance = np.array([column.nuisance for column in columns])
    sources, kept = np.flatnonzero(is_nuisance), np.flatnonzero(~is_nuisance)
    terms = [_Term(sample[:, source], columns[source]) for source in sources.tolist()]
    residuals = sample[:, kept]
    effects = [np.zeros((len(term.codes), len(kept))) for term in terms]
    # Backfitting: each term in turn takes what the others have left.
    for _ in range(_MOST_ROUNDS if len(terms) > 1 else 1):
        before = residuals
        for term, total in zip(terms, effects, strict=True):
            total += (step := term.effects_on(residuals))
            residuals = residuals - term.design @ step
        if not (np.abs(residuals - before) > _TOLERANCE * np.nanstd(residuals, axis=0)).any():
            break
    codes = [term.codes for term in terms]
    design = Indicators(np.repeat(sources, list(map(len, codes))), np.concatenate(codes))
    adjusted = [is_adjusted(columns[at]) for at in kept.tolist()]
    location = np.concatenate([term.location for term in terms])
    return Adjustment(design, location, np.where(adjusted, np.vstack(effects), 0.0), kept)


class _Term:
    """One nuisance. Its `design` is 0 in the rows where it is not `known`."""

    def __init__(self, cells: Array, column: Column) -> None:
        indicators = fit_indicators(cells[:, None], [column])
        self.codes, self.known = indicators.codes, ~np.isnan(cells)
        if len(self.codes) > _MOST_LEVELS or len(self.codes) >= self.known.sum() > 1:
            raise InputError(
                f"{column.name} has {len(self.codes):,} different values, too many to adjust for. "
                f"Name a column with at most {_MOST_LEVELS:,}, each shared by several rows."
            )
        self.has_levels = column.kind == "category"
        X = indicators.apply(cells[:, None])
        self.location = np.zeros(X.shape[1]) if self.has_levels else X[self.known].mean(axis=0)
        self.design = np.nan_to_num(X - self.location)

    def effects_on(self, cells: Array) -> Array:
        X, observed = self.design, ~np.isnan(cells) & self.known[:, None]
        counts = np.maximum(observed.sum(axis=0), 1)
        means = np.where(observed, cells, 0.0).sum(axis=0) / counts
        products = X.T @ np.where(observed, cells - means, 0.0)
        if self.has_levels:
            return products / np.maximum(X.T @ observed, 1)
        squares = (X**2).T @ observed - (X.T @ observed) ** 2 / counts
        return products / np.where(squares > 0, squares, np.inf)
