"""Carry coordinates that only the fitted rows have over to new rows."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.kernels.graph import nearest_rows


@dataclass(frozen=True)
class Interpolation(Stored):
    """The mean of the `values` of the `count` nearest `points`, weighted by 1 / distance²."""

    points: Array
    values: Array
    count: int

    def apply(self, block: Array) -> Array:
        nearest, distances = nearest_rows(block, self.points, self.count)
        distances = np.maximum(distances, 1e-100)
        weights = (distances[:, :1] / distances) ** 2
        weights /= weights.sum(axis=1, keepdims=True)
        return np.einsum("ij,ijk->ik", weights, self.values[nearest])
