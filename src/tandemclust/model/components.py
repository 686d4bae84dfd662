"""What gives a row its group, besides the mixtures of the package `mixture`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array


class ComponentDensities(Protocol):
    """m fitted components."""

    def log_joint(self, block: Array) -> Array:
        """log(weight * density), (n, m). Any further columns, such as for noise, are ignored."""


class Assigner(Protocol):
    def labels(self, block: Array) -> Array: ...


@dataclass(frozen=True)
class Prototypes(Stored):
    """A row belongs with the nearest of `points`, and its odds fall as exp(-d² / 2 variance)."""

    points: Array
    variance: float = 1.0

    def log_joint(self, block: Array) -> Array:
        # Distances from one of the points lose no digits to a large offset.
        points, rows = self.points - self.points[0], block - self.points[0]
        joint = points @ rows.T
        joint -= 0.5 * np.einsum("ij,ij->i", points, points)[:, None]
        joint -= 0.5 * np.einsum("ij,ij->i", rows, rows)
        return joint.T / self.variance


@dataclass(frozen=True)
class BorrowedOdds(Stored):
    """The labels of an `assigner` that has no probabilities, with those of `odds`.

    Where the two disagree, the row's label and the favourite of `odds` change places.
    """

    assigner: Assigner
    odds: ComponentDensities

    def log_joint(self, block: Array) -> Array:
        joint, every = self.odds.log_joint(block), np.arange(len(block))
        own, top = self.assigner.labels(block), joint.argmax(axis=1)
        highest = joint[every, top]
        joint[every, top] = joint[every, own]
        # The next float up settles a tie.
        joint[every, own] = np.nextafter(highest, np.inf)
        return joint


@dataclass(frozen=True)
class IndependentBlocks(Stored):
    """Blocks of columns that are independent within each component. All `parts` hold `weights`."""

    weights: Array
    parts: tuple[ComponentDensities, ...]

    def log_joint(self, block: Array) -> Array:
        log_weights = np.log(self.weights)
        return log_weights + sum(part.log_joint(block) - log_weights for part in self.parts)
