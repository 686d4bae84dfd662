"""Numbers that stand for a missing cell, such as -999."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array
from tandemclust.io.roles import list_names

_USUAL_CODES = (-99999.0, -9999.9, -9999.0, -999.99, -999.9, -999.0)


def blank_out_codes(
    values: dict[str, Array], missing: Sequence[str], decimal: str | None
) -> list[str]:
    """Make gaps of the numbers in `missing`, and of a -999 far below all other values."""
    spelled = pd.to_numeric([_plain(text, decimal) for text in missing], errors="coerce")
    given = [code for code in spelled if not np.isnan(code)]
    coded: dict[float, list[str]] = {}
    for name, column in values.items():
        found = _usual_codes(column) if np.fmin.reduce(column, initial=0) in _USUAL_CODES else []
        for code in found:
            coded.setdefault(code, []).append(name)
        if given or found:
            values[name] = np.where(np.isin(column, given + found), np.nan, column)
    return [f"{code:g} marks a missing cell in {list_names(coded[code])}." for code in coded]


def _plain(text: str, decimal: str | None) -> str:
    thousands = "." if decimal == "," else ","
    if re.fullmatch(rf"-?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+", text):
        return text.replace(thousands, "")
    return text.replace(",", ".")


def _usual_codes(column: Array) -> list[float]:
    """Those in the column that are ten times as low as any value that is not one."""
    low = np.unique(column[column < _USUAL_CODES[-1] / 10])
    lowest_value = min((value for value in low if value not in _USUAL_CODES), default=0)
    return [code for code in _USUAL_CODES if code in low and code / 10 <= lowest_value]
