"""Check that each line of a text is one whole record: pandas pads and joins lines in silence."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TextIO

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.io.comments import Comments, Row, is_prose
from tandemclust.io.dialect import Dialect
from tandemclust.schema.spelling import is_number_like

_BLOCK_CHARACTERS = 1 << 17
_ZERO_PADDED = re.compile(r" ?0\d")


def split_records(
    lines: Iterable[str], dialect: Dialect, rows_above: int, more: Iterable[str] = ()
) -> Iterator[tuple[Row, list[str]]]:
    """The fields and the lines of each record. The last may run on into `more` lines."""
    lines, more = iter(lines), iter(more)

    def continued(spanned: list[str]) -> Iterator[str]:
        yield spanned[0]
        while not is_prose(spanned[0]):  # A quote in a comment opens nothing.
            if not (line := next(lines, "") or next(more, "")):
                raise csv.Error
            spanned.append(line)
            yield line

    for number, line in enumerate(lines, rows_above + 1):
        spanned = [line]
        if '"' not in line and not dialect.padded:
            yield line.removesuffix("\n").split(dialect.separator), spanned
            continue
        reader = csv.reader(
            continued(spanned), delimiter=dialect.separator, skipinitialspace=dialect.padded
        )
        try:
            row = next(reader)
        except csv.Error as error:
            limit = f" within {csv.field_size_limit():,} characters" if error.args else ""
            raise InputError(f"A quote that opens in row {number} is not closed{limit}.") from error
        _refuse_stray_quote(row, spanned, dialect, number)
        yield row, spanned


def _refuse_stray_quote(row: Row, lines: list[str], dialect: Dialect, number: int) -> None:
    """Raise if a cell spans lines each of which would be a record but for the quotes."""
    if len(lines) < 2:
        return
    mark = dialect.separator
    split = [[*map(str.strip, line.split(None if mark == " " else mark))] for line in lines]
    whole = [fields for fields in split if len(fields) >= len(row)]
    if len(split[0]) < len(row) or len(whole) < 2:
        return
    numbers = (sum(map(is_number_like, column)) for column in zip(*whole[:9], strict=False))
    # In prose, a space follows each comma.
    is_prose_cell = any("\n" in cell and cell.count(mark) == cell.count(f"{mark} ") for cell in row)
    is_regular = {len(fields) for fields in split} == {len(row)} and not is_prose_cell
    if '"' in split[0] or max(numbers) > 1 or is_regular:
        raise InputError(
            f"A quote in row {number} opens a cell that swallows the next {len(lines) - 1:,} "
            'rows. If it is a ditto mark or stands for inches, remove it or write it as """".'
        )


@dataclass
class Records:
    """What a pass over the text found. Rows are numbered as in a spreadsheet.

    `comments` gives each comment's row and its line, counted from 0 where the pass began. `short`
    gives the fields of each row that has too few, and `zero_padded` the positions of the columns
    with a cell such as 007.
    """

    last_row: int
    blank: list[int] = field(default_factory=list)
    comments: dict[int, int] = field(default_factory=dict)
    short: dict[int, int] = field(default_factory=dict)
    zero_padded: set[int] = field(default_factory=set)


def check_records(
    text: TextIO, dialect: Dialect, comments: Comments, width: int, rows_above: int
) -> Records:
    found = Records(rows_above)
    n_lines = 0
    while block := text.read(_BLOCK_CHARACTERS) + text.readline():
        if (padded := _zero_padded_if_regular(block, dialect, width)) is not None:
            found.zero_padded.update(np.flatnonzero(padded.any(axis=0)).tolist())
            found.last_row += len(padded)
            n_lines += len(padded)
            continue
        for row, lines in split_records(io.StringIO(block), dialect, found.last_row, text):
            found.last_row += 1
            if len(lines) == 1 and row in comments:
                found.comments[found.last_row] = n_lines
            elif width > 1 and len(row) < 2 and not lines[0].strip():
                found.blank.append(found.last_row)
            elif len(row) > width:
                raise InputError(too_many_fields(found.last_row, len(row), width))
            else:
                found.zero_padded.update(at for at, c in enumerate(row) if _ZERO_PADDED.match(c))
                if len(row) < width:
                    found.short[found.last_row] = len(row)
            n_lines += len(lines)
    return found


def _zero_padded_if_regular(block: str, dialect: Dialect, width: int) -> Array | None:
    """Marks the cells such as 007, if each line has all its fields and none is a comment.

    Nearly all blocks are so, and are checked ten times as fast as they could be split.
    """
    if not block.endswith("\n") or ("#" in block and re.search("^#", block, re.MULTILINE)):
        return None
    codes = np.frombuffer(f"\n{block}\0\0\0".encode(), np.uint8)
    is_line_end = codes == ord("\n")
    is_end = is_line_end | (codes == ord(dialect.separator))
    if not ('"' in block or " " in block or _starts_padded(codes, is_end).any()):
        # Counting a line's fields is far quicker than finding them. No count that has overflowed
        # can pass, as the total would then be too high.
        firsts = np.flatnonzero(is_line_end)[:-1] + 1
        counts = np.add.reduceat(is_end.view(np.uint8), firsts, dtype=np.min_scalar_type(width))
        is_regular = (counts == width).all() and np.count_nonzero(is_end) == len(firsts) * width + 1
        return np.zeros((len(firsts), 1), bool) if is_regular else None
    ends = np.flatnonzero(is_end)
    if '"' in block:
        quotes = np.flatnonzero(codes == ord('"'))
        ends = ends[np.searchsorted(quotes, ends) % 2 == 0]
    n_lines = np.count_nonzero(is_line_end) - 1
    if len(ends) != n_lines * width + 1 or not is_line_end[ends[::width]].all():
        return None
    if dialect.separator == " " and (np.diff(ends) == 1).any():
        return None
    starts = ends[:-1] + 1
    for mark in ' "':
        if mark in block:
            starts += codes[starts] == ord(mark)
    padded = (codes[starts] == ord("0")) & (codes[1:][starts] - ord("0") < 10)
    return padded.reshape(n_lines, width)


def _starts_padded(codes: Array, is_end: Array) -> Array:
    return is_end[:-2] & (codes[1:-1] == ord("0")) & (codes[2:] - ord("0") < 10)


def too_many_fields(row: int, found: int, expected: int) -> str:
    return (
        f"Row {row} has {found} fields, but the table has {expected}. "
        "A cell that holds the separator needs quotes; a wrong separator needs --separator."
    )
