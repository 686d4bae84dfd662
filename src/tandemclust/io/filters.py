"""Which rows take part: those that meet comparisons, and the days of heavy rain."""

import operator
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.settings import check_number
from tandemclust._core.typing import Array
from tandemclust.io.cells import text_column
from tandemclust.schema.dates import as_dates
from tandemclust.schema.frames import tidy_name
from tandemclust.schema.levels import level_key
from tandemclust.schema.names import match_names
from tandemclust.schema.numbers import Notation
from tandemclust.schema.parsing import parse

HEAVY_SHARE = 0.02

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_SIGN = re.compile("|".join(_OPERATORS))
# At most 15 digits: longer numbers are identifiers, which floats would round together.
_NUMBER = re.compile(r"(?!.*(?<![.\d])\d{16})[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_ISO_DATE = r"\d{4}-\d\d(?:-\d\d(?:[ T]\d\d:.*)?)?"
_WRITTEN_DATE = r"\d\d?([-/.])\d\d?\1\d{2,4}\b"


def heavy_days(rain: Array, above: float, share: float) -> Array:
    """Marks the days on which at least `share` of the reporting stations exceed `above`."""
    exceeding = (rain > above).sum(axis=1)
    return (exceeding > 0) & (exceeding / np.isfinite(rain).sum(axis=1).clip(1) >= share)


@dataclass(frozen=True)
class Comparison:
    """A column, a sign and a value, as in "age>=18". Nothing in it is ever run."""

    column: str
    sign: str
    value: str

    @classmethod
    def parse(cls, text: str, names: Collection[str]) -> Self:
        """Split the text at its sign. A column's own name may hold one too."""
        readings = [
            cls(tidy_name(_unquoted(text[: at.start()])), at[0], _unquoted(text[at.end() :]))
            for at in _SIGN.finditer(text)
            if text[: at.start()].strip()
        ]
        if not readings:
            raise InputError(f'--where needs a comparison such as "age>=18", not {text!r}.')
        reading = next((one for one in reversed(readings) if one.column in names), readings[0])
        columns = match_names([reading.column], list(names))
        if len(columns) > 1 or re.search(r"(\b(and|or)\b|[&|]).*[<=>]", reading.value):
            raise InputError(f"Give --where once for each comparison, not {text!r}.")
        return cls(columns[0], reading.sign, reading.value)

    def __str__(self) -> str:
        return f"{self.column}{self.sign}{self.value}"

    @property
    def fixes_its_column(self) -> bool:
        """Whether all the rows that meet it have one value."""
        return _OPERATORS[self.sign] is operator.eq

    def holds(self, cells: pd.DataFrame, measurements: pd.DataFrame, notation: Notation) -> Array:
        """Marks the rows that meet it. A missing cell meets only !=."""
        compare = _OPERATORS[self.sign]
        if _NUMBER.fullmatch(digits := self.value.removesuffix("%")):
            number = float(digits) / (1 if digits == self.value else 100)
            if self.column in measurements:
                return compare(measurements[self.column].to_numpy(), number)
            with suppress(InputError):
                numbers = parse(cells, [self.column], notation=notation).numbers[:, 0]
                return compare(numbers, number)
        codes, distinct = pd.factorize(text_column(cells[self.column].astype(object)).fillna(""))
        texts = pd.Series(distinct, dtype=object).str.strip()
        filled = texts != ""
        is_date = re.fullmatch(rf"\d{{4}}|{_ISO_DATE}", self.value)
        if is_date and not texts[filled].str.fullmatch(_ISO_DATE).all():
            texts = self._in_iso_form(texts)
        if is_date and texts[filled].str.fullmatch(_ISO_DATE).all():
            # Dates in this form sort as text, and the first digits of one are its year or month.
            starts = texts.str.replace("T", " ").str[: len(self.value)]
            met = compare(starts, self.value.replace("T", " ")).where(filled, self.sign == "!=")
        elif compare in (operator.eq, operator.ne):
            met = compare(texts.map(level_key), level_key(self.value))
        else:
            raise InputError(
                f"--where {str(self)!r}: {self.sign} compares a column of numbers with one such as "
                "2.5, or a column of dates with one written as 2024-01-31. Compare text with = "
                "or !=."
            )
        return met.to_numpy(dtype=bool)[codes]

    def _in_iso_form(self, texts: pd.Series) -> pd.Series:
        """Dates such as 31/01/2024 as 2024-01-31, with their time. Other text stays."""
        filled = texts[texts != ""]
        if (dates := as_dates(filled)) is not None:
            times = filled.str.replace(r"^[^ T]*", "", regex=True)
            times = times.str.replace(r"(?<=^.)(?=\d:)", "0", regex=True)
            if len(self.value) <= len("2024-01-31") or not times.str.contains("(?i)[ap]m").any():
                return (dates.dt.strftime("%Y-%m-%d") + times).reindex(texts.index, fill_value="")
        if filled.str.match(_WRITTEN_DATE).all():
            raise InputError(
                f"--where {str(self)!r}: dates such as {filled.iloc[0]} in {self.column} can be "
                "read in more than one way. Write them as 2024-01-31, with any time as 18:30."
            )
        return texts


@dataclass(frozen=True)
class RowFilter:
    """The rows that meet every comparison in `where`, and that are days of heavy rain."""

    where: Sequence[str] = ()
    heavy_above: float | None = None
    heavy_share: float | None = None

    def __post_init__(self) -> None:
        if self.heavy_above is not None:
            check_number("--heavy-above", self.heavy_above, 0)
        if self.heavy_share is not None:
            check_number("--heavy-share", self.heavy_share, 0, 1)
            if self.heavy_above is None:
                raise InputError("--heavy-share has no effect without --heavy-above.")

    def __bool__(self) -> bool:
        return bool(self.where) or self.heavy_above is not None

    def comparisons(self, names: Collection[str]) -> list[Comparison]:
        """The comparisons, on a table with these columns."""
        return [Comparison.parse(text, names) for text in self.where]

    def reasons(
        self, cells: pd.DataFrame, measurements: pd.DataFrame, notation: Notation
    ) -> pd.Series:
        """The first test that each row fails, for the rows that fail one."""
        tests = {
            f'not meeting --where "{one}"': one.holds(cells, measurements, notation)
            for one in self.comparisons(cells.columns)
        }
        if self.heavy_above is not None:
            share = HEAVY_SHARE if self.heavy_share is None else self.heavy_share
            values = f"under {100 * share:g}% of their values" if share else "no value"
            heavy = heavy_days(measurements.to_numpy(), self.heavy_above, share)
            tests[f"having {values} above {self.heavy_above:g}"] = heavy
        passed = np.array(list(tests.values()))
        failing = ~passed.all(axis=0)
        first = np.array(list(tests), dtype=object)[passed.argmin(axis=0)[failing]]
        return pd.Series(first, cells.index[failing], dtype=object)


def notes_on_filter(reasons: Mapping[str, int], n_rows: int) -> list[Note]:
    """How many of a table's rows were left out for each reason."""
    return [
        Note("rows-filtered", f"Rows left out for {reason}: {count:,} of {n_rows:,}.")
        for reason, count in reasons.items()
    ]


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'`])(.*)\1$""", r"\2", text.strip())
