"""Agreement between two partitions, from their contingency table."""

from collections import Counter
from collections.abc import Mapping
from math import comb
from typing import Any

import numpy as np

from tandemclust._core.typing import Array


def adjusted_rand(pairs: Mapping[tuple[Any, int], int]) -> float:
    """The ARI from a contingency table, since scikit-learn needs every label in memory."""
    margins: tuple[Counter[Any], Counter[Any]] = (Counter(), Counter())
    for (known, found), count in pairs.items():
        margins[0][known] += count
        margins[1][found] += count
    both, first, second = (sum(comb(n, 2) for n in part.values()) for part in (pairs, *margins))
    expected = first * second / max(comb(margins[0].total(), 2), 1)
    most = (first + second) / 2
    return 1.0 if most == expected else (both - expected) / (most - expected)


def adjusted_rand_of_labels(first: Array, second: Array) -> float:
    """The ARI of two arrays of labels from 0, without scikit-learn's slow checks on them."""
    width = int(second.max(initial=0)) + 1
    cells, counts = np.unique(first.astype(np.int64) * width + second, return_counts=True)
    pairs = (divmod(cell, width) for cell in cells.tolist())
    return adjusted_rand(dict(zip(pairs, counts.tolist(), strict=True)))
