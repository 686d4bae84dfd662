"""The coordinates in which a partition is shown."""

import numpy as np

from tandemclust._core.linalg import orient
from tandemclust._core.typing import Array
from tandemclust.auto.models import Partition
from tandemclust.kernels.discriminant import discriminant_axes


def coordinate_weights(partition: Partition) -> Array:
    """Weights on the view's columns: the discriminant directions, as columns.

    With fewer than two of those, the leading principal components of what they leave over make
    up the number, so that there is always a picture.
    """
    view, axes = partition.model.view, partition.model.axes
    whitening = view.whitening
    found = discriminant_axes(partition.mixture)
    weights = axes[:, None] * found if axes.ndim == 1 else axes @ found
    count = weights.shape[1]
    if count < 2:
        spanned = np.c_[whitening.inverse @ weights, np.eye(whitening.rank, 2)]
        weights = np.c_[weights, whitening.matrix @ np.linalg.qr(spanned)[0][:, count:2]]
    return orient(weights.T, view.values, view.values.mean(axis=0)).T
