"""Find the scattered rows, which have no neighbours, before any group is sought."""

import numpy as np

from tandemclust._errors import InputError
from tandemclust._linalg import mean_and_scale, reciprocal, squared_norms, whiten
from tandemclust._typing import Array

_NEIGHBOURS = 3
_PROBES = 256
_TILE_CELLS = 1 << 20
# Neighbours are sought among this many rows, so that the cost is linear in n.
_MOST_REFERENCES = 5000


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
    return scattered


def _comparable(X: Array) -> Array:
    """Whitened rows; with few rows a column that would put all equally far apart, so scaled."""
    if len(X) > 4 * X.shape[1]:
        return whiten(X).apply(X)
    mean, scale = mean_and_scale(X)
    return (X - mean) * reciprocal(scale)


def _isolated(rows: Array) -> Array:
    if len(rows) < 5 * _NEIGHBOURS:
        return np.zeros(len(rows), bool)
    lengths = squared_norms(rows)
    # Evenly spaced by length, so that neither the order of the rows nor a seed matters.
    by_length = np.argsort(lengths, kind="stable")
    references = by_length[:: -(-len(rows) // _MOST_REFERENCES)]
    targets = np.vstack([-2 * rows[references].T, lengths[references]]).astype(np.float32)

    def neighbour_distances(chosen: Array) -> Array:
        tiles = np.array_split(chosen, 1 + len(chosen) * len(references) // _TILE_CELLS)
        nearest = []
        for tile in tiles:
            partial = np.c_[rows[tile], np.ones(len(tile))].astype(np.float32) @ targets
            partial.partition(_NEIGHBOURS, axis=1)
            nearest.append(partial[:, _NEIGHBOURS] + lengths[tile])
        return np.concatenate(nearest)

    typical = neighbour_distances(by_length[:: -(-len(rows) // _PROBES)])
    isolated = np.zeros(len(rows), bool)
    typical = typical[typical > 1e-5]
    if len(typical) < 2 * _NEIGHBOURS:
        return isolated
    lower, upper = np.quantile(typical, [0.25, 0.75])
    fence = max(upper * (upper / lower) ** 3, 2 * upper)
    suspects = by_length[-min(len(rows), _MOST_REFERENCES) :]
    isolated[suspects] = neighbour_distances(suspects) > fence
    return isolated
