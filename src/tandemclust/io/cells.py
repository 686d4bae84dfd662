"""A table's cells as a parser returned them, before their meaning is worked out."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tandemclust._core.notes import Note
from tandemclust._core.typing import Array
from tandemclust.schema.frames import as_text, holds_numbers, numeric_columns, tidy_name

_COLUMNS_ONE_BY_ONE = 50


@dataclass
class Cells:
    """`frame` has one row for each record, indexed by the numbers that a spreadsheet would show.

    `decimal` is the mark with which the parser already read numbers, and `customary` the one that
    such files tend to have. `typed` is false for formats that store numbers as numbers only.
    `left_out` says what each row below the header that is not a record holds.
    """

    frame: pd.DataFrame
    notes: list[Note] = field(default_factory=list)
    decimal: str | None = None
    customary: str = "."
    typed: bool = True
    left_out: dict[int, str] = field(default_factory=dict)


def empty_rows(frame: pd.DataFrame) -> Array:
    """The positions of the rows in which every cell is missing or blank."""
    empty = np.arange(len(frame))
    # Numbers first: they rule out nearly every row at little cost.
    for at in np.argsort(~numeric_columns(frame), kind="stable")[:_COLUMNS_ONE_BY_ONE]:
        cells = frame.iloc[empty, at] if len(empty) < len(frame) else frame.iloc[:, at]
        blank = cells.isna().to_numpy()
        if not holds_numbers(cells):
            blank = blank | (cells.astype(str).str.strip() == "").to_numpy(dtype=bool)
        if not len(empty := empty[blank]):
            return empty
    rest = frame.iloc[empty].to_numpy(dtype=object)
    rows, columns = np.nonzero(pd.notna(rest))
    is_filled = [bool(str(cell).strip()) for cell in rest[rows, columns]]
    return np.delete(empty, rows[np.array(is_filled, dtype=bool)])


def text_column(column: pd.Series) -> pd.Series:
    """The column as text; its empty cells stay missing."""
    if pd.api.types.infer_dtype(column) == "string":
        return column
    if column.dtype.kind in "iu" and not column.hasnans:
        return pd.Series(list(map(str, column.tolist())), index=column.index, dtype=object)
    return column.astype(object).map(as_text, na_action="ignore")


def shape_of(cell: str) -> str:
    """The pattern of a text, such as "a-9" for "S-017", by which a row can be seen not to fit."""
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "a", unicodedata.normalize("NFC", cell)))


def distinct_names(names: Iterable[object], blank: str = "column") -> list[str]:
    """Tidy names, with "column 3" for a blank one and "x (2)" for a repeated one."""
    result: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for position, raw in enumerate(names, start=1):
        name = stem = tidy_name(raw) or f"{blank} {position}"
        while name in result:
            uses[stem] += 1
            name = f"{stem} ({uses[stem] + 1})"
        result[name] = None
    return list(result)
