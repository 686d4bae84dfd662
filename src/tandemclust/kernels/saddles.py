"""How dense the rows are on the boundary between two groups, whatever its shape.

Windows are balls, sized to hold m rows around a typical row of the sparser group. One is moved
along each short link from one group to the other, and the fullest crossing is the pair's saddle.
"""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.kernels.graph import NeighbourGraph, nearest_rows
from tandemclust.kernels.merging import local_spacing
from tandemclust.kernels.shortfall import shortfall_scores

# How many rows a window holds. The graph must have as many neighbours as the largest.
_WINDOWS = np.array([4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 32])
LARGEST_WINDOW = int(_WINDOWS[-1])
# The links that are tried for a pair of groups: fewer, if the pairs are very many.
_CROSSINGS, _LEAST_CROSSINGS, _ALL_CROSSINGS = 24, 3, 1200
_CHORDS = 400
# The density along one curve or sheet may fall to this share of its usual level.
_RIPPLE = 0.7
# The halves of a ring have 13% between them, and Gaussian groups 5 deviations apart have 5%.
_LEAST_BETWEEN = 0.05


@dataclass(frozen=True)
class Saddles:
    """A line for each of the `pairs` of touching groups, and a column for each size of window.

    A window that holds `usual` rows in the sparser group holds `counts` at the saddle. `lining`
    counts the rows within a window's width of the other group, and `sizes` the smaller group.
    """

    pairs: Array
    usual: Array
    counts: Array
    lining: Array
    sizes: Array

    def scores(self) -> Array:
        """How far each pair's boundary falls short of one population's density, as a z score.

        A long boundary is many windows, none of them fuller than the saddle.
        """
        n_windows = np.maximum(self.lining / (2 * self.usual), 1)
        seen, least = n_windows * self.counts, n_windows * _RIPPLE * self.usual
        scores = shortfall_scores(seen, least, self.sizes)
        return scores.max(axis=1, where=self.usual < self.sizes, initial=0.0)

    def densities(self) -> Array:
        """Each saddle's share of the usual density, in a window that is small beside the groups."""
        window = np.searchsorted(self.usual[:-2], self.sizes // 4 + self.usual[0])
        return (np.take_along_axis(self.counts, window, axis=1) / self.usual[window])[:, 0]


def hollowness(rows: Array, graph: NeighbourGraph, members: Array) -> float:
    """The share of chords between the members whose middle is emptier than either end.

    It is near 0 in a convex group, whatever its tails, and near 1 in a thin ring.
    """
    ends = np.random.default_rng(0).choice(np.flatnonzero(members), (2, _CHORDS))
    clearances = nearest_rows(rows[ends].mean(axis=0), rows, 1)[1][:, 0]
    return float(np.mean(clearances > graph.distances[ends, _WINDOWS[0]].max(axis=0)))


def has_rows_between(first: Array, second: Array) -> bool:
    """Whether some rows lie in the middle third of Fisher's line from one group to the other.

    Thin groups side by side have none, though a round window there reaches into both.
    """
    origin, end = first.mean(axis=0), second.mean(axis=0)
    residuals = np.vstack([first - origin, second - end])
    direction = np.linalg.lstsq(residuals.T @ residuals, end - origin)[0]
    offsets = (np.vstack([first, second]) - (origin + end) / 2) @ direction
    return bool(np.mean(np.abs(offsets) <= (end - origin) @ direction / 6) >= _LEAST_BETWEEN)


def find_saddles(rows: Array, graph: NeighbourGraph, labels: Array) -> Saddles:
    """Between each two groups that the graph links, and from each lone group to its nearest."""
    n_groups, usual = labels.max() + 1, _WINDOWS[graph.distances.shape[1] >= _WINDOWS]
    starts, ends, lengths = _links_across(rows, graph, labels)
    sides = np.sort([labels[starts], labels[ends]], axis=0)
    codes, pair = np.unique(sides[0] * n_groups + sides[1], return_inverse=True)
    pairs = np.column_stack(divmod(codes, n_groups))
    row_radii = graph.distances[:, usual - 1]
    ordered = (np.sort(row_radii[labels == group], axis=0) for group in range(n_groups))
    group_radii = np.array([own[len(own) // 2] for own in ordered])
    radii = group_radii[pairs].max(axis=1)

    spacing = local_spacing(graph)
    order = np.lexsort([np.maximum(spacing[starts], spacing[ends]) + lengths, pair])
    starts, ends, lengths, pair = starts[order], ends[order], lengths[order], pair[order]
    firsts = np.searchsorted(pair, np.arange(len(pairs)))
    lining = np.add.reduceat(lengths[:, None] <= 2 * radii[pair], firsts)

    n_crossings = np.clip(_ALL_CROSSINGS // len(pairs), _LEAST_CROSSINGS, _CROSSINGS)
    tried = np.arange(len(pair)) - firsts[pair] < n_crossings
    starts, ends, pair = starts[tried], ends[tried], pair[tried]
    found, distances = _along_links(rows, graph, starts, ends)
    # Each row counts within its own group's radius, or a dense edge would fill the window.
    inside = distances[..., None] <= np.minimum(group_radii[labels[found]], radii[pair, None])
    is_overfull = distances[..., -1:] <= radii[pair]
    emptiest = np.where(is_overfull, usual[-1], inside.sum(axis=2)).min(axis=0)
    counts = np.maximum.reduceat(emptiest, np.searchsorted(pair, np.arange(len(pairs))))
    sizes = np.bincount(labels)[pairs].min(axis=1, keepdims=True)
    return Saddles(pairs, usual, counts, lining, sizes)


def _along_links(
    rows: Array, graph: NeighbourGraph, starts: Array, ends: Array
) -> tuple[Array, Array]:
    """The nearest rows, and their distances, at five stops on each link: (5, links, neighbours)."""
    stops = rows[starts] + np.multiply.outer([0.25, 0.5, 0.75], rows[ends] - rows[starts])
    found, distances = nearest_rows(np.concatenate(stops), rows, graph.distances.shape[1])
    shape = (len(stops), len(starts), -1)
    return (
        np.vstack([graph.neighbours[[starts, ends]], found.reshape(shape)]),
        np.vstack([graph.distances[[starts, ends]], distances.reshape(shape)]),
    )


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
