"""CSV in which text stays text, whether a spreadsheet splits it at commas or at semicolons."""

import re
from typing import Any

import numpy as np
import pandas as pd

# Without this mark, Excel reads UTF-8 as the local code page.
EXCEL_ENCODING = "utf-8-sig"

_NEEDS_CARE = re.compile(r'[-=+@",;\t\r\n]')
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_FORMULA = re.compile(r"\s*[-=+@].|\t|\r", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"\s*[-+][\d.,]+([eE][-+]?\d+)?")
# A spreadsheet that splits at semicolons takes no heed of a quote in the middle of a line. What
# it then cuts out is a formula unless it is a number or is left with an odd quote.
_CUT_OUT_FORMULA = re.compile(
    r"""(?: ; (?!\ *[-+][\d.,]*[;\r\n]) | [\r\n] (?!\ *[-+](?:[\d.,\n]|inf)) )
        (?= \ *[-=+@] (?: [^;"\r\n] | "[^;"\r\n]*" )+ [;\r\n] )""",
    re.VERBOSE,
)
_ROWS_AT_ONCE = 20_000


def csv_text(frame: pd.DataFrame, *, header: bool = True, digits: int | None = None) -> str:
    """The frame as CSV without its index. Floats are exact, or have `digits` significant digits.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    lines = [",".join(_field(str(name)) for name in frame.columns) + "\n"] if header else []
    float_format = f"%.{digits}g" if digits else "%r"
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        block = frame.iloc[start : start + _ROWS_AT_ONCE]
        formats = []
        cells: list[Any] = [None] * block.size
        for position, (_, column) in enumerate(block.items()):
            form, cells[position :: block.shape[1]] = _formatted(column, float_format)
            formats.append(form)
        # One formatting call for the block is several times faster than DataFrame.to_csv.
        lines.append((",".join(formats) + "\n") * len(block) % tuple(cells))
    text = "".join(lines)
    return _CUT_OUT_FORMULA.sub(r"\g<0>'", text) if '"' in text else text


def _formatted(column: pd.Series, float_format: str) -> tuple[str, list[Any]]:
    form = float_format if column.dtype.kind == "f" else "%s"
    cells, missing = column.tolist(), np.flatnonzero(column.isna())
    if column.dtype.kind in "fiub" and not len(missing):
        return form, cells
    for row in missing:
        cells[row] = None
    if len(missing) or pd.api.types.infer_dtype(column) != "string":
        cells = ["" if cell is None else form % (cell,) for cell in cells]
    if not _NEEDS_CARE.search("".join(cells)):
        return "%s", cells
    return "%s", [_field(text) if _NEEDS_CARE.search(text) else text for text in cells]


def _field(text: str) -> str:
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
