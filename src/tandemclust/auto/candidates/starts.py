"""Rough partitions of a tall table's searched rows, for the mixtures to polish."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward

from tandemclust._core.linalg import unit_rows
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.tall import TallTable
from tandemclust.auto.view import View
from tandemclust.kernels.bisection import bisections
from tandemclust.kernels.graph import neighbour_graph, spectral_coordinates
from tandemclust.kernels.groups import count_groups, group_centres, memberships
from tandemclust.kernels.pursuit_splits import grow_partitions
from tandemclust.kernels.starts import kmeans_from, kmeans_start, nearest_centres

STANDARDISED = "k-means on standardised columns"
RANGED = "k-means on columns scaled by range"
_TREE_ROWS = 3 * policy.LEAST_GROUP * policy.MOST_CLUSTERS


class Starts:
    """Trees, graphs and pursuit are made once, and serve every number of groups."""

    def __init__(self, table: TallTable, view: View, effort: float, seed: int) -> None:
        self.table, self.view, self.effort, self.seed = table, view, effort, seed
        self.whitened = view.whitened[: table.n_searched]
        self._bisected = _Growing(
            bisections(view.jittered[: table.n_searched], policy.LEAST_GROUP), table.n_searched
        )
        self._pursued = _Growing(self._pursuit(), table.n_searched)
        self.scales, self.scaled = cache(self._scales), cache(self._scaled)

    def labels(self, n_groups: int, rng: np.random.RandomState) -> dict[str, Array]:
        """The labels from each start that can form this many groups."""
        found = (self._few if n_groups <= policy.LADDER else self._many)(n_groups, rng)
        return {name: labels for name, labels in found.items() if count_groups(labels) == n_groups}

    def _few(self, n_groups: int, rng: np.random.RandomState) -> dict[str, Array]:
        return {
            STANDARDISED: kmeans_start(self.scaled(STANDARDISED), rng, n_groups),
            RANGED: kmeans_start(self.scaled(RANGED), rng, n_groups),
            "whitened PCA": kmeans_start(self.whitened[:, :n_groups], rng, n_groups),
            "Ward's method": self.ward_labels(n_groups),
            "bisection": self._bisected.at(n_groups),
            "pursuit": self._pursued.at(n_groups),
            "the graph of neighbours": self._graph_start(n_groups, rng),
        }

    def _many(self, n_groups: int, rng: np.random.RandomState) -> dict[str, Array]:
        """Of many groups, a tree's cut is a better and quicker start for k-means than seeds are."""
        rows, tree = max(self._sharp_trees, key=lambda own: _steps(own[1])[: n_groups + 1][-1])
        plain, sharp = self.ward_labels(n_groups), _cut(tree, rows, n_groups)
        return {
            STANDARDISED: kmeans_from(self.scaled(STANDARDISED), plain, rng),
            "Ward's method": plain,
            "bisection": self._bisected.at(n_groups),
            "k-means after pursuit": kmeans_from(rows, sharp, rng),
        }

    def _scales(self, name: str) -> Array:
        """What a k-means start divides the columns by. A 0/1 column is left as it is."""
        values = self.view.values
        if name == RANGED:
            return np.ptp(values, axis=0)
        return np.where(self.table.is_level, np.ptp(values, axis=0), values.std(axis=0))

    def _scaled(self, name: str) -> Array:
        return self.view.centred[: len(self.whitened)] / self.scales(name)

    def promising(self, least: int, most: int, *, after_pursuit: bool = True) -> list[int]:
        """Where Ward's trees have their widest step. Half of a grid of groups shows no valley."""
        trees = [self._tree, *(tree for _, tree in (self._sharp_trees if after_pursuit else ()))]
        steps = np.array([_steps(tree)[least : most + 1] for tree in trees]).max(axis=0)
        widest = np.argsort(-steps)[:2]
        return (least + widest[steps[widest] > policy.TREE_STEP]).tolist()

    def ward_labels(self, n_groups: int) -> Array:
        return _cut(self._tree, self.scaled(STANDARDISED), n_groups)

    def _graph_start(self, n_groups: int, rng: np.random.RandomState) -> Array:
        """Spectral clustering, which follows long and bent groups."""
        labels = kmeans_start(unit_rows(self._spectrum[:, :n_groups]), rng, n_groups)
        return _extended(labels, self.scaled(RANGED))

    @cached_property
    def _spectrum(self) -> Array:
        links = neighbour_graph(self.scaled(RANGED)[:_TREE_ROWS]).links()
        return spectral_coordinates(links, policy.LADDER)[1]

    @cached_property
    def _tree(self) -> Array:
        return ward(self.scaled(STANDARDISED)[:_TREE_ROWS])

    @cached_property
    def _sharp_trees(self) -> list[tuple[Array, Array]]:
        """Spaces without the columns of noise, each with Ward's tree of its first rows.

        They are the directions that pursuit's groups differ in: all by the share of their variance
        that lies between the groups, and the two or three flattest alike, as in a grid.
        """
        labels = self._pursued.at(policy.LADDER)
        members = memberships(labels)
        means = members @ self.whitened / np.sqrt(members.sum(axis=1, keepdims=True) * len(labels))
        _, spread, axes = np.linalg.svd(means, full_matrices=False)
        flat = _flattest(self.whitened, axes[:3])
        spaces = [self.whitened @ (axes.T * spread**2), flat[:, :2], flat]
        return [(space, ward(space[:_TREE_ROWS])) for space in spaces]

    def _pursuit(self) -> Iterator[Array]:
        whitening, rows, hints = self.view.whitening, self.whitened, None
        if self.view.tall:
            # Real groups often show in one column, in one component, or in what the other columns
            # leave unexplained of a column, so the search also starts from each of those.
            hints = np.vstack([whitening.inverse.T, np.eye(whitening.rank), whitening.matrix])
            # The columns' units could overflow the search's float32.
            hints /= np.abs(hints).max(axis=1, keepdims=True)
        else:
            rows = rows[:, : self.view.n_leading(2)]
        for mixture in grow_partitions(rows, np.random.RandomState(self.seed), self.effort, hints):
            yield mixture.labels(rows)


class _Growing:
    """The labelings of a search that adds one group at a time, made as they are asked for."""

    def __init__(self, labelings: Iterator[Array], n_rows: int) -> None:
        self._coming, self._made = labelings, [np.zeros(n_rows, np.intp)]

    def at(self, n_groups: int) -> Array:
        """The labels for this many groups, or for as many as the search reached."""
        while len(self._made) < n_groups and (labels := next(self._coming, None)) is not None:
            self._made.append(labels)
        return self._made[:n_groups][-1]


def _flattest(whitened: Array, axes: Array) -> Array:
    """Scores on the directions of extreme kurtosis near the axes, by FastICA, the least first."""
    for _ in range(policy.EM_STEPS):
        scores = axes @ whitened.T
        left, _, right = np.linalg.svd(
            scores**2 * scores @ whitened / len(whitened) - 3 * axes, False
        )
        axes = left @ right
    scores = whitened @ axes.T
    return scores[:, np.argsort(((scores**2) ** 2).sum(axis=0))]


def _steps(tree: Array) -> Array:
    """At index k, how many times higher the merge to k - 1 groups is than the merge to k."""
    heights = np.r_[np.nan, tree[::-1, 2] + 1e-300]
    return np.r_[1, 1, heights[1:-1] / heights[2:], np.ones(policy.MOST_CLUSTERS)]


def _cut(tree: Array, rows: Array, n_groups: int) -> Array:
    return _extended(fcluster(tree, n_groups, "maxclust") - 1, rows)


def _extended(labels: Array, rows: Array) -> Array:
    """The labels of the first rows, and for each further row that of the nearest group."""
    if len(labels) == len(rows):
        return labels
    centres = group_centres(rows[: len(labels)], labels)[np.unique(labels)]
    return np.r_[labels, nearest_centres(rows[len(labels) :], centres)]
