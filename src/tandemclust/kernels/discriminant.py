"""Fisher's discriminant directions: ICS with the within-group scatter as its first scatter."""

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.mixture.density import Mixture


def discriminant_axes(mixture: Mixture) -> Array:
    """Columns that separate the means, best first, each with unit spread within the groups."""
    n_groups, n_columns = mixture.means.shape
    shares = mixture.weights if len(mixture.covariances) > 1 else np.ones(1)
    pooled = np.tensordot(shares, mixture.covariances, axes=1)
    offsets = (mixture.means - mixture.centre) * np.sqrt(mixture.weights)[:, None]
    if pooled.ndim == 1:
        axes = np.linalg.svd(offsets * pooled**-0.5, full_matrices=False)[2] * pooled**-0.5
    else:
        root = np.linalg.inv(np.linalg.cholesky(pooled))
        axes = np.linalg.svd(offsets @ root.T, full_matrices=False)[2] @ root
    return axes[: min(n_groups - 1, n_columns)].T
