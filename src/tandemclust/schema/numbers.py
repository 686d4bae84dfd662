"""Read numbers as people write them: 1.234,5 or 1,234.5, (12), 5 kg, 12%, <0.01."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.schema.frames import numeric_columns
from tandemclust.schema.spelling import CURRENCY, DIGITS, MISSING, SYMBOL, UNIT

_WRITTEN = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?P<currency>{CURRENCY})?\s*(?(sign)|(?P<inner>-)?)"
    rf"(?P<digits>{DIGITS})(?P<trailing>-)?\s?(?P<unit>{UNIT}|{SYMBOL})?(?(open)\))"
)
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_LIMIT = re.compile(r"(?:(?P<below>[<≤])|[>≥])=?\s*")
_ACCOUNTING_ZERO = re.compile(rf"({CURRENCY})\s*-|-\s*({CURRENCY})")
_GROUPED = r"[1-9]\d{0,2}(?:[%s'\u2019\s]\d{3}|,\d\d(?=,))+"
_VALID = {
    mark: re.compile(rf"(?:\d*|{_GROUPED % other})(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
_TO_PLAIN = {
    mark: str.maketrans({mark: "."} | dict.fromkeys(f"{other}'\u2019 \t"))
    for mark, other in (".,", ",.")
}
_INFINITE = "is infinite."
_NOT_A_NUMBER = (
    "is not a number. Correct it, or give it to --missing, or give the column a --type such as "
    "category or ignore (in Python: missing in read_table, or column_types)."
)


@dataclass
class Numbers:
    """One column's values. `faults` maps the position of each unreadable cell to the reason.

    A reading such as "<0.01" is the nearest float beyond its limit, which is listed in `below`.
    """

    values: Array
    faults: dict[int, str]
    below: set[float] = field(default_factory=set)
    above: set[float] = field(default_factory=set)


@dataclass(frozen=True)
class Notation:
    """How a table writes its numbers and its missing cells.

    A column's decimal mark is `decimal`, or else the one that its own cells show, or the one that
    all other columns show, or `usual`, or the `customary` one if each of its numbers has that.
    `missing` adds spellings of a missing cell; "age=0" is one for a single column.
    """

    decimal: str | None = None
    usual: str | None = "."
    customary: str = "."
    missing: Sequence[str] = ()

    def missing_texts(self, name: str) -> set[str]:
        """The added spellings that hold in this column, in lower case."""
        texts = (_standard(text).lower() for text in self.missing)
        return {text.removeprefix(f"{name.lower()}=") for text in texts}

    def missing_numbers(self, name: str, mark: str | None) -> list[float]:
        """Those of the added spellings that are numbers."""
        values = likely_values(list(self.missing_texts(name)), mark or ".")
        return values[~np.isnan(values)].tolist()


def marks_shown(cells: Iterable[str]) -> Counter[str]:
    """How many of the cells can be read with one decimal mark only, for each mark."""
    matches = (_WRITTEN.fullmatch(_standard(cell).lstrip("<>≤≥= ")) for cell in cells)
    marks = (_possible_marks(match["digits"]) for match in matches if match)
    return Counter(mark for mark in marks if len(mark) == 1)


def read_written(frame: pd.DataFrame, notation: Notation) -> tuple[dict[str, Numbers], str | None]:
    """The numbers in the columns that are not numeric yet, and the table's decimal mark."""
    if (numeric := numeric_columns(frame)).all():
        return {}, notation.decimal or notation.usual
    texts = {name: _distinct(frame[name]) for name in frame.columns[~numeric]}
    written = {name: [c for c in cells if type(c) is str] for name, (_, cells) in texts.items()}
    shown = {name: _commonest_mark(cells) for name, cells in written.items()}
    marks = set(shown.values()) - {None}
    overall = notation.decimal or (
        marks.pop() if len(marks) == 1 else None if marks else notation.usual
    )
    if overall is None and not numeric.any():
        overall = _mark_in_every_cell([cell for cells in written.values() for cell in cells])
    result = {}
    for name, (codes, cells) in texts.items():
        mark = notation.decimal or shown[name] or overall
        if mark is None and _mark_in_every_cell(map(str, cells)) == notation.customary:
            mark = notation.customary
        result[name] = _read_column(codes, cells, mark, MISSING | notation.missing_texts(name))
    return result, overall


def likely_values(cells: list[str], usual: str = ".") -> Array:
    """The value of each text under the mark that most of them show, or NaN if it has none."""
    cells = list(map(_standard, cells))
    mark = _commonest_mark(cells) or usual
    values = (_read(cell, mark)[0] for cell in cells)
    return np.array([value if isinstance(value, float) else np.nan for value in values])


def refuse_faults(frame: pd.DataFrame, numbers: dict[str, Numbers]) -> None:
    """Raise for the first cell that is unreadable."""
    found = [
        (min(c.faults), name, c.faults[min(c.faults)]) for name, c in numbers.items() if c.faults
    ]
    if found:
        row, name, reason = min(found, key=lambda fault: fault[0])
        cell = str(frame[name].iloc[row])[:60]
        raise InputError(f"Row {frame.index[row]}, column {name}: {cell!r} {reason}")


def _standard(cell: str) -> str:
    """Full-width digits, no-break spaces and typographic minus signs as their plain forms."""
    if not cell.isascii():
        cell = re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", cell))
    return cell.strip()


def _possible_marks(digits: str) -> str:
    return "".join(mark for mark, pattern in _VALID.items() if pattern.fullmatch(digits))


def _distinct(column: pd.Series) -> tuple[Array, list[str | float]]:
    """The distinct texts and numbers, and each cell's place among them: -1 for an empty cell."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # A list or a record.
        codes, distinct = pd.factorize(column.map(str, na_action="ignore"))
    cells = distinct.tolist()
    return codes, [float(c) if isinstance(c, float | int) else _standard(str(c)) for c in cells]


def _commonest_mark(cells: list[str]) -> str | None:
    for sample in (cells[:1000], cells[1000:]):
        if counts := marks_shown(sample):
            return counts.most_common(1)[0][0]
    return None


def _mark_in_every_cell(cells: Iterable[str]) -> str | None:
    """Where every number has the same one mark, as in 1.250, it is not one for thousands."""
    numbers = [cell for cell in cells if cell.lower() not in MISSING]
    return next((mark for mark in ".," if all(mark in cell for cell in numbers)), None)


def _read_column(
    codes: Array, cells: list[str | float], mark: str | None, missing: Collection[str]
) -> Numbers:
    column = Numbers(np.empty(0), {})
    readings: list[tuple[float | str, str | None]] = []
    for cell in cells:
        if not isinstance(cell, str):
            readings.append((cell, ""))
        elif cell.lower() in missing:
            readings.append((np.nan, None))
        else:
            readings.append(_read_past_limit(cell, mark, column))
    values = [value if isinstance(value, float) else np.nan for value, _ in readings]
    column.values = np.array([*values, np.nan])[codes]

    uses = np.bincount(codes[codes >= 0], minlength=len(cells)).tolist()
    units = Counter({"": 0})
    for (_, unit), count in zip(readings, uses, strict=True):
        if unit is not None:
            units[unit] += count
    usual_unit = units.most_common(1)[0][0]
    other_unit = f"is not in the unit of the other cells ({usual_unit or 'none'}). Correct it."
    reasons = {
        code: value if isinstance(value, str) else other_unit
        for code, (value, unit) in enumerate(readings)
        if isinstance(value, str) or unit not in (None, usual_unit)
        # A spreadsheet's own numbers are fractions already.
        if usual_unit != "%" or isinstance(cells[code], str)
    }
    rows = np.flatnonzero(np.isin(codes, [*reasons])).tolist()
    column.faults = {row: reasons[codes[row]] for row in rows}
    return column


def _read_past_limit(
    cell: str, mark: str | None, column: Numbers
) -> tuple[float | str, str | None]:
    """As `_read`, for a cell that may be past a limit, which is then added to the column's."""
    if not (limit := _LIMIT.match(cell)):
        return _read(cell, mark)
    value, unit = _read(cell[limit.end() :], mark)
    if isinstance(value, str):
        return value, unit
    (column.below if limit["below"] else column.above).add(value)
    return float(np.nextafter(value, -np.inf if limit["below"] else np.inf)), unit


def _read(cell: str, mark: str | None) -> tuple[float | str, str | None]:
    """The value and its unit, or the reason why the cell has no value."""
    if mark == "." and _PLAIN.fullmatch(cell):
        return float(cell), ""
    if not (match := _WRITTEN.fullmatch(cell)):
        if zero := _ACCOUNTING_ZERO.fullmatch(cell):
            return 0.0, zero[1] or zero[2]
        is_infinite = re.fullmatch(r"(?i)[-+]?inf(inity)?", cell)
        return _INFINITE if is_infinite else _NOT_A_NUMBER, None
    digits = match["digits"]
    if mark is None and ("." in digits or "," in digits):
        return (
            "may have a decimal mark or a thousands mark. "
            'Give the decimal mark with --decimal "." or --decimal ",".'
        ), None
    if not _VALID[mark or "."].fullmatch(digits):
        mismatch = f'does not fit the decimal mark "{mark}". Correct it, or give --decimal.'
        return mismatch if _possible_marks(digits) else _NOT_A_NUMBER, None
    value = float("".join(digits.split()).translate(_TO_PLAIN[mark or "."]))
    if match["open"] or match["inner"] or match["trailing"] or match["sign"] == "-":
        value = -value
    unit = (match["currency"] or "") + (match["unit"] or "")
    # A spreadsheet stores 12% as 0.12, and its CSV export should give the same.
    return value / 100 if unit == "%" else value, unit
