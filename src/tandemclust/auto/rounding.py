"""How coarsely each value was recorded.

Tied values are gaps in density that mean nothing: a split on a 0/1 column has infinite
likelihood. Each value is therefore treated as standing for a range around it.
"""

import numpy as np

from tandemclust._core.typing import Array

_MOST_DIGITS = 11
# A scale of this many steps or fewer is a rating, whose popular values are not spikes.
_RATING_STEPS = 7


def rounding_steps(X: Array) -> Array:
    """The width of the interval that each cell was rounded within; 0 at full precision."""
    magnitudes = np.floor(np.log10(np.maximum(np.abs(X), 1e-300)))
    some = slice(None, None, len(X) // 200 + 1)
    # With a fixed number of decimals, or of significant digits.
    usual = np.quantile(magnitudes, 0.9, axis=0, method="higher")
    usual = np.where(usual > -300, usual, magnitudes.max(axis=0))
    decimals = _coarsest_step(X[some] / 10**usual) * 10**usual
    digits = _coarsest_step(X[some] / 10 ** magnitudes[some]) * 10**magnitudes
    return np.maximum(np.maximum(decimals, digits), _lattice_steps(np.sort(X, axis=0)))


def spikes(X: Array) -> Array:
    """For each column, a value that far more rows share than its neighbours; else NaN.

    The commonest value of a column with two or three levels counts as one.
    """
    found = np.full(X.shape[1], np.nan)
    ordered = np.sort(X, axis=0)
    least = max(len(X) // 10, 5)
    for column in np.flatnonzero((ordered[least - 1 :] == ordered[: 1 - least]).any(axis=0)):
        values, counts = np.unique(ordered[:, column], return_counts=True)
        top = counts.argmax()
        if len(values) > 3:
            beside = np.pad(counts, 1)[[top, top + 2]].max()
            rating = np.ptp(values) <= (_RATING_STEPS + 1e-6) * np.diff(values).min()
            if rating or counts[top] < 3 * beside + len(X) / 10:
                continue
        found[column] = values[top]
    return found


def _coarsest_step(mantissas: Array) -> Array:
    """The largest power of ten of which all of a column's mantissas are multiples."""
    gaps, steps = np.diff(np.sort(mantissas, axis=0), axis=0), np.zeros(mantissas.shape[1])
    n_gaps = np.count_nonzero(gaps > 1e-14, axis=0)
    for step in 10.0 ** np.arange(0, -_MOST_DIGITS - 1, -1):
        # A few rows rule out most columns.
        columns = np.flatnonzero(_all_whole(mantissas[:4] / step) & (steps == 0))
        columns = columns[_all_whole(mantissas[:, columns] / step)]
        # Beside a large offset or a wild value, all the variation hides within the tolerance.
        varied = 2 * np.count_nonzero(gaps[:, columns] > step / 2, axis=0) > n_gaps[columns]
        steps[columns[varied]] = step
    return steps


def _all_whole(values: Array) -> Array:
    return np.asarray((np.abs(values - np.rint(values)) < 1e-3).all(axis=0))


def _lattice_steps(ordered: Array) -> Array:
    """The smallest gap between values, where it recurs: the step of a rescaled integer column."""
    gaps = np.diff(ordered, axis=0)
    smallest = np.min(gaps, axis=0, where=gaps > 0, initial=np.inf)
    recurs = np.count_nonzero((gaps > 0) & (gaps < 1.001 * smallest), axis=0) >= 3
    return np.where(recurs, smallest, 0.0)
