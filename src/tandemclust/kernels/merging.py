"""Groups of any shape: merge the modes of a neighbour graph, the most strongly linked first."""

import heapq

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.kernels.graph import N_NEIGHBOURS, NeighbourGraph
from tandemclust.kernels.groups import group_centres
from tandemclust.kernels.tree import Hierarchy

N_LINKS = 15
# A mode is a row that is denser than this many nearest neighbours.
_MODE_NEIGHBOURS = 3
_FAINT = 1e-6
_LAST_MERGES = 60


def density_links(graph: NeighbourGraph) -> sparse.csr_array:
    """Links that weaken with their length, and in sparse places.

    Length is relative to the local spacing (Zelnik-Manor and Perona 2004), so that a sparse group
    holds together beside a dense one. The second factor stops noise from joining two groups.
    """
    spacing = local_spacing(graph)
    here, there = spacing[:, None], spacing[graph.neighbours]
    closeness = np.exp(-(graph.distances**2) / (here * there)) + _FAINT
    return graph.links(closeness / np.maximum(np.maximum(here, there) / np.median(spacing), 1) ** 2)


def local_spacing(graph: NeighbourGraph) -> Array:
    """Each row's mean distance to its nearest neighbours, above 0 even among copies."""
    spacing = graph.distances[:, :N_NEIGHBOURS].mean(axis=1)
    return spacing + _FAINT * (spacing.mean() or 1.0)


def merged_modes(rows: Array, graph: NeighbourGraph, links: sparse.csr_array) -> Hierarchy:
    """The hierarchy whose leaves are the slopes around each mode.

    Each merge joins the two groups whose normalised cut (Shi and Malik 2000) is the dearest, and
    that cut is its height.
    """
    modes, leaves = _climb(graph)
    ends = leaves[link_starts(links)], leaves[links.indices]
    between = sparse.coo_array((links.data, ends)).tocsr()
    n_parts, parts = connected_components(between, directed=False)
    volumes, cells = between.sum(axis=1), between.tocoo()
    pairs, weights = np.column_stack([cells.row, cells.col]), cells.data
    if n_parts > 1:
        joins, faint = _faint_links(rows[modes], parts)
        pairs, weights = np.vstack([pairs, np.sort(joins, axis=1)]), np.append(weights, faint)
    return Hierarchy(leaves, *_merge_order(volumes.tolist(), pairs, weights))


def link_starts(links: sparse.csr_array) -> Array:
    """The row of each stored link."""
    return np.repeat(np.arange(links.shape[0]), np.diff(links.indptr))


def _faint_links(modes: Array, parts: Array) -> tuple[Array, Array]:
    """Pairs of modes, and weights that join the graph's parts last, small and near ones first."""
    firsts = np.unique(parts, return_index=True)[1]
    distances = squareform(pdist(group_centres(modes, parts)))
    tree = minimum_spanning_tree(distances / (distances.max() or 1.0) + _FAINT).tocoo()
    return firsts[np.column_stack([tree.row, tree.col])], _FAINT**4 / tree.data


def strays_first(hierarchy: Hierarchy, rows: Array, least: float) -> Hierarchy:
    """The same, but a clump of fewer than `least` rows joins its nearest before the last merges."""
    leaves, merges = hierarchy.leaves, hierarchy.merges.copy()
    first_rows = np.unique(leaves, return_index=True)[1]
    start = max(len(merges) - _LAST_MERGES, 0)
    groups = hierarchy.cut(hierarchy.n_leaves - start)[first_rows]
    sizes, is_late = np.bincount(groups[leaves]), np.arange(len(merges)) >= start
    for at in range(start, len(merges)):
        own, other = sorted(merges[at], key=lambda leaf: sizes[groups[leaf]])
        small, large = groups[own], groups[other]
        if sizes[small] < least:
            others = np.flatnonzero(groups[leaves] == large)
            nearest = others[squared_norms(rows[others] - rows[first_rows[own]]).argmin()]
            merges[at], is_late[at] = (own, leaves[nearest]), False
        sizes[large] += sizes[small]
        groups[groups == small] = large
    order = np.argsort(is_late, kind="stable")
    return Hierarchy(leaves, merges[order], hierarchy.heights[order])


def _climb(graph: NeighbourGraph) -> tuple[Array, Array]:
    """The modes, and which of them each row reaches by steps to its nearest denser neighbour."""
    spacing, near = local_spacing(graph), graph.neighbours[:, :_MODE_NEIGHBOURS]
    own = np.arange(len(near))
    # Neighbours that tie, as copies do, must not each be a mode.
    ranks = np.argsort(np.argsort(spacing, kind="stable"))
    denser = ranks[near] < ranks[:, None]
    above = np.where(denser.any(axis=1), near[own, denser.argmax(axis=1)], own)
    while (above != above[above]).any():
        above = above[above]
    return np.unique(above, return_inverse=True)


def _merge_order(volumes: list[float], pairs: Array, weights: Array) -> tuple[Array, Array]:
    linked: list[dict[int, float]] = [{} for _ in volumes]
    for (a, b), weight in zip(pairs.tolist(), weights.tolist(), strict=True):
        if a < b:
            linked[a][b] = linked[b][a] = weight

    def entry(a: int, b: int) -> tuple[float, int, int]:
        return -linked[a][b] * (1 / volumes[a] + 1 / volumes[b]), a, b

    queue = sorted(entry(a, b) for a, others in enumerate(linked) for b in others if a < b)
    merges: list[tuple[int, int]] = []
    heights = []
    while len(merges) < len(volumes) - 1:
        _, a, b = queued = heapq.heappop(queue)
        if b not in linked[a]:
            continue
        # A group that has grown since is cheaper to cut off, so its entry waits again.
        if (current := entry(a, b)) != queued:
            heapq.heappush(queue, current)
            continue
        kept, gone = (a, b) if len(linked[a]) >= len(linked[b]) else (b, a)
        merges.append((kept, gone))
        heights.append(-queued[0])
        volumes[kept] += volumes[gone]
        del linked[kept][gone], linked[gone][kept]
        for other, weight in linked[gone].items():
            del linked[other][gone]
            linked[kept][other] = linked[other][kept] = linked[kept].get(other, 0.0) + weight
            heapq.heappush(queue, entry(kept, other))
        linked[gone] = {}
    return np.array(merges, int).reshape(-1, 2), np.array(heights)
