"""Dates and times that are written as text or as numbers."""

import re

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array

DATE_LIKE = re.compile(
    r"(?:19|20)\d\d-[01]\d$|"
    r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b|\d\d?:\d\d|\d\d?[- ]\w{3,9}[- ]\d{2,4}$"
)
_LOOKS_LIKE_A_DATE = re.compile(r"\d{4}[-/]\d\d?\b|\d\d?[-/.]\d\d?[-/.]\d{4}\b")
_DAY_OR_MONTH_FIRST = [f"%{a}{mark}%{b}{mark}%Y" for a, b in ("dm", "md") for mark in "/.-"]
CALENDAR_RANGES = {"year": (1000, 2200), "month": (1, 12), "day": (1, 31)}
_DATE_WORDS = {"date", "datum", "datetime", "timestamp"}
_MOMENT_WORDS = {"time", "ts", "at", "epoch", "created", "updated"}
_DURATION_WORDS = {"elapsed", "cpu", "wall", "run", "response", "execution", "total", "mean"}
# 1982 to 2050 as a spreadsheet's day numbers, and 2001 to 2049 as Unix seconds.
_FIRST_DAY, _LAST_DAY = 30_000, 55_000
_FIRST_SECOND, _LAST_SECOND = 1e9, 2.5e9


def as_dates(cells: pd.Series) -> pd.Series | None:
    """The cells as dates, or None if they are none, or if day and month cannot be told apart."""
    if cells.dtype.kind == "M":
        return cells
    text = cells.dropna().head(1).astype(str)
    if text.empty or not _LOOKS_LIKE_A_DATE.match(text.iloc[0]):
        return None
    # The day as it was written: a time and its zone do not move it.
    days = cells.astype("string").str.replace(r"[ T].*", "", regex=True)
    for layouts in (["ISO8601"], _DAY_OR_MONTH_FIRST):
        readings = (pd.to_datetime(days, format=layout, errors="coerce") for layout in layouts)
        whole = [dates for dates in readings if dates.count() == days.count()]
        if len(whole) == 1:
            return whole[0]
    return None


def are_dates(words: list[str], values: Array) -> bool:
    """Whether these numbers, under a name of these words, are dates or moments."""
    if words[-1] in _DATE_WORDS and "to" not in words and values.min() > 10_000:
        return True
    low, high = CALENDAR_RANGES.get(" ".join(words), (np.inf, np.inf))
    if low <= values.min() and values.max() <= high and not (values % 1).any():
        return True
    return _are_serial_dates(values) or _are_compact_dates(values) or _are_unix_times(words, values)


def _are_serial_dates(values: Array) -> bool:
    """Whether these are a spreadsheet's day numbers at a regular interval."""
    return values.min() >= _FIRST_DAY and values.max() <= _LAST_DAY and _are_regular(values, 31)


def _are_unix_times(words: list[str], values: Array) -> bool:
    if values.min() < _FIRST_SECOND or values.max() > _LAST_SECOND:
        return False
    # A second or two, in nanoseconds, looks just the same.
    if words[-1] == "time" and _DURATION_WORDS.intersection(words):
        return False
    return words[-1] in _MOMENT_WORDS or _are_regular(values, 86_400)


def _are_regular(values: Array, longest_step: float) -> bool:
    if len(values) < 8:
        return False
    steps = np.diff(values)
    usual = np.median(steps)
    return bool(0 < abs(usual) <= longest_step and np.mean(np.isclose(steps, usual)) > 0.7)


def _are_compact_dates(values: Array) -> bool:
    """Whether these are dates written as 20240131."""
    if len(values) < 4 or values.min() < 1900_00_00 or values.max() > 2100_00_00:
        return False
    return bool(
        np.isin(values // 100 % 100, range(1, 13)).all()
        and np.isin(values % 100, range(1, 32)).all()
    )
