"""Trees over the rows: a hierarchy that can be cut at any k, and the minimum spanning tree."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from tandemclust._core.typing import Array
from tandemclust.kernels.graph import nearest_rows, neighbour_graph

# An edge of the spanning tree between rows that are not this near is found by a slower search.
_NEIGHBOURS = 16


@dataclass(frozen=True)
class Hierarchy:
    """`leaves` gives each row's leaf, and `merges` two leaves for each merge, in their order.

    `heights` are the values of the criterion that chose the merges.
    """

    leaves: Array
    merges: Array
    heights: Array

    @property
    def n_leaves(self) -> int:
        return len(self.merges) + 1

    def cut(self, n_groups: int) -> Array:
        """The rows' labels when `n_groups` groups are left, or each leaf is one."""
        places, joined_at = self._layout
        return np.cumsum(joined_at >= max(self.n_leaves - n_groups, 0))[places]

    @cached_property
    def _layout(self) -> tuple[Array, Array]:
        """Each row's place in a dendrogram, and the merge that joins each place to the last."""
        runs, joined_at = [[leaf] for leaf in range(self.n_leaves)], np.full(self.n_leaves, -1)
        for at, (one, other) in enumerate(self.merges.tolist()):
            short, long = sorted((runs[one], runs[other]), key=len)
            joined_at[short[0]] = at
            long += short
            for leaf in short:
                runs[leaf] = long
        return np.argsort(runs[0])[self.leaves], joined_at[runs[0]]


def spanning_tree(rows: Array) -> tuple[Array, Array]:
    """The two rows and the length of each edge of a minimum spanning tree, shortest first.

    Edges are taken from the graph of near neighbours, and its separate parts are joined by their
    nearest rows. That can miss a shorter way between two clumps which a long link joins already.
    """
    graph = neighbour_graph(rows, _NEIGHBOURS)
    starts = np.repeat(np.arange(len(rows)), graph.neighbours.shape[1])
    edges, lengths = np.column_stack([starts, graph.neighbours.ravel()]), graph.distances.ravel()
    while (parts := connected_parts(edges, len(rows))).any():
        for part in np.argsort(np.bincount(parts))[:-1]:
            inside, outside = np.flatnonzero(parts == part), np.flatnonzero(parts != part)
            found, distances = nearest_rows(rows[inside], rows[outside], 1)
            closest = distances.argmin()
            edges = np.vstack([edges, [inside[closest], outside[found[closest, 0]]]])
            lengths = np.append(lengths, distances[closest])
    # Ranks stand in for the lengths, since SciPy takes a length of 0 for no edge.
    order = np.argsort(lengths, kind="stable")
    ranks = np.arange(1.0, len(order) + 1)
    tree = minimum_spanning_tree(_adjacency(edges[order], ranks, len(rows)))
    kept = order[np.sort(tree.data).astype(int) - 1]
    return edges[kept], lengths[kept]


def genie_hierarchy(edges: Array, lengths: Array, gini_threshold: float) -> Hierarchy:
    """Merge along a spanning tree's `edges` in their order, keeping the groups' sizes even.

    While the Gini index of the sizes is above the threshold, the next edge is the first that
    touches a smallest group (Gagolewski, Bartoszuk and Cena 2016). At 1 this is single linkage.
    """
    n_rows = len(edges) + 1
    # A group that has been merged away has size 0, and a used edge joins the extra, last one.
    ends, sizes = edges.T.copy(), np.append(np.ones(n_rows, int), 0)
    order, differences = [], 0
    for n_groups in range(n_rows, 1, -1):
        present, at_ends = sizes[sizes > 0], sizes[ends]
        uneven = differences > gini_threshold * (n_groups - 1) * n_rows
        edge = (at_ends == present.min() if uneven else at_ends > 0).any(axis=0).argmax()
        (kept, gone), (one, other) = ends[:, edge], at_ends[:, edge]
        before = abs(present - one).sum() + abs(present - other).sum() - abs(one - other)
        differences += abs(present - one - other).sum() - one - other - before
        sizes[kept], sizes[gone] = one + other, 0
        ends[ends == gone] = kept
        ends[:, edge] = n_rows
        order.append(edge)
    return Hierarchy(np.arange(n_rows), edges[order], lengths[order])


def connected_parts(edges: Array, n_nodes: int) -> Array:
    """The number of each node's part in the graph of these (m, 2) edges."""
    return connected_components(_adjacency(edges, np.ones(len(edges)), n_nodes), directed=False)[1]


def _adjacency(edges: Array, weights: Array, n_nodes: int) -> sparse.csr_array:
    # Before SciPy 1.15, csgraph takes 32-bit indices only.
    return sparse.csr_array((weights, tuple(edges.T.astype(np.int32))), shape=(n_nodes, n_nodes))
