"""Numbers that stand for a missing cell: -999, 99 on a scale of 1 to 5, 0 among values near 120."""

from collections import Counter
from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np

from tandemclust._core.blocks import add, sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.schema.frames import gather

CUSTOMARY_CODES = (-99999.0, -9999.9, -9999.0, -999.99, -999.9, -999.0)
_NINES = [10.0**digits - 1 for digits in range(2, 10)]
# 99, 98 and 97, or 88, 77 and 66, tell "refused" from "does not know" and "not asked".
_LONG_CODES = frozenset(
    [code for nines in _NINES for code in (nines, nines - 1, nines - 2, nines - 3)]
    + [nines / 9 * digit for nines in _NINES for digit in (6, 7, 8)]
    + [99.9, 99.99, 999.9, 999.99, 9999.9, 9999.99]
)
_HIGH_CODES = _LONG_CODES | {7.0, 8.0, 9.0}
_LOW_CODES = frozenset(-code for code in (*_LONG_CODES, *range(1, 10)))
_SUSPECT_HIGHS, _SUSPECT_LOWS = np.array([*_LONG_CODES, 9]), np.array(list(_LOW_CODES))
# This many distinct values are kept from each end of a column.
_END_VALUES = 40
# With this many distinct values a column is a continuum, in which ties stand out.
_CONTINUUM = 10
# Up to the first share of a column, zeros that fit nothing else are a code. Above the second they
# are values. Between the two, only the user can tell.
_FEW_ZEROS, _MANY_ZEROS = 0.25, 0.4


def find_extreme_codes(
    blocks: Sequence[Any], low: Array, high: Array, judged: Array
) -> dict[int, tuple[float, ...]]:
    """The codes that lie beyond the true values of each `judged` column, by its position."""
    suspect = np.isin(low, _SUSPECT_LOWS, kind="sort") | np.isin(high, _SUSPECT_HIGHS, kind="sort")
    if not (columns := np.flatnonzero(suspect & judged).tolist()):
        return {}
    ends = zip(*gather(partial(_end_counts, columns), blocks), strict=True)
    counts: dict[int, Counter[float]] = dict(
        zip(columns, (sum(parts, Counter()) for parts in ends), strict=True)
    )
    found = {column: _codes(counts[column], known=set()) for column in columns}
    # Among thousands of columns, a few show any pattern by chance.
    uses = Counter(code for codes in found.values() for code in codes)
    known = {code for code in uses if 200 * uses[code] >= len(low) or code in CUSTOMARY_CODES}
    found = {column: _codes(counts[column], known) & known for column in columns if known}
    return {column: tuple(sorted(codes)) for column, codes in found.items() if codes}


def _end_counts(columns: list[int], block: Array) -> list[Counter[float]]:
    ends = []
    for cells in (block[:, column] for column in columns):
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        ends.append(Counter(dict(zip(_outer(values), _outer(counts), strict=True))))
    return ends


def _outer(values: Array) -> list[Any]:
    return values[:_END_VALUES].tolist() + values[_END_VALUES:][-_END_VALUES:].tolist()


def _codes(counts: Counter[float], known: set[float]) -> set[float]:
    """The codes of one column. One that is `known` from other columns need not recur here."""
    values = _outer(np.array(sorted(counts)))
    n_low, n_high = _run(values, _LOW_CODES), _run(values[::-1], _HIGH_CODES)
    # The values at the ends may be true ones that look like codes, so try fewer and fewer.
    lows: list[float] = []
    for n in range(n_low, 0, -1):
        if _are_low_codes(values[:n], values[n : len(values) - n_high] or values[n:], counts):
            lows = values[:n]
            break
    values = values[len(lows) :]
    for n in range(min(n_high, len(values) - 1), 0, -1):
        recurs = sum(counts[value] for value in values[-n:]) >= 3 or values[-1] in known
        if _are_high_codes(values[-n:], values[:-n], recurs):
            return {*lows, *values[-n:]}
    return set(lows)


def _run(values: list[float], codes: frozenset[float]) -> int:
    """How many of the first values look like codes. One is always left as a true value."""
    return next((at for at, value in enumerate(values) if value not in codes), len(values) - 1)


def _is_scale(values: list[float]) -> bool:
    """Whether these are a few whole numbers with at most one left out, like ratings."""
    if len(values) < 2 or any(value % 1 for value in values):
        return False
    return -5 <= values[0] <= 3 and values[-1] <= 12 and values[-1] - values[0] <= len(values)


def _are_low_codes(codes: list[float], others: list[float], counts: Counter[float]) -> bool:
    if set(codes) <= set(CUSTOMARY_CODES) and others[0] >= codes[-1] / 10:
        return True
    n_coded = sum(counts[code] for code in codes)
    step, span = others[0] - codes[-1], others[-1] - others[0]
    if _is_scale(others):
        return step > 2 * span or (n_coded >= 3 and others[0] >= 0 and step >= 2 and len(codes) < 4)
    if len(others) < _CONTINUUM or n_coded < 3 or len(codes) > 3:
        return False
    if codes[-1] < -9:
        return step > span / 2
    # The only negative value of a column, apart from the rest or far commoner than its neighbours.
    stands_out = n_coded >= 5 * max(counts[value] for value in others[1:_CONTINUUM])
    return others[0] >= 0 and (step > span / 5 or (stands_out and span > 50))


def _are_high_codes(codes: list[float], others: list[float], recurs: bool) -> bool:
    step, span = codes[0] - others[-1], others[-1] - others[0]
    if codes[0] < 10:
        is_unbroken = _is_scale(others) and span == len(others) - 1 and others[0] in (0, 1)
        return recurs and is_unbroken and 9 in codes and step >= 2 and others[-1] <= 7
    if _is_scale(others):
        return recurs or others[0] >= 1
    # A lone 999 is an outlier, and among a few prices 99 is one more.
    is_dense = len(others) >= _CONTINUUM and len(codes) <= 3
    return recurs and is_dense and step > span * (0.2 if codes[-1] % 10 >= 9 else 2)


def may_hide_zeros(low: Array, least_positive: Array, high: Array) -> Array:
    """Whether each column has zeros far below its other values."""
    return (low == 0) & (8 * least_positive > high) & (high > least_positive)


def find_zero_codes(blocks: Sequence[Any], columns: list[int], names: list[str]) -> list[int]:
    """Those of the columns in which 0 stands for a missing cell.

    Rows that are truly zero differ in other columns too, or are zero there as well.
    """
    sums = gather(lambda block: sum_blocks(partial(_zero_sums, columns), block), blocks)
    at_zero, overall, shared, zeros = reduce(add, sums)
    coded = []
    for at, column in enumerate(columns):
        n_zero, total_zero = at_zero[:2, at]
        n_rest, total, squares = overall - at_zero[:, at]
        with np.errstate(invalid="ignore", divide="ignore"):
            mean = total / n_rest
            spread = np.sqrt(np.maximum(squares / n_rest - mean**2, (1e-7 * mean) ** 2))
            shift = np.abs(total_zero / n_zero - mean)
            differs = shift > spread * np.maximum(1.5, 4.5 / np.sqrt(n_zero))
            together = shared[at] > 0.8 * (zeros + zeros[column] - shared[at])
        is_apart = zeros[column] >= 2 and mean[column] > 3.5 * spread[column]
        if not is_apart or not n_zero.any() or differs.any() or together.sum() > 1:
            continue
        share = zeros[column] / (zeros[column] + n_rest[column])
        if _FEW_ZEROS < share <= _MANY_ZEROS:
            name = names[column]
            raise InputError(
                f"In column {name}, {share:.0%} of the cells are 0 and the others lie near "
                f'{mean[column]:.3g}. If 0 stands for a missing cell, give --missing "{name}=0" '
                f'(in Python, replace it by NaN). If it is a value, give --type "{name}='
                f'measurement" (in Python, column_types={{"{name}": "measurement"}}).'
            )
        if share <= _FEW_ZEROS:
            coded.append(column)
    return coded


def _zero_sums(columns: list[int], block: Array) -> tuple[Array, Array, Array, Array]:
    """Counts, sums and squares over the rows that are 0 in each column, and over all rows."""
    is_zero = (block == 0).astype(np.float64)
    present = ~np.isnan(block)
    present[:, columns] &= block[:, columns] != 0
    cells = np.where(present, block, 0)
    powers = np.stack([present, cells, cells**2])
    chosen = is_zero[:, columns].T
    return chosen @ powers, powers.sum(axis=1), chosen @ is_zero, is_zero.sum(axis=0)
