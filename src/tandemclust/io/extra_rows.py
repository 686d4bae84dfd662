"""Find the rows among the data that are not data: totals, footnotes and repeated headers."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.io.cells import as_text, shape_of, tidy_name
from tandemclust.io.numbers import Numbers
from tandemclust.schema.roles import holds_numbers
from tandemclust.schema.spelling import MISSING

_TOTAL = re.compile(
    r"(?i)\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt|итого|合计|合計)\W*"
)
_TOTAL_OF_PART = r"(?i)\b(?:sub)?total\b|summe\b"
_STATISTIC = re.compile(
    r"(?i)\W*(mean|average|avg|mittelwert|moyenne|media|median|min(imum)?|max(imum)?|n|count"
    r"|sd|std|st(d|andard)?\.? ?dev(iation)?)\W*"
)
_STATISTICS: list[Callable[..., Any]] = [
    np.mean,
    np.median,
    np.min,
    np.max,
    np.size,
    np.std,
    lambda values: np.std(values, ddof=1),
]
# Summaries and notes are looked for in this many rows at the end.
_LAST_ROWS = 20


def find_comments(frame: pd.DataFrame, numbers: dict[str, Numbers]) -> dict[int, str]:
    """The rows that start with "#" and have no number, unless records are named in that way."""
    if holds_numbers(first := frame.iloc[:, 0]):
        return {}
    rows = np.arange(len(frame))
    for column in numbers.values():
        if not len(rows := rows[np.isnan(column.values[rows])]):
            return {}
    names = first.iloc[np.setdiff1d(np.arange(min(len(frame), 1000)), rows)].astype(str)
    names = names[names.str.startswith("#", na=False) & ~names.str.lower().isin(MISSING)]
    texts = first.iloc[rows].astype(str)
    found = texts.str.match(r"#+( \D|$)" if len(names) else "#", na=False)
    found &= ~texts.str.lower().isin(MISSING)
    return dict.fromkeys(rows[found.to_numpy(bool)].tolist(), "a comment")


def find_extra_rows(frame: pd.DataFrame, numbers: dict[str, Numbers]) -> dict[int, str]:
    """The position of each row that is not data, with what it holds."""
    rows = _Rows(frame, numbers)
    extra = dict.fromkeys(rows.repeated_headers(), "the header again")
    extra |= dict.fromkeys(rows.subtotals(), "totals")

    # The run of such rows at the end is judged against the rows above all of it.
    end = len(frame)
    while end > max(2, len(frame) - _LAST_ROWS) and rows.may_be_extra(end - 1):
        end -= 1
    data = np.setdiff1d(np.arange(end), list(extra), assume_unique=True)
    for row in range(end, len(frame)):
        if row not in extra and (kind := rows.kind_of_last_row(row, data)):
            extra[row] = kind
        elif row not in extra:
            data = np.append(data, row)
    if len(data) > 5 and rows.is_bare_total(data[-1], data[:-1]):
        extra[int(data[-1])] = "totals"
    return dict(sorted(extra.items()))


class _Rows:
    def __init__(self, frame: pd.DataFrame, numbers: dict[str, Numbers]) -> None:
        self.frame = frame
        self.numbers = numbers
        self.worded = [
            name
            for name in frame.columns.tolist()
            if (numbers[name].faults if name in numbers else not holds_numbers(frame[name]))
        ]

    def texts(self, row: int) -> dict[str, str]:
        """The cells of the row that are not measured numbers."""
        names = [n for n in self.worded if n not in self.numbers or row in self.numbers[n].faults]
        cells = {name: self.frame[name].iloc[row] for name in names}
        return {name: as_text(cell).strip() for name, cell in cells.items() if pd.notna(cell)}

    def filled(self, row: int) -> list[Array]:
        return [col.values for col in self.numbers.values() if not np.isnan(col.values[row])]

    def label(self, row: int, pattern: re.Pattern[str]) -> str | None:
        """A cell that matches, unless it is an ordinary value of its column, such as a name."""
        for name, text in self.texts(row).items():
            if (
                pattern.fullmatch(text)
                and (self.frame[name] == self.frame[name].iloc[row]).sum() < 2
            ):
                return text
        return None

    def repeated_headers(self) -> list[int]:
        name, first = next(iter(self.numbers.items()))
        rows = [row for row in first.faults if tidy_name(self.frame[name].iloc[row]) == name]
        return [row for row in rows if not self.filled(row)]

    def subtotals(self) -> list[int]:
        """Rows called a total that sum the run of rows above them, or all other rows."""
        called = np.zeros(len(self.frame), dtype=bool)
        for name in self.worded:
            texts = self.frame[name].astype(str)
            if _mentions_total(texts):
                called |= texts.str.contains(_TOTAL_OF_PART, na=False).to_numpy(bool)
        candidates = np.flatnonzero(called).tolist()
        if 2 * len(candidates) > len(called):
            return []
        found: list[int] = []
        for row in candidates:
            run = np.arange(found[-1] + 1 if found else 0, row) if row else np.flatnonzero(~called)
            if len(run) and self.share_matching(row, run, np.sum) == 1:
                found.append(row)
        return found

    def may_be_extra(self, row: int) -> bool:
        return self.is_sparse(row) or self.is_labelled(row)

    def is_sparse(self, row: int) -> bool:
        return 2 * len(self.filled(row)) <= len(self.numbers)

    def is_labelled(self, row: int) -> bool:
        return bool(self.label(row, _TOTAL) or self.label(row, _STATISTIC))

    def kind_of_last_row(self, row: int, data: Array) -> str | None:
        if not self.filled(row) or not self.is_labelled(row):
            return "a note" if self.is_note(row, data) else None
        if total := self.label(row, _TOTAL):
            if max(self.share_matching(row, data, f) for f in (np.sum, np.mean, np.size)) < 0.3:
                raise InputError(
                    f"Row {self.frame.index[row]} is called {total!r} but does not hold the totals "
                    f"of the rows above. Give --footer-rows {len(self.frame) - row} to leave it "
                    "out, or --footer-rows 0 to keep it."
                )
            return "totals"
        summarises = any(self.share_matching(row, data, f) > 0.7 for f in _STATISTICS)
        return "a summary" if summarises else None

    def is_note(self, row: int, data: Array) -> bool:
        """A last row with few numbers is data if its text looks like that of the rows above."""
        texts = self.texts(row)
        after_gap = self.frame.index[row] - self.frame.index[data[-1]] > 1
        if self.filled(row) and not after_gap:
            return False
        if any(map(_TOTAL.fullmatch, texts.values())):
            return True
        if not texts or len(texts) > 2 or set(texts) == set(self.numbers):
            return False
        name, text = next(iter(texts.items()))
        if name in self.numbers:
            return True
        above = self.frame[name].iloc[data[-1000:]].dropna()
        shapes = {shape_of(as_text(cell).strip()) for cell in above}
        remark = after_gap or len(shapes) == 1 or bool(re.search(r":|^\W", text))
        return remark and shape_of(text) not in shapes

    def is_bare_total(self, row: int, data: Array) -> bool:
        """An unlabelled row that sums every column, and is too large to be one more record."""
        columns = self.filled(row)
        if len(columns) < 2 and self.texts(row):
            return False
        if not any(abs(values[row]) > 2 * np.abs(values[data[-5:]]).max() for values in columns):
            return False
        if not all(_matches(values[row], values[data], np.sum) for values in columns):
            return False
        return any(abs(values[row]) > np.nanmax(np.abs(values[data])) for values in columns)

    def share_matching(self, row: int, data: Array, statistic: Callable[..., Any]) -> float:
        matches = [_matches(values[row], values[data], statistic) for values in self.filled(row)]
        return float(np.mean(matches)) if matches else 0.0


def _mentions_total(texts: pd.Series) -> bool:
    """A search for plain words, which rules out most columns far sooner than a pattern."""
    if getattr(texts.dtype, "storage", None) != "pyarrow":
        texts = pd.Series([texts.str.cat()], dtype=object)  # pandas would loop in Python.
    lowered = texts.str.lower()
    return any(lowered.str.contains(word, regex=False).any() for word in ("total", "summe"))


def _matches(value: float, others: Array, statistic: Callable[..., Any]) -> bool:
    """Whether the value is the statistic, to its own last digit or to one part in a thousand."""
    others = others[np.isfinite(others)]
    if len(others) < (1 if statistic is np.sum else 2):
        return False
    decimals = next((places for places in range(12) if round(value, places) == value), 12)
    return bool(abs(statistic(others) - value) <= max(0.5 * 10.0**-decimals, 1e-3 * abs(value)))
