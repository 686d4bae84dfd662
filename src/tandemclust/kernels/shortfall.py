"""The test of a window's count that the straight and the curved valleys share."""

import numpy as np
from scipy.special import xlogy

from tandemclust._core.typing import Array


def shortfall_scores(seen: Array, least: Array, basis: Array) -> Array:
    """How far the counts `seen` fall below the `least` that one population allows, as z scores.

    That bound is as uncertain as one count of `basis` rows, which makes the test a binomial one.
    """
    scale = (seen + basis) / (least + basis)
    deviance = 2 * (xlogy(seen, seen / (least * scale)) - basis * np.log(scale))
    return np.sign(least - seen) * np.sqrt(np.maximum(deviance, 0))
