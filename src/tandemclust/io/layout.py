"""What the first lines of a CSV file show about all of it."""

import re
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from statistics import median_low
from typing import BinaryIO, TextIO

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust.io.cells import distinct_names
from tandemclust.io.comments import Comments, Row, may_be_comment
from tandemclust.io.dialect import Dialect, decoded, detect_dialect, detect_encoding
from tandemclust.io.header import HEAD_ROWS, Header, find_header
from tandemclust.io.options import ReadOptions, refuse_above
from tandemclust.io.records import split_records, too_many_fields
from tandemclust.schema.frames import tidy_name
from tandemclust.schema.numbers import marks_shown
from tandemclust.schema.spelling import is_missing

_MARKUP = re.compile(r'(?i)\s*(<(!doctype|\?xml|html|table)\b|\[\s*\{|\{\s*\n|(\{".*(\n|\Z))+\Z)')
# A number that loses nothing as a float: not +49301234, and not a code of 16 digits or more.
_PLAIN_NUMBER = re.compile(r"\s*(?!\+\d+\s*$|\d{16,}\s*$)[-+]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")
_DIGITS_AND_MARKS = b"0123456789.,-"
_MARKS_ALONE = frozenset({"-", "--", ".", ".."})
_NOT_VALUES = ("identifier", "ignore")
_HEAD_CHARACTERS = 200_000
_FEWEST_HEAD_LINES = 20
_LONGEST_LINE = 20_000_000
_CELLS_JUDGED = 500


@dataclass(frozen=True)
class TextLayout:
    """What the start of a file shows about all of it.

    The columns at the positions in `texts` must keep their spelling. pandas may read the others as
    numbers, whose empty cells are spelled as in `missing`. Most rows have `usual_width` fields.
    """

    encoding: str
    dialect: Dialect
    comments: Comments
    names: list[str]
    rows_above: int
    lines_above: int
    has_rows: bool
    usual_width: int
    texts: frozenset[int]
    missing: frozenset[str]
    decimal: str | None
    notes: list[Note]


def inspect_text(file: BinaryIO, options: ReadOptions) -> TextLayout:
    encoding = options.encoding or detect_encoding(file)
    with decoded(file, encoding) as text:
        lines = _first_lines(text)
        if not options.separator and _MARKUP.match("".join(lines)):
            raise InputError("This is JSON, HTML or XML. Save the table as CSV or as a workbook.")
        dialect = detect_dialect(lines, options.separator)
        records = list(split_records(lines, dialect, 0, text))
    file.seek(0)
    head = [row for row, _ in records]
    comments = Comments(head, dialect.separator)
    rows = comments.blanked(head, options.header_row)
    header = find_header(rows, options)
    names = distinct_names(_aligned_names(header, rows, dialect.separator, options))
    body = [row for row in rows[header.first_data_row :] if any(row)]
    texts, missing = _texts_and_missing(body, len(names), options)
    texts |= _named_as_text(names, options)
    notes = header.notes
    if encoding.lower() == "windows-1252" and not options.encoding:
        advice = "Read as Windows-1252; if names look wrong, give --encoding."
        notes = [*notes, Note("encoding-guessed", advice)]
    return TextLayout(
        encoding=encoding,
        dialect=dialect,
        comments=comments,
        names=names,
        rows_above=header.first_data_row,
        lines_above=sum(len(spanned) for _, spanned in records[: header.first_data_row]),
        has_rows=bool(body) or len(lines) >= HEAD_ROWS,
        usual_width=median_low([len(row) for row in body] or [0]),
        texts=frozenset(texts),
        missing=frozenset(missing),
        decimal=options.decimal or _decimal_mark(body, texts, dialect.separator),
        notes=notes,
    )


def _first_lines(text: TextIO) -> list[str]:
    """Enough lines to judge the table by, however many comments come with them."""
    lines: list[str] = []
    count = size = comment_size = 0
    while count < HEAD_ROWS and (size < _HEAD_CHARACTERS or count < _FEWEST_HEAD_LINES):
        if not (line := text.readline(_LONGEST_LINE)):
            break
        refuse_above(_LONGEST_LINE - 1, len(line), "characters or more in a line")
        lines.append(line)
        if may_be_comment(line) and comment_size < _HEAD_CHARACTERS:
            comment_size += len(line)
        else:
            count, size = count + 1, size + len(line)
    return lines


def _texts_and_missing(
    body: list[Row], width: int, options: ReadOptions
) -> tuple[set[int], set[str]]:
    """The columns that start with more than plain numbers, and how the others mark no value."""
    texts: set[int] = set()
    missing = {""}
    columns = chain(zip_longest(*body, fillvalue=""), [()] * width)
    for at, cells in enumerate(islice(columns, width)):
        joined = "".join(cells)
        # This glance settles most columns; a wide table has too many cells to match each one.
        may_be_code = "." not in joined and len(joined) > 8 * (len(cells) - cells.count(""))
        rest = joined.encode().translate(None, _DIGITS_AND_MARKS)
        if joined and not rest and not may_be_code and _MARKS_ALONE.isdisjoint(cells):
            continue
        others = {cell for cell in set(cells) if not _PLAIN_NUMBER.fullmatch(cell)}
        if others != set(cells) and all(is_missing(c) or c in options.missing for c in others):
            missing |= others
        else:
            texts.add(at)
    return texts, missing


def _named_as_text(names: list[str], options: ReadOptions) -> set[int]:
    """The columns that the user has ruled out, so that a version 1.10 is carried as typed."""
    given = [*options.ids, *options.usual_ids, *options.ignore, *filter(None, [options.truth])]
    given += [n for n, kind in (options.column_types or {}).items() if kind in _NOT_VALUES]
    wanted = {
        tidy_name(part).casefold() for name in given for part in [name, *str(name).split(",")]
    }
    return {at for at, name in enumerate(names) if name.casefold() in wanted} if given else set()


def _decimal_mark(body: list[Row], texts: set[int], separator: str) -> str | None:
    cells = (cell for row in body for at, cell in enumerate(row[:1000]) if at not in texts)
    marks = marks_shown(islice((cell for cell in cells if not cell.isdigit()), _CELLS_JUDGED))
    if len(marks) == 1:
        return next(iter(marks))
    # Where commas part the fields, a decimal comma needs quotes and is the rare case.
    return "." if separator == "," and not marks else None


def _aligned_names(header: Header, rows: list[Row], separator: str, options: ReadOptions) -> Row:
    """The names, once it is clear that no row has been split at a stray separator."""
    first = header.first_data_row
    body = {number: row for number, row in enumerate(rows[first:], first + 1) if any(row)}
    lengths = {len(row) for row in body.values()}
    one_name_above = first > 0 and len(rows[first - 1]) == 1 and any(rows[first - 1])
    pairs = 2 in lengths and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(r)) for r in body.values())
    if separator == "," and not options.separator and one_name_above and pairs:
        raise InputError(
            f"Row {first + 1} ({','.join(rows[first])}) may be two numbers or one with a "
            'decimal comma. Give --separator "," for two, or --separator ";" for one.'
        )
    if header.row is None:
        return header.names[: max(map(len, rows[first:]), default=None)]
    n_named = len(rows[header.row])
    if lengths == {n_named + 1} and all(row[-1] for row in body.values()):
        first_cells = [row[0] for row in body.values()]
        if len(set(first_cells)) == len(first_cells):  # R writes no name above its row names.
            return ["", *header.names[:n_named]]
    for number, row in body.items():
        if any(cell.strip() for cell in row[n_named:]):
            raise InputError(too_many_fields(number, len(row), n_named))
    return header.names[: max(map(len, [rows[header.row], *rows[first:]]))]
