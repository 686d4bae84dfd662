"""How a text file is written: chardet gives the encoding, and clevercsv the separator."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import BinaryIO, TextIO

from tandemclust._core.errors import InputError
from tandemclust.io.comments import may_be_comment

# Offered every code page, chardet takes a few Western accents among digits for Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_SAMPLE_BYTES = 200_000
_SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 1000
# clevercsv refuses a NUL, and would try the others as quotes, which only '"' is here.
_DISTRACTIONS = str.maketrans("", "", "\0'~")


@dataclass(frozen=True)
class Dialect:
    """`padded` is true if spaces follow the separator."""

    separator: str
    padded: bool


def detect_encoding(file: BinaryIO) -> str:
    import chardet

    found = chardet.detect(file.read(_SAMPLE_BYTES), include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError("This is not a table of text, nor a file of another known format.")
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
    finally:
        text.detach()


def detect_dialect(lines: list[str], separator: str | None) -> Dialect:
    separator = separator or _detect_separator(_sample(lines))
    padded = separator == " " or any(" " in line and f"{separator} " in line for line in lines)
    return Dialect(separator, padded)


def _detect_separator(sample: list[str]) -> str:
    """A table of one column gets a tab, which splits nothing."""
    import clevercsv

    # Spaces come last, since they part the words and the dates in many a cell.
    for candidates in (",;\t|", " "):
        found = clevercsv.Detector().detect("".join(sample), delimiters=candidates)
        mark = found.delimiter if found else None
        if mark and 2 * sum(mark in line for line in sample) >= len(sample):
            return mark
    return "\t"


def _sample(lines: list[str]) -> list[str]:
    """The last of the lines, which are past any title, from a start outside quotes."""
    lines = [line for line in lines if line.strip() and not may_be_comment(line)] or lines
    quotes = list(accumulate((line.count('"') for line in lines), initial=0))
    is_wide = any(len(line) > _SAMPLE_CHARACTERS for line in lines[-1:])
    start = max(0, len(lines) - (6 if is_wide else _SAMPLE_LINES))
    while start and quotes[start] % 2:
        start -= 1
    return [_shortened(line).translate(_DISTRACTIONS) for line in lines[start:]]


def _shortened(line: str) -> str:
    """The start of a long line, ended outside quotes."""
    if len(line) <= _SAMPLE_CHARACTERS:
        return line
    start = line[:_SAMPLE_CHARACTERS]
    return start + '"' * ((line.count('"') - start.count('"')) % 2) + "\n"
