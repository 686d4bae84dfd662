"""Euclidean distances between many rows, a tile at a time."""

from collections.abc import Callable, Iterator

import numpy as np

from tandemclust._core.linalg import central_point, squared_norms
from tandemclust._core.typing import Array

_TILE_CELLS = 1 << 15
_TILE_COLUMNS = 1024
# Products about the middle of a few rows keep their digits beside a large offset.
_ORIGIN_ROWS = 9


def distance_tiles(candidates: Array, rows: Array) -> Iterator[tuple[slice, Array]]:
    """The distances from successive runs of candidates to all the rows."""
    if candidates is rows and _is_wide(rows):
        yield slice(0, len(rows)), _all_distances(rows)
        return
    left, right = _factors(candidates, rows)
    for part in tile_slices(len(left), len(rows)):
        yield part, _roots(left[part] @ right)


def onward_distances(rows: Array, order: Array) -> Callable[[int, int], Array]:
    """A function of start and stop: the distances from rows order[start:stop] to order[start:].

    Successive runs cover each pair once, which halves the work of `distance_tiles`.
    """
    if _is_wide(rows):
        distances = _all_distances(rows)[order].take(order, axis=1)
        return lambda start, stop: distances[start:stop, start:]
    rows = rows[order]
    left, right = _factors(rows, rows)
    return lambda start, stop: _roots(left[start:stop] @ right[:, start:])


def tile_slices(n_candidates: int, n_rows: int) -> Iterator[slice]:
    """Runs of candidates whose distances to all the rows stay in the cache."""
    step = max(_TILE_CELLS // n_rows, 16)
    return (slice(start, start + step) for start in range(0, n_candidates, step))


def _is_wide(rows: Array) -> bool:
    """Whether all the distances take less room than another copy of the table would."""
    return len(rows) <= rows.shape[1]


def _factors(candidates: Array, rows: Array) -> tuple[Array, Array]:
    """Two matrices whose product holds the squared distances."""
    right = rows - (origin := central_point(rows, _ORIGIN_ROWS))
    left = right if candidates is rows else candidates - origin
    return (
        np.column_stack([-2 * left, squared_norms(left), np.ones(len(left))]),
        np.column_stack([right, np.ones(len(right)), squared_norms(right)]).T,
    )


def _all_distances(rows: Array) -> Array:
    products = np.zeros((len(rows), len(rows)))
    for first in range(0, rows.shape[1], _TILE_COLUMNS):
        columns = rows[:, first : first + _TILE_COLUMNS]
        centred = columns - central_point(columns, _ORIGIN_ROWS)
        products += centred @ centred.T
    return _roots(products.diagonal()[:, None] + products.diagonal() - 2 * products)


def _roots(squares: Array) -> Array:
    # Rounding can leave a square just below 0.
    return np.sqrt(np.abs(squares, out=squares), out=squares)
