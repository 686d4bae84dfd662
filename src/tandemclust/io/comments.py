"""Comment lines in a text file, whose words would otherwise be split into fields."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from statistics import median_low
from typing import BinaryIO

from tandemclust.io.dialect import decoded, split_rows
from tandemclust.io.header import Header, is_comment

# The zero bytes are those of UTF-16.
_COMMENT_START = re.compile(rb"#(?<![^\r\n\0]#)(?![0-9]|N/A)")


def head_rows(lines: list[str], separator: str) -> list[list[str]]:
    """The fields of the first lines. A comment keeps its own only if they may be the names."""
    plain = split_rows(_cut(lines, separator, lambda _: True), separator)
    sizes = [_size(row) for row in plain if any(row) and row != ["#"]]
    width = median_low(sizes[len(sizes) // 2 :] or [0])

    def is_prose(row: list[str]) -> bool:
        if not width or separator != " ":
            return len(row) < width
        return _size(row) not in (width, width + 1)  # The "#" may be a name, or stand before them.

    return list(split_rows(_cut(lines, separator, is_prose), separator))


def without_comments(
    header: Header, rows: list[list[str]], separator: str
) -> tuple[Header, list[list[str]]]:
    """The first rows with those of comments emptied, and no names for the fields that they add."""
    first = header.first_data_row
    named = [] if header.row is None else [rows[header.row]]
    plain = [row for row in rows[first:] if not _overflows(row, separator, 0)]
    width = max(map(len, named + plain), default=0) or len(header.names)
    body = [
        [] if row == ["#"] or _overflows(row, separator, width) else row for row in rows[first:]
    ]
    return replace(header, names=header.names[:width]), rows[:first] + body


def _overflows(row: list[str], separator: str, width: int) -> bool:
    """Whether this is a comment among the data that cannot be parsed as one of its rows."""
    if separator == " " and row[:1] == ["#"]:
        return True
    return len(row) > width and is_comment(separator.join(row))


def with_short_comments(
    file: BinaryIO, encoding: str, separator: str, width: int, n_above: int
) -> BinaryIO:
    """The file or, if its data has comments, a copy in which those that overflow are just "#"."""
    file.seek(0)
    list(islice(file, n_above))
    blocks = iter(lambda: file.read(1 << 18) + file.readline(), b"")
    if not any(b"#" in block and _COMMENT_START.search(block) for block in blocks):
        return file
    copy = io.TextIOWrapper(io.BytesIO(), encoding, newline="")
    with decoded(file, encoding) as text:
        copy.writelines(_cut(text, separator, lambda row: _overflows(row, separator, width)))
    return copy.detach()


def _cut(
    lines: Iterable[str], separator: str, unwanted: Callable[[list[str]], bool]
) -> Iterator[str]:
    in_quotes = False
    for line in lines:
        if not in_quotes and is_comment(line) and unwanted(next(split_rows([line], separator))):
            yield "#\n"
        else:
            in_quotes ^= line.count('"') % 2 == 1
            yield line


def _size(row: list[str]) -> int:
    """The number of fields up to the last that is filled."""
    return next((at + 1 for at in reversed(range(len(row))) if row[at]), 0)
