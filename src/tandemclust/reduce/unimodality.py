"""The dip test of unimodality, computed as an excess mass, and the rule that uses it."""

import numpy as np
from sklearn.base import BaseEstimator

from tandemclust._blocks import sample_rows
from tandemclust._typing import Array
from tandemclust.reduce.rules import Components, Selection
from tandemclust.scatter.base import check_number

_TESTED_ROWS = 5000


class UnimodalityRule(BaseEstimator):
    """Keep the components with more than one mode by the dip test, the clearest first.

    Unlike a skewness test, it sees groups of equal size and ignores one skewed population.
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
    ordered = np.sort(values) - np.median(values)
    # Each line is an interval's count and length: first the whole sample and the largest tie.
    wide = np.array([[len(ordered), np.ptp(ordered)]])
    narrow = np.array([[np.unique(ordered, return_counts=True)[1].max(), 0.0]])
    gain = 1.0
    while (distinct := wide[:, 1] > narrow[:, 1]).any():
        wide, narrow = wide[distinct], narrow[distinct]
        levels = (wide[:, 0] - narrow[:, 0]) / (wide[:, 1] - narrow[:, 1])
        best, gains = _best_intervals(ordered, levels)
        gain = max(gain, gains.max())
        between = (narrow[:, 0] < best[:, 0]) & (best[:, 0] < wide[:, 0])
        wide = np.concatenate([wide[between], best[between]])
        narrow = np.concatenate([best[between], narrow[between]])
    return float(gain / (2 * len(ordered)))


def dip_p_value(dips: Array, n_rows: int) -> Array:
    """The chance of a larger dip in a uniform sample, the least favourable unimodal case.

    A Gumbel curve fitted to the upper tail of simulated dips, for 10 to 5000 rows.
    """
    location, scale = 0.37 - 0.17 / np.sqrt(n_rows), 0.057 - 0.05 / np.sqrt(n_rows)
    return -np.expm1(-np.exp((location - np.sqrt(n_rows) * dips) / scale))


def _best_intervals(ordered: Array, levels: Array) -> tuple[Array, Array]:
    """At each level, the count and length of the best interval and what a second one gains."""
    walk = np.arange(len(ordered)) - levels[:, None] * ordered
    # The most excess, less 1, of an interval that ends at each point, or starts there.
    ending = walk - np.minimum.accumulate(walk, axis=1)
    starting = np.maximum.accumulate(walk[:, ::-1], axis=1)[:, ::-1] - walk
    two = (np.maximum.accumulate(ending, axis=1)[:, :-1] + starting[:, 1:]).max(axis=1) + 1
    last = ending.argmax(axis=1)
    first = np.where(np.arange(len(ordered)) <= last[:, None], walk, np.inf).argmin(axis=1)
    best = np.column_stack([last - first + 1, ordered[last] - ordered[first]])
    return best, two - ending.max(axis=1)
