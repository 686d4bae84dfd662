"""Whole numbers that name or count the rows, and measure nothing."""

import numpy as np

from tandemclust._core.typing import Array

# Codes have at least five digits. Shorter numbers need a name or a numbering to give them away.
SMALLEST_CODE = 10_000


def may_count_rows(values: Array) -> Array:
    """Whether each column's whole numbers lie so close that a measurement would repeat more."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(np.sort(values, axis=0), axis=0)
    ties, neighbours = (np.count_nonzero(steps == size, axis=0) for size in (0, 1))
    # A measurement has about one tie for every two pairs of neighbouring values, or more.
    return (neighbours >= 20 + 25 * ties) | ((neighbours >= 7) & ~(abs(steps - 1) > 0).any(axis=0))


def have_one_length(values: Array) -> bool:
    """Whether all have the same number of digits, allowing for a few lost leading zeros."""
    lengths = np.floor(np.log10(np.maximum(values, 1)))
    return bool(np.mean(lengths == lengths.max()) > 0.85 and lengths.min() >= lengths.max() - 1)


def are_codes(values: Array) -> bool:
    """Whether these whole numbers were handed out, as account numbers and postcodes are.

    Amounts are often round, and thin out towards their extremes. Codes have a fixed length and
    are not round; they are very long, or a few recur, or they fill their ranges evenly.
    """
    distinct = np.unique(values)
    if distinct[-1] < SMALLEST_CODE or not have_one_length(values):
        return False
    if distinct[0] >= 1e15:  # Floats no longer hold the last digits.
        return True
    if len(distinct) < 2 or distinct[0] <= 0 or _are_round(distinct):
        return False
    if distinct[0] >= 1e11:
        return len(distinct) == len(values)
    blocks = _blocks(distinct)
    span, covered = np.ptp(distinct), sum(map(np.ptp, blocks))
    if 3 <= len(distinct) <= len(values) / 5 and span > 20 * len(distinct):
        return True
    size = 10 ** np.floor(np.log10(distinct[-1]))
    # One flat range of everyday size may as well be an amount, unless it takes all its digits.
    is_telling = size >= 1e6 or span > 8.5 * size or (len(blocks) > 1 and 4 * covered < span)
    return bool(is_telling) and _are_flat(blocks)


def _are_round(distinct: Array) -> bool:
    if len(distinct) < 6:
        return bool(np.isin(distinct % 100, (0, 50, 90, 95, 99)).all())
    has_a_step = np.gcd.reduce(np.diff(distinct).astype(np.int64)) > 2
    return bool(has_a_step or np.isin(distinct % 10, (0, 5, 9)).mean() > 0.8)


def _blocks(distinct: Array) -> list[Array]:
    """The runs of sorted numbers between steps that are too long for chance."""
    steps = np.diff(distinct)
    return np.split(distinct, np.flatnonzero(steps > 30 * np.median(steps)) + 1)


def _are_flat(blocks: list[Array]) -> bool:
    """Whether an even spread fits within the blocks, and fits clearly better than a bell."""
    filled = [block - block[0] for block in blocks if len(block) > 3]
    if sum(map(len, filled)) < 0.9 * sum(map(len, blocks)):
        return False
    log_odds = 0.0
    for block in filled:
        width = block[-1] * (len(block) + 1) / (len(block) - 1)
        log_odds += len(block) * np.log(np.sqrt(2 * np.pi * np.e) * block.std(ddof=1) / width)
    places = np.sort(np.concatenate([block[1:-1] / block[-1] for block in filled]))
    distance = np.abs(places - np.linspace(0, 1, len(places) + 2)[1:-1]).max()
    # Kolmogorov's distance, at about the 0.1% level.
    return bool(log_odds > 2 and distance * np.sqrt(len(places)) < 2)
