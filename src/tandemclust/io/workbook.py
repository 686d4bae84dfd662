"""Excel and OpenDocument workbooks, parsed by calamine."""

import re
import zipfile
import zlib
from typing import BinaryIO

import pandas as pd
from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum

from tandemclust._core.errors import InputError
from tandemclust.io.cells import Cells, as_text, distinct_names, empty_rows
from tandemclust.io.header import HEAD_ROWS, find_header
from tandemclust.io.options import MAX_SHEET_BYTES, MAX_SHEET_CELLS, ReadOptions, refuse_above
from tandemclust.io.roles import list_names
from tandemclust.schema.spelling import is_number_like

_SAVE_AS_CSV = "Save the table as CSV."
# A sheet is taken without asking if it has this many times the numbers of any other.
_CLEAR_LEAD = 10


def read_workbook(file: BinaryIO, options: ReadOptions) -> Cells:
    try:
        _refuse_oversize(file)
        file.seek(0)
        with pd.ExcelFile(file, engine="calamine") as book:
            name = _choose_sheet(book, options.sheet)
            sheet = _read_sheet(book, name)
            notes = [f"The table is on sheet {name}."] if len(book.sheet_names) > 1 else []
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"The file cannot be opened as a workbook: {error}. If it is a zip archive, unpack it."
        ) from error
    header = find_header(_text_rows(sheet), options.header_row)
    frame = sheet.iloc[header.first_data_row :].set_axis(distinct_names(header.names), axis=1)
    frame.index += 1
    frame = frame.where(frame != "", None).infer_objects()
    return Cells(frame.drop(index=frame.index[empty_rows(frame)]), notes + header.notes)


def _read_sheet(book: pd.ExcelFile, name: str, n_rows: int | None = None) -> pd.DataFrame:
    return pd.read_excel(book, name, header=None, dtype=object, na_filter=False, nrows=n_rows)


def _text_rows(sheet: pd.DataFrame) -> list[list[str]]:
    return [list(map(as_text, row)) for row in sheet.iloc[:HEAD_ROWS].to_numpy().tolist()]


def _refuse_oversize(file: BinaryIO) -> None:
    """calamine holds a sheet as a full rectangle, so its size is checked before it is opened."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        size = sum(entry.file_size for entry in archive.infolist())
        refuse_above(MAX_SHEET_BYTES, size, "bytes when unpacked", _SAVE_AS_CSV)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as sheet:
                    start = sheet.read(4096)
                if corner := re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', start):
                    letters = enumerate(reversed(corner[1]))
                    width = sum((letter - 64) * 26**place for place, letter in letters)
                    refuse_above(MAX_SHEET_CELLS, width * int(corner[2]), "cells", _SAVE_AS_CSV)


def _choose_sheet(book: pd.ExcelFile, wanted: str | None) -> str:
    names = book.sheet_names
    if wanted is not None:
        by_number = {str(number): name for number, name in enumerate(names, start=1)}
        if found := (by_number | {name: name for name in names}).get(str(wanted)):
            return found
        raise InputError(f"There is no sheet {wanted!r}. The sheets are: {list_names(names)}.")
    shown = [
        sheet.name
        for sheet in book.book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not shown:
        raise InputError("The workbook has no visible sheet of cells. Give --sheet.")
    if len(shown) == 1:
        return shown[0]
    counts = {name: _count_numbers(book, name) for name in shown}
    best = max(shown, key=counts.__getitem__)
    rivals = [name for name in shown if counts[name] * _CLEAR_LEAD > counts[best]]
    if len(rivals) > 1:
        raise InputError(f"Several sheets hold numbers: {list_names(rivals)}. Give --sheet.")
    return best


def _count_numbers(book: pd.ExcelFile, name: str) -> int:
    rows = _text_rows(_read_sheet(book, name, HEAD_ROWS))
    return sum(is_number_like(cell) for row in rows for cell in row[:100])
