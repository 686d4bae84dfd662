"""CSV and its relatives, parsed by pandas."""

import io
import warnings
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.cells import Cells
from tandemclust.io.dialect import decoded
from tandemclust.io.extra_rows import BLANK, COMMENT, records_only
from tandemclust.io.layout import TextLayout
from tandemclust.io.options import ReadOptions
from tandemclust.io.records import Records, check_records
from tandemclust.io.sheet_rows import number_columns

_MANY_COLUMNS = 1000
_LINE_ENDS = ("\n", "\r\n")
_USUALLY_MISSING = frozenset({"NA", "NaN", "nan"})


def read_text(
    file: BinaryIO,
    layout: TextLayout,
    options: ReadOptions,
    *,
    first_row: int = 0,
    path: Path | None = None,
) -> Cells:
    """The cells of a whole file, or of a later piece of it that has `first_row` rows above it.

    `path` is where the file is, if it was opened here: only from a path does pandas use all cores.
    """
    rows_above, lines_above = (
        (first_row, 0) if first_row else (layout.rows_above, layout.lines_above)
    )
    width = len(layout.names)
    with decoded(file, layout.encoding) as text:
        found = check_records(
            _past(text, lines_above), layout.dialect, layout.comments, width, rows_above
        )
        if found.comments:
            frame = _parse(_blanked(_past(text, lines_above), found), 0, layout, found)
        elif (
            path and lines_above <= 1 and layout.encoding == "utf-8" and text.newlines in _LINE_ENDS
        ):
            frame = _parse(path, lines_above, layout, found)
        else:
            frame = _parse(_past(text, lines_above), 0, layout, found)
    if len(frame) != found.last_row - rows_above:
        raise InputError("The rows cannot be told apart. Look for a quote that is out of place.")
    frame.index = pd.RangeIndex(rows_above + 1, found.last_row + 1)
    left_out = dict.fromkeys(found.blank, BLANK) | dict.fromkeys(found.comments, COMMENT)
    customary = "," if layout.dialect.separator == ";" else "."
    cells = Cells(frame, list(layout.notes), layout.decimal, customary, left_out=left_out)
    cells = records_only(cells, options, is_whole=not first_row)
    if found.short and not options.short_rows:
        _refuse_short_rows(cells.frame, found.short, layout.usual_width)
    return cells


def _past(text: TextIO, n_lines: int) -> TextIO:
    text.seek(0)
    deque(islice(iter(text.readline, ""), n_lines), maxlen=0)
    return text


def _blanked(text: TextIO, found: Records) -> TextIO:
    """A copy with empty lines for the comments, whose words would be split into fields."""
    unwanted = set(found.comments.values())
    copy = io.TextIOWrapper(io.BytesIO(), "utf-8")
    copy.writelines("\n" if at in unwanted else line for at, line in enumerate(text))
    return _past(copy, 0)


def _parse(source: TextIO | Path, skipped: int, layout: TextLayout, found: Records) -> pd.DataFrame:
    read = partial(_read_csv, source, skipped, layout)
    spellings = layout.missing | _USUALLY_MISSING
    positions = layout.texts | found.zero_padded
    if len(layout.names) < _MANY_COLUMNS:
        texts = [layout.names[at] for at in positions]
        missing = dict.fromkeys(layout.names, spellings) | dict.fromkeys(texts, frozenset({""}))
        return read(na_values=missing, dtype=dict.fromkeys(texts, str) or None)
    # Runs of rows, and a dictionary of types or spellings, each cost time for every column. So the
    # texts are taken aside as they are parsed, before any such as "NA" can count as missing.
    aside: dict[int, list[str]] = {at: [] for at in positions}
    converters = {layout.names[at]: cells.append for at, cells in aside.items()}
    frame = read(low_memory=False, na_values=spellings, converters=converters)
    for at, cells in aside.items():
        frame.isetitem(at, np.array([cell or None for cell in cells], dtype=object))
    if len(frame) > len(layout.names):
        return frame
    # Either way the columns are joined into a few blocks, and every later step is quicker for it.
    if len(set(frame.dtypes.tolist())) == 1:
        return pd.DataFrame(frame.to_numpy(), columns=frame.columns, copy=False)
    return frame.copy()


def _read_csv(source: TextIO | Path, skipped: int, layout: TextLayout, **how: Any) -> pd.DataFrame:
    with warnings.catch_warnings():
        # A column with a bad cell comes back partly as text, and is then read cell by cell.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            return pd.read_csv(
                source,
                skiprows=skipped,
                compression=None,
                sep=layout.dialect.separator,
                names=layout.names,
                index_col=False,
                skipinitialspace=layout.dialect.padded,
                skip_blank_lines=False,
                # While the mark is unknown, pandas must leave every number that has one as text.
                decimal=layout.decimal or "\x01",
                keep_default_na=False,
                **how,
            )
        except pd.errors.EmptyDataError as error:
            raise InputError("The table has no rows of data.") from error
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise InputError(f"The rows cannot be parsed: {str(error).strip()}") from error


def _refuse_short_rows(frame: pd.DataFrame, short: dict[int, int], usual_width: int) -> None:
    """A field lost from the middle of a row would put its later values in the wrong columns."""
    numeric = list(number_columns(frame)) or list(frame.columns[1:usual_width])
    if not numeric:
        return
    width = max(frame.columns.get_loc(numeric[-1]) + 1, usual_width)
    filled = frame.loc[frame.index.isin([row for row in short if short[row] < width]), numeric]
    suspect = filled.index[filled.iloc[:, -1].isna() & filled.notna().any(axis=1)]
    if len(suspect):
        raise InputError(
            f"Row {suspect[0]} has too few fields, so its values may be in the wrong columns. "
            "Correct it or, if only cells at its end are missing, give --short-rows."
        )
