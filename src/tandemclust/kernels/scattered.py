"""Find the scattered rows, which have no neighbours, before any group is sought."""

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import mean_and_scale, reciprocal, squared_norms
from tandemclust._core.typing import Array
from tandemclust._core.whitening import whiten
from tandemclust.kernels.graph import nearest_rows

_NEIGHBOURS = 3
_PROBES = 256
_TILE_CELLS = 1 << 18
# Neighbours are sought among this many rows, so that the cost is linear in n.
_MOST_REFERENCES = 2000


def scattered_rows(X: Array) -> Array:
    """A mask of the rows whose third nearest neighbour is far out, by Tukey's rule on its log.

    Distance from the centre would also catch the rows of a small, distant group; this does not.
    Wild rows squeeze the others together, so the search is repeated without those it found.
    """
    scattered = np.zeros(len(X), bool)
    for _ in range(3):
        kept = np.flatnonzero(~scattered)
        try:
            found = kept[_isolated(_comparable(X[kept]))]
        except InputError:
            # What is left is one repeated row, so the others were the table's only variation.
            return np.zeros(len(X), bool)
        scattered[found] = True
        if not len(found):
            break
    if scattered.any():
        scattered[scattered] = ~_are_together(X, scattered)
    return scattered


def _are_together(X: Array, scattered: Array) -> Array:
    """Which scattered rows are far nearer to a few others than to the bulk: a group, far off."""
    centre, scale = mean_and_scale(X[~scattered])
    rows = (X - centre) * reciprocal(scale)
    lone, rest = rows[scattered], rows[~scattered][:_MOST_REFERENCES]
    fellows, distances = nearest_rows(lone, np.r_[lone, rest], _NEIGHBOURS + 2)
    # Part of such a group can be among the rest.
    together = 2 * distances[:, -1] < nearest_rows(lone, rest, 4 * _NEIGHBOURS)[1][:, -1]
    # The rows at its near edge belong with their neighbours.
    return together | (np.r_[together, np.zeros(len(rest))][fellows].mean(axis=1) > 0.5)


def _comparable(X: Array) -> Array:
    """Whitened rows; with few rows a column that would put all equally far apart, so scaled."""
    if len(X) > 4 * X.shape[1]:
        return whiten(X).apply(X)
    mean, scale = mean_and_scale(X)
    return (X - mean) * reciprocal(scale)


def _isolated(rows: Array) -> Array:
    isolated = np.zeros(len(rows), bool)
    if len(rows) < 5 * _NEIGHBOURS:
        return isolated
    # Evenly spaced by length, so that neither the order of the rows nor a seed matters.
    by_length = np.argsort(squared_norms(rows), kind="stable")
    references = rows[_spaced(by_length, _MOST_REFERENCES)]
    typical = _neighbour_distances(rows[_spaced(by_length, _PROBES)], references)
    typical = typical[typical > 1e-5]
    if len(typical) < 2 * _NEIGHBOURS:
        return isolated
    lower, upper = np.quantile(typical, [0.25, 0.75])
    fence = max(upper * (upper / lower) ** 3, 2 * upper)
    suspects = by_length[-max(len(rows) // 5, 500) :]
    suspects = suspects[_neighbour_distances(rows[suspects], references) > fence]
    if len(references) < len(rows) and len(suspects) > _NEIGHBOURS:
        # A very small group can be missing from the references; its rows then find each other.
        fellows = rows[_spaced(suspects, _MOST_REFERENCES)]
        suspects = suspects[_neighbour_distances(rows[suspects], fellows) > fence]
    isolated[suspects] = True
    return isolated


def _spaced(indices: Array, most: int) -> Array:
    return indices[:: -(-len(indices) // most)]


def _neighbour_distances(rows: Array, references: Array) -> Array:
    """The squared distance from each row to its third nearest reference, itself aside."""
    targets = np.vstack([-2 * references.T, squared_norms(references)]).astype(np.float32)
    nearest = []
    for tile in np.array_split(rows, 1 + len(rows) * len(references) // _TILE_CELLS):
        partial = np.c_[tile, np.ones(len(tile))].astype(np.float32) @ targets
        partial.partition(_NEIGHBOURS, axis=1)
        nearest.append(partial[:, _NEIGHBOURS] + squared_norms(tile))
    return np.concatenate(nearest)
