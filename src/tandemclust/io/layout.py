"""What the first lines of a CSV file show about all of it."""

import re
from dataclasses import dataclass
from itertools import compress
from statistics import median_low
from typing import BinaryIO

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.cells import distinct_names
from tandemclust.io.comments import head_rows, without_comments
from tandemclust.io.dialect import (
    decoded,
    detect_encoding,
    detect_separator,
    first_lines,
)
from tandemclust.io.header import HEAD_ROWS, Header, find_header
from tandemclust.io.numbers import marks_shown
from tandemclust.io.options import ReadOptions
from tandemclust.io.roles import assign_roles
from tandemclust.schema.spelling import is_missing

_WORD = re.compile(r"[^\W\d_]|\d[-/:]\d")
# Lines that are empty or hold one number, with no leading zero and at most one mark.
_BARE_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]*)(?:[.,][0-9]+)?(?:e[-+]?[0-9]+)?|NA)?\n)*")
_MARKUP = re.compile(r'(?i)\s*(<(!doctype|\?xml|html|table)\b|\[\s*\{|\{\s*\n|(\{".*(\n|\Z))+\Z)')
_CELLS_JUDGED = 5000
COMMON_GAPS = frozenset({"", "NA", "NaN", "nan"})


@dataclass(frozen=True)
class TextLayout:
    """What the start of a file shows about all of it.

    pandas may read the `numeric` columns as numbers, in which `gaps` were seen for missing cells.
    The `wordy` columns start with text that is no number. Most rows have `usual_width` fields.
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
    gaps: frozenset[str]
    decimal: str | None
    notes: list[str]


def inspect_text(file: BinaryIO, options: ReadOptions) -> TextLayout:
    encoding = options.encoding or detect_encoding(file)
    with decoded(file, encoding) as text:
        lines = first_lines(text)
        if not options.separator and _MARKUP.match("".join(lines)):
            raise InputError("This is JSON, HTML or XML. Save the table as CSV or as a workbook.")
        separator = options.separator or detect_separator(lines)
        rows = head_rows(lines, separator)
    file.seek(0)
    header, rows = without_comments(find_header(rows, options.header_row), rows, separator)
    names = distinct_names(_aligned_names(header, rows, separator, options))
    data_rows = rows[header.first_data_row :]
    body = [row + [""] * (len(names) - len(row)) for row in data_rows]
    head = np.array(body, dtype=object).reshape(len(body), len(names))
    numeric = frozenset(assign_roles(_with_numbers(head, names), options).measured)
    is_numeric = np.array([name in numeric for name in names])
    cells = head[:, is_numeric].ravel().tolist()
    marks = marks_shown([cell for cell in cells[:_CELLS_JUDGED] if not cell.isdigit()][:500])
    shown = next(iter(marks)) if len(marks) == 1 else None
    # Where commas part the fields, a decimal comma needs quotes and is the rare case.
    decimal = options.decimal or shown or ("." if separator == "," and not marks else None)
    notes = header.notes
    if encoding.lower() == "windows-1252" and not options.encoding:
        notes = [*notes, "Read as Windows-1252; if names look wrong, give --encoding."]
    others = np.flatnonzero(~is_numeric)
    return TextLayout(
        encoding=encoding,
        separator=separator,
        padded=separator == " " or any(" " in line and f"{separator} " in line for line in lines),
        names=names,
        first_data_row=header.first_data_row,
        has_rows=any(map(any, body)) or len(lines) >= HEAD_ROWS,
        usual_width=median_low([len(row) for row in data_rows if any(row)] or [0]),
        numeric=numeric,
        wordy=frozenset(names[at] for at in others if any(map(_WORD.search, head[:, at]))),
        gaps=COMMON_GAPS.intersection(cells).union(filter(is_missing, cells[:_CELLS_JUDGED])),
        decimal=decimal,
        notes=notes,
    )


def _with_numbers(head: np.ndarray, names: list[str]) -> pd.DataFrame:
    """The cells, with columns of bare numbers as floats, which are far quicker to judge."""
    columns = ["\n".join([*column, ""]) for column in head.T.tolist()]
    bare = np.array([_BARE_NUMBERS.fullmatch(text) is not None for text in columns])
    bare &= np.array([text.count("\n") for text in columns]) == len(head)
    cells = "".join(compress(columns, bare)).replace(",", ".").replace("NA", "").splitlines()
    values = np.array([float(cell) if cell else np.nan for cell in cells])
    labels = pd.Index(names)
    numbers = pd.DataFrame(values.reshape(bare.sum(), len(head)).T, columns=labels[bare])
    texts = pd.DataFrame(head[:, ~bare], columns=labels[~bare], dtype=object)
    return pd.concat([numbers, texts], axis=1)[labels]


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
    if lengths == {n_named - 1} and header.names[0] == "#":  # NumPy writes names as a comment.
        return [*header.names[1:], ""]
    if lengths == {n_named + 1} and all(row[-1] for row in body.values()):
        first_cells = [row[0] for row in body.values()]
        if len(set(first_cells)) == len(first_cells):  # R writes no name above its row names.
            return ["", *header.names[:-1]]
    for number, row in body.items():
        if any(cell.strip() for cell in row[n_named:]):
            raise InputError(too_many_fields(number, len(row), n_named))
    return header.names


def too_many_fields(row: int, found: int | str, expected: int | str) -> str:
    return (
        f"Row {row} has {found} fields, but the table has {expected}. "
        "A cell that holds the separator needs quotes; a wrong separator needs --separator."
    )
