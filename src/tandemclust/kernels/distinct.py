"""Count the distinct rows, which bound the number of groups."""

import numpy as np

from tandemclust._core.blocks import in_memory, sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows


def check_distinct_rows(X: Rows, n_groups: int) -> None:
    """Refuse more groups than there are distinct rows."""
    if (distinct := count_distinct_rows(X, n_groups)) < n_groups:
        raise InputError(
            f"{n_groups} groups were asked for, but the number of distinct rows is {distinct}."
        )


def count_distinct_rows(X: Rows, most: int) -> int:
    """The number of distinct rows, or `most` if there are at least that many."""

    def distinct(block: Array) -> set[bytes]:
        # Adding zero turns -0.0 into 0.0.
        return set(map(bytes, np.ascontiguousarray(block + 0.0)))

    found = distinct(in_memory(X[: 2 * most]))
    if len(found) < most:
        found = sum_blocks(
            lambda block: set(list(distinct(block))[:most]), X, combine=lambda a, b: a | b
        )
    return min(len(found), most)
