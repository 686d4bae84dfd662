"""Groups of any shape, kept as a few of their rows."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.blocks import map_blocks
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.model.components import Prototypes

# Every row costs a distance to each landmark, so there are as few as will outline the groups.
_FIRST_LANDMARKS = 128
# A row becomes a landmark unless its own group is this much nearer than any other.
_MARGIN = 0.7


@dataclass(frozen=True)
class GroupDistances(Stored):
    """The distance to the nearest of each group's `points`, which start at positions `starts`."""

    points: Array
    starts: Array

    def apply(self, block: Array) -> Array:
        closeness = Prototypes(self.points).log_joint(block)
        return np.sqrt(np.maximum(-2 * np.maximum.reduceat(closeness, self.starts, axis=1), 0))


def choose_landmarks(rows: Array, labels: Array) -> tuple[Prototypes, Array]:
    """Rows that give every row its own label as the nearest among them, and their groups.

    This is Hart's (1968) condensed nearest neighbour rule, with a margin for the sake of new rows.
    """
    order = np.argsort(labels, kind="stable")
    rows, labels = rows[order], labels[order]
    chosen = np.diff(labels, prepend=-1) > 0
    chosen[:: len(rows) // _FIRST_LANDMARKS + 1] = True
    while True:
        distances = map_blocks(group_distances(rows[chosen], labels[chosen]).apply, rows)
        own = distances[np.arange(len(rows)), labels]
        distances[np.arange(len(rows)), labels] = np.inf
        in_doubt = np.flatnonzero((own > _MARGIN * distances.min(axis=1)) & ~chosen)
        if not in_doubt.size:
            variance = np.mean(own**2) or distances.min(initial=1.0) ** 2 / 16 or 1.0
            return Prototypes(rows[chosen], float(variance)), labels[chosen]
        # One new landmark often settles its neighbours too.
        chosen[in_doubt[::3]] = True


def group_distances(points: Array, groups: Array) -> GroupDistances:
    """The step for `points` that are in the order of their `groups`."""
    return GroupDistances(points, np.flatnonzero(np.diff(groups, prepend=-1)))
