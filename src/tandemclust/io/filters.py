"""Which rows take part: those that meet comparisons, and the days of heavy rain."""

import operator
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.io.cells import text_column
from tandemclust.schema.frames import tidy_name
from tandemclust.schema.names import match_names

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

    def holds(self, cells: pd.Series, numbers_in: Callable[[str], Array | None]) -> Array:
        """Marks the cells that meet it. `numbers_in` gives a column's numbers, if it has any."""
        compare = _OPERATORS[self.sign]
        if _NUMBER.fullmatch(self.value) and (numbers := numbers_in(self.column)) is not None:
            return compare(numbers, float(self.value))
        codes, distinct = pd.factorize(text_column(cells).fillna(""))
        texts = pd.Series(distinct, dtype=object).str.strip()
        filled = texts != ""
        is_date = re.fullmatch(rf"\d{{4}}|{_ISO_DATE}", self.value)
        if is_date and texts[filled].str.fullmatch(_ISO_DATE).all():
            # Dates in this form sort as text, and the first digits of one are its year or month.
            starts = texts.str.replace("T", " ").str[: len(self.value)]
            met = compare(starts, self.value.replace("T", " ")).where(filled, self.sign == "!=")
        elif compare in (operator.eq, operator.ne):
            met = compare(texts.map(tidy_name), tidy_name(self.value))
        else:
            raise InputError(
                f"--where {str(self)!r}: {self.sign} compares a column of numbers with one such as "
                "2.5, or a column of dates written as 2024-01-31 with such a date. Compare text "
                "with = or !=."
            )
        return met.to_numpy(dtype=bool)[codes]


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'`])(.*)\1$""", r"\2", text.strip())
