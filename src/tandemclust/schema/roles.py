"""Tell measurements from identifiers, dates and text. Files and data frames share these rules."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array
from tandemclust.schema.spelling import MISSING, is_number_like, mostly_numbers

EMPTY, TEXT, DATES, LABELS = "empty", "text", "dates or times", "group labels"
IDENTIFIER, ROW_NUMBERS = "identifier", "row numbers"
# Columns listed under this key of a frame's `attrs` are measurements, whatever they look like.
MEASURED = "measurements"
# A column is judged on this many of its cells.
SAMPLE_CELLS = 1000
_GLANCE = 12

_DATE_LIKE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b|\d\d?:\d\d|\d\d?[- ]\w{3,9}[- ]\d{2,4}$")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
_UNNAMED = re.compile(r"(column \d+)?")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+|#")
_ZERO_PADDED = re.compile(r"0\d+")

# What the words in the name of a column of whole numbers say about it.
_ID_WORDS = {"id", "uid", "key", "code", "zip", "zipcode", "postcode", "phone", "sku", "isbn"}
_ID_WORDS_IF_DISTINCT = {"no", "nr", "num", "number", "nummer", "#", "ref", "serial"}
_ID_NAMES_IF_DISTINCT = {"index", "idx", "row", "record", "case", "obs", "unnamed 0", "account"}
_ID_NAMES = {"sample", "specimen", "subject", "patient", "participant", "customer", "station"}
_LABEL_NAMES = {"class", "label", "group", "cluster", "target", "category", "type", "species"}
_DATE_WORDS = {"date", "datum", "datetime", "timestamp"}
_CALENDAR_RANGES = {"year": (1000, 2200), "month": (1, 12), "day": (1, 31)}
_MOMENT_WORDS = {"time", "ts", "at", "epoch", "created", "updated"}
_DURATION_WORDS = {"elapsed", "cpu", "wall", "run", "response", "execution", "total", "mean"}
# The names that pandas gives to an index when it makes a column of it.
_SAVED_INDEX = re.compile(r"index|level_0|Unnamed: 0(\.\d+)?|__index_level_\d+__")
_TELLING_WORDS = _ID_WORDS.union(
    _ID_WORDS_IF_DISTINCT, _ID_NAMES_IF_DISTINCT, _ID_NAMES, _LABEL_NAMES, _CALENDAR_RANGES
)
# 1982 to 2050 as a spreadsheet's day numbers, and 2001 to 2049 as Unix seconds.
_FIRST_DAY, _LAST_DAY = 30_000, 55_000
_FIRST_SECOND, _LAST_SECOND = 1e9, 2.5e9


def columns_to_set_aside(frame: pd.DataFrame, measured: Collection[Any] = ()) -> dict[Any, str]:
    """The columns that are not measurements, each with the reason. `measured` are not judged."""
    names = frame.columns.tolist()
    labels = list(map(str, names))
    # pandas and R save their row labels in front, under no name.
    if labels[:1] in ([""], ["column 1"]) and not all(map(is_unnamed, labels)):
        labels[0] = "level_0"
    reasons = {
        names[at]: _reason(labels[at], frame.iloc[:, at])
        for at in _doubtful(frame, labels)
        if names[at] not in measured
    }
    # One shuffled numbering identifies the rows; several are ranks, which are measurements.
    ranks = [name for name, reason in reasons.items() if reason == "shuffled"]
    for name in ranks:
        reasons[name] = IDENTIFIER if len(ranks) == 1 else None
    return {name: reason for name, reason in reasons.items() if reason}


def from_polars(frame: Any) -> pd.DataFrame:
    """A polars frame as a pandas one. polars's own conversion needs pyarrow."""
    return pd.DataFrame(
        {
            column.name: pd.Categorical(column.to_numpy())
            if hasattr(column.dtype, "categories")
            else column.to_numpy()
            for column in frame.get_columns()
        }
    )


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's type is one of numbers, which true and false are not."""
    return column.dtype.kind in "fiu"


def numeric_columns(frame: pd.DataFrame) -> Array:
    """`holds_numbers` for each column."""
    return np.array([dtype.kind in "fiu" for dtype in frame.dtypes.tolist()], dtype=bool)


def is_unnamed(name: str) -> bool:
    """Whether this is what stands in for a blank name."""
    return _UNNAMED.fullmatch(name) is not None


def _doubtful(frame: pd.DataFrame, names: list[str]) -> list[int]:
    """The positions of the columns that need a closer look. A wide table has too many for all."""
    numeric = numeric_columns(frame)
    is_long = len(frame) > SAMPLE_CELLS
    top = frame.iloc[:SAMPLE_CELLS] if is_long else frame
    values = (top if numeric.all() else top.iloc[:, numeric]).to_numpy(np.float64, na_value=np.nan)
    whole = ~(values[:_GLANCE] > np.floor(values[:_GLANCE])).any(axis=0)
    values = values[:, whole]
    plain = ~_may_count_rows(values) & (np.fmin.reduce(values, initial=np.inf) < _FIRST_DAY)
    if is_long:  # The first values of a column with gaps reach below these rows.
        plain &= ~np.isnan(values).any(axis=0)
    doubtful = ~numeric
    for at, is_plain in zip(np.flatnonzero(numeric)[whole], plain, strict=True):
        doubtful[at] = not is_plain or _is_telling(names[at])
    return [at for at, name in enumerate(names) if doubtful[at] or _names_a_date(name)]


def _is_telling(name: str) -> bool:
    words = _words(name)
    return words[0] == "id" or words[-1] in _TELLING_WORDS or bool(_SAVED_INDEX.fullmatch(name))


def _names_a_date(name: str) -> bool:
    if "dat" not in name.lower() and "stamp" not in name.lower():
        return False
    words = _words(name)
    return words[-1] in _DATE_WORDS and "to" not in words


def _reason(name: str, column: pd.Series) -> str | None:
    if column.dtype.kind in "mM":
        return DATES
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
        return LABELS
    if holds_numbers(column):
        values = _first_values(column)
        return _reason_for_numbers(name, values) if len(values) else EMPTY
    return _reason_for_text(name, column)


def _first_values(column: pd.Series) -> Array:
    values = column.iloc[:SAMPLE_CELLS].to_numpy(dtype=np.float64, na_value=np.nan)
    if np.isnan(values).any():
        return column.dropna().iloc[:SAMPLE_CELLS].to_numpy(dtype=np.float64)
    return values


def _reason_for_text(name: str, column: pd.Series) -> str | None:
    present = column.dropna()
    # The kind of column is judged all the way down; a numbering shows only in adjacent rows.
    cells = _filled(present.iloc[:: max(1, len(present) // SAMPLE_CELLS)]) or _filled(present)
    if not cells:
        return EMPTY
    # Readings of which most are one word, such as "ND", are still readings.
    distinct = set(cells)
    fractions = sum(_FRACTION.fullmatch(cell) is not None for cell in distinct)
    if not mostly_numbers(cells) and (fractions < 3 or 2 * fractions <= len(distinct)):
        if 2 * sum(_DATE_LIKE.match(cell) is not None for cell in cells) > len(cells):
            return DATES
        return (
            IDENTIFIER if len(distinct) == len(cells) and 2 * len(present) > len(column) else TEXT
        )
    first = _filled(present.iloc[:SAMPLE_CELLS]) or cells
    numbers = [cell for cell in first if is_number_like(cell)]
    if all(map(str.isdigit, numbers)) and any(map(_ZERO_PADDED.fullmatch, numbers + cells)):
        return IDENTIFIER
    values = pd.to_numeric(np.array(numbers, dtype=object), errors="coerce").astype(np.float64)
    return None if np.isnan(values).any() or not numbers else _reason_for_numbers(name, values)


def _filled(column: pd.Series) -> list[str]:
    cells = (str(cell).strip() for cell in column.tolist())
    return [cell for cell in cells if cell.lower() not in MISSING]


def _words(name: str) -> list[str]:
    return _WORD.findall(_CAMEL_HUMP.sub(" ", name).lower()) or [""]


def _reason_for_numbers(name: str, values: Array) -> str | None:
    words = _words(name)
    phrase = " ".join(words)
    if _names_a_date(name) and values.min() > 10_000:
        return DATES
    if _are_serial_dates(values) or _are_compact_dates(values) or _are_unix_times(words, values):
        return DATES
    if (values != np.floor(values)).any() or np.isinf(values).any() or "rank" in words:
        return None
    low, high = _CALENDAR_RANGES.get(phrase, (np.inf, np.inf))
    if low <= values.min() and values.max() <= high:
        return DATES
    if phrase in _LABEL_NAMES:
        return LABELS
    distinct = len(np.unique(values)) == len(values)
    if _named_as_identifier(words, distinct=distinct):
        return IDENTIFIER
    numbering = _numbering(values, distinct=distinct)
    return numbering or (ROW_NUMBERS if _SAVED_INDEX.fullmatch(name) else None)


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


def _named_as_identifier(words: list[str], *, distinct: bool) -> bool:
    phrase = " ".join(words)
    if "of" in words or "per" in words:  # "lines of code"
        return False
    if words[0] == "id" or words[-1] in _ID_WORDS or phrase in _ID_NAMES:
        return True
    if words[-1] in _ID_WORDS_IF_DISTINCT and words[0] in _ID_NAMES:
        return True
    return distinct and (words[-1] in _ID_WORDS_IF_DISTINCT or phrase in _ID_NAMES_IF_DISTINCT)


def _may_count_rows(values: Array) -> Array:
    """Whether each column's whole numbers lie so close that a measurement would repeat more."""
    with np.errstate(invalid="ignore"):
        gaps = np.diff(np.sort(values, axis=0), axis=0)
    ties, neighbours = (np.count_nonzero(gaps == size, axis=0) for size in (0, 1))
    # A measurement has about one tie for every two pairs of neighbouring values, or more.
    return (neighbours >= 20 + 25 * ties) | ((neighbours >= 7) & ~(abs(gaps - 1) > 0).any(axis=0))


def _numbering(values: Array, *, distinct: bool) -> str | None:
    if _may_count_rows(values):
        steps = np.diff(values)
        if (steps >= 0).all() or (steps == -1).all():
            return ROW_NUMBERS
        return "shuffled" if len(values) > 20 else None
    same_length = len(str(int(values.min()))) == len(str(int(values.max())))
    rounded = not (values % 1000).any() and values.max() < 1e15  # Sums of money, such as GDP.
    return IDENTIFIER if values.min() >= 1e11 and same_length and distinct and not rounded else None
