"""A workbook in which text stays text."""

import datetime
import math
from collections.abc import Mapping
from decimal import Decimal
from io import BytesIO
from typing import Any

import pandas as pd

from tandemclust._core.errors import InputError

MAX_ROWS = 1_048_575  # Below the header.
MAX_COLUMNS = 16_384
MAX_CHARACTERS = 32_767

_DIGITS = 15  # Excel rounds longer numbers.
_WIDTHS = (10, 40)
_FIRST_DAY = datetime.datetime(1900, 3, 1)  # Excel's calendar is wrong before it.


def refuse_too_large(frame: pd.DataFrame, n_added_columns: int = 0, n_rows: int = 0) -> None:
    """Raise if a sheet could not hold the frame with more columns, or `n_rows` like it."""
    texts = (cells for _, cells in frame.select_dtypes(exclude="number").items())
    longest = max((len(str(cell)) for cells in texts for cell in cells.tolist()), default=0)
    for amount, limit, what in (
        (max(len(frame), n_rows), MAX_ROWS, "rows"),
        (frame.shape[1] + n_added_columns, MAX_COLUMNS, "columns"),
        (longest, MAX_CHARACTERS, "characters in one cell"),
    ):
        if amount > limit:
            raise InputError(
                f"The workbook would need {amount:,} {what}, and Excel's limit is {limit:,}. "
                "Leave out --xlsx: labels.csv and profiles.csv have no limit."
            )


def workbook_bytes(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    """An .xlsx file with a sheet for each frame, without its index."""
    import xlsxwriter

    content = BytesIO()
    with xlsxwriter.Workbook(content, {"constant_memory": True, "use_zip64": True}) as book:
        bold = book.add_format({"bold": True})
        day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{t}"}) for t in ("", " hh:mm:ss"))
        for title, frame in sheets.items():
            refuse_too_large(frame)
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for column, (name, cells) in enumerate(frame.items()):
                longest = max(len(str(cell)) for cell in [name, *cells.iloc[:20]])
                sheet.set_column(column, column, min(max(longest + 2, _WIDTHS[0]), _WIDTHS[1]))
                _write_text(sheet, 0, column, str(name), bold)
            for row, cells in enumerate(frame.itertuples(index=False, name=None), start=1):
                for column, cell in enumerate(cells):
                    _write_cell(sheet, row, column, cell, day, moment)
    return content.getvalue()


def _write_cell(sheet: Any, row: int, column: int, cell: Any, day: Any, moment: Any) -> None:
    # Never `sheet.write`, which takes some texts for formulas or links.
    if isinstance(cell, float) and math.isfinite(cell):
        sheet.write_number(row, column, cell)
    elif pd.isna(cell) is True:
        pass
    elif pd.api.types.is_bool(cell):
        sheet.write_boolean(row, column, bool(cell))
    elif pd.api.types.is_integer(cell) and abs(int(cell)) < 10**_DIGITS:
        sheet.write_number(row, column, int(cell))
    elif isinstance(cell, Decimal) and len(cell.as_tuple().digits) <= _DIGITS:
        sheet.write_number(row, column, float(cell))
    elif isinstance(cell, datetime.datetime) and not cell.tzinfo and cell >= _FIRST_DAY:
        sheet.write_datetime(row, column, cell, day if cell.time() == datetime.time() else moment)
    elif type(cell) is datetime.date and cell >= _FIRST_DAY.date():
        sheet.write_datetime(row, column, cell, day)
    else:
        _write_text(sheet, row, column, str(cell))


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> None:
    if text.startswith("<r>"):  # XlsxWriter 3.2.0 would take it whole for its own markup.
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, column, text, *style)
