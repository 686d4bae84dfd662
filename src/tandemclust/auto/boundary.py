"""The valley test that follows the real boundary between two groups, whatever its shape."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.valley import Valleys
from tandemclust.kernels.graph import NeighbourGraph, neighbour_graph
from tandemclust.kernels.merging import (
    N_LINKS,
    density_links,
    link_starts,
    merged_modes,
    strays_first,
)
from tandemclust.kernels.saddles import LARGEST_WINDOW, find_saddles, has_rows_between, hollowness
from tandemclust.kernels.tree import Hierarchy, connected_parts


class Landscape:
    """The density of a bounded sample, as one neighbour graph that serves every partition."""

    def __init__(self, rows: Array, n_neighbours: int = LARGEST_WINDOW) -> None:
        self.rows, self.n_neighbours = rows, n_neighbours

    @cached_property
    def graph(self) -> NeighbourGraph:
        return neighbour_graph(self.rows, self.n_neighbours)

    @cached_property
    def links(self) -> sparse.csr_array:
        return density_links(self.graph.nearest(N_LINKS))

    @cached_property
    def hierarchy(self) -> Hierarchy:
        merged = merged_modes(self.rows, self.graph, self.links)
        return strays_first(merged, self.rows, policy.least_real_group(len(self.rows)))

    def leaks(self, labels: Array) -> Array:
        """The share of each group's links that leave it."""
        starts, weights = labels[link_starts(self.links)], self.links.data
        leaving = np.bincount(starts, weights * (starts != labels[self.links.indices]))
        return leaving / np.maximum(np.bincount(starts, weights), 1e-300)

    def step(self, n_groups: int) -> float:
        """The log of how much cleaner the hierarchy's cut at this number is than the next."""
        if n_groups >= self.hierarchy.n_leaves:
            return 0.0
        # One link's worth is added to both: the cuts of a thin curve sever too few to compare.
        least = 1 / np.bincount(self.hierarchy.cut(n_groups)).min()
        finer, own = self.hierarchy.heights[[-n_groups, 1 - n_groups]] + least
        return float(np.log(max(finer / own, 1)))

    def valleys(self, n_groups: int) -> Valleys:
        """The valleys of the hierarchy's cut, in standard errors above what a search finds.

        The search finds the widest gaps that chance leaves, and then the next cut is nearly as
        clean. So the step to that cut counts too.
        """
        return self._valleys(self.hierarchy.cut(n_groups), self.step(n_groups))

    def regrouped(self, n_groups: int) -> tuple[Array, Valleys] | None:
        """A slightly finer cut, merged across its two shallowest valleys, if the rest are deep.

        A short cut through a ridge can be as clean as a long valley, and come before it.
        """
        finer = self.hierarchy.cut(n_groups + 2)
        saddles = find_saddles(self.rows, self.graph, finer)
        groups = np.arange(finer.max() + 1)
        for score, *pair in sorted(zip(saddles.scores(), *saddles.pairs.T, strict=True)):
            first, second = groups[pair]
            if len(np.unique(groups)) > n_groups:
                groups[groups == first] = second
            elif first != second and score < policy.VALLEY:
                return None
        labels = np.unique(groups, return_inverse=True)[1][finer]
        return (labels, self._valleys(labels, 0.0)) if labels.max() + 1 == n_groups else None

    def is_bridged(self, labels: Array) -> bool:
        """Whether dense rows join two groups into one bent shape, as with the halves of a ring.

        A straight line between such groups shows the bend, and not a valley. In many dimensions,
        real groups are lumpy enough to look bent, so there the whole table must be one deep bend.
        """
        if self.leaks(labels).mean() > policy.BLIND_LEAK:
            return False
        bends = self._bends(labels)
        if self.rows.shape[1] <= policy.FEW_DIMENSIONS:
            return any(bend >= policy.BEND for bend in bends)
        if not any(bend >= 2 * policy.BEND for bend in bends):
            return False
        counts = {2, labels.max() + 1} if labels.max() < self.hierarchy.n_leaves else set()
        return all(self.valleys(count).depths.min() < policy.VALLEY for count in counts)

    def is_one_curve(self, labels: Array) -> bool:
        """Whether three or more of the groups lie along a bend, with no valley between them."""
        saddles = find_saddles(self.rows, self.graph, labels)
        chains = self._chains(labels, saddles.pairs[saddles.scores() < policy.VALLEY])
        return any(self.hollowness(members) >= policy.BEND for members in chains)

    def hollowness(self, members: Array) -> float:
        return hollowness(self.rows, self.graph, members)

    def _bends(self, labels: Array) -> Iterator[float]:
        """The density of a bridge times the hollowness of the pair, or the chain, that it joins."""
        saddles = find_saddles(self.rows, self.graph, labels)
        densities = np.minimum(saddles.densities(), 1)
        is_deep = saddles.scores() >= policy.VALLEY + policy.FIRST_VALLEY
        is_bridge = (densities >= policy.BRIDGE) & ~is_deep
        for at in np.flatnonzero(is_bridge):
            pair = labels == saddles.pairs[at, :, None]
            is_bridge[at] = has_rows_between(*(self.rows[own] for own in pair)) or any(
                self.hollowness(own) >= policy.BEND for own in pair
            )
            if is_bridge[at]:
                yield densities[at] * self.hollowness(pair.any(axis=0))
        # Short pieces of a curve are straight two at a time.
        for members in self._chains(labels, saddles.pairs[is_bridge & (densities >= policy.CHAIN)]):
            yield policy.CHAIN * self.hollowness(members)

    def _chains(self, labels: Array, pairs: Array) -> Array:
        """A mask of the rows of each three or more groups that the pairs connect."""
        parts = connected_parts(pairs, labels.max() + 1)
        return parts[labels] == np.flatnonzero(np.bincount(parts) > 2)[:, None]

    def _valleys(self, labels: Array, step: float) -> Valleys:
        saddles = find_saddles(self.rows, self.graph, labels)
        # Each cut was searched for by itself, so a deep one lends nothing to the others.
        depth = policy.boundary_depth(saddles.scores().min(), step)
        return Valleys(saddles.pairs, np.full(len(saddles.pairs), depth))
