"""Tell comments from records and names that start with "#", in text files and sheets alike."""

import re
from statistics import median_low

from tandemclust.schema.spelling import is_missing, is_number_like

Row = list[str]

# A record such as "#12,5", "# 12,5" or "#red,5" has a number in a later field.
_COMMENT = re.compile(r"#(?:#| (?!\d+[,;\t|])|(?!.*[,;\t|]\W*\d))")
_PROSE = re.compile(r"#+(?: \D|\s*$)")


def may_be_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def is_prose(line: str) -> bool:
    """Whether the line starts as only a comment does, with "#", a space and a word."""
    return _PROSE.match(line) is not None


class Comments:
    """What a comment looks like in the table that starts with these rows: `row in comments`."""

    def __init__(self, head: list[Row], separator: str = ",") -> None:
        self.separator = separator
        filled = [row for row in head if any(row)]
        plain = [row for row in filled if not may_be_comment(self._line(row))] or filled
        self.width = median_low([len(row) for row in plain[len(plain) // 2 :]] or [0])
        # Where records have names such as "#12", one with no values is still a record.
        self.in_names = any(self._is_tagged(row) and any(row[1:]) for row in filled[2:])

    def __contains__(self, row: Row) -> bool:
        if not row or not may_be_comment(self._line(row)) or is_missing(row[0]):
            return False
        if len(row) != self.width or (self.separator == " " and row[0] == "#"):
            return True
        return not (_has_number(row[1:]) or (self.in_names and self._is_tagged(row)))

    def blanked(self, head: list[Row], header_row: int | None) -> list[Row]:
        """The first rows with the comments emptied, but for those that may name the columns."""
        rows = [[] if row in self else row for row in head]
        full = [at for at, row in enumerate(rows) if len(row) >= self.width and any(row)]
        start = next((at for at in full if _has_number(rows[at])), full[0] if full else 0)
        for at in reversed(range(start)):
            names = self._unmarked(head[at])
            if len(names) == self.width and 2 * names.count("") < self.width and not rows[at]:
                rows[at] = names
            elif self.separator == " " and any(names):
                break  # Any sentence has as many fields as words, so only the nearest count.
        if header_row and header_row <= len(head):
            rows[header_row - 1] = self._unmarked(head[header_row - 1])
        return rows

    def _unmarked(self, row: Row) -> Row:
        if self.separator != " " or not row or not row[0].startswith("#"):
            return row
        if row[0] == "#":  # It may be the name of a column, or stand before the names.
            return row if len(row) == self.width else row[1:]
        return [row[0].removeprefix("#"), *row[1:]]

    def _line(self, row: Row) -> str:
        return self.separator.join(row) if row[0].startswith("#") else ""

    def _is_tagged(self, row: Row) -> bool:
        name = row[0]
        is_tag = name.startswith("#") and not is_prose(name) and not is_missing(name)
        return is_tag and len(row) == self.width


def _has_number(cells: Row) -> bool:
    return any(map(is_number_like, map(str.strip, cells)))
