"""How a text file is written: chardet gives the encoding, and clevercsv the separator."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, BinaryIO, TextIO

from tandemclust._core.errors import InputError
from tandemclust.io.header import HEAD_ROWS, is_comment
from tandemclust.io.options import refuse_above

# Offered every code page, chardet takes a few Western accents among digits for Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SEPARATORS = ",;\t| "
_SAMPLE_BYTES = 200_000
_LONGEST_LINE = 4_000_000
_JUDGED_CHARACTERS = 1000


def detect_encoding(file: BinaryIO) -> str:
    import chardet

    found = chardet.detect(file.read(_SAMPLE_BYTES), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError("This is not a table of text, an Excel workbook or a Parquet file.")
    return "utf-8" if found == "ascii" else found  # Accents may come after the sample.


@contextmanager
def decoded(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    """The file as text, from its start. The file stays open afterwards."""
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, encoding=encoding)
    except LookupError as error:
        raise InputError(f"There is no encoding named {encoding!r}.") from error
    try:
        yield text
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding} text throughout. Save it as UTF-8, or give its "
            "--encoding, such as cp1252, cp1251 or shift_jis."
        ) from error
    except csv.Error as error:
        raise InputError(f"The text is not a table; a quote may be unclosed ({error}).") from error
    finally:
        text.detach()


def split_rows(lines: Iterable[str], separator: str) -> Any:
    """A `csv.reader` that ends rows and fields where pandas does."""
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def first_lines(text: TextIO) -> list[str]:
    """Enough lines to judge the table by, however many comments come with them."""
    lines: list[str] = []
    count = size = comment_size = 0
    while count < HEAD_ROWS and (size < _SAMPLE_BYTES or count < 20):
        if not (line := text.readline(_LONGEST_LINE)):
            break
        refuse_above(_LONGEST_LINE - 1, len(line), "characters or more in a line")
        lines.append(line)
        if is_comment(line) and comment_size < _SAMPLE_BYTES:
            comment_size += len(line)
        else:
            count, size = count + 1, size + len(line)
    return lines


def detect_separator(lines: list[str]) -> str:
    """One that most rows have. A table of one column gets a tab, which splits nothing."""
    plain = [line for line in lines if not is_comment(line)]
    lines = plain if any(re.search(r"\d", line) for line in plain) else lines
    # The last of the lines are past any title. They must not begin inside a quoted cell.
    quotes = list(accumulate((line.count('"') for line in lines), initial=0))
    is_wide = any(len(line) > _JUDGED_CHARACTERS for line in lines[-1:])
    start = max(0, len(lines) - (6 if is_wide else 40))
    while start and quotes[start] % 2:
        start -= 1
    rows = [line for line in lines[start:] if line.strip()]
    usual = [mark for mark in _SEPARATORS if 2 * sum(mark in row for row in rows) >= len(rows)]
    if len(usual) == 1 and usual != [" "]:
        return usual[0]

    import clevercsv  # Slow to load, and needless when there is nothing to choose.

    sample = "".join(map(_shortened, lines[start:]))
    sample = sample.replace("\0", "")  # Fixed-width exports pad with it, and clevercsv refuses it.
    for candidates in (_SEPARATORS.strip(" "), " "):
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates) if sample else None
        if dialect and dialect.delimiter in usual:
            return dialect.delimiter
    return "\t"


def _shortened(line: str) -> str:
    """The start of a long line, ended outside quotes."""
    if len(line) <= _JUDGED_CHARACTERS:
        return line
    start = line[:_JUDGED_CHARACTERS]
    return start + '"' * ((line.count('"') - start.count('"')) % 2) + "\n"
