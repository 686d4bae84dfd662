"""Flag the rows that fit no group, judged on all the columns and not only the coordinates."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.conditioning import condition
from tandemclust.preprocessing.steps import Steps, apply_steps


@dataclass(frozen=True)
class Trimming(Stored):
    """The rows that a clusterer itself sets aside: those with a log density below `least`."""

    rung: Rung
    least: float

    def flag(self, block: Array) -> Array:
        return self.rung.log_density(block) < self.least


@dataclass(frozen=True)
class OutlierRule(Stored):
    """Ellipsoids that cover the groups: a mean, a precision matrix or its diagonal, and cut-offs.

    They lie in the `columns` of what `steps` make of prepared rows, divided by `scale`.
    `cutoffs[e, m]` is the squared distance that ellipsoid e allows a row with m observed cells.
    """

    steps: Steps
    columns: Array
    scale: Array
    means: Array
    precisions: Array
    cutoffs: Array
    trimming: Trimming | None = None

    def scores(self, block: Array) -> Array:
        """d² over the cut-off of the ellipsoid that fits a row best; infinite for an empty row."""
        block = apply_steps(self.steps, block)
        every = len(self.columns) == block.shape[1]
        scaled = (block if every else block[:, self.columns]) / self.scale
        missing = np.isnan(scaled)
        complete = not missing.any()
        observed = scaled.shape[1] - (0 if complete else missing.sum(axis=1))
        scores = np.full(len(block), np.inf if len(self.means) else 0.0)
        for mean, precision, cutoffs in zip(self.means, self.precisions, self.cutoffs, strict=True):
            if complete:
                distances = squared_distances(scaled - mean, precision)
            elif precision.ndim == 1:
                distances = squared_distances(np.where(missing, 0.0, scaled - mean), precision)
            else:
                distances = condition(scaled, mean, precision, 0.0).squared_distances
            np.minimum(scores, distances / cutoffs[observed], out=scores)
        if not (complete and len(self.columns)):
            scores[np.isnan(block).all(axis=1)] = np.inf
        return scores

    def flag(self, block: Array) -> Array:
        """Whether each row, which may have missing cells, lies outside every ellipsoid."""
        flags = self.scores(block) > 1
        return flags if self.trimming is None else flags | self.trimming.flag(block)


def squared_distances(residuals: Array, precision: Array) -> Array:
    """Squared Mahalanobis distances under a precision matrix, or under its diagonal."""
    if precision.ndim == 1:
        return residuals**2 @ precision
    return np.einsum("ij,ij->i", residuals @ precision, residuals)
