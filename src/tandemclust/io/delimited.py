"""CSV and its relatives, parsed by pandas."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress, islice
from pathlib import Path
from statistics import median_low
from typing import BinaryIO, TextIO

import pandas as pd

from tandemclust._columns import is_missing
from tandemclust._errors import InputError
from tandemclust.io.cells import Cells, distinct_names
from tandemclust.io.dialect import decoded, detect_encoding, detect_separator, first_lines
from tandemclust.io.header import HEAD_ROWS, Header, find_header
from tandemclust.io.numbers import marks_shown
from tandemclust.io.options import ReadOptions
from tandemclust.io.roles import assign_roles

_WORD = re.compile(r"[^\W\d_]|\d[-/:]\d")
_MANY_COLUMNS = 1000
_COMMON_GAPS = frozenset({"", "NA", "NaN", "nan"})


@dataclass(frozen=True)
class TextLayout:
    """What the start of a file shows about all of it.

    pandas may read the `numeric` columns as numbers, with `gaps` for missing cells; it leaves any
    other spelling to `read_numbers`. The `wordy` columns start with text that is no number.
    Most rows have `usual_width` fields.
    """

    encoding: str
    separator: str
    padded: bool
    names: list[str]
    first_data_row: int
    has_rows: bool
    usual_width: int
    numeric: frozenset[str]
    wordy: frozenset[str]
    gaps: tuple[str, ...]
    decimal: str | None
    notes: list[str]


def inspect_text(file: BinaryIO, options: ReadOptions) -> TextLayout:
    encoding = options.encoding or detect_encoding(file)
    with decoded(file, encoding) as text:
        lines = first_lines(text)
        separator = options.separator or detect_separator(lines)
        rows = list(_rows(lines, separator))
    file.seek(0)
    header = find_header(rows, options.header_row)
    names = distinct_names(_aligned_names(header, rows, separator, options))
    body = [row + [""] * (len(names) - len(row)) for row in rows[header.first_data_row :]]
    head = pd.DataFrame(body, columns=names, dtype=object)
    measured = assign_roles(head, options).measured
    cells = head[measured].to_numpy().ravel()[:5000].tolist()
    marks = marks_shown([cell for cell in cells if not cell.isdigit()][:500])
    shown = next(iter(marks)) if len(marks) == 1 else None
    # Where commas part the fields, a decimal comma needs quotes and is the rare case.
    decimal = options.decimal or shown or ("." if separator == "," and not marks else None)
    notes = header.notes
    if encoding.lower() == "windows-1252" and not options.encoding:
        notes = [*notes, "Read as Windows-1252; if names look wrong, give --encoding."]
    others = head.drop(columns=measured)
    return TextLayout(
        encoding=encoding,
        separator=separator,
        padded=separator == " " or any(f"{separator} " in line for line in lines),
        names=names,
        first_data_row=header.first_data_row,
        has_rows=any(map(any, body)) or len(lines) == HEAD_ROWS,
        usual_width=median_low([len(r) for r in rows[header.first_data_row :] if any(r)] or [0]),
        numeric=frozenset(measured),
        wordy=frozenset(name for name in others if any(map(_WORD.search, others[name].tolist()))),
        gaps=tuple(sorted(_COMMON_GAPS | set(filter(is_missing, set(cells))))),
        decimal=decimal,
        notes=notes,
    )


def read_text(file: BinaryIO, layout: TextLayout, first_row: int = 0) -> Cells:
    """The cells of a whole file, or of a later piece of it that has `first_row` rows above it."""
    texts = {name for name in layout.names if name not in layout.numeric}
    # pandas is quicker when it finds for itself that a column is text, but a long run of digits
    # in one would lose its spelling.
    frame = _parse(file, layout, first_row, texts - layout.wordy)
    if any(pd.api.types.infer_dtype(frame[name]) != "string" for name in layout.wordy):
        frame = _parse(file, layout, first_row, texts)
    for name, dtype in zip(layout.names, frame.dtypes, strict=True):
        if dtype.kind == "b":
            frame[name] = frame[name].astype(str)
    return Cells(
        frame,
        list(layout.notes),
        layout.decimal,
        customary="," if layout.separator == ";" else ".",
        short_rows=_short_rows(file, layout, frame, 0 if first_row else layout.first_data_row),
    )


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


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
    with decoded(file, layout.encoding) as text:
        list(islice(_rows(text, layout.separator), n_above))
        rows = _rows(list(compress(islice(text, len(frame)), suspect.tolist())), layout.separator)
        if text.readline():  # A cell spans lines, so only parsing all of them finds the rows.
            text.seek(0)
            rows = compress(islice(_rows(text, layout.separator), n_above, None), suspect)
        width = max(numbered[-1] + 1, layout.usual_width)
        return list(compress(frame.index[suspect].tolist(), (len(row) < width for row in rows)))


def _past_header(file: BinaryIO, text: TextIO, layout: TextLayout) -> TextIO | Path:
    """The text from its first data row on, or the file's path if its lines can be skipped.

    Only when it is given a path does pandas parse on all cores.
    """
    rows = csv.reader(text, delimiter=layout.separator, skipinitialspace=True)
    line_a_row = len(list(islice(rows, layout.first_data_row))) == rows.line_num
    on_disk = isinstance(file, io.BufferedReader) and Path(str(file.name)).is_file()
    if on_disk and line_a_row and text.newlines in ("\n", "\r\n"):
        return Path(file.name).absolute()
    return text


def _parse(file: BinaryIO, layout: TextLayout, first_row: int, as_text: set[str]) -> pd.DataFrame:
    numeric = [name for name in layout.names if name in layout.numeric]
    # With no text column, one keeps its "NA", which tells a row of gaps from an empty line.
    gaps = numeric[1:] if len(numeric) == len(layout.names) else numeric
    with decoded(file, layout.encoding) as text, warnings.catch_warnings():
        source: TextIO | Path = text
        if not first_row:
            first_row = layout.first_data_row
            source = _past_header(file, text, layout)
        # A column with a bad cell comes back partly as text, and is then read cell by cell.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            frame = pd.read_csv(
                source,
                skiprows=0 if source is text else first_row,
                encoding=layout.encoding,
                compression=None,
                sep=layout.separator,
                names=layout.names,
                index_col=False,
                # Reading in runs of rows saves memory, but costs time for each column and run.
                low_memory=len(layout.names) < _MANY_COLUMNS,
                skipinitialspace=layout.padded,
                skip_blank_lines=False,
                dtype=dict.fromkeys(as_text, str) or None,
                # While the mark is unknown, pandas must leave every number that has one as text.
                decimal=layout.decimal or "\x01",
                keep_default_na=False,
                na_values=dict.fromkeys(layout.names, ("",)) | dict.fromkeys(gaps, layout.gaps),
            )
        except (pd.errors.ParserError, pd.errors.ParserWarning) as error:
            raise InputError(_explain(str(error), first_row)) from error
    frame.index += first_row + 1
    # A copy joins the columns into a few blocks, and every later step is quicker for it.
    return frame.copy() if len(frame) < len(layout.names) else frame


def _aligned_names(
    header: Header, rows: list[list[str]], separator: str, options: ReadOptions
) -> list[str]:
    """The names, once it is clear that no row has been split at a stray separator."""
    first = header.first_data_row
    body = {number: row for number, row in enumerate(rows[first:], first + 1) if any(row)}
    lengths = {len(row) for row in body.values()}
    one_name_above = first > 0 and len(rows[first - 1]) == 1
    pairs = 2 in lengths and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(r)) for r in body.values())
    if separator == "," and not options.separator and one_name_above and pairs:
        raise InputError(
            f"Row {first + 1} ({','.join(rows[first])}) may be two numbers or one with a "
            'decimal comma. Give --separator "," for two, or --separator ";" for one.'
        )
    if header.row is None:
        return header.names
    n_named = len(rows[header.row])
    if lengths == {n_named + 1} and all(row[-1] for row in body.values()):
        first_cells = [row[0] for row in body.values()]
        if len(set(first_cells)) == len(first_cells):  # R writes no name above its row names.
            return ["", *header.names[:-1]]
    for number, row in body.items():
        if any(cell.strip() for cell in row[n_named:]):
            raise InputError(_too_many_fields(number, len(row), n_named))
    return header.names


def _too_many_fields(row: int, found: int | str, expected: int | str) -> str:
    return (
        f"Row {row} has {found} fields, but the table has {expected}. "
        "A cell that holds the separator needs quotes; a wrong separator needs --separator."
    )


def _explain(message: str, rows_above: int) -> str:
    if counts := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", message):
        return _too_many_fields(rows_above + int(counts[2]), counts[3], counts[1])
    if quote := re.search(r"EOF inside string starting at row (\d+)", message):
        return f"A quote that opens in row {rows_above + int(quote[1]) + 1} is never closed."
    return f"The rows from {rows_above + 1} on cannot be parsed: {message.strip()}"
