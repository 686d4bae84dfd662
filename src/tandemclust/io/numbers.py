"""Read numbers as people write them: 1.234,5 or 1,234.5, (12), 5 kg, 12%."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.schema.roles import numeric_columns
from tandemclust.schema.spelling import CURRENCY, DIGITS, MISSING, SYMBOL, UNIT

_WRITTEN = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])?(?P<currency>{CURRENCY})?\s*(?(sign)|(?P<inner>-)?)"
    rf"(?P<digits>{DIGITS})(?P<trailing>-)?\s?(?P<unit>{UNIT}|{SYMBOL})?(?(open)\))"
)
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
# Up to this many rows, copying a column costs less than pandas takes to hand it over.
SHORT_COLUMN = 5000
_INFINITE = "is infinite."
_NOT_A_NUMBER = "is not a number. Correct it, or give it to --missing, or --ignore the column."


@dataclass
class Numbers:
    """One column's values. `faults` maps the position of each unreadable cell to the reason."""

    values: Array
    faults: dict[int, str]


def marks_shown(cells: Iterable[str]) -> Counter[str]:
    """How many of the cells can be read with one decimal mark only, for each mark."""
    matches = (_WRITTEN.fullmatch(_standard(cell)) for cell in cells)
    marks = (_possible_marks(match["digits"]) for match in matches if match)
    return Counter(mark for mark in marks if len(mark) == 1)


def read_numbers(
    frame: pd.DataFrame,
    *,
    decimal: str | None,
    usual: str | None,
    customary: str,
    missing: Collection[str],
) -> tuple[dict[str, Numbers], str | None]:
    """Each column's numbers, and the decimal mark that the table uses, if it shows one.

    A column's mark is `decimal`, or else the one that its own cells show, or the one that all
    other columns show, or `usual`, or the `customary` one if each of its numbers has that.
    """
    spellings = MISSING | {_standard(text).lower() for text in missing}
    texts = {name: _texts(frame[name]) for name in frame.columns[~numeric_columns(frame)]}
    shown = {name: _commonest_mark(cells) for name, (_, cells) in texts.items()}
    marks = set(shown.values()) - {None}
    overall = decimal or (marks.pop() if len(marks) == 1 else None if marks else usual)
    if overall is None and len(texts) == frame.shape[1]:
        overall = _mark_in_every_cell([cell for _, cells in texts.values() for cell in cells])
    result = _parsed_already(frame.drop(columns=list(texts)) if texts else frame)
    for name in texts:
        mark = decimal or shown[name] or overall
        if mark is None and _mark_in_every_cell(map(str, frame[name].dropna())) == customary:
            mark = customary
        result[name] = _read_column(frame[name], *texts[name], mark, spellings)
    return {name: result[name] for name in frame.columns.tolist()}, overall


def refuse_faults(frame: pd.DataFrame, numbers: dict[str, Numbers]) -> None:
    """Raise for the first cell that is unreadable or infinite."""
    found = []
    for name, column in numbers.items():
        faults = column.faults
        if np.count_nonzero(infinite := np.isinf(column.values)):
            faults = faults | {int(infinite.argmax()): _INFINITE}
        found += [(min(faults), name, faults[min(faults)])] if faults else []
    if found:
        row, name, reason = min(found, key=lambda fault: fault[0])
        cell = str(frame[name].iloc[row])[:60]
        raise InputError(f"Row {frame.index[row]}, column {name}: {cell!r} {reason}")


def _parsed_already(frame: pd.DataFrame) -> dict[str, Numbers]:
    def floats(cells: pd.DataFrame | pd.Series) -> Array:
        return cells.to_numpy(dtype=np.float64, na_value=np.nan)

    names = frame.columns.tolist()
    columns = floats(frame).T if len(frame) <= SHORT_COLUMN else (floats(frame[n]) for n in names)
    return {name: Numbers(values, {}) for name, values in zip(names, columns, strict=True)}


def _standard(cell: str) -> str:
    """Full-width digits, no-break spaces and typographic minus signs as their plain forms."""
    if not cell.isascii():
        cell = re.sub("[\u2212\u2013]", "-", unicodedata.normalize("NFKC", cell))
    return cell.strip()


def _possible_marks(digits: str) -> str:
    return "".join(mark for mark, pattern in _VALID.items() if pattern.fullmatch(digits))


def _texts(column: pd.Series) -> tuple[Array, list[str]]:
    """The distinct texts, and each cell's place among them: -1 for an empty cell or a number."""
    cells = column.astype(object).where(column.notna(), None).tolist()
    texts = [
        None if cell is None or type(cell) in (float, int) else _standard(str(cell))
        for cell in cells
    ]
    codes, distinct = pd.factorize(np.array(texts, dtype=object))
    return codes, distinct.tolist()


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
    column: pd.Series, codes: Array, cells: list[str], mark: str | None, missing: Collection[str]
) -> Numbers:
    readings = [(np.nan, None) if cell.lower() in missing else _read(cell, mark) for cell in cells]
    values = np.array([value if isinstance(value, float) else np.nan for value, _ in readings])
    values = np.append(values, np.nan)[codes]
    bare = (codes < 0) & column.notna().to_numpy()
    values[bare] = column[bare].to_numpy(dtype=np.float64)

    uses = np.bincount(codes[codes >= 0], minlength=len(cells)).tolist()
    units = Counter({"": int(bare.sum())})
    for (_, unit), count in zip(readings, uses, strict=True):
        if unit is not None:
            units[unit] += count
    usual_unit = units.most_common(1)[0][0]
    other_unit = f"is not in the unit of the other cells ({usual_unit or 'none'}). Correct it."
    reasons = {
        code: value if isinstance(value, str) else other_unit
        for code, (value, unit) in enumerate(readings)
        if isinstance(value, str) or unit not in (None, usual_unit)
    }
    faults = {int(row): reasons[codes[row]] for row in np.flatnonzero(np.isin(codes, [*reasons]))}
    if usual_unit not in ("", "%"):
        faults |= dict.fromkeys(np.flatnonzero(bare).tolist(), other_unit)
    return Numbers(values, faults)


def _read(cell: str, mark: str | None) -> tuple[float | str, str | None]:
    """The value and its unit, or the reason why the cell has no value."""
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
