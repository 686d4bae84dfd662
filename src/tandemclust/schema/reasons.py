"""Tell numbers that measure something from identifiers, dates and text."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from tandemclust._core.typing import Array
from tandemclust.schema import names
from tandemclust.schema.dates import DATE_LIKE, are_dates
from tandemclust.schema.frames import SAMPLE_CELLS, holds_numbers, numeric_columns
from tandemclust.schema.identifiers import (
    SMALLEST_CODE,
    are_codes,
    have_one_length,
    may_count_rows,
    numbers_subjects,
)
from tandemclust.schema.levels import is_band, ordered_levels
from tandemclust.schema.numbers import Notation, likely_values
from tandemclust.schema.spelling import MISSING, mostly_numbers

EMPTY, TEXT, DATES, LABELS = "empty", "text", "dates or times", "group labels"
IDENTIFIER, ROW_NUMBERS, NESTED = "identifier", "row numbers", "lists or records"
JOTTINGS = "unnamed and mostly empty"
_SHUFFLED = "shuffled"
_GLANCE = 12
# With fewer values, a column named "station" or "site id" is a category.
FEWEST_SUBJECTS = 10

_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
_ZERO_PADDED = re.compile(r"0\d+")


def columns_to_set_aside(
    frame: pd.DataFrame, settled: Collection[str] = (), missing: Collection[str] = ()
) -> dict[str, str]:
    """The columns that do not hold measurements, each with the reason.

    The `settled` ones are not judged. `missing` adds spellings of a missing cell.
    """
    own = frame.columns.tolist()
    labels = list(own)
    has_names = not all(map(names.is_unnamed, own))
    # pandas and R save their row labels in front, under no name.
    if has_names and own[0] in ("", "column 1"):
        labels[0] = "level_0"
    reasons = {
        own[at]: _reason(labels[at], _without(frame.iloc[:, at], missing))
        for at in _doubtful(frame, labels)
        if own[at] not in settled
    }
    # One shuffled numbering identifies the rows; several are ranks, which are measurements.
    ranks = [name for name, reason in reasons.items() if reason == _SHUFFLED]
    reasons |= dict.fromkeys(ranks, IDENTIFIER if len(ranks) == 1 else None)
    # A few numbers under no name are sums jotted beside the table.
    unnamed = [n for n in own if names.is_unnamed(n) and not reasons.get(n) and n not in settled]
    if unnamed:
        counts = frame[unnamed].count()
        reasons |= dict.fromkeys(counts.index[4 * counts < len(frame)], JOTTINGS)
    return {name: reason for name, reason in reasons.items() if reason}


def holds_words(column: pd.Series, missing: Collection[str] = ()) -> bool:
    """Whether the column's cells are levels or text, and not numbers however written."""
    if holds_numbers(column):
        return False
    return _is_labelled(column) or not _are_numbers(spread_cells(_without(column, missing)))


def spread_cells(column: pd.Series) -> list[str]:
    """Some filled cells as text, from all the way down the column."""
    if (step := len(column) // SAMPLE_CELLS) < 2:
        return _filled(column)
    cells = _filled(column.iloc[::step])
    return cells if len(cells) >= 100 else _filled(column.dropna())[:SAMPLE_CELLS]


def _doubtful(frame: pd.DataFrame, labels: list[str]) -> list[int]:
    """The positions of the columns that need a closer look. A wide table has too many for all."""
    numeric = numeric_columns(frame)
    is_long = len(frame) > SAMPLE_CELLS
    top = frame.iloc[:SAMPLE_CELLS] if is_long else frame
    values = (top if numeric.all() else top.iloc[:, numeric]).to_numpy(np.float64, na_value=np.nan)
    doubtful = ~numeric
    if (whole := ~(values[:_GLANCE] > np.floor(values[:_GLANCE])).any(axis=0)).any():
        values = values[:, whole]
        lowest = np.fmin.reduce(values, initial=np.inf)
        plain = ~may_count_rows(values, or_subjects=True) & (lowest < SMALLEST_CODE / 10)
        if is_long:  # The first values of a column with missing cells reach below these rows.
            plain &= ~np.isnan(values).any(axis=0)
        for at, is_plain in zip(np.flatnonzero(numeric)[whole], plain, strict=True):
            doubtful[at] = not is_plain or names.is_telling(labels[at])
    return [
        at
        for at, (name, is_doubtful) in enumerate(zip(labels, doubtful.tolist(), strict=True))
        if is_doubtful or "dat" in name.lower() or "stamp" in name.lower()
    ]


def _without(column: pd.Series, missing: Collection[str]) -> pd.Series:
    if not missing or holds_numbers(column) or _is_labelled(column):
        return column
    given = Notation(missing=[*missing]).missing_texts(str(column.name))
    return column.mask(column.astype(str).str.strip().str.lower().isin(given))


def _is_labelled(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b"


def _reason(name: str, column: pd.Series) -> str | None:
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return DATES
    if _is_labelled(column):
        return LABELS
    if column.dtype.kind == "c":
        return "complex numbers"
    if holds_numbers(column):
        values = _first_cells(column).to_numpy(np.float64)
        if not len(values):
            return EMPTY
        # Huge floats are all whole. Only missing cells turn a column of long codes into floats.
        is_huge = column.dtype.kind == "f" and values.max() > (2**64 if column.hasnans else 2**53)
        return None if is_huge else _reason_for_numbers(name, values)
    if not (cells := spread_cells(column)):
        return EMPTY
    if cells[0].startswith(("[", "{", "(")) and is_list_like(_first_cells(column).iloc[0]):
        return NESTED
    if _are_numbers(cells):
        # The kind of column is judged all the way down; a numbering shows only in adjacent rows.
        return _reason_for_written_numbers(name, _filled(_first_cells(column)) or cells)
    n_distinct = len(set(cells))
    dated = {cell for cell in set(cells) if DATE_LIKE.match(cell)}
    if dated and 2 * sum(cell in dated for cell in cells) > len(cells):
        return DATES
    if n_distinct == len(cells) and 2 * column.count() > len(column):
        return IDENTIFIER
    is_named = n_distinct >= FEWEST_SUBJECTS and names.names_an_identifier(name, distinct=False)
    return IDENTIFIER if is_named and names.names_a_subject(name) else TEXT


def _first_cells(column: pd.Series) -> pd.Series:
    first = column.iloc[:SAMPLE_CELLS]
    return column.dropna().iloc[:SAMPLE_CELLS] if first.hasnans else first


def _filled(column: pd.Series) -> list[str]:
    # NaN, None and pandas's NA all print as spellings of a missing cell.
    cells = (str(cell).strip() for cell in column.tolist() if cell is not pd.NaT)
    return [cell for cell in cells if cell.lower() not in MISSING]


def _are_numbers(cells: list[str]) -> bool:
    distinct = set(cells)
    if not re.search(r"\d|(?i:\binf)", " ".join(distinct)):
        return not cells
    if len(distinct) <= 12 and any(map(is_band, distinct)) and ordered_levels(distinct):
        return False
    # Readings of which most are one word, such as "ND", are still readings.
    fractions = sum(_FRACTION.fullmatch(cell) is not None for cell in distinct)
    return (fractions >= 3 and 2 * fractions > len(distinct)) or mostly_numbers(cells)


def _reason_for_written_numbers(name: str, cells: list[str]) -> str | None:
    values = likely_values(cells)
    if not len(values := values[~np.isnan(values)]):
        return None
    reason = _reason_for_numbers(name, values)
    if reason in (None, _SHUFFLED) and (padded := list(filter(_ZERO_PADDED.fullmatch, cells))):
        # Instruments pad their readings too, but those are short and recur.
        is_code = len(set(cells)) == len(cells) or len(padded[0]) >= len(str(SMALLEST_CODE))
        return IDENTIFIER if is_code and not (values % 1).any() else reason
    return reason


def _reason_for_numbers(name: str, values: Array) -> str | None:
    words = names.words_of(name)
    if np.isinf(values).any():
        return None
    if are_dates(words, values):
        return DATES
    if (values % 1).any() or "rank" in words:
        return None
    n_distinct = len(np.unique(values))
    if names.names_a_class(name, answers=n_distinct == 2) and _may_be_classes(words, n_distinct):
        return LABELS
    if names.names_an_identifier(name, distinct=n_distinct == len(values)):
        return IDENTIFIER
    if may_count_rows(values):
        steps = np.diff(values)
        if (steps >= 0).all() or (steps == -1).all():
            return ROW_NUMBERS
        if len(values) > 20:
            return _SHUFFLED
    if names.SAVED_INDEX.fullmatch(name):
        return ROW_NUMBERS
    is_hinted = (
        names.ends_as_identifier(name) and values.min() >= 1000 and have_one_length(values, 0.9)
    )
    is_code = not names.names_an_amount(name) and are_codes(values)
    return IDENTIFIER if is_hinted or is_code or numbers_subjects(values) else None


def _may_be_classes(words: list[str], n_distinct: int) -> bool:
    """An outcome with many values, such as a count of survivors, is a measurement."""
    return n_distinct <= 20 or not {"outcome", "survived", "churn", "churned"}.intersection(words)
