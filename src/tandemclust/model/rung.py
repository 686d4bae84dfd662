"""The predictor of one partition."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tandemclust._core.blocks import row_slices
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.mixture.density import Mixture
from tandemclust.model.components import BorrowedOdds, ComponentDensities, Prototypes
from tandemclust.model.observed_cells import ObservedCells, far_distance
from tandemclust.preprocessing.steps import ColumnSelection, Steps, apply_steps


@dataclass(frozen=True)
class Rung(Stored):
    """One partition of the ladder. Its methods, and all its chains of steps, take prepared rows.

    `steps` lead to the space of the `components`, and `picture` to the coordinates that are shown.
    `groups` holds each component's group. A group's density is the sum of its components', but of
    `Prototypes` only the nearest counts. `observed_cells`, if any, places the rows that have a
    missing cell or lie far from every component.
    """

    steps: Steps
    components: ComponentDensities
    groups: Array
    picture: Steps
    observed_cells: ObservedCells | None = None

    @property
    def n_clusters(self) -> int:
        return int(self.groups.max()) + 1

    def labels(self, block: Array) -> Array:
        """The most probable group of each row."""
        if isinstance(self.components, BorrowedOdds):
            return self.groups[self.components.assigner.labels(apply_steps(self.steps, block))]
        return self.log_joint(block).argmax(axis=1)

    def probabilities(self, block: Array) -> Array:
        """The probability of each group, (n, k)."""
        joint = self.log_joint(block)
        odds = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), -100.0))
        return odds / odds.sum(axis=1, keepdims=True)

    def coordinates(self, block: Array) -> Array:
        """The coordinates in which the groups show."""
        return apply_steps(self.picture, block)

    def log_density(self, block: Array) -> Array:
        """The log density of each row, in the space of the components."""
        return self._pooling.reduce(self._group_joint(apply_steps(self.steps, block)), axis=1)

    def renumbered(self, order: Array) -> Self:
        """The same partition, in which group g is what was group `order[g]`."""
        cells = self.observed_cells and self.observed_cells.reordered(order)
        return replace(self, groups=np.argsort(order)[self.groups], observed_cells=cells)

    @property
    def _pooling(self) -> np.ufunc:
        return np.maximum if isinstance(self.components, Prototypes) else np.logaddexp

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """The components in the order of their groups, and where each group starts."""
        order = np.argsort(self.groups, kind="stable")
        return order, np.searchsorted(self.groups[order], np.arange(self.n_clusters))

    def _group_joint(self, scores: Array) -> Array:
        order, starts = self._runs
        if len(order) == len(starts):
            return self.components.log_joint(scores)[:, order]
        pieces = (
            self.components.log_joint(scores[rows])[:, order]
            for rows in row_slices(len(scores), len(order))
        )
        return np.concatenate([self._pooling.reduceat(joint, starts, axis=1) for joint in pieces])

    def log_joint(self, block: Array) -> Array:
        """log(weight * density) of each group, (n, k)."""
        scores = apply_steps(self.steps, block)
        joint = self._group_joint(scores)
        if self.observed_cells is None:
            return joint
        missing = np.isnan(block)
        odd = missing.any(axis=1) if missing.any() else np.zeros(len(block), dtype=bool)
        if isinstance(self.components, Mixture):
            nearest = self.components.squared_distances(scores).min(axis=1)
            odd |= nearest > far_distance(scores.shape[1])
        if (rows := np.flatnonzero(odd)).size:
            partial, observed = self.observed_cells.log_joint(block[rows])
            joint[rows[partial]] = observed
        return joint


def labels_of_each(rungs: Sequence[Rung], block: Array) -> list[Array]:
    """Each rung's labels. Steps that several of them begin with are applied once."""
    found, sharing = {}, defaultdict(list)
    for at, rung in enumerate(rungs):
        if rung.steps and rung.observed_cells is None:
            sharing[id(rung.steps[0])].append(at)
        else:
            found[at] = rung.labels(block)
    for places in sharing.values():
        rests = [replace(rungs[at], steps=rungs[at].steps[1:]) for at in places]
        stepped = rungs[places[0]].steps[0].apply(block)
        found.update(zip(places, labels_of_each(rests, stepped), strict=True))
    return [found[at] for at in range(len(rungs))]


def one_group(picture: Steps) -> Rung:
    """The rung that puts every row in group 0."""
    no_columns = ColumnSelection(np.zeros(0, dtype=int))
    return Rung((no_columns,), Prototypes(np.zeros((1, 0))), np.zeros(1, dtype=int), picture)
