"""Every threshold of the default method, with how it was set, and the decision that follows."""

from typing import NamedTuple

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.model.diagnostics import Grade

SAMPLE_ROWS = 20_000
SAMPLE_CELLS = 20_000_000
SEARCHED_ROWS = 2000
MOST_TALL_COLUMNS = 250
LEAST_GROUP = 5
LEAST_REAL_GROUP = 10
COARSE_LEVELS = 10
MOST_LEVELS_AS_GROUPS = 4
REPLICATE_CONTRAST = 3
ROWS_A_COLUMN = 3
ROWS_A_COLUMN_FOR_LIKELIHOOD = 6
UNEXPLAINED = 1e-3
ASSOCIATION_LEVEL = 0.001
MOST_FREE_COLUMNS = 40
MOST_CONDITIONED_COLUMNS = 120
LEAST_VARIANCE = 1e-9
TAIL_FREEDOM = 10.0
EM_TOLERANCE = 1e-3
EM_STEPS = 10
SAME_START = 0.9
VOTE_POWER = 6
LADDER = 10
MOST_CLUSTERS = 50
TREE_STEP = 1.3
RIDGE = 0.3
ALLOWANCE = 0.45
TUBE = 0.85
THIN_TAIL = 0.035
RIPPLE = 0.3
VALLEY = 1.5
FIRST_VALLEY = 1.0
MARGIN = 0.5
STABLE = 0.5
STEADY = 0.7
DECISIVE = 5.0
GAIN = 2.0
CREDIT = 3.0
PAIR_ROWS = 400
LOG_MILDNESS = 15


def is_wide(n_rows: int, n_columns: int) -> bool:
    has_few_rows = n_columns > MOST_FREE_COLUMNS and n_rows < ROWS_A_COLUMN * n_columns
    return has_few_rows or n_columns > MOST_TALL_COLUMNS


def searched_rows(n_columns: int) -> int:
    return max(SEARCHED_ROWS, MOST_FREE_COLUMNS * n_columns)


def least_real_group(n_rows: int) -> float:
    return max(min(LEAST_REAL_GROUP, n_rows / 50), LEAST_GROUP)


def search_allowance(freedoms: Array) -> Array:
    return ALLOWANCE * np.maximum(np.sqrt(freedoms) - np.sqrt(2), 0)


def valley_depth(depths: Array) -> float:
    return float(min(depths.min(), depths.max() - FIRST_VALLEY)) if len(depths) else 0.0


def is_clearly_deeper(depth: float, other: float) -> bool:
    return depth >= max(other, 0) + 2.5


def doubtful_pairs(depths: Array) -> Array:
    """The few shallowest valleys, unless those are decisive or past saving."""
    shallowest = np.argsort(depths)[:3]
    if depths.min() + CREDIT < VALLEY:
        return shallowest[:0]
    return shallowest[depths[shallowest] < DECISIVE]


def fit_credits(gains: Array, deepest: float) -> Array:
    """What a pair's gain in fit adds to its valley, or takes from it, in standard errors.

    Beside groups that are obvious, a better fit mostly means that one of them is not Gaussian.
    """
    credits = CREDIT * np.log(np.maximum(gains, 1e-9) / GAIN)
    return np.clip(credits, -CREDIT, FIRST_VALLEY if deepest > DECISIVE else CREDIT)


class Reading(NamedTuple):
    """What the decision knows of one rung.

    `depth` is its `valley_depth`, `reach` its least valley with any credit for fit, and `deepest`
    its greatest valley. `stability` is that of the least stable group.
    """

    n_clusters: int
    depth: float
    reach: float
    deepest: float
    stability: float
    fit: float
    variance_explained: float
    usefulness: float | None
    is_chance_column: bool

    @property
    def has_valleys(self) -> bool:
        return self.depth >= VALLEY

    @property
    def is_real(self) -> bool:
        least = STABLE if self.depth >= DECISIVE - FIRST_VALLEY else STEADY
        return self.has_valleys and self.stability >= least and not self.is_chance_column

    @property
    def fits_apart(self) -> bool:
        """Whether the groups are steady, and each pair has a valley or makes up for it in fit."""
        return self.reach >= VALLEY and self.stability >= STEADY

    @property
    def is_possible(self) -> bool:
        """Whether there are groups at all, and this many are a fair reading of them."""
        exist = self.deepest >= VALLEY + FIRST_VALLEY
        return self.is_real or (exist and self.fits_apart) or self.depth >= DECISIVE - FIRST_VALLEY


class Outcome(NamedTuple):
    """The decision, and a code for its reason."""

    n_clusters: int
    grade: Grade
    suggested_k: int
    rival_k: int | None
    reason: str


def rungs_needed(readings: list[Reading]) -> int:
    """The ladder goes on to two rungs past the last that is a fair reading."""
    return max((each.n_clusters + 2 for each in readings if each.is_possible), default=0)


def decide(readings: list[Reading]) -> Outcome:
    """The most groups that are a fair reading, or else one group and a segmentation."""
    possible = [each for each in readings if each.is_possible]
    if any(each.usefulness is not None for each in possible):
        # Groups that bend always fit better in pieces.
        possible = [each for each in possible if each.has_valleys]
    if not possible:
        return Outcome(1, "none", _segments(readings), None, "no-valley")
    best = possible[-1]
    real = [each.n_clusters for each in possible[:-1] if each.is_real]
    outcome = judge_given(best)
    return outcome if outcome.grade == "clear" else outcome._replace(rival_k=max(real, default=1))


def judge_given(reading: Reading) -> Outcome:
    """The grade of one rung by itself."""
    count = reading.n_clusters
    if reading.is_real and reading.deepest >= VALLEY + FIRST_VALLEY + MARGIN:
        return Outcome(count, "clear", count, None, "valleys")
    if not (reading.is_possible or reading.has_valleys):
        return Outcome(count, "none", count, None, "no-valley")
    reason = "shallow" if reading.is_real else "unstable" if reading.has_valleys else "fit"
    return Outcome(
        count, "borderline", count, None, "chance-column" if reading.is_chance_column else reason
    )


def _segments(readings: list[Reading]) -> int:
    """Bent groups, or the most that fit apart, or a stable partition that explains much."""
    if bent := [each for each in readings if each.usefulness]:
        return max(bent, key=_usefulness).n_clusters
    if apart := [each for each in readings if each.fits_apart]:
        return apart[-1].n_clusters
    most = max((each.variance_explained for each in readings), default=0) + 1e-300
    worth = {
        each.n_clusters: each.stability + each.variance_explained / most - each.n_clusters / LADDER
        for each in readings
    }
    return max(worth, key=worth.__getitem__, default=1)


# Wide tables.
# The weight of even sizes beside a cut's purity, in the vote. The public tables did alike from 0.5
# to 0.75; with less, a small batch of odd samples wins over the classes.
BALANCE = 0.6
# The weight of more groups, and of agreement among the views, in a rung's usefulness. With 0 or
# 0.5 the public tables lost 0.05 to 0.15.
FINENESS = 0.25
# More columns with a valley than this show in the leading components. A judgement.
FEW_COLUMNS = 20
# A valley is tested on at most one component for this many rows. 8 and 15 did alike.
ROWS_A_VALLEY_AXIS = 8
# The cleanest of two dozen cuts has a deeper valley by chance. With this many standard errors
# taken off, 1 of 56 single populations passed; with half as many, 4.
WIDE_ALLOWANCE = 1.0
# Real groups are preferred to a partition that is more useful by less than this. From 0.08 to
# 0.15 did alike.
USEFULNESS_MARGIN = 0.1
# A table is one bend if this share of its chords, and a quarter as many of its groups', pass
# through empty space. Drifting peaks had 0.5 to 0.8, and round groups have none of their own.
HOLLOW = 0.4


def wide_rungs_needed(readings: list[Reading]) -> int:
    """Classes that touch have no valleys, so the ladder goes well past its most useful rung."""
    return max(3 * max(readings, key=_usefulness).n_clusters // 2 + 1, rungs_needed(readings))


def decide_wide(readings: list[Reading]) -> Outcome:
    """The most useful rung, which the valleys only grade: few rows leave a valley in most cuts."""
    if not readings:
        return decide(readings)
    top, parted = max(readings, key=_usefulness), [each for each in readings if each.has_valleys]
    if not parted:
        return Outcome(1, "none", top.n_clusters, None, "no-valley")
    least = _usefulness(top) - USEFULNESS_MARGIN
    rivals = [each for each in parted if each.stability >= STABLE and _usefulness(each) >= least]
    best = max(rivals, key=_usefulness, default=top)
    # A small group adds little to usefulness, however plain it is.
    plain = (each for each in parted if each.is_real and each.stability >= SAME_START)
    best = max([best, *plain], key=lambda each: each.n_clusters)
    count = best.n_clusters
    fewer = max((each.n_clusters for each in parted if each.n_clusters < count), default=1)
    if best.is_real and best.depth >= VALLEY + MARGIN:
        return Outcome(count, "clear", count, None, "valleys")
    if best.is_chance_column:
        return Outcome(count, "borderline", count, 1, "chance-column")
    if best.has_valleys:
        return Outcome(count, "borderline", count, fewer, "shallow" if best.is_real else "unstable")
    return Outcome(count, "borderline", count, max(parted, key=_usefulness).n_clusters, "touching")


def _usefulness(reading: Reading) -> float:
    return reading.usefulness or 0.0


# Curved groups. Set on 26 public and 40 generated shapes, and 21 kinds of single population.

# A graph in so few dimensions is cheap and sharp, and intricate shapes need this many rows.
FEW_DIMENSIONS, GRAPH_ROWS = 3, 6000
# With fewer, the straight test of a graph's cut found valleys inside single Gaussian groups.
MANY_DIMENSIONS = 10
# The graph leaves out components with less than this share of the first one's variance. Shapes
# that were rotated into 10 noisy columns scored the same from 0.03 to 0.1.
MINOR_VARIANCE = 0.05
# Groups that leak a larger share of their links differ in a way that the graph does not see.
BLIND_LEAK = 0.15
# No group of a challenger leaks more. In shapes with a valley, the most was 0.03.
TIGHT_LEAK = BLIND_LEAK / 2
# A bridge has this share of the usual density, and a bend this product of density and hollowness.
# Touching Gaussian groups have less of one or the other. A chain of bridges must be denser, or
# such groups in a circle would count as one.
BRIDGE, CHAIN, BEND = 0.5, 0.75, 0.14
# A challenger leaks at most this share of what the winner does. From 0.5 to 1 scored the same.
CLEANER = 0.7


def boundary_depth(score: float, step: float) -> float:
    """With these weights, 3% of single populations, most of them curved, pass 2.5."""
    return float(score + 1.5 * step - 0.5)
