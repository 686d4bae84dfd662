"""Leave out the rows that are not records, and say what each of them holds."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tandemclust._core.notes import Note, list_names
from tandemclust._core.typing import Array
from tandemclust.io import totals
from tandemclust.io.cells import Cells, empty_rows, shape_of
from tandemclust.io.options import ReadOptions
from tandemclust.io.sheet_rows import SheetRows
from tandemclust.schema.frames import numeric_columns, tidy_name
from tandemclust.schema.names import is_unnamed

BLANK, EMPTY, COMMENT, NOTE = "blank space", "only empty cells", "a comment", "a note"
ROWS_LEFT_OUT = "rows-left-out"

# Notes are looked for in this many rows at the end, and means with no known label in this many.
_LAST_ROWS = 20
_LAST_OF_DATA = 10


def records_only(
    cells: Cells, options: ReadOptions, *, is_whole: bool = True, is_sheet: bool = False
) -> Cells:
    """The cells without the rows already `left_out`, nor totals, notes and repeated headers.

    An empty row between two records is a record whose values are all missing. A sheet has
    no other way to show a blank line, so there it is one if the records have names.
    """
    frame = _without(cells.frame, cells.left_out)
    extra: dict[int, str] = {}
    if options.footer_rows != 0:
        empty = frame.index[empty_rows(frame)]
        filled = _without(frame, dict.fromkeys(empty, EMPTY))
        if options.footer_rows:
            extra = dict.fromkeys(filled.index[-options.footer_rows :], "the footer")
        elif len(filled):
            found = _find_extra_rows(SheetRows(replace(cells, frame=filled), options), is_whole)
            extra = {filled.index[row]: kind for row, kind in found.items()}
        are_dividers = is_sheet and len(empty) and _has_names(_without(filled, extra))
        blank = empty if are_dividers else _spacers(empty, filled.index, extra)
        extra |= dict.fromkeys(blank, EMPTY)
    left_out = dict(sorted((cells.left_out | extra).items()))
    notes = cells.notes + _describe(left_out)
    return replace(cells, frame=_without(frame, extra), notes=notes, left_out=left_out)


def _without(frame: pd.DataFrame, rows: dict[int, str]) -> pd.DataFrame:
    if not rows:
        return frame
    kept = ~frame.index.isin(list(rows))
    n_kept = int(kept.sum())
    return frame.iloc[:n_kept] if kept[:n_kept].all() else frame[kept]  # A slice copies nothing.


def _spacers(empty: pd.Index, filled: pd.Index, extra: dict[int, str]) -> list[int]:
    """The empty rows that follow the last record, or adjoin a row that is not one."""
    if not len(empty):
        return []
    is_record = np.concatenate([[True], ~filled.isin(list(extra)), [False]])
    before = filled.searchsorted(empty)
    return empty[~(is_record[before] & is_record[before + 1])].tolist()


def _has_names(records: pd.DataFrame) -> bool:
    """Whether each record has a text of its own, or a serial number in front."""
    records = records.dropna(axis=1, how="all").infer_objects()
    for at, is_numeric in enumerate(numeric_columns(records)):
        if is_numeric and at:
            continue
        column = records.iloc[:, at]
        if column.hasnans or not column.is_unique:
            continue
        if is_numeric and column.is_monotonic_increasing and not (column % 1).any():
            return True
        if not is_numeric and pd.api.types.infer_dtype(column) in ("string", "datetime64"):
            return True
    return False


def _describe(kinds: dict[int, str]) -> list[Note]:
    notes = []
    for kind in dict.fromkeys(kinds.values()):
        rows = [str(row) for row in kinds if kinds[row] == kind]
        subject = f"Row {rows[0]} holds" if len(rows) == 1 else f"Rows {list_names(rows)} hold"
        # These two could be records, too.
        advice = " --footer-rows 0 keeps such rows." if kind in (EMPTY, totals.SUMMARY) else ""
        notes.append(Note(ROWS_LEFT_OUT, f"{subject} {kind}, not data.{advice}"))
    return notes


def _find_extra_rows(rows: SheetRows, is_whole: bool) -> dict[int, str]:
    """The position of each row that is not data, with what it holds."""
    extra = dict.fromkeys(_repeated_headers(rows), "the header again")
    extra |= dict.fromkeys(totals.subtotals(rows), totals.TOTALS)
    is_data = np.ones(len(rows), dtype=bool)
    is_data[list(extra)] = False

    closing = len(rows)
    while closing > max(2, len(rows) - _LAST_ROWS) and _may_close(rows, closing - 1):
        closing -= 1
    end = max(0, closing - _LAST_OF_DATA)
    # Each of the last rows is judged against the records above it.
    data = np.flatnonzero(is_data[:end])
    first_summary = None
    for row in (np.flatnonzero(is_data[end:]) + end).tolist():
        kind = _kind_of_last_row(rows, row, data, is_whole, is_closing=row >= closing)
        if not kind and first_summary and rows.filled(row):
            kind = totals.kind_below_summary(rows, row, data, first_summary)
        if not kind:
            data, first_summary = np.append(data, row), None
            continue
        extra[row] = kind
        if kind != NOTE:
            first_summary = first_summary or row
    return extra


def _repeated_headers(rows: SheetRows) -> list[int]:
    """A name among numbers gives a header away. Among words it may be an answer."""
    names = [name for name in rows.worded if name in rows.numeric]
    if not names:
        return [] if rows.numeric else _headers_among_words(rows.frame)
    cells = rows.frame[names[0]]
    spellings = [text for text in cells.unique() if isinstance(text, str) and names[0] in text]
    return [
        row
        for row in np.flatnonzero(cells.isin(spellings)).tolist()
        if not rows.filled(row)
        and 2 * sum(tidy_name(text) == name for name, text in rows.texts(row).items())
        > len(rows.texts(row))
    ]


def _headers_among_words(frame: pd.DataFrame) -> list[int]:
    """The rows that repeat every name, unless each column is a tick box that holds its own."""
    named = [name for name in frame.columns if not is_unnamed(name)]
    if len(named) < 2:
        return []
    is_header = np.ones(len(frame), dtype=bool)
    for name in named:
        cells = frame[name][is_header]
        is_header[is_header] = cells.isin([c for c in cells.unique() if tidy_name(c) == name])
    if not is_header.any() or all(frame[name].nunique() == 1 for name in named):
        return []
    return np.flatnonzero(is_header).tolist()


def _may_close(rows: SheetRows, row: int) -> bool:
    if totals.summary_label(rows, row):
        return True
    if not rows.numeric:
        return len(rows.texts(row)) < 2
    return 2 * len(rows.filled(row)) <= len(rows.numeric)


def _kind_of_last_row(
    rows: SheetRows, row: int, data: Array, is_whole: bool, *, is_closing: bool
) -> str | None:
    """`is_closing` if this row and all below it are sparse, or labelled as summaries."""
    if len(data) < 2:
        return None
    if kind := totals.kind_by_arithmetic(rows, row, data):
        return kind
    is_labelled = rows.filled(row) and totals.summary_label(rows, row)
    if not is_closing:
        return totals.SUMMARY if is_labelled and totals.holds_statistic(rows, row, data) else None
    if is_labelled:
        return totals.kind_by_label(rows, row, data, is_whole=is_whole)
    return NOTE if _is_note(rows, row, data) else None


def _is_note(rows: SheetRows, row: int, data: Array) -> bool:
    """A last row with few values is a record, unless its text reads as a remark."""
    texts = rows.texts(row)
    after_blank = rows.frame.index[row] - rows.frame.index[data[-1]] > 1
    if rows.filled(row) and not after_blank:
        return False
    name, text = next(iter(texts.items()), ("", ""))
    if totals.TOTAL.fullmatch(text) and totals.summary_label(rows, row):
        return True
    if not 0 < len(texts) <= 2 or rows.frame.shape[1] == 1:
        return False
    if re.fullmatch(r"\w[\w./-]*", text) and re.search(r"\d", text):  # A name such as P149b.
        return False
    if name in rows.numeric:
        return set(texts) != rows.numeric and not rows.filled(row)[1:]
    above = rows.texts_above(name, data[-1] + 1)
    if shape_of(text) in set(map(shape_of, above)):
        return False
    is_wordier = len(text.split()) > max((len(cell.split()) for cell in above), default=0) + 1
    return is_wordier or bool(re.search(r":|^\W", text)) or (after_blank and not rows.filled(row))
