"""The dip test of unimodality, computed as an excess mass, and the rule that uses it."""

import numpy as np
from sklearn.base import BaseEstimator

from tandemclust._core.blocks import sample_rows
from tandemclust._core.settings import check_number
from tandemclust._core.typing import Array
from tandemclust.reduce.rules import Components, Selection

_TESTED_ROWS = 5000
# An interval, a level at which it is the best one, and the most that two intervals reach there.
_LINE = np.dtype([(name, float) for name in ("count", "length", "level", "two")])


class UnimodalityRule(BaseEstimator):
    """Keep the components with more than one mode by the dip test, the clearest first.

    Unlike a skewness test, it sees groups of equal size and ignores one skewed population.

    Parameters
    ----------
    level : float, default=0.05
        The significance level of the dip test.

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> from tandemclust.reduce import UnimodalityRule
    >>> X, groups = make_hidden_clusters(300, 4, random_state=0)
    >>> ics = ICS("tcov", "cov", UnimodalityRule(), n_components=2).fit(X)
    >>> ics.selected_.tolist()
    [1, 0]
    """

    def __init__(self, level: float = 0.05) -> None:
        self.level = level

    def select(self, components: Components) -> Selection:
        check_number("level", self.level, 0, 1)
        scores = sample_rows(components.scores, _TESTED_ROWS, np.random.RandomState(0))
        dips = np.array([dip(column) for column in scores.T])
        p_values = dip_p_value(dips, len(scores))
        order = np.argsort(-dips, kind="stable")[: components.count]
        diagnostics = {"statistics": dips.tolist(), "p_values": p_values.tolist()}
        return Selection(order[p_values[order] < self.level].tolist(), diagnostics)


def dip(values: Array) -> float:
    """The largest distance from the sample's distribution function to the nearest unimodal one.

    An interval's excess mass at a density level is its count less the level times its length.
    The dip is half of the most that two intervals gain over one, at any level. The best single
    interval's excess is convex and piecewise linear in the level, so the gain peaks at one of
    its corners, and these are found by intersecting the lines known so far.
    """
    ordered, n_rows = np.sort(values) - np.median(values), len(values)
    largest_tie = np.unique(ordered, return_counts=True)[1].max()
    # The search is among gaps between two lines, at first the whole sample and the largest tie.
    wide = np.array([(n_rows, np.ptp(ordered), 0, n_rows)], _LINE)
    narrow = np.array([(largest_tie, 0, np.inf, 0)], _LINE)
    gain = 1.0
    while (distinct := wide["length"] > narrow["length"]).any():
        wide, narrow = wide[distinct], narrow[distinct]
        levels = (wide["count"] - narrow["count"]) / (wide["length"] - narrow["length"])
        # The excess of two intervals is convex too, so its chord bounds the gain within a gap.
        along = (levels - wide["level"]) / (narrow["level"] - wide["level"])
        chord = wide["two"] + along * (narrow["two"] - wide["two"])
        hopeful = chord - _excess(wide, levels) > gain
        wide, narrow, levels = wide[hopeful], narrow[hopeful], levels[hopeful]
        best = _best_intervals(ordered, levels)
        gain = (best["two"] - _excess(best, levels)).max(initial=gain)
        between = (narrow["count"] < best["count"]) & (best["count"] < wide["count"])
        wide = np.concatenate([wide[between], best[between]])
        narrow = np.concatenate([best[between], narrow[between]])
    return float(gain / (2 * n_rows))


def dip_p_value(dips: Array, n_rows: int) -> Array:
    """The chance of a larger dip in a uniform sample, the least favourable unimodal case.

    A Gumbel curve fitted to the upper tail of simulated dips, for 10 to 5000 rows.
    """
    location, scale = 0.37 - 0.17 / np.sqrt(n_rows), 0.057 - 0.05 / np.sqrt(n_rows)
    return -np.expm1(-np.exp((location - np.sqrt(n_rows) * dips) / scale))


def _excess(lines: Array, levels: Array) -> Array:
    return lines["count"] - levels * lines["length"]


def _best_intervals(ordered: Array, levels: Array) -> Array:
    """The line of the best interval at each level."""
    positions, lines = np.arange(len(ordered), dtype=float), []
    for level in levels:
        walk = positions - level * ordered
        # The most excess, less 1, of an interval that ends at each point, or starts there.
        ending = walk - np.fmin.accumulate(walk)
        starting = np.fmax.accumulate(walk[::-1])[::-1] - walk
        two = (np.fmax.accumulate(ending[:-1]) + starting[1:]).max() + 2
        last = ending.argmax()
        first = walk[: last + 1].argmin()
        lines.append((last - first + 1, ordered[last] - ordered[first], level, two))
    return np.array(lines, _LINE)
