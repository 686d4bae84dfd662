"""Euclidean distances between many rows, a tile at a time."""

from collections.abc import Iterator

import numpy as np

from tandemclust._linalg import squared_norms
from tandemclust._typing import Array

_TILE_CELLS = 1 << 15


def distance_tiles(candidates: Array, rows: Array) -> Iterator[tuple[slice, Array]]:
    """The distances from successive runs of candidates to all the rows."""
    some = np.sort(rows[:: len(rows) // 9 + 1], axis=0)
    right = rows - (origin := some[len(some) // 2])
    left = right if candidates is rows else candidates - origin
    if len(rows) <= rows.shape[1]:
        # On a wide table all the distances take less room than another copy of it would.
        tile = squared_norms(left)[:, None] + squared_norms(right) - 2 * (left @ right.T)
        yield slice(0, len(left)), np.sqrt(np.abs(tile))
        return
    left = np.column_stack([-2 * left, squared_norms(left), np.ones(len(left))])
    right = np.vstack([right.T, np.ones(len(right)), squared_norms(right)])
    for part in tile_slices(len(left), len(rows)):
        tile = left[part] @ right
        yield part, np.sqrt(np.abs(tile, out=tile), out=tile)


def tile_slices(n_candidates: int, n_rows: int) -> Iterator[slice]:
    """Runs of candidates whose distances to all the rows stay in the cache."""
    step = max(_TILE_CELLS // n_rows, 16)
    return (slice(start, start + step) for start in range(0, n_candidates, step))
