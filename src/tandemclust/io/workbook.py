"""Excel and OpenDocument workbooks, parsed by calamine."""

import datetime
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note, list_names
from tandemclust._core.typing import Array
from tandemclust.io.cells import Cells, distinct_names
from tandemclust.io.comments import Comments, Row
from tandemclust.io.extra_rows import COMMENT, EMPTY, records_only
from tandemclust.io.header import HEAD_ROWS, Header, find_header
from tandemclust.io.options import ReadOptions
from tandemclust.io.xlsx import Formula, SheetFiles, unsaved_formula
from tandemclust.schema.frames import as_text
from tandemclust.schema.names import match_names
from tandemclust.schema.spelling import is_missing, is_number_like

# A sheet is taken without asking if it has this many times the numbers, or cells, of any other.
_CLEAR_LEAD = 10


def read_workbook(file: BinaryIO, options: ReadOptions) -> Cells:
    try:
        sheets = SheetFiles(file)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as book:
            name = _choose_sheet(book, sheets, options.sheet)
            grid = _read_sheet(book, sheets, name)
            several = len(book.sheet_names) > 1
        formulas = sheets.formulas_without_values(name)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"The file cannot be opened as a workbook: {error}. If it is a zip archive, unpack it."
        ) from error
    for formula in formulas:
        grid[formula.row - 1 : formula.row, formula.column : formula.column + 1] = None
    head = _text_rows(grid[:HEAD_ROWS])
    if formulas and not any(map(any, head)):
        raise unsaved_formula(formulas[0])
    comments = Comments(head)
    header = find_header(comments.blanked(head, options.header_row), options)
    notes = [Note("sheet", f"The table is on sheet {name}.")] if several else []
    frame = _below(header, grid)
    left_out = _comment_rows(grid, header.first_data_row, comments)
    cells = Cells(frame, [*notes, *header.notes], left_out=left_out)
    cells = records_only(cells, options, is_sheet=True)
    _refuse_formulas(formulas, header, cells, options)
    cells.frame = cells.frame.infer_objects()
    return cells


def _read_sheet(book: CalamineWorkbook, sheets: SheetFiles, name: str) -> Array:
    """The cells from A1 on, with None for an empty one. A merged cell is in each row it spans."""
    sheets.refuse_oversize(name)
    sheet = book.get_sheet_by_name(name, load_merged_cells=sheets.stores_merged_cells)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    grid = np.array([[_plain(cell) for cell in row] for row in rows] or [[]], dtype=object)
    merged = sheet.merged_cell_ranges if sheets.stores_merged_cells else []
    for (top, left), (bottom, _) in merged:
        grid[top : bottom + 1, left : left + 1] = grid[top : top + 1, left : left + 1]
    return grid


def _plain(cell: Any) -> Any:
    if (kind := type(cell)) is float:
        return cell
    if kind is CellError:
        return cell.value if is_missing(cell.value) else "#N/A"
    if kind is datetime.date:
        return datetime.datetime.combine(cell, datetime.time())
    return None if cell == "" else cell


def _text_rows(grid: Array) -> list[Row]:
    return [["" if cell is None else as_text(cell) for cell in row] for row in grid.tolist()]


def _below(header: Header, grid: Array) -> pd.DataFrame:
    index = pd.RangeIndex(header.first_data_row + 1, len(grid) + 1)
    names = distinct_names(header.names)
    return pd.DataFrame(grid[header.first_data_row :], index, names).infer_objects()


def _comment_rows(grid: Array, first: int, comments: Comments) -> dict[int, str]:
    worded = (row for row in range(first, len(grid)) if str(grid[row, 0]).startswith("#"))
    return {row + 1: COMMENT for row in worded if _text_rows(grid[[row]])[0] in comments}


def _refuse_formulas(
    formulas: list[Formula], header: Header, cells: Cells, options: ReadOptions
) -> None:
    """Raise for a formula with no value, unless its row or its column is left out anyway."""
    if not formulas:
        return
    names = cells.frame.columns.tolist()
    unused = set(match_names(options.ignore, names))
    if options.columns:
        unused |= set(names) - set(match_names([*options.columns, *options.ids], names))
    ignored = {at for at, name in enumerate(names) if name in unused}
    for formula in formulas:
        is_title = formula.row <= header.first_data_row and formula.row - 1 != header.row
        is_extra = cells.left_out.get(formula.row, EMPTY) != EMPTY
        if not (is_title or is_extra or formula.column in ignored):
            raise unsaved_formula(formula)


def _choose_sheet(book: CalamineWorkbook, sheets: SheetFiles, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, start=1)}
        if found := (by_number | {name: name for name in names}).get(str(wanted)):
            return found
        raise InputError(f"There is no sheet {wanted!r}. The sheets are: {list_names(names)}.")
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not shown:
        raise InputError("The workbook has no visible sheet of cells. Give --sheet.")
    if len(shown) == 1:
        return shown[0]
    counts = pd.DataFrame([_count(book, sheets, name) for name in shown], shown)
    leaders = {_clear_leader(counts["cells"]), _clear_leader(counts["numbers"])} - {None}
    if len(leaders) > 1 and counts["numbers"].max() < _CLEAR_LEAD:  # Such as a year in a title.
        return str(counts["cells"].idxmax())
    if len(leaders) == 1:
        return str(leaders.pop())
    rivals = counts.index[(counts * _CLEAR_LEAD > counts.max()).any(axis=1)].tolist()
    if not rivals:
        return shown[0]
    raise InputError(f"Several sheets hold a table: {list_names(rivals)}. Give --sheet.")


def _clear_leader(counts: pd.Series) -> str | None:
    rivals = counts.index[counts * _CLEAR_LEAD > counts.max()]
    return rivals[0] if len(rivals) == 1 else None


def _count(book: CalamineWorkbook, sheets: SheetFiles, name: str) -> dict[str, int]:
    """How many cells are filled near the start of the sheet, and how many hold numbers."""
    sheets.refuse_oversize(name)
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=HEAD_ROWS)
    cells = [as_text(cell) for row in rows for cell in row[:100] if cell != ""]
    unsaved = sum(formula.row <= HEAD_ROWS for formula in sheets.formulas_without_values(name))
    return {"cells": len(cells) + unsaved, "numbers": sum(map(is_number_like, cells)) + unsaved}
