"""CSV and its relatives, parsed by pandas."""

import io
import re
import warnings
from collections.abc import Iterator
from itertools import compress, islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.io.cells import Cells, empty_rows
from tandemclust.io.comments import with_short_comments
from tandemclust.io.dialect import decoded, split_rows
from tandemclust.io.header import HEAD_ROWS
from tandemclust.io.layout import COMMON_GAPS, TextLayout, too_many_fields

_MANY_COLUMNS = 1000


def read_text(file: BinaryIO, layout: TextLayout, first_row: int = 0) -> Cells:
    """The cells of a whole file, or of a later piece of it that has `first_row` rows above it."""
    n_above = 0 if first_row else layout.first_data_row
    file = with_short_comments(file, layout.encoding, layout.separator, len(layout.names), n_above)
    texts = {name for name in layout.names if name not in layout.numeric}
    # pandas is quicker when it finds for itself that a column is text, but a long run of digits
    # in one would lose its spelling.
    frame = _parse(file, layout, first_row, texts - layout.wordy)
    if any(pd.api.types.infer_dtype(frame[name]) != "string" for name in layout.wordy):
        frame = _parse(file, layout, first_row, texts)
    for name, dtype in zip(layout.names, frame.dtypes.tolist(), strict=True):
        if dtype.kind == "b":
            frame[name] = frame[name].astype(str)
    short_rows = _short_rows(file, layout, frame, n_above)
    if len(empty := empty_rows(frame)):
        # A row of gaps that are spelled out, such as NA,NA, is data.
        rows = _rows_as_typed(file, layout, n_above, np.bincount(empty, minlength=len(frame)) > 0)
        spelled = list(compress(empty, ["".join(row).strip() for row in rows]))
        frame = frame.drop(index=frame.index[np.setdiff1d(empty, spelled).astype(int)])
    return Cells(
        frame,
        list(layout.notes),
        layout.decimal,
        customary="," if layout.separator == ";" else ".",
        short_rows=short_rows,
    )


def _rows_as_typed(
    file: BinaryIO, layout: TextLayout, n_above: int, wanted: Array
) -> Iterator[list[str]]:
    """The fields of the rows that the mask marks."""
    with decoded(file, layout.encoding) as text:
        list(islice(split_rows(text, layout.separator), n_above))
        lines = list(compress(islice(text, len(wanted)), wanted.tolist()))
        if text.readline():  # A cell spans lines, so only parsing all of them finds the rows.
            text.seek(0)
            yield from compress(islice(split_rows(text, layout.separator), n_above, None), wanted)
        else:
            yield from split_rows(lines, layout.separator)


def _short_rows(file: BinaryIO, layout: TextLayout, frame: pd.DataFrame, n_above: int) -> list[int]:
    """The rows whose numbers end early for want of fields, which pandas pads without a word."""
    numbered = [
        at
        for at, name in enumerate(layout.names)
        if name in layout.numeric
        or (name not in layout.wordy and frame[name].iloc[:HEAD_ROWS].count())
    ]
    if not numbered or not (suspect := frame.iloc[:, numbered[-1]].isna().to_numpy()).any():
        return []
    if _has_every_field(file, layout, n_above + len(frame)):
        return []
    width = max(numbered[-1] + 1, layout.usual_width)
    is_short = [len(row) < width for row in _rows_as_typed(file, layout, n_above, suspect)]
    return list(compress(frame.index[suspect].tolist(), is_short))


def _has_every_field(file: BinaryIO, layout: TextLayout, n_rows: int) -> bool:
    """No row is too long, so where each separator parts two fields, their count settles it."""
    file.seek(0)
    count = 0
    while block := file.read(1 << 18):
        if b'"' in block or layout.separator == " ":
            return False
        count += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(layout.separator)))
    return count == n_rows * (len(layout.names) - 1)


def _past_header(file: BinaryIO, text: TextIO, layout: TextLayout) -> TextIO | Path:
    """The text from its first data row on, or the file's path if its lines can be skipped.

    Only when it is given a path does pandas parse on all cores.
    """
    rows = split_rows(text, layout.separator)
    line_a_row = len(list(islice(rows, layout.first_data_row))) == rows.line_num
    on_disk = isinstance(file, io.BufferedReader) and Path(str(file.name)).is_file()
    if on_disk and line_a_row and text.newlines in ("\n", "\r\n"):
        return Path(file.name).absolute()
    return text


def _parse(file: BinaryIO, layout: TextLayout, first_row: int, as_text: set[str]) -> pd.DataFrame:
    with decoded(file, layout.encoding) as text, warnings.catch_warnings():
        source: TextIO | Path = text
        if not first_row:
            first_row = layout.first_data_row
            source = _past_header(file, text, layout)
        skipped = 0 if source is text else first_row
        # A column with a bad cell comes back partly as text, and is then read cell by cell.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            frame = pd.read_csv(
                source,
                skiprows=skipped,
                encoding=layout.encoding,
                compression=None,
                sep=layout.separator,
                names=layout.names,
                index_col=False,
                skipinitialspace=layout.padded,
                skip_blank_lines=False,
                # While the mark is unknown, pandas must leave every number that has one as text.
                decimal=layout.decimal or "\x01",
                keep_default_na=False,
                **_column_options(layout, as_text),
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            # pandas counts the lines that it skipped.
            raise InputError(_explain(str(error), first_row - skipped)) from error
    frame.index += first_row + 1
    # A copy joins the columns into a few blocks, and every later step is quicker for it.
    return frame.copy() if len(frame) < len(layout.names) else frame


def _column_options(layout: TextLayout, as_text: set[str]) -> dict[str, Any]:
    """Which cells pandas takes for gaps, and which columns it leaves as text."""
    spellings = COMMON_GAPS | layout.gaps
    gaps = dict.fromkeys(layout.names, ("",)) | dict.fromkeys(layout.numeric, spellings)
    if len(layout.names) < _MANY_COLUMNS:
        return {"na_values": gaps, "dtype": dict.fromkeys(as_text, str) or None}
    # Runs of rows, and a dictionary of types or of gaps, each cost time for every column.
    return {
        "low_memory": False,
        "na_values": gaps if layout.gaps - {""} else [""],
        "converters": dict.fromkeys(as_text, lambda cell: cell or None),
    }


def _explain(message: str, rows_above: int) -> str:
    if counts := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        return too_many_fields(rows_above + int(counts[2]), counts[3], counts[1])
    if quote := re.search(r"EOF inside string starting at row (\d+)", message):
        return f"A quote that opens in row {rows_above + int(quote[1]) + 1} is never closed."
    return f"The rows cannot be parsed: {message.strip()}"
