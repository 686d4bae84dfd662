"""How coarsely each column was recorded.

Tied values are valleys that mean nothing: a split on a 0/1 column has infinite likelihood. Each
value is therefore treated as standing for a range around it.
"""

from typing import NamedTuple

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy


class Ties(NamedTuple):
    """For each column: its number of `levels`, the `steps` of its lattice or 0, and its spike.

    A spike is a value that far more rows share than its neighbours, or the commonest of two or
    three. A column without one has NaN.
    """

    levels: Array
    steps: Array
    spikes: Array

    @property
    def coarse(self) -> Array:
        """Whether each column has so few values, or one so common, that they look like groups."""
        return (self.levels <= policy.COARSE_LEVELS) | ~np.isnan(self.spikes)

    @classmethod
    def none(cls, n_columns: int) -> "Ties":
        return cls(np.full(n_columns, np.inf), np.zeros(n_columns), np.full(n_columns, np.nan))

    def as_answers(self, columns: Array) -> "Ties":
        """With the masked columns taken as points of a short scale, whatever their values."""
        levels = np.where(columns, np.minimum(self.levels, policy.COARSE_LEVELS), self.levels)
        return Ties(
            levels, np.where(columns, 1.0, self.steps), np.where(columns, np.nan, self.spikes)
        )

    def of(self, columns: Array) -> "Ties":
        return Ties(*(part[columns] for part in self))


def find_ties(X: Array) -> Ties:
    """Only ranks and differences count, so a change of unit changes nothing."""
    ordered = np.sort(X, axis=0)
    gaps = np.diff(ordered, axis=0, prepend=-np.inf, append=np.inf)
    levels, tied = np.count_nonzero(gaps, axis=0) - 1, gaps == 0
    between_ties = tied[:-2] & ~tied[1:-1] & tied[2:]
    steps = np.min(gaps[1:-1], axis=0, where=between_ties, initial=np.inf)
    # Ties on both sides of a real valley make no lattice.
    mean_gaps = (ordered[-1] - ordered[0]) / np.maximum(levels - 1, 1)
    steps = np.where(np.isfinite(steps), np.minimum(steps, mean_gaps), steps)
    spikes, least = np.full(X.shape[1], np.nan), max(len(X) // 10, policy.LEAST_GROUP)
    for column in np.flatnonzero((ordered[least - 1 :] == ordered[: 1 - least]).any(axis=0)):
        starts = np.flatnonzero(gaps[:, column])
        counts, top = np.diff(starts), np.diff(starts).argmax()
        beside = np.r_[0, counts, 0][[top, top + 2]].max()
        length = ordered[-1, column] - ordered[0, column]
        is_scale = length < policy.COARSE_LEVELS * steps[column] < np.inf
        if len(counts) <= 3 or (not is_scale and counts[top] >= 3 * beside + least):
            spikes[column] = ordered[starts[top], column]
    return Ties(levels, np.where(np.isfinite(steps) & np.isnan(spikes), steps, 0.0), spikes)


def spike_spreads(values: Array, spikes: Array) -> Array:
    """The standard deviation of the noise that merges each column's spike with its other values."""
    spreads, offsets = np.zeros(values.shape[1]), np.abs(values - spikes)
    for column in np.flatnonzero((offsets > 0).any(axis=0)):
        # Two normal bumps merge into one when they are two standard deviations apart.
        spreads[column] = np.median(offsets[offsets[:, column] > 0, column]) / 2
    return spreads
