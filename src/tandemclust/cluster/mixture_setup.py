"""What a mixture takes from the table before EM: spreads, scalings and a noise box."""

import numpy as np

from tandemclust._core.blocks import sum_blocks
from tandemclust._core.typing import Array, Rows
from tandemclust._core.whitening import Whitening, whiten

# The distance between the first and last deciles of a standard normal.
_DECILE_RANGE = 2.56


def column_spreads(sample: Array, fallback: Array) -> Array:
    """Standard deviations that gross errors do not inflate; `fallback` where most rows tie."""
    ordered, margin = np.sort(sample.T), len(sample) // 10
    spread = (ordered[:, -1 - margin] - ordered[:, margin]) / _DECILE_RANGE
    return np.where(spread > 0, spread, fallback)


def start_views(sample: Array, whitening: Whitening) -> list[Array]:
    """The rows standardised, half whitened, whitened, and as they are."""
    white = whitening.apply(sample)
    if whitening.rank == 1:
        return [white]
    return [*(white * whitening.spread**power for power in (1, 0.5, 0)), sample]


def log_volume(X: Rows) -> float:
    """Of the smaller box that holds the rows: along the columns, or along the principal axes."""
    whitening = whiten(X)

    def bounds(block: Array) -> Array:
        both = np.hstack([block, whitening.apply(block)])
        return np.array([both.max(axis=0), -both.min(axis=0)])

    sides = np.log(sum_blocks(bounds, X, combine=lambda a, b: np.maximum(a, b)).sum(axis=0))
    upright, turned = sides[: X.shape[1]].sum(), sides[X.shape[1] :].sum()
    if whitening.rank < X.shape[1]:
        return float(upright)
    return float(min(upright, turned + np.log(whitening.spread * whitening.scale).sum()))
