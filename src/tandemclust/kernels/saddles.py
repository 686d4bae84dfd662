"""How dense the rows are on the boundary between two groups, whatever its shape.

Windows are balls, sized to hold m rows around a typical row of the sparser group. One is moved
along each short link from one group to the other, and the fullest crossing is the pair's saddle.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from tandemclust._core.typing import Array
from tandemclust.kernels.graph import NeighbourGraph, nearest_rows
from tandemclust.kernels.merging import local_spacing

# How many rows a window holds. The graph must have as many neighbours as the largest.
_LEAST_WINDOW, LARGEST_WINDOW = 4, 32
_CROSSINGS = 24
# The density along one curve or sheet may fall to this share of its usual level.
_RIPPLE = 0.7
# A bridge has this share of the usual density, and this many times that on a straight line.
_BRIDGE_DENSITY, _BRIDGE_CONTRAST = 0.5, 6


@dataclass(frozen=True)
class Crossings:
    """The densest ways from one group to another, for windows of each `usual` number of rows.

    Each of the `pairs` of touching groups has its windows' `radii`, the number of rows within a
    window's width of the other group (`lining`), and the smaller of its two `sizes`. Each crossing
    has its `pair`, its midpoint, and the `counts` of rows in the windows where it is emptiest.
    """

    usual: Array
    pairs: Array
    radii: Array
    lining: Array
    sizes: Array
    pair: Array
    midpoints: Array
    counts: Array

    def scores(self) -> Array:
        """How far each pair's boundary falls short of one population's density, as a z score.

        A long boundary is many windows, none of them fuller than the saddle.
        """
        n_windows = np.maximum(self.lining / (2 * self.usual), 1)
        saddles = np.maximum.reduceat(self.counts, np.unique(self.pair, return_index=True)[1])
        seen, least = n_windows * saddles, n_windows * _RIPPLE * self.usual
        # The usual density is as uncertain as the group's size, which makes the test binomial.
        scale = (seen + self.sizes) / (least + self.sizes)
        deviance = 2 * (xlogy(seen, seen / (least * scale)) - self.sizes * np.log(scale))
        scores = np.sign(least - seen) * np.sqrt(np.maximum(deviance, 0))
        return scores.max(axis=1, where=self.usual < self.sizes, initial=0.0)

    def has_bent_bridge(self, rows: Array, labels: Array) -> bool:
        """Whether dense rows join two groups by way of a bend, as in the two halves of a ring.

        Between two convex groups, the triangle of their centres and a point on their boundary is
        nowhere much emptier than that point.
        """
        # One window for each crossing: large enough to count in, and small beside the groups.
        window = np.minimum(self.sizes // 4, min(20, len(self.usual) - 1))[self.pair]
        counts = np.take_along_axis(self.counts, window, axis=1)
        radii = np.take_along_axis(self.radii[self.pair], window, axis=1)
        dense = (counts >= _BRIDGE_DENSITY * self.usual[window])[:, 0]
        if not dense.any():
            return False
        centres = np.array([rows[labels == g].mean(axis=0) for g in range(labels.max() + 1)])
        corners = np.array([*centres[self.pairs[self.pair[dense]].T], self.midpoints[dense]])
        stops = np.concatenate(_stops(corners, np.roll(corners, 1, axis=0)))
        emptiest = _emptiest(_distances(stops, rows), radii[dense])
        return bool((counts[dense] > _BRIDGE_CONTRAST * (emptiest + 0.5)).any())


def find_crossings(rows: Array, graph: NeighbourGraph, labels: Array) -> Crossings:
    """Between each two groups that the graph links, and from each lone group to its nearest."""
    n_groups, usual = labels.max() + 1, np.arange(_LEAST_WINDOW, graph.distances.shape[1] + 1)
    starts, ends, lengths = _links_across(rows, graph, labels)
    sides = np.sort([labels[starts], labels[ends]], axis=0)
    codes, pair = np.unique(sides[0] * n_groups + sides[1], return_inverse=True)
    pairs = np.column_stack(divmod(codes, n_groups))
    group_radii = np.array(
        [np.median(graph.distances[labels == g], axis=0) for g in range(n_groups)]
    )
    radii = group_radii[:, usual - 1][pairs].max(axis=1)

    spacing = local_spacing(graph)
    order = np.lexsort([np.maximum(spacing[starts], spacing[ends]) + lengths, pair])
    starts, ends, lengths, pair = starts[order], ends[order], lengths[order], pair[order]
    firsts = np.searchsorted(pair, np.arange(len(pairs)))
    lining = np.add.reduceat(lengths[:, None] <= 2 * radii[pair], firsts)

    tried = np.arange(len(pair)) - firsts[pair] < _CROSSINGS
    starts, ends, pair = starts[tried], ends[tried], pair[tried]
    stops = _stops(rows[starts], rows[ends])
    on_the_way = _distances(stops, rows)
    counts = _emptiest(np.vstack([graph.distances[[starts, ends]], on_the_way]), radii[pair])
    sizes = np.bincount(labels)[pairs].min(axis=1, keepdims=True)
    return Crossings(usual, pairs, radii, lining, sizes, pair, stops[1], counts)


def _stops(starts: Array, ends: Array) -> Array:
    """The points at a quarter, a half and three quarters of each line, along a new first axis."""
    return starts + np.multiply.outer([0.25, 0.5, 0.75], ends - starts)


def _distances(stops: Array, rows: Array) -> Array:
    """From each stop to as many of its nearest rows as the graph has neighbours."""
    count = min(LARGEST_WINDOW, len(rows) - 1)
    return nearest_rows(np.concatenate(stops), rows, count)[1].reshape(len(stops), -1, count)


def _emptiest(distances: Array, radii: Array) -> Array:
    """For each line and each of its radii, the fewest rows within that radius of any stop."""
    return (distances.max(axis=0)[:, None] <= radii[:, :, None]).sum(axis=2)


def _links_across(rows: Array, graph: NeighbourGraph, labels: Array) -> tuple[Array, Array, Array]:
    """Each row's shortest link into each other group: its two ends and its length."""
    starts, positions = np.nonzero(labels[graph.neighbours] != labels[:, None])
    found = [(starts, graph.neighbours[starts, positions], graph.distances[starts, positions])]
    for lone in np.setdiff1d(labels, labels[np.concatenate(found[0][:2])]):
        inside, outside = np.flatnonzero(labels == lone), np.flatnonzero(labels != lone)
        nearest, distances = nearest_rows(rows[inside], rows[outside], 1)
        found.append((inside, outside[nearest[:, 0]], distances[:, 0]))
    starts, ends, lengths = map(np.concatenate, zip(*found, strict=True))
    first = np.unique(starts * (labels.max() + 1) + labels[ends], return_index=True)[1]
    return starts[first], ends[first], lengths[first]
