"""Rows with missing or mistyped cells: how they enter the search, and how they are assigned."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto.models import Partition, yardstick
from tandemclust.mixture.density import normalise
from tandemclust.preprocessing.filling import Conditional, Imputer, condition

_MOST_COLUMNS = 200


def draw_gaps(X: Array, imputer: Imputer, rng: np.random.RandomState) -> Array:
    """X with each gap drawn at random, given the rest of its row.

    Expected values would not do for the search: they line up, and pass for a group.
    """
    gaps = np.isnan(X)
    if not gaps.any():
        return X
    # A random row, less what filling makes of it, has just the spread that filling leaves out.
    bands = [
        np.linalg.solve(np.linalg.cholesky(precision).T, rng.randn(len(precision), len(X))).T
        for precision in imputer.precisions
    ]
    random = imputer.mean + np.hstack(bands) * imputer.scale
    drawn = imputer.fill(X) + (random - imputer.fill(np.where(gaps, np.nan, random)))
    for column, missing in enumerate(gaps.T):
        levels = np.unique(X[~missing, column])
        values = np.clip(drawn[missing, column], levels[0], levels[-1])
        if 2 * len(levels) <= np.count_nonzero(~missing):
            # A coarse column stays as coarse as it was.
            values = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
        drawn[missing, column] = values
    return drawn


@dataclass(frozen=True)
class ObservedCells:
    """The groups as Gaussians in the standardised columns, for rows that lack some of them."""

    scale: Array
    weights: Array
    means: Array
    precisions: Array

    def posteriors(self, centred: Array) -> Array:
        """The probability of each group, from the observed cells alone."""
        densities = [fit.log_density for fit in self._conditionals(centred)]
        return normalise(np.array(densities) + np.log(self.weights)[:, None])[0].T

    def without_wild_cells(self, centred: Array) -> Array:
        """The rows with a gap in place of any one cell that alone puts them far from all groups."""
        fits = self._conditionals(centred)
        pulls = np.array([fit.filled for fit in fits]) - self.means[:, None]
        pulls = pulls @ self.precisions
        savings = pulls**2 / self.precisions.diagonal(axis1=1, axis2=2)[:, None]
        distances = np.array([fit.squared_distances for fit in fits])
        remaining = (distances[:, :, None] - savings).min(axis=0)
        wild = distances.min(axis=0) > far_distance(len(self.scale))
        wild &= remaining.min(axis=1) < distances.min(axis=0) / 4
        cleaned = centred.copy()
        cleaned[wild, remaining[wild].argmin(axis=1)] = np.nan
        return cleaned

    def _conditionals(self, centred: Array) -> list[Conditional]:
        precisions = np.broadcast_to(self.precisions, (len(self.means), *self.precisions.shape[1:]))
        return [
            condition(centred / self.scale, mean, precision)
            for mean, precision in zip(self.means, precisions, strict=True)
        ]

    def reordered(self, order: Array) -> "ObservedCells":
        precisions = self.precisions[order] if len(self.precisions) > 1 else self.precisions
        return ObservedCells(self.scale, self.weights[order], self.means[order], precisions)


def far_distance(n_columns: int) -> float:
    """A squared Mahalanobis distance that rows of a group all but never reach."""
    return (n_columns**0.5 + 6) ** 2


def fit_observed_cells(partition: Partition) -> ObservedCells | None:
    """None for a wide table, where one cell matters little and filling it is enough."""
    view = partition.model.view
    whitening = view.whitening
    if not view.tall or not whitening.rank == len(whitening.scale) <= _MOST_COLUMNS:
        return None
    mixture = yardstick(view)[0].estimate(partition.labels)
    roots = mixture.roots @ (whitening.matrix.T * whitening.scale)
    means = mixture.means @ whitening.inverse / whitening.scale
    return ObservedCells(whitening.scale, mixture.weights, means, roots.mT @ roots)
