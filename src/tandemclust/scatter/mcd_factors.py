"""What the MCD of Gaussian rows lacks: in the limit, and on a small table."""

from math import log

import numpy as np
from scipy.special import chdtr, chdtri, fdtri

from tandemclust._core.typing import Array

REJECTED_SHARE = 0.025
# The coefficients of `small_sample_terms`, as benchmarks/mcd_factors.py prints them.
_VOLUME = np.array(
    [0.338, -1.425, -0.371, 2.639, 0.158, 1.483, 0.041, 0.778, -0.176, 0.761, 0.166, -1.319]
)
_CUTOFF = np.array(
    [6.259, -7.122, 7.357, -5.028, -5.429, 5.743, -12.171, 24.794, -0.558, 4.247, 6.4, -35.014]
)
# The simulation goes no further.
_MOST_CROWDING = 3.0


def consistency_factor(share: float, rank: int) -> float:
    """What the covariance of the central `share` of a Gaussian lacks of the whole one's."""
    return share / chdtr(rank + 2, chdtri(rank, 1 - share))


def small_sample_factors(n_rows: int, rank: int, size: int) -> tuple[float, float]:
    """Factors for the consistent raw scatter, and for the cut-off of distances in the result.

    On Gaussian rows the first makes det^(1/p) unbiased (Pison, Van Aelst and Willems 2002). That
    leaves the shape too uneven, so the second makes reweighting reject `REJECTED_SHARE` of them.
    """
    if size == n_rows:
        return 1.0, 1.0
    terms = small_sample_terms(n_rows, rank, size)
    volume = max(terms @ _VOLUME, 0.0)
    return float(np.exp(volume)), float(np.exp(max(terms @ _CUTOFF - volume, 0.0)))


def small_sample_terms(n_rows: int, rank: int, size: int) -> Array:
    """What the logarithms of the factors are linear in. All vanish as the rows grow many."""
    trimmed, spare = 1 - size / n_rows, size - rank
    crowding = min(log(size / spare), _MOST_CROWDING)
    # Were the subset drawn at random, the other rows' distances would follow an F distribution.
    level = min(REJECTED_SHARE / trimmed, 0.9)
    excess = log(rank * size / spare * fdtri(rank, spare, 1 - level) / chdtri(rank, level))
    return np.kron(np.kron([excess, crowding, crowding**2], [1, trimmed]), [1, rank**-0.5])
