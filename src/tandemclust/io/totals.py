"""Recognise rows of totals and other summaries, by their arithmetic."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.io.sheet_rows import SheetRows

TOTALS, SUMMARY = "totals", "a summary"

TOTAL = re.compile(
    r"(?i)\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|итого|合计|合計)\W*"
)
_TOTAL_OF_PART = r"(?i)\b(?:sub)?total\b|summe\b"
_STATISTIC = re.compile(
    r"(?i)\W*(mean|average|avg|mittelwert|moyenne|media|median|min(imum)?|max(imum)?|n|count"
    r"|sd|std|st(d|andard)?\.? ?dev(iation)?|overall|all)\W*"
)
_STATISTICS: list[Callable[..., Any]] = [
    np.mean,
    np.sum,
    np.median,
    np.min,
    np.max,
    np.size,
    np.std,
    partial(np.std, ddof=1),
    partial(np.var, ddof=1),
    partial(np.quantile, q=0.25),
    partial(np.quantile, q=0.75),
    lambda values: np.std(values, ddof=1) / np.sqrt(len(values)),
]
# A row is taken for the means if a record would come as near them this rarely.
_COINCIDENCE = 1e-4


def subtotals(rows: SheetRows) -> list[int]:
    """Rows called a total that sum the run of rows above them, or all other rows."""
    called = np.zeros(len(rows), dtype=bool)
    for name in rows.worded:
        texts = rows.frame[name].astype(str)
        if _mentions_total(texts):
            called |= texts.str.contains(_TOTAL_OF_PART, na=False).to_numpy(bool)
    candidates = np.flatnonzero(called).tolist()
    if 2 * len(candidates) > len(called):
        return []
    found: list[int] = []
    for row in candidates:
        run = np.arange(found[-1] + 1 if found else 0, row) if row else np.flatnonzero(~called)
        if len(run) and _all_match(rows, row, run, np.sum):
            found.append(row)
    return found


def summary_label(rows: SheetRows, row: int) -> str | None:
    """A cell such as "Total" or "Mean", unless it is an ordinary value of its column."""
    for name, text in rows.texts(row).items():
        column = rows.frame[name]
        is_label = TOTAL.fullmatch(text) or _STATISTIC.fullmatch(text)
        if is_label and (column == column.iloc[row]).sum() < 2:
            return text
    return None


def kind_by_label(rows: SheetRows, row: int, data: Array, *, is_whole: bool) -> str | None:
    """What a labelled row holds. One that is no summary may be a record with a name such as Max."""
    if not (label := summary_label(rows, row)):
        return None
    if TOTAL.fullmatch(label):
        if max(_share_matching(rows, row, data, f) for f in (np.sum, np.mean, np.size)) >= 0.3:
            return TOTALS
    elif any(_share_matching(rows, row, data, f) > 0.7 for f in _STATISTICS):
        return SUMMARY
    elif is_whole and not rows.lacks_its_number(row):
        return None
    fault = "does not sum up" if is_whole else "cannot be checked against"
    raise _in_doubt(rows, row, f"is called {label!r} but {fault} the rows above")


def kind_below_summary(rows: SheetRows, row: int, data: Array, first: int) -> str | None:
    """What a row of numbers holds below the row `first`, which sums up the data."""
    if holds_statistic(rows, row, data):
        return SUMMARY
    if rows.is_numbered_like_others(row):
        return None
    raise _in_doubt(rows, row, "follows a summary, and may be another or a record", first)


def _in_doubt(rows: SheetRows, row: int, doubt: str, first: int | None = None) -> InputError:
    return InputError(
        f"Row {rows.frame.index[row]} {doubt}. Give --footer-rows {len(rows) - (first or row)} "
        "to leave it out, or --footer-rows 0 to keep it."
    )


def kind_by_arithmetic(rows: SheetRows, row: int, data: Array) -> str | None:
    """What a row with any label or none holds, if its numbers cannot be those of a record."""
    if len(data) < 5 or not rows.filled(row):
        return None
    if _is_bare_total(rows, row, data):
        return TOTALS
    # A record whose cells were all missing may have been filled with the means.
    is_mean = _is_bare_mean(rows, row, data) and not rows.is_numbered_like_others(row)
    return SUMMARY if is_mean else None


def holds_statistic(rows: SheetRows, row: int, data: Array) -> bool:
    return any(_all_match(rows, row, data, statistic) for statistic in _STATISTICS)


def _is_bare_total(rows: SheetRows, row: int, data: Array) -> bool:
    if len(rows.filled(row)) < 2 and rows.texts(row):
        return False
    if not _all_match(rows, row, data, np.sum):
        return False
    columns = map(rows.values, rows.filled(row))
    return any(abs(values[row]) > 1.5 * np.nanmax(np.abs(values[data])) for values in columns)


def _is_bare_mean(rows: SheetRows, row: int, data: Array) -> bool:
    chance = 1.0
    alike = np.ones(len(data), dtype=bool)
    for values in map(rows.values, rows.filled(row)):
        others, value = values[data], values[row]
        known = others[np.isfinite(others)]
        if len(known) < 2 or not np.isfinite(value):
            return False
        spread = known.std()
        tolerance = max(1.2 * _rounding(value), 0.003 * spread)
        if abs(known.mean() - value) > tolerance:
            return False
        chance *= tolerance / max(spread, tolerance)
        alike &= others == value
    return chance < _COINCIDENCE and not alike.any()


def _all_match(rows: SheetRows, row: int, data: Array, statistic: Callable[..., Any]) -> bool:
    columns = map(rows.values, rows.filled(row))
    return bool(rows.filled(row)) and all(_matches(v[row], v[data], statistic) for v in columns)


def _share_matching(rows: SheetRows, row: int, data: Array, statistic: Callable[..., Any]) -> float:
    columns = map(rows.values, rows.filled(row))
    return float(np.mean([_matches(values[row], values[data], statistic) for values in columns]))


def _matches(value: float, others: Array, statistic: Callable[..., Any]) -> bool:
    """Whether the value is the statistic, to its own last digit or to one part in a thousand."""
    others = others[np.isfinite(others)]
    if len(others) < (1 if statistic is np.sum else 2) or not np.isfinite(value):
        return False
    return bool(abs(statistic(others) - value) <= max(_rounding(value), 1e-3 * abs(value)))


def _rounding(value: float) -> float:
    """Half of the value's last decimal place."""
    decimals = next((places for places in range(12) if round(value, places) == value), 12)
    return 0.5 * 10.0**-decimals


def _mentions_total(texts: pd.Series) -> bool:
    """A search for plain words, which rules out most columns far sooner than a pattern."""
    if getattr(texts.dtype, "storage", None) != "pyarrow":
        texts = pd.Series([texts.str.cat()], dtype=object)  # pandas would loop in Python.
    lowered = texts.str.lower()
    return any(lowered.str.contains(word, regex=False).any() for word in ("total", "summe"))
