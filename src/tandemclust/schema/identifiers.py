"""Whole numbers that name or count the rows, and measure nothing."""

import numpy as np

from tandemclust._core.typing import Array

# Codes have at least five digits. Shorter numbers need a name or a numbering to give them away.
SMALLEST_CODE = 10_000


def may_count_rows(values: Array, *, or_subjects: bool = False) -> Array:
    """Whether each column's whole numbers lie so close that a measurement would repeat more.

    With `or_subjects`, any long run of numbers with none left out counts too.
    """
    with np.errstate(invalid="ignore"):
        steps = np.diff(np.sort(values, axis=0), axis=0)
    ties, neighbours = (np.count_nonzero(steps == size, axis=0) for size in (0, 1))
    # A measurement has about one tie for every two pairs of neighbouring values, or more.
    is_close = neighbours >= 20 + 25 * ties
    is_unbroken = ~(steps > 1).any(axis=0) & (neighbours >= 7)
    return is_close | (is_unbroken & ((ties == 0) | (or_subjects & (neighbours >= 19))))


def is_balanced(counts: Array) -> bool:
    """Whether many values each occur the same few times, as the subjects of a study do."""
    usual = np.median(counts)
    return bool(len(counts) >= max(20, 2 * usual) and usual > 1 and np.mean(counts == usual) > 0.8)


def numbers_subjects(values: Array) -> bool:
    """Whether these count 1, 2, 3, ... or 101, 102, ..., with a few rows for each."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[0] % 100 <= 1 and np.ptp(distinct) < len(distinct) and is_balanced(counts)


def have_one_length(values: Array, share: float = 0.5) -> bool:
    """Whether this share has the full number of digits, and the rest lost a leading zero."""
    lengths = np.floor(np.log10(np.maximum(values, 1)))
    return bool(np.mean(lengths == lengths.max()) >= share and lengths.min() >= lengths.max() - 1)


def are_codes(values: Array) -> bool:
    """Whether these whole numbers were handed out, as account numbers and postcodes are.

    Amounts are often round, and thin out towards their extremes. Codes have a fixed length and
    are not round; they are very long, or some recur, or they fill their ranges evenly.
    """
    distinct = np.unique(values)
    if distinct[-1] < SMALLEST_CODE or not have_one_length(values):
        return False
    if distinct[0] >= 1e15:  # Floats no longer hold the last digits.
        return have_one_length(values, 1)
    if len(distinct) < 2 or distinct[0] <= 0 or _are_round(distinct):
        return False
    if distinct[0] >= 1e11:
        return len(distinct) == len(values) and have_one_length(values, 1)
    blocks = _blocks(distinct)
    span, covered = np.ptp(distinct), sum(map(np.ptp, blocks))
    if 3 <= len(distinct) <= len(values) / 5 and span > 20 * len(distinct):
        return len(distinct) < 12 or len(blocks) > 2 or _are_flat(blocks)
    size = 10 ** np.floor(np.log10(distinct[-1]))
    # One wide, flat range of everyday size may as well be an amount, unless it takes all digits.
    is_telling = size >= 1e8 or span > 8.5 * size or 6 * covered < distinct[-1]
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
        # Two bells in one block have a wider spread than an even one, which is no more evidence.
        spread = min(block.std(ddof=1) / width, np.sqrt(1 / 12))
        log_odds += len(block) * np.log(np.sqrt(2 * np.pi * np.e) * spread)
    places = np.sort(np.concatenate([block[1:-1] / block[-1] for block in filled]))
    distance = np.abs(places - np.linspace(0, 1, len(places) + 2)[1:-1]).max()
    # Kolmogorov's distance, at about the 0.1% level.
    return bool(log_odds > 6 and distance * np.sqrt(len(places)) < 2)
