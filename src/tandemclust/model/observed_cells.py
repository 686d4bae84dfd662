"""Place rows that have missing or mistyped cells by the cells that they do have."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.preprocessing.conditioning import Conditional, condition, find_gaps
from tandemclust.preprocessing.steps import Steps, apply_steps


def far_distance(n_columns: int) -> float:
    """A squared Mahalanobis distance that rows of a group all but never reach."""
    return (n_columns**0.5 + 6) ** 2


@dataclass(frozen=True)
class ObservedCells(Stored):
    """One Gaussian for each group, in the columns that `steps` give without filling any cell.

    `precisions` is (k, p, p), or (1, p, p) if the groups share it.
    """

    steps: Steps
    weights: Array
    means: Array
    precisions: Array

    def log_joint(self, block: Array) -> tuple[Array, Array]:
        """Which rows have a missing or wild cell, and the log joint density of the others."""
        cells = apply_steps(self.steps, block)
        fits, partial = self._conditionals(cells), np.asarray(np.isnan(cells).any(axis=1))
        densities = np.array([fit.log_density for fit in fits])
        nearest = np.min([fit.squared_distances for fit in fits], axis=0)
        if (far := np.flatnonzero(nearest > far_distance(cells.shape[1]))).size:
            cleaned = self._without_wild_cells(cells[far])
            partial[far] = np.isnan(cleaned).any(axis=1)
            densities[:, far] = [fit.log_density for fit in self._conditionals(cleaned)]
        return partial, densities.T[partial] + np.log(self.weights)

    def reordered(self, order: Array) -> Self:
        precisions = self.precisions[order] if len(self.precisions) > 1 else self.precisions
        return replace(
            self, weights=self.weights[order], means=self.means[order], precisions=precisions
        )

    def _without_wild_cells(self, cells: Array) -> Array:
        """Rows far from all groups, with NaN in place of any one cell that alone puts them so."""
        fits = self._conditionals(cells)
        gradients = (np.array([fit.filled for fit in fits]) - self.means[:, None]) @ self.precisions
        savings = gradients**2 / self.precisions.diagonal(axis1=1, axis2=2)[:, None]
        distances = np.array([fit.squared_distances for fit in fits])
        remaining = (distances[:, :, None] - savings).min(axis=0)
        wild = remaining.min(axis=1) < distances.min(axis=0) / 4
        cleaned = cells.copy()
        cleaned[wild, remaining[wild].argmin(axis=1)] = np.nan
        return cleaned

    def _conditionals(self, cells: Array) -> list[Conditional]:
        precisions = np.broadcast_to(self.precisions, (len(self.means), *self.precisions.shape[1:]))
        gaps = find_gaps(cells)
        return [
            condition(cells, mean, precision, gaps=gaps)
            for mean, precision in zip(self.means, precisions, strict=True)
        ]
