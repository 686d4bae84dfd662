"""Two-sided tests of normality, each applied to every column of a matrix."""

from collections.abc import Callable

import numpy as np
from scipy import stats

from tandemclust._core.blocks import sample_rows
from tandemclust._core.typing import Array

# SciPy's Shapiro-Wilk p-values are only known to be accurate up to this many rows.
_SHAPIRO_ROWS = 5000


def bonett_seier(scores: Array) -> tuple[Array, Array]:
    """The test of Geary's kurtosis, the standard deviation over the mean absolute deviation."""
    centred = scores - scores.mean(axis=0)
    ratio = centred.std(axis=0) / np.abs(centred).mean(axis=0)
    statistic = np.sqrt(len(scores) + 2) * (13.29 * np.log(ratio) - 3) / 3.54
    return statistic, 2 * stats.norm.sf(np.abs(statistic))


def shapiro_wilk(scores: Array) -> tuple[Array, Array]:
    """The Shapiro-Wilk test, on a fixed random sample if there are too many rows for it."""
    return stats.shapiro(sample_rows(scores, _SHAPIRO_ROWS, np.random.RandomState(0)), axis=0)


# Each gives the statistics and the p-values.
TESTS: dict[str, Callable[[Array], tuple[Array, Array]]] = {
    "agostino": stats.skewtest,
    "anscombe": stats.kurtosistest,
    "jarque": lambda scores: stats.jarque_bera(scores, axis=0),
    "bonett": bonett_seier,
    "shapiro": shapiro_wilk,
}
