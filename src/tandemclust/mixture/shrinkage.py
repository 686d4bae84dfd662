"""Covariance structures that cannot collapse, for the default method's mixtures."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.mixture.monomials import Form

# The weight, in rows, of the belief that a group's variances or its volume are the pooled ones.
_PRIOR_ROWS = 2


@dataclass(frozen=True)
class Shrunk:
    """Covariances on top of a rounding `floor`, pulled towards what the groups have in common.

    A full covariance is pulled by p + 2 rows towards the common shape at the group's own volume,
    so that a tight group beside a diffuse one stays tight.
    """

    form: Form
    floor: Array

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        rows = counts.reshape(*counts.shape, *[1] * (scatter.ndim - 2))
        total = rows.sum(axis=1, keepdims=True)
        if self.form == "tied":
            return scatter / total + self.floor
        scatter = scatter + rows * self.floor
        pooled = scatter.sum(axis=1, keepdims=True) / total
        if self.form == "diagonal":
            return (scatter + _PRIOR_ROWS * pooled) / (rows + _PRIOR_ROWS)
        n_columns = scatter.shape[-1]
        flat = scatter.reshape(*counts.shape, -1)
        for _ in range(2):
            sizes = flat @ np.linalg.inv(pooled).reshape(len(flat), -1, 1)
            volumes = (sizes[..., None] / n_columns + _PRIOR_ROWS) / (rows + _PRIOR_ROWS)
            pooled = ((1 / volumes[..., 0].mT) @ flat).reshape(pooled.shape) / total
        prior = n_columns + _PRIOR_ROWS
        return (scatter + prior * volumes * pooled) / (rows + prior)
