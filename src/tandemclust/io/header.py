"""Find the header among the first rows of a sheet: under titles, above units, or absent."""

import re
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_low

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust.io.cells import shape_of
from tandemclust.io.comments import Row, may_be_comment
from tandemclust.io.options import MAX_COLUMNS, ReadOptions, refuse_above
from tandemclust.schema.spelling import is_missing, is_number_like, mostly_numbers, shared_symbol

# The header is looked for in this many rows.
HEAD_ROWS = 300
_BODY_ROWS = 30
_COLUMNS_JUDGED = 50
# A survey export has up to this many rows of questions and codes below its names.
_LOWER_ROWS = 2


@dataclass(frozen=True)
class Header:
    """The names as typed, blank where there is none, and the positions (from 0) of the rows."""

    names: list[str]
    row: int | None
    first_data_row: int
    notes: list[Note]


def find_header(head: list[Row], options: ReadOptions) -> Header:
    """The header of the sheet that starts with these rows, in which comments are blank."""
    width = max(map(len, head), default=0)
    refuse_above(MAX_COLUMNS, width, "columns")
    rows = [[*map(str.strip, row), *[""] * (width - len(row))] for row in head]
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError("The file is empty.")
    body = _Body([rows[number] for number in filled[len(filled) // 2 :][-_BODY_ROWS:]], options)
    if (header_row := options.header_row) is None:
        named, first = _locate(rows, filled, body)
    elif header_row > len(rows):
        raise InputError(f"--header-row is {header_row}, but there are only {len(rows)} rows.")
    else:
        named, first = (header_row - 1 if header_row else None), header_row
    if named is None:
        notes = [f"Rows 1 to {first} hold no data and were skipped."] if first else []
        return Header([""] * width, None, first, _as_notes([*notes, "No header row was found."]))

    notes = [f"The header is in row {named + 1}."] if named else []
    names = rows[named]
    above = rows[named - 1]
    if named and _count(above) > 1 and body.is_wordy(above) and not may_be_comment(above[0]):
        # In a header of two rows, a name that spans both is stored in the upper one.
        names = _completed(names, above)
    for below in [number for number in filled if number >= first][:_LOWER_ROWS]:
        if _names_index(rows, below, body):
            break
        if _is_unlike_answers(rows[below], rows[below + 1 :]):
            names = _completed(names, rows[below])
        elif not body.is_units(rows[below]):
            break
        notes.append(f"Row {below + 1} holds units or descriptions, not data.")
        first = below + 1
    if _names_index(rows, first + 1, body) and body.signs_of_header(rows[first]):
        notes.append(f"Row {first + 1} holds a second level of names, not data.")
        first += 1
    if _names_index(rows, first, body):
        notes.append(f"Row {first + 1} names the row labels.")
        names = _completed(rows[first], names)
        first += 1
    return Header(names, named, first, _as_notes(notes))


def _as_notes(texts: list[str]) -> list[Note]:
    return [Note("header", text) for text in texts]


def _completed(names: Row, others: Row) -> Row:
    return [name or other for name, other in zip(names, others, strict=True)]


def _is_unlike_answers(row: Row, below: list[Row]) -> bool:
    """Whether the row has new words in each column of a few worded answers, and no number."""
    if any(map(is_number_like, row)):
        return False
    n_new = 0
    for at, cell in enumerate(row[:_COLUMNS_JUDGED]):
        # The next row may belong to the header as well, and repeat this one.
        answers = [other[at] for other in below[1:] if not is_missing(other[at])]
        if not is_missing(cell) and 3 * len(set(answers)) < len(answers):
            if cell in answers:
                return False
            n_new += not is_number_like(answers[0])
    return n_new > 2


class _Body:
    """Rows that are surely data, with which the rows above are compared."""

    def __init__(self, rows: list[Row], options: ReadOptions) -> None:
        self.rows = rows
        self.missing = options.missing
        self.width = median_low(map(_count, rows))
        numeric = (at for at in range(len(rows[0])) if mostly_numbers(self.cells(at)[-9:]))
        self.numeric = list(islice(numeric, _COLUMNS_JUDGED))
        self.symbols = {at: shared_symbol(self.cells(at)[-9:]) for at in self.numeric}

    def is_missing(self, cell: str) -> bool:
        return is_missing(cell) or (cell in self.missing and not is_number_like(cell))

    def cells(self, at: int) -> list[str]:
        return [row[at] for row in self.rows if not self.is_missing(row[at])]

    def shapes(self, at: int) -> set[str]:
        return set(map(shape_of, self.cells(at)))

    def is_number(self, at: int, cell: str) -> bool:
        """Above bare numbers, "450nm" is a name."""
        return is_number_like(cell.removesuffix(self.symbols[at]))

    def numbers(self, row: Row) -> dict[int, float]:
        return {at: _size(row[at]) for at in self.numeric if self.is_number(at, row[at])}

    def words(self, row: Row) -> list[str]:
        filled = (at for at in self.numeric if not self.is_missing(row[at]))
        return [row[at] for at in filled if not self.is_number(at, row[at])]

    def is_wordy(self, row: Row) -> bool:
        return len(self.words(row)) > len(self.numbers(row))

    def is_wide(self, row: Row) -> bool:
        return 2 * _count(row) > self.width

    def is_record(self, row: Row) -> bool:
        """Whether the row is like the data, as a detail such as "Rows:,30" is not."""
        numbers = self.numbers(row)
        if not numbers or self.words(row) or not self.is_wide(row):
            return False
        return len(numbers) > 1 or all(
            shape_of(cell) in self.shapes(at)
            for at, cell in enumerate(row)
            if at not in numbers and cell
        )

    def is_units(self, row: Row) -> bool:
        # Dashes say "no unit", unless the row has a name or dashes mark missing cells elsewhere.
        is_dashed = set(row) - {""} == {"-"} and not any("-" in other for other in self.rows)
        if is_dashed or self.numbers(row) or not self.words(row):
            return is_dashed
        return not any(
            cell in self.cells(at) or (re.search(r"\d", cell) and shape_of(cell) in self.shapes(at))
            for at, cell in enumerate(row)
        )

    def repeats(self, row: Row) -> bool:
        """Whether most of the row's words come again in their columns, as answers do."""
        others = [other for other in self.rows if other != row]
        # A tick box holds its own name or nothing.
        cells = {
            at: cell
            for at, cell in enumerate(row[:_COLUMNS_JUDGED])
            if cell and {other[at] for other in others} != {cell, ""}
        }
        again = sum(any(other[at] == cell for other in others) for at, cell in cells.items())
        return 2 * again > len(cells)

    def signs_of_header(self, row: Row) -> int:
        """How many things mark a row of numbers as names, such as years or wavelengths."""
        numbers = self.numbers(row)
        labelled = bool(self.words(row)) or any(
            len(shapes := self.shapes(at)) == 1
            and len(self.cells(at)) > 2
            and shape_of(cell) not in shapes
            for at, cell in enumerate(row[:_COLUMNS_JUDGED])
            if at not in numbers and not is_missing(cell)
        )
        odd = sum(self._is_odd(at, row[at]) for at in numbers)
        unlike = len(numbers) > 1 and 4 * odd >= 3 * len(numbers) and len(self.rows) > 4
        values = list(numbers.values())
        years = len(values) > 1 and all(value in range(1800, 2200) for value in values)
        counts_up = len(values) > 1 and values == list(range(len(values)))
        ordered = _in_order(values) and (len(values) > 4 or years or (counts_up and unlike))
        usual = any(_in_order(list(self.numbers(other).values())) for other in self.rows[-3:])
        return labelled + unlike + (ordered and (unlike or not usual))

    def _is_odd(self, at: int, cell: str) -> bool:
        others = [other for other in self.cells(at) if self.is_number(at, other)]
        if cell.isdigit() and 4 * sum(map(str.isdigit, others)) < len(others):
            return True
        low, high = min(map(_size, others)), max(map(_size, others))
        return abs(_size(cell) - (low + high) / 2) > 5 * (high - low) + high


def _locate(rows: list[Row], filled: list[int], body: _Body) -> tuple[int | None, int]:
    """The position of the names, and that of the row after them."""

    def is_data(number: int) -> bool:
        row = rows[number]
        return _count(row) >= body.width and bool(body.numbers(row)) and not body.words(row)

    # Two full rows of numbers in a row are past any title and export details.
    pairs = pairwise([*filled, filled[-1]])
    start = next((this for this, after in pairs if is_data(this) and is_data(after)), None)
    wide = [number for number in filled if body.is_wide(rows[number])]
    if start is None:
        return (None, wide[0]) if body.repeats(rows[wide[0]]) else (wide[0], wide[0] + 1)
    wordy = [number for number in wide if number < start and body.is_wordy(rows[number])]
    if wordy and body.signs_of_header(rows[start]) < 3:
        named = _best_names(rows, wordy, body)
        return named, named + 1

    first = start
    for number in reversed([number for number in filled if number < start]):
        if body.numbers(rows[number]) and (number + 1 == first or number in wide):
            first = number
    signs = body.signs_of_header(rows[first])
    if signs == 1:
        shown = ", ".join([cell for cell in rows[first] if cell][:4])
        raise InputError(
            f"Row {first + 1} ({shown}) may be the header or data. "
            f"Give --header-row {first + 1}, or --header-row 0 if the table has no header."
        )
    return (first, first + 1) if signs else (None, first)


def _names_index(rows: list[Row], number: int, body: _Body) -> bool:
    """Whether this is the row in which pandas names its index, below two levels of names."""
    if not 2 <= number < len(rows):
        return False
    upper, lower, row = rows[number - 2 : number + 1]
    n_labels = _count(row)
    if not n_labels or any(row[n_labels:]) or body.numbers(row):
        return False
    groups = upper[n_labels:]
    if not groups or not groups[0] or not all(lower[n_labels:]):
        return False
    # A first record with no values has a label like the others, or a name above it.
    if row[0] in body.cells(0) or (re.search(r"\d", row[0]) and shape_of(row[0]) in body.shapes(0)):
        return False
    return not (upper[0] or lower[0]) or (all(groups) and len(set(groups)) < len(groups))


def _best_names(rows: list[Row], wordy: list[int], body: _Body) -> int:
    """Of the wordy rows, the one that names most columns apart; units and groups repeat."""

    def merit(number: int) -> tuple[int, int]:
        cells = [rows[number][at] for at in body.numeric if rows[number][at]]
        return len(cells), len(set(cells))

    # Words below a row of data are a fault in the data, and those above a blank row are a title.
    above_data = next((at for at in range(wordy[0], wordy[-1]) if body.is_record(rows[at])), None)
    candidates = [number for number in wordy if above_data is None or number < above_data]
    block = [candidates[-1]]
    while block[0] - 1 in candidates and len(block) < 3:
        block.insert(0, block[0] - 1)
    # Rows such as "Source:,survey" are as wide as a narrow table, but are not its header.
    untitled = [n for n in block if not may_be_comment(rows[n][0]) and rows[n][0][-1:] != ":"]
    return max(untitled or block[-1:], key=merit)


def _count(row: Row) -> int:
    return len(row) - row.count("")


def _size(cell: str) -> float:
    """Roughly the size of a number, whatever its style."""
    digits = re.search(r"\d+(?:\.\d+)?", cell.replace(",", "."))
    return float(digits[0]) if digits else 0.0


def _in_order(values: list[float]) -> bool:
    steps = [after - before for before, after in pairwise(values)]
    return bool(steps) and (min(steps) > 0 or max(steps) < 0)
