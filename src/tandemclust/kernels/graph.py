"""The graph of nearest neighbours of a bounded sample, and its spectral coordinates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.spatial import KDTree

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array

N_NEIGHBOURS = 10
# With more columns a k-d tree visits most rows, and one matrix product is faster.
_TREE_COLUMNS = 5
_TILE_CELLS = 1 << 17
# Up to this many rows a dense eigensolver is faster than Lanczos's.
_DENSE_ROWS = 250


@dataclass(frozen=True)
class NeighbourGraph:
    """Each row's nearest other rows and its distances to them, nearest first: both (n, count)."""

    neighbours: Array
    distances: Array

    def nearest(self, count: int) -> "NeighbourGraph":
        """The graph of the first `count` neighbours."""
        return NeighbourGraph(self.neighbours[:, :count], self.distances[:, :count])

    def links(self, weights: Array | float = 1.0) -> sparse.csr_array:
        """The symmetric adjacency matrix. A link that both rows make counts twice."""
        n_rows, count = self.neighbours.shape
        cells = np.broadcast_to(weights, (n_rows, count)).ravel()
        one_way = sparse.csr_array(
            (cells, self.neighbours.ravel(), np.arange(n_rows + 1) * count), shape=(n_rows, n_rows)
        )
        return one_way + one_way.T


def neighbour_graph(rows: Array, count: int = N_NEIGHBOURS) -> NeighbourGraph:
    """The graph of at most `count` Euclidean neighbours a row. Time is quadratic in the rows."""
    found, distances = nearest_rows(rows, rows, count + 1)
    # Among copies a row need not come first in its own list, or be in it at all.
    is_self = found == np.arange(len(rows))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    return NeighbourGraph(*(part[~is_self].reshape(len(rows), -1) for part in (found, distances)))


def nearest_rows(rows: Array, among: Array, count: int) -> tuple[Array, Array]:
    """The positions in `among` of each row's `count` nearest, nearest first, and the distances."""
    count = min(count, len(among))
    if rows.shape[1] <= _TREE_COLUMNS:
        distances, found = KDTree(among).query(rows, list(range(1, count + 1)))
        return found, distances
    centre = among.mean(axis=0)
    rows, among = rows - centre, among - centre
    weights, offsets = -2 * among.T, squared_norms(among)
    found, squares = np.empty((len(rows), count), np.intp), np.empty((len(rows), count))
    step = max(_TILE_CELLS // len(among), 16)
    for start in range(0, len(rows), step):
        part = slice(start, start + step)
        tile = rows[part] @ weights
        tile += offsets
        nearest = tile.argmin(axis=1)[:, None] if count == 1 else tile.argpartition(count - 1)
        found[part] = nearest[:, :count]
        squares[part] = np.take_along_axis(tile, found[part], axis=1)
    order = np.argsort(squares, axis=1, kind="stable")
    squares = np.take_along_axis(squares, order, axis=1) + squared_norms(rows)[:, None]
    return np.take_along_axis(found, order, axis=1), np.sqrt(np.maximum(squares, 0))


def spectral_coordinates(links: sparse.csr_array, n_components: int) -> tuple[Array, Array]:
    """The leading eigenvalues and eigenvectors of the random walk on a graph, largest first.

    Each connected part gives one vector of eigenvalue 1 that marks it, the largest part first.
    Vectors have a mean square of 1, with rows weighted by their degrees. The first k columns,
    with each row scaled to unit length, are the input of spectral clustering into k groups.
    """
    degrees = links.sum(axis=1)
    n_rows, roots = len(degrees), np.sqrt(degrees)
    n_components = min(n_components, n_rows)
    parts = connected_components(links, directed=False)[1]
    volumes = np.bincount(parts, degrees)
    largest = np.argsort(-volumes, kind="stable")[:n_components]
    vectors = (parts[:, None] == largest) * roots[:, None] / np.sqrt(volumes[largest])
    values = np.ones(len(largest))
    if n_components > len(largest):
        walk = sparse.csr_array(links * (1 / roots) * (1 / roots)[:, None])
        more_values, more = _next_eigenvectors(walk, vectors, n_components - len(largest))
        values, vectors = np.append(values, more_values), np.hstack([vectors, more])
    signs = np.where((vectors**3).sum(axis=0) < 0, -1, 1)
    return values, vectors * signs * (np.sqrt(degrees.sum()) / roots)[:, None]


def _next_eigenvectors(matrix: sparse.csr_array, known: Array, count: int) -> tuple[Array, Array]:
    """Lanczos's method can miss a repeated eigenvalue, so the `known` ones move from 1 to -1."""
    size = len(known)
    if size <= max(_DENSE_ROWS, 6 * count):
        deflated = matrix.toarray() - 2 * known @ known.T
        values, vectors = eigh(deflated, subset_by_index=[size - count, size - 1])
    else:
        operator = LinearOperator(
            matrix.shape, lambda x: matrix @ x - known @ (2 * x @ known), dtype=float
        )
        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = eigsh(operator, count, which="LA", v0=start, tol=1e-5)
    return values[::-1], vectors[:, ::-1]
