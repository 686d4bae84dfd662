"""Rows of bounded number that stand for a table, in proportion to their weights."""

import numpy as np

from tandemclust._core.blocks import in_memory, sample_positions
from tandemclust._core.typing import Array, Rows

_MOST_CELLS = 10_000_000
_LEAST_ROWS = 200
# Weighted rows are searched as copies, of which there are at most this many.
MOST_COPIES = 200_000
# Weights that are not whole numbers are rounded to about this many copies a row.
_COPIES_A_ROW = 10


def bounded_sample(values: Rows, weights: Rows | None, size: int, seed: int) -> Array:
    """At most `size` rows, and fewer of a very wide table, as a dense array."""
    size = min(size, max(_MOST_CELLS // values.shape[1], _LEAST_ROWS))
    if weights is None and values.shape[0] <= size:
        return in_memory(values)
    return in_memory(values[weighted_positions(values.shape[0], weights, size, seed)])


def weighted_positions(n_rows: int, weights: Rows | None, size: int, seed: int) -> Array:
    """The ascending positions of at most `size` rows.

    A row of whole weight w stands for w rows, so the sample is that of the table with them all.
    """
    ends = None if weights is None else np.cumsum(_copies(np.asarray(in_memory(weights))))
    total = n_rows if ends is None else int(ends[-1])
    chosen = sample_positions(total, size, np.random.RandomState(seed))
    return chosen if ends is None else np.searchsorted(ends, chosen, side="right")


def thinned(rows: Array, most: int) -> Array:
    """At most so many rows, evenly spaced by their sums, so that their order plays no part."""
    if len(rows) <= most:
        return rows
    order = np.argsort(np.nansum(rows, axis=1), kind="stable")
    return rows[order[((np.arange(most) + 0.5) * len(rows) / most).astype(int)]]


def are_whole(weights: Rows) -> bool:
    """Whether the weights can be read as counts of rows."""
    return bool((weights == np.rint(weights)).all())


def counted_weights(weights: Rows) -> Array:
    """Weights that are not counts say nothing of how much evidence there is: they average 1."""
    weights = in_memory(weights)
    return weights if are_whole(weights) else weights / weights.mean()


def _copies(weights: Array) -> Array:
    if are_whole(weights):
        return weights
    # Rounding the running total, and not each weight, gives light rows their share too.
    ends = np.rint(np.cumsum(weights) * (_COPIES_A_ROW / weights.mean()))
    return np.diff(ends, prepend=0)
