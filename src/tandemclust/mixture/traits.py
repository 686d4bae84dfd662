"""Items that follow continuous normal traits: the nominal response model (Bock 1972).

It is fitted as latent classes with fixed weights, one at each node of a quadrature rule.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from tandemclust._core.typing import Array
from tandemclust.mixture.density import normalise
from tandemclust.mixture.family import Sums
from tandemclust.mixture.latent import LatentClasses, LatentFamily

_N_NODES = 64
_FIRST_STEPS = 4
_LEAST_PROBABILITY = 1e-30


@dataclass(frozen=True)
class TraitFamily(LatentFamily):
    """The log-odds of every level are linear in `n_traits` traits. All items must have levels.

    With `bumps`, the first trait has two, that many of their standard deviations from its middle.
    """

    n_traits: int = 1
    bumps: float = 0.0

    @cached_property
    def nodes(self) -> Array:
        """Evenly spread points of a standard normal, each beside its mirror image."""
        steps = np.arange(_N_NODES // 2)[:, None] + 0.5
        # Multiples of these powers fill a cube evenly.
        strides = 2 ** (np.arange(1, self.n_traits) / self.n_traits)
        half = ndtri(np.c_[steps / _N_NODES, steps * strides % 1])
        if self.bumps:
            half[:, 0] = ndtri(2 * steps[:, 0] / _N_NODES) - self.bumps
        left, _, right = np.linalg.svd(np.r_[half, -half], full_matrices=False)
        return np.sqrt(_N_NODES) * left @ right

    def start(self, scores: Array) -> Array:
        """Responsibilities, (1, nodes, n), from a rough score of each row on each trait."""
        closeness = self.nodes @ (scores / (scores.std(axis=0) + 1e-300)).T
        return normalise(2 * closeness - (self.nodes**2).sum(axis=1, keepdims=True))[0][None]

    def m_step(
        self, sums: Sums, totals: Array, centre: Array, previous: LatentClasses | None
    ) -> LatentClasses:
        """A Newton step for each level's log-linear model, which cannot overshoot by much."""
        tallies, item_totals = self.items.split(sums[0][0]).levels, self.items.item_totals
        sizes, design = item_totals(tallies), np.c_[np.ones(_N_NODES), self.nodes]
        products = (design[:, :, None] * design[:, None]).reshape(_N_NODES, -1)
        shares = tallies.sum(axis=0) / sizes.sum(axis=0) + np.zeros_like(tallies)
        shares = shares if previous is None else previous.probabilities[0]
        ridge = 0.1 * np.eye(size := design.shape[1])
        for _ in range(_FIRST_STEPS if previous is None else 2):
            expected = sizes * shares
            curvatures = (expected.T @ products).reshape(-1, size, size) + ridge
            steps = np.linalg.solve(curvatures, ((tallies - expected).T @ design)[..., None])[
                ..., 0
            ]
            steps /= np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), 1)
            shares = shares * np.exp(design @ steps.T)
            shares = np.maximum(shares / item_totals(shares), _LEAST_PROBABILITY)
        empty, weights = np.zeros((1, _N_NODES, 0)), np.full((1, _N_NODES), 1 / _N_NODES)
        return LatentClasses(weights, shares[None], empty, empty, empty, self.items)
