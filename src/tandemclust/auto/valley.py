"""Test whether neighbouring groups are parted by a valley in density.

A search can open a valley in pure noise. So each row is projected on a direction that was fitted
without it, and an allowance for the freedom of that direction is taken off the depth.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.kernels.shortfall import shortfall_scores

# Along a line from one group (at 0) to another (at 1): the half-width of the windows on the
# groups, and the ends of a window between them.
_HALF, _LOW, _HIGH = np.array(
    [
        (half, low, high)
        for half in (0.08, 0.16, 0.25)
        for low, high in ((half, 1 - half), (half, 0.55), (0.45, 1 - half), (0.35, 0.65))
    ]
).T
# A uniform population that is halved at 0.5 ends at -0.5 and 1.5.
_MARKS = np.r_[-_HALF, _LOW, 1 - _HALF, _HALF, _HIGH, 1 + _HALF, -0.55, 0.5, 1.55]
_BINS = np.linspace(-1, 2, 301)
_MARK_BINS, _MARK_PLACES = np.unique(np.rint((_MARKS + 1) * 100).astype(int), return_inverse=True)


@dataclass(frozen=True)
class Valleys:
    """The `depths`, in standard errors, of the valleys between neighbouring `pairs` of groups.

    `column` is the position of the one prepared column that the groups rest on, if they do.
    `credits` is what each pair earns beyond its valley by fitting far better apart than together.
    If `of_classes`, the depths are the lead of latent classes over continuous traits.
    """

    pairs: Array
    depths: Array
    column: int | None = None
    credits: Array | float = 0.0
    of_classes: bool = False

    @property
    def reach(self) -> float:
        """The least depth of a pair, with its credit."""
        return float(np.min(self.depths + self.credits, initial=np.inf)) if len(self.pairs) else 0.0


@dataclass(frozen=True)
class Space:
    """Rows in which valleys are tested, at about unit variance in every direction.

    `variances` are those that the axes had before that. If the table has tied values, `axes` takes
    its columns to the `rows`, `floor` is the variance that jitter adds to each, and `blur` is the
    standard deviation that hides its levels. Columns that share an `origin` are one category.
    """

    rows: Array
    variances: Array
    axes: Array | None = None
    floor: Array | None = None
    blur: Array | None = None
    origins: Array | None = None


def line_valleys(space: Space, labels: Array) -> Valleys:
    """The valley along the line between each two neighbouring groups. Every group needs a row."""
    groups = _Groups(space, labels)
    pairs = _neighbours(groups.centres)
    tallies, freedoms = map(np.array, zip(*(groups.tally(*pair) for pair in pairs), strict=True))
    return Valleys(pairs, (valley_depths(tallies) - policy.search_allowance(freedoms)).max(axis=1))


class _Groups:
    """The sums of each group, from which the line between any two follows."""

    def __init__(self, space: Space, labels: Array) -> None:
        rows, n_axes = space.rows, space.rows.shape[1]
        self.space = space
        self.members = [np.flatnonzero(labels == group) for group in range(labels.max() + 1)]
        self.weights, means, scatters = np.ones(len(rows)), [], []
        for members in self.members:
            own = rows[members]
            lengths = squared_norms(own - own.mean(axis=0))
            far = 3 * np.sort(lengths)[len(own) // 2] + 1e-300
            self.weights[members] = weights = far / np.maximum(lengths, far)
            means.append(weights @ own / weights.sum())
            residuals = (own - means[-1]) * np.sqrt(weights)[:, None]
            scatters.append(residuals.T @ residuals)
        self.means, self.scatters = np.array(means), np.array(scatters)
        self.counts = np.bincount(labels, self.weights)
        self.floor = 1e-12 * np.eye(n_axes)
        if space.axes is not None:
            self.floor = self.floor + (space.axes.T * space.floor) @ space.axes
        self.within = self.scatters.sum(axis=0)
        # The discriminant coordinates say which groups are neighbours, and which rows lie between.
        whitener = np.linalg.inv(np.linalg.cholesky(self.within / len(rows) + self.floor)).T
        offsets = (self.means - self.means.mean(axis=0)) @ whitener
        span = np.linalg.svd(offsets, full_matrices=False)[2][: len(offsets) - 1].T
        self.coordinates, self.centres = rows @ (whitener @ span), self.means @ (whitener @ span)
        self.lengths = squared_norms(self.coordinates)

    def tally(self, first: int, second: int) -> tuple[Array, Array]:
        """For two lines between the groups: a tube's rows before each mark, and the line's freedom.

        Every row in the tube counts, whatever its label: the rows of two labels alone would narrow
        to a waist where other groups touch them.
        """
        n_first, pair = len(self.members[first]), np.r_[self.members[first], self.members[second]]
        centre, held_out, directions, freedoms = self._held_out(first, second, pair)
        positions = directions @ self.space.rows.T - (directions @ centre)[:, None]
        positions[:, pair] = held_out
        starts, ends = (
            np.sort(part)[:, part.shape[1] // 2] for part in np.split(held_out, [n_first], 1)
        )
        lengths = np.maximum(ends - starts, 1e-100)[:, None]
        positions = (positions[:, self._tube(first, second)] - starts[:, None]) / lengths
        return np.array(list(map(tally, positions, self._blurs(directions / lengths)))), freedoms

    def _held_out(self, first: int, second: int, pair: Array) -> tuple[Array, ...]:
        """Each row's score in a regression of the labels that leaves it out, free and shrunk."""
        two = [first, second]
        counts, n_axes = self.counts[two], len(self.within)
        centre, step = (
            counts @ self.means[two] / counts.sum(),
            self.means[second] - self.means[first],
        )
        own = self.scatters[first] + self.scatters[second]
        products = (
            own + counts.prod() / counts.sum() * np.outer(step, step) + counts.sum() * self.floor
        )
        # The other groups show which directions are noise. They count as two rows for each axis.
        others = self.within - own
        share = 2 * n_axes / counts.sum() * own.trace() / (others.trace() + 1e-300)
        products += min(share, 1.0) * others
        ridge = np.diag(policy.RIDGE * counts.sum() / self.space.variances)
        rows, weights = self.space.rows[pair] - centre, self.weights[pair]
        maps = rows @ np.linalg.inv(np.array([products, products + ridge]))
        leverage = np.minimum(np.vecdot(maps, rows) * weights, 0.999)
        targets = np.repeat([-counts[1], counts[0]], [len(self.members[group]) for group in two])
        directions = (targets * weights) @ maps
        scores = (directions @ rows.T - leverage * targets) / (1 - leverage)
        return centre, scores, directions, leverage.sum(axis=1)

    def _tube(self, first: int, second: int) -> Array | slice:
        if self.centres.shape[1] == 1:
            return slice(None)
        origin, step = self.centres[first], self.centres[second] - self.centres[first]
        length = step @ step + 1e-300
        along = self.coordinates @ step - origin @ step
        across = (
            self.lengths - 2 * (self.coordinates @ origin) + origin @ origin - along**2 / length
        )
        inside = (np.sort(across[self.members[group]]) for group in (first, second))
        return across <= max(own[int(policy.TUBE * len(own))] for own in inside) + 1e-6 * (
            1 + length
        )

    def _blurs(self, directions: Array) -> Array:
        """The blur of the column that counts most hides every valley that tied values alone make.

        That of all the columns together would hide real valleys as well.
        """
        space = self.space
        if space.axes is None or space.origins is None:
            return np.zeros(len(directions))
        reach = (directions @ space.axes.T * space.blur).T
        highest, lowest = np.zeros((2, space.origins.max() + 1, len(directions)))
        np.maximum.at(highest, space.origins, reach)
        np.minimum.at(lowest, space.origins, reach)
        return (highest - lowest).max(axis=0)


def tally(positions: Array, blur: float = 0.0) -> Array:
    """How many rows lie before each mark of the line once they are blurred, then their total."""
    counts = np.bincount(np.searchsorted(_BINS, positions), minlength=len(_BINS) + 1)
    if blur < 0.01:
        before = counts.cumsum()[_MARK_BINS]
    else:
        filled = np.flatnonzero(counts)
        before = ndtr((_MARK_BINS[:, None] + 0.5 - filled) / (100 * blur)) @ counts[filled]
    return np.append(before[_MARK_PLACES], len(positions))


def valley_depths(tallies: Array) -> Array:
    """How far the density between 0 and 1 falls below what one population allows, as a z score.

    In one population f^(-1/2) is taken to be convex. That holds for every projection of a
    Gaussian, uniform, t or lognormal one, and bounds the count in a window from the counts on
    either side of it. A shortfall scores above 0 only if the window is also the emptiest of the
    three: a shoulder is not a valley.
    """
    starts, ends = np.split(tallies[..., :-4], 2, axis=-1)
    left, middle, right = np.split(np.maximum(ends - starts, 0) + 1e-9, 3, axis=-1)
    at_left, at_right = np.sqrt(2 * _HALF / left), np.sqrt(2 * _HALF / right)
    at_low, at_centre, at_high = (
        at_left + (at_right - at_left) * position for position in (_LOW, (_LOW + _HIGH) / 2, _HIGH)
    )
    # A flat density sits exactly on the bound, and a search over many flat columns finds a ripple.
    below, half, inside, total = np.split(tallies[..., -4:], 4, axis=-1)
    is_flat = (below < policy.THIN_TAIL * half) | (
        total - inside < policy.THIN_TAIL * (total - half)
    )
    least = np.where(is_flat, 1 - policy.RIPPLE, 1) * (_HIGH - _LOW) / (at_low * at_high)
    lean = (1 - (_LOW + _HIGH) / 2) * at_left / at_centre
    sides = 1 / (lean**2 / left + (1 - lean) ** 2 / right)
    scores = shortfall_scores(middle, least, sides)
    dips = middle / (_HIGH - _LOW) < np.minimum(left, right) / (2 * _HALF)
    return np.where(dips, scores, np.minimum(scores, 0)).max(axis=-1)


def _neighbours(centres: Array) -> Array:
    """Each group with its two nearest, unless a third group lies between them."""
    distances = squared_norms(centres[:, None] - centres)
    nearest = np.argsort(distances - np.eye(len(centres)), axis=1)[:, 1:3]
    pairs = {(min(a, b), max(a, b)) for a, row in enumerate(nearest.tolist()) for b in row}
    apart = ((a, b) for a, b in pairs if min(distances[a] + distances[b]) >= distances[a, b])
    return np.array(sorted(apart))
