"""Tell measurements from identifiers, dates and text. Files and data frames share these rules."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._errors import InputError
from tandemclust._typing import Array

EMPTY, TEXT, DATES, LABELS = "empty", "text", "dates or times", "group labels"
IDENTIFIER, ROW_NUMBERS = "identifier", "row numbers"
# Columns listed under this key of a frame's `attrs` are measurements, whatever they look like.
MEASURED = "measurements"
# A column is judged on this many of its cells.
SAMPLE_CELLS = 1000
_GLANCE = 12

# Spellings of a missing cell, in lower case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "\\n", "none", "missing"}
    | {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "?", "n.d.", "k.a."}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Digits with their marks, in any country's style. Dates such as 31.01.2024 do not match.
DIGITS = (
    r"(?:\d+[.,]?\d*|[.,]\d+|\d{1,3}(?:[.,'\u2019\s]\d{3}|,\d\d(?=,))+(?:[.,]\d*)?)"
    r"(?:[eE][-+]?\d+)?"
)
UNIT = r"[%‰$€£¥₹]|°[CF]?|[mck]?[mgl]|m?s|(?<=\s)(?![A-Z][a-z]{2})[^\W\d_][\w/]{0,5}"
_NUMBER_LIKE = re.compile(
    rf"[<>≤≥~]?\s?[-+\u2212(]?(?:[$€£¥₹]\s?[-\u2212]?)?(?:{DIGITS}|[Ii]nf(?:inity)?)"
    rf"[-)]?(?:\s?(?P<unit>{UNIT}))?\)?"
)
_DATE_LIKE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b|\d\d?:\d\d|\d\d?[- ]\w{3,9}[- ]\d{2,4}$")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
_ZERO_PADDED = re.compile(r"0\d+")

# What the words in the name of a column of whole numbers say about it.
_ID_WORDS = {"id", "uid", "key", "code", "zip", "zipcode", "postcode", "phone", "sku", "isbn"}
_ID_WORDS_IF_DISTINCT = {"no", "nr", "num", "number", "nummer", "#", "ref", "serial"}
_ID_NAMES_IF_DISTINCT = {"index", "idx", "row", "record", "case", "obs", "unnamed 0", "account"}
_ID_NAMES = {"sample", "specimen", "subject", "patient", "participant", "customer", "station"}
_LABEL_NAMES = {"class", "label", "group", "cluster", "target", "category", "type", "species"}
_DATE_WORDS = {"date", "datum", "datetime", "timestamp"}
_CALENDAR_RANGES = {"year": (1000, 2200), "month": (1, 12), "day": (1, 31)}


def columns_to_set_aside(frame: pd.DataFrame, measured: Collection[Any] = ()) -> dict[Any, str]:
    """The columns that are not measurements, each with the reason. `measured` are not judged."""
    top = frame.iloc[:_GLANCE].to_numpy(dtype=object).T.tolist()
    reasons = {
        name: _reason(str(name), frame[name])
        for name, dtype, cells in zip(frame.columns.tolist(), frame.dtypes, top, strict=True)
        if name not in measured and not _plainly_measured(str(name), dtype, cells)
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


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number_like(cell: str) -> bool:
    """Whether the text is meant as a number, even one such as "<0.5" that has no value."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def mostly_numbers(cells: list[str]) -> bool:
    """Whether at least half of the cells are numbers, bare or with the commonest unit."""
    units = [match["unit"] for match in map(_NUMBER_LIKE.fullmatch, cells) if match]
    commonest = max(map(units.count, set(units) - {None}), default=0)
    return bool(units) and 2 * (units.count(None) + commonest) >= len(cells)


def plain_numbers(column: pd.Series, place: Callable[[int], str]) -> Array:
    """A column of numbers or their plain spellings as floats. `place` words a row's position."""
    if column.dtype.kind in "fiub":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    cells = column.astype(object)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=np.float64, na_value=np.nan)
    for row in np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy()):
        if not is_missing(cell := str(cells.iloc[row])):
            raise InputError(
                f"The value in {place(int(row))}, column {column.name}, is {cell!r}, not a number."
            )
    return numbers


def _plainly_measured(name: str, dtype: Any, cells: list[Any]) -> bool:
    """Most columns start with fractions, and a wide table has too many for a closer look."""
    if "dat" in name.lower() or "stamp" in name.lower() or dtype.kind not in "fO":
        return False
    if dtype.kind == "f":
        return any(type(cell) is float and 0 < cell % 1 < 1 for cell in cells)
    fractions = sum(type(cell) is str and _FRACTION.fullmatch(cell) is not None for cell in cells)
    return 4 * fractions > 3 * _GLANCE and not isinstance(dtype, pd.CategoricalDtype)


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
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+|#", spaced.lower()) or [""]


def _reason_for_numbers(name: str, values: Array) -> str | None:
    words = _words(name)
    phrase = " ".join(words)
    if words[-1] in _DATE_WORDS and "to" not in words and values.min() > 10_000:
        return DATES
    if _are_serial_dates(values) or _are_compact_dates(values):
        return DATES
    if (values != np.floor(values)).any() or np.isinf(values).any() or "rank" in words:
        return None
    low, high = _CALENDAR_RANGES.get(phrase, (np.inf, np.inf))
    if low <= values.min() and values.max() <= high:
        return DATES
    if phrase in _LABEL_NAMES:
        return LABELS
    if _named_as_identifier(words, distinct=len(np.unique(values)) == len(values)):
        return IDENTIFIER
    return _numbering(values)


def _are_serial_dates(values: Array) -> bool:
    """Whether these are a spreadsheet's day numbers, from 1982 to 2050, at a regular interval."""
    if len(values) < 8 or values.min() < 30_000 or values.max() > 55_000:
        return False
    steps = np.diff(values)
    usual = np.median(steps)
    return bool(0 < abs(usual) <= 31 and np.mean(np.isclose(steps, usual)) > 0.7)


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


def _numbering(values: Array) -> str | None:
    """Whether whole numbers count the rows, which shows in how seldom they repeat."""
    steps = np.diff(values)
    if len(values) >= 8 and ((steps == 1).all() or (steps == -1).all()):
        return ROW_NUMBERS
    gaps = np.diff(np.sort(values))
    ties, neighbours = np.count_nonzero(gaps == 0), np.count_nonzero(gaps == 1)
    # A measurement has about one tie for every two pairs of neighbouring values, or more.
    if neighbours >= 20 + 25 * ties:
        return ROW_NUMBERS if (steps >= 0).all() else "shuffled"
    same_length = len(str(int(values.min()))) == len(str(int(values.max())))
    return IDENTIFIER if values.min() >= 1e11 and same_length and not ties else None
