"""Every threshold of the default method, with how it was set, and the decision that follows."""

from typing import NamedTuple

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.model.diagnostics import Grade

# "Public tables" are 28 labelled numeric ones, and "kinds" are the generated single populations
# and obvious groups of benchmarks/table_kinds.py.

# Limits of time and memory.

# The evidence is measured on a sample of this many rows or cells, and candidates see fewer.
SAMPLE_ROWS, SAMPLE_CELLS, SEARCHED_ROWS = 20_000, 20_000_000, 2000
# The sample is drawn from this many evenly spaced rows at most, each of which costs 40 bytes.
MOST_ORDERED_ROWS = 5_000_000
# The most columns for a covariance of each group, for placing a row by its observed cells, and
# for one shared covariance.
MOST_FREE_COLUMNS, MOST_CONDITIONED_COLUMNS, MOST_TALL_COLUMNS = 40, 120, 250
# The ladder always reaches the first number of groups, and never passes the second unasked.
LADDER, MOST_CLUSTERS = 10, 50
# A candidate is polished for this long. 10 steps scored 0.007 less, and 40 no more.
EM_STEPS, EM_TOLERANCE = 25, 1e-3
# In units of the table's variance: a few digits above the rounding of sums of squares.
LEAST_VARIANCE = 1e-9

# Reading the table. These are conventions, unless a measurement is given.

# The fewest rows that a candidate's group may have, and that always suffice for a real one.
LEAST_GROUP, LEAST_REAL_GROUP = 5, 10
# A column with at most this many values is a scale or a code.
COARSE_LEVELS = 10
# The values of a table's only column are its groups if they are fewer than a rating scale has.
MOST_LEVELS_AS_GROUPS = 4
# The rows for each column that a covariance needs, and that its likelihood needs to rank by.
ROWS_A_COLUMN, ROWS_A_COLUMN_FOR_LIKELIHOOD = 3, 6
# A product of columns leaves at most this share of the variance of their logs unexplained.
UNEXPLAINED = 1e-3
# The significance level at which a coarse column goes with another.
ASSOCIATION_LEVEL = 0.001
# The ratio is about 1.1 in a smooth density. At 3, triplicates in four columns were missed.
REPLICATE_CONTRAST = 1.8
# How many times farther off a log's origin is than the one that makes the column symmetric. The
# public tables scored 0.70 at 1, 0.71 at 4 and 0.72 at 8 and 16.
LOG_MILDNESS = 15
# Pursuit needs linear columns, so the starts are logged only for this gain a row and a column.
# Lognormal columns gain several times as much, and groups of unequal size less.
LOG_MARGIN = 0.03
# This many of a sample's farthest rows are searched. Without them, a group of 0.5% was lost.
FAR_ROWS = 30

# The choice among candidates.

# The degrees of freedom of the t components. From 10 to 20 scored within 0.01, and 6 less.
TAIL_FREEDOM = 15.0
# Two partitions with this ARI are one, and a group with this share of its rows in a block is that.
SAME_START = 0.9
# A vote counts as the candidate's rank to this power. From 3 to 15 scored within 0.01.
VOTE_POWER = 10
# A step in Ward's tree that is worth a trial. A grid has about 4, and a smooth table about 1.2.
TREE_STEP = 1.3

# The valley test.

# The ridge of its second line, as a share of each column's variance. From 0.1 to 1 did alike.
RIDGE = 0.3
# In pure noise, the deepest valley that the search finds grows by about this much for each unit
# of the root of the line's freedom: measured from 2 to 70 columns.
ALLOWANCE = 0.45
# The tube between two groups holds this share of the wider one.
TUBE = 0.85
# Rows with less than this share in a tail end abruptly, and are allowed a dip this deep. Set on
# uniform populations in up to 100 columns.
THIN_TAIL, RIPPLE = 0.035, 0.3
# A minor group this many times as wide as the largest has to show more than any other.
CLOUD_WIDTH = 3

# The number of groups. Set together on the public tables, 60 generated overlapping ones, and the
# kinds, from a grid of two or three values each.

# The one threshold, in standard errors.
VALLEY = 1.5
# The deepest valley pays this much more, for the whole search. A clear grade needs the margin too.
FIRST_VALLEY, MARGIN = 1.0, 0.5
# No chance and no fit makes or unmakes a valley this deep.
DECISIVE = 6.0
# The least stability of a real group with a decisive valley, and of one without.
STABLE, STEADY = 0.5, 0.7
# Halves of one group mostly gain under 1.5 in log-likelihood for each parameter, and true classes
# over 2. Each factor of e from GAIN is worth CREDIT standard errors. A pair counts as at most
# PAIR_ROWS rows, since with enough rows any shape but the Gaussian fits better in pieces.
GAIN, CREDIT, PAIR_ROWS = 1.8, 3.0, 400
# A further segment must bring this share of all the gain in fit, of which FLAT_FIT a row is next
# to none. Set on the tables of those sets that show no groups; 0.15 to 0.2 did alike.
SEGMENT_PRICE, FLAT_FIT = 0.15, 0.5


def is_wide(n_rows: int, n_columns: int) -> bool:
    """Whether the columns are too many for a covariance matrix of them all."""
    has_few_rows = n_columns > MOST_FREE_COLUMNS and n_rows < ROWS_A_COLUMN * n_columns
    return has_few_rows or n_columns > MOST_TALL_COLUMNS


def is_near_border(n_rows: int, n_columns: int) -> bool:
    """Whether a wide table is within pursuit's reach, or a tall one has few rows a column."""
    has_many_rows = n_rows >= ROWS_A_COLUMN_FOR_LIKELIHOOD * n_columns
    if is_wide(n_rows, n_columns):
        return has_many_rows and n_columns <= 2 * MOST_TALL_COLUMNS
    return not has_many_rows and n_columns > FEW_COLUMNS


def searched_rows(n_columns: int) -> int:
    return max(SEARCHED_ROWS, MOST_FREE_COLUMNS * n_columns)


def least_real_group(n_rows: int) -> float:
    """Fewer rows than this are strays: 10, or 2% of a small table."""
    return max(min(LEAST_REAL_GROUP, n_rows / 50), LEAST_GROUP)


def is_minor(sizes: Array) -> Array:
    """Which groups have under a fifth of the rows of the largest."""
    return 5 * sizes < sizes.max()


def search_allowance(freedoms: Array) -> Array:
    """What is taken off the valley along a line that was fitted with this much freedom."""
    return ALLOWANCE * np.maximum(np.sqrt(freedoms) - np.sqrt(2), 0)


def valley_depth(depths: Array) -> float:
    """A partition's evidence: its least valley, once the deepest has paid for the search."""
    return float(min(depths.min(), depths.max() - FIRST_VALLEY)) if len(depths) else 0.0


def is_clearly_deeper(depth: float, other: float) -> bool:
    return depth >= max(other, 0) + VALLEY + FIRST_VALLEY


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
    its greatest valley. `stability` is the least of any group, and `smallest` the fewest rows.
    """

    n_clusters: int
    depth: float
    reach: float
    deepest: float
    stability: float
    smallest: int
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
    """The ladder goes on to two rungs past the last that is a fair reading, or has valleys.

    Among many groups, each coarser partition has valleys but is one of several, and so unstable.
    """
    shown = (each for each in readings if each.is_possible or each.has_valleys)
    return max((each.n_clusters + 2 for each in shown), default=0)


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
    if outcome.grade != "clear":
        return outcome._replace(rival_k=max(real, default=1))
    finer = next((each for each in readings if each.n_clusters == best.n_clusters + 1), None)
    if finer and finer.depth >= DECISIVE - 2 * FIRST_VALLEY:
        return outcome._replace(grade="borderline", rival_k=finer.n_clusters, reason="finer")
    return outcome


def judge_given(reading: Reading) -> Outcome:
    """The grade of one rung by itself."""
    count = reading.n_clusters
    if reading.is_real and min(reading.reach, reading.deepest - FIRST_VALLEY) >= VALLEY + MARGIN:
        return Outcome(count, "clear", count, None, "valleys")
    if not (reading.is_possible or reading.has_valleys):
        return Outcome(count, "none", count, None, "no-valley")
    reason = "shallow" if reading.is_real else "unstable" if reading.has_valleys else "fit"
    return Outcome(
        count, "borderline", count, None, "chance-column" if reading.is_chance_column else reason
    )


def _segments(readings: list[Reading]) -> int:
    """Bent groups, or else the elbow of the fit, leaning to stable segments with some valley.

    Where the fit is flat, as in one Gaussian, the elbow is that of the variance explained.
    """
    if bent := [each for each in readings if each.usefulness]:
        return max(bent, key=_usefulness).n_clusters
    usable = [each for each in readings if each.smallest >= LEAST_REAL_GROUP and each.fit > -np.inf]
    if len(usable) < 2:
        return min((each.n_clusters for each in usable or readings), default=1)
    counts, fits, explained, stability, reach = np.array(
        [(r.n_clusters, r.fit, r.variance_explained, r.stability, r.reach) for r in usable]
    ).T
    progress = (fits + FLAT_FIT * explained / (explained.max() + 1e-300)) / (
        np.ptp(fits) + FLAT_FIT
    )
    leaning = stability / 4 + np.clip(reach, -CREDIT, CREDIT) / 10
    return int(counts[np.argmax(progress + leaning - SEGMENT_PRICE * counts)])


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


# Tables of categories and items.

# The share of the gains from dependence within groups that a partition is credited with; they
# overlap. At 0.5 a town and its region outvoted generated groups, and at 1 a stray column won on
# one of 12 public tables.
DEPENDENCE = 0.7
# The log-likelihood that a further class or trait must gain for each parameter (AIC3). Of 72 tables
# of classes, one true class gained less, and the first spurious one at most 1.3.
CLASS_PRICE = 1.5
# Fewer yes/no items than this cannot identify three classes (Goodman 1974).
LEAST_ITEMS = 5
# A trait with bumps this many standard deviations from its middle dips to 27%, and to 64%. Of 24
# tables of sharp normal traits, none fitted better with the first, and 4 with the second.
CLEAR_BUMPS, SLIGHT_BUMPS = 2.0, 1.5
