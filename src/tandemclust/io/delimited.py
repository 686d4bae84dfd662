"""CSV and its relatives. chardet and clevercsv say how the text is written; pandas parses it."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import BinaryIO, TextIO

import chardet
import clevercsv
import pandas as pd

from tandemclust._columns import is_missing
from tandemclust._errors import InputError
from tandemclust.io.cells import Cells, distinct_names
from tandemclust.io.header import HEAD_ROWS, Header, find_header
from tandemclust.io.numbers import marks_shown
from tandemclust.io.options import ReadOptions, refuse_above
from tandemclust.io.roles import assign_roles

# Offered every code page, chardet takes a few Western accents among digits for Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_BYTES = 200_000
_LONGEST_LINE = 4_000_000
_WORD = re.compile(r"[^\W\d_]|\d[-/:]\d")
_COMMON_GAPS = frozenset({"", "NA", "NaN", "nan"})


@dataclass(frozen=True)
class TextLayout:
    """What the start of a file shows about all of it.

    pandas may read the `numeric` columns as numbers, with `gaps` for missing cells; it leaves any
    other spelling to `read_numbers`. The `wordy` columns start with text that is no number.
    """

    encoding: str
    separator: str
    padded: bool
    names: list[str]
    first_data_row: int
    has_rows: bool
    numeric: frozenset[str]
    wordy: frozenset[str]
    gaps: tuple[str, ...]
    decimal: str | None
    notes: list[str]


def inspect_text(file: BinaryIO, options: ReadOptions) -> TextLayout:
    encoding = options.encoding or _detect_encoding(file.read(_SAMPLE_BYTES))
    file.seek(0)
    with _decoded(file, encoding) as text:
        lines = _first_lines(text)
        separator = options.separator or _detect_separator(lines)
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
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
        file.seek(0)
        frame = _parse(file, layout, first_row, texts)
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "b":
            frame[name] = frame[name].astype(str)
    return Cells(frame, list(layout.notes), layout.decimal, "," if layout.separator == ";" else ".")


def _parse(file: BinaryIO, layout: TextLayout, first_row: int, as_text: set[str]) -> pd.DataFrame:
    numeric = [name for name in layout.names if name in layout.numeric]
    # With no text column, one keeps its "NA", which tells a row of gaps from an empty line.
    gaps = numeric[1:] if len(numeric) == len(layout.names) else numeric
    with _decoded(file, layout.encoding) as text, warnings.catch_warnings():
        if not first_row:
            first_row = layout.first_data_row
            titles = csv.reader(text, delimiter=layout.separator, skipinitialspace=True)
            list(islice(titles, first_row))
        # A column with a bad cell comes back partly as text, and is then read cell by cell.
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        try:
            frame = pd.read_csv(
                text,
                sep=layout.separator,
                names=layout.names,
                index_col=False,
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
    return frame


def _detect_encoding(sample: bytes) -> str:
    found = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError("This is not a table of text, an Excel workbook or a Parquet file.")
    return "utf-8" if found == "ascii" else found


@contextmanager
def _decoded(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    try:
        text = io.TextIOWrapper(file, encoding=encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding named {encoding!r}.") from error
    try:
        yield text
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding} text throughout. Give --encoding, for example cp1252."
        ) from error
    except csv.Error as error:
        raise InputError(f"The text is not a table; a quote may be unclosed ({error}).") from error
    finally:
        text.detach()


def _first_lines(text: TextIO) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < HEAD_ROWS and (size < _SAMPLE_BYTES or len(lines) < 20):
        if not (line := text.readline(_LONGEST_LINE)):
            break
        refuse_above(_LONGEST_LINE - 1, len(line), "characters or more in a line")
        lines.append(line)
        size += len(line)
    return lines


def _detect_separator(lines: list[str]) -> str:
    # The last of the lines are past any title. They must not begin inside a quoted cell.
    quotes = list(accumulate((line.count('"') for line in lines), initial=0))
    start = max(0, len(lines) - 40)
    while start and quotes[start] % 2:
        start -= 1
    sample = "".join(line if len(line) < 2000 else line[:2000] + "\n" for line in lines[start:])
    sample = sample.replace("\0", "")  # Fixed-width exports pad with it, and clevercsv refuses it.
    rows = [line for line in lines[start:] if line.strip()]
    for candidates in (",;\t|", " "):
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates) if sample else None
        found = dialect.delimiter if dialect else None
        if found and 2 * sum(found in line for line in rows) >= len(rows):
            return found
    return "\t"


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
