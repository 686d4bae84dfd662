"""The rows of a table as a person reads them: words here, numbers there."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array
from tandemclust.io.cells import Cells, shape_of
from tandemclust.io.options import ReadOptions
from tandemclust.schema.frames import as_text, holds_numbers, numeric_columns
from tandemclust.schema.numbers import Notation, read_written
from tandemclust.schema.spelling import is_missing, mostly_numbers

_COLUMNS_JUDGED = 100
_CELLS_JUDGED = 200


def number_columns(frame: pd.DataFrame) -> Iterator[str]:
    """The columns that hold mostly numbers, whatever these stand for."""
    for name, is_numeric in zip(frame.columns.tolist(), numeric_columns(frame), strict=True):
        if is_numeric or mostly_numbers(_filled(frame[name], len(frame) // _CELLS_JUDGED + 1)):
            yield name


def _filled(column: pd.Series, step: int = 1) -> list[str]:
    cells = (as_text(cell).strip() for cell in column.iloc[::step].dropna().tolist())
    return [cell for cell in cells if not is_missing(cell)]


class SheetRows:
    """Rows, by position, judged on the first columns. Numbers in text are read only on demand."""

    def __init__(self, cells: Cells, options: ReadOptions) -> None:
        self.cells, self.options = cells, options
        self.frame = cells.frame.iloc[:, :_COLUMNS_JUDGED]
        self.numeric = set(number_columns(self.frame))
        self.worded = self.frame.columns[~numeric_columns(self.frame)].tolist()
        self._rows: dict[int, tuple[list[str], dict[str, str]]] = {}
        self._values: dict[str, Array] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def filled(self, row: int) -> list[str]:
        """The columns of numbers in which the row has one, those that are quick to read first."""
        return self._split(row)[0]

    def texts(self, row: int) -> dict[str, str]:
        """The row's other cells."""
        return self._split(row)[1]

    def texts_above(self, name: str, row: int) -> list[str]:
        return _filled(self.frame[name].iloc[max(0, row - 1000) : row])

    def is_numbered_like_others(self, row: int) -> bool:
        """Whether the row has a name such as P150, below others such as P149."""
        return any(
            "9" in shape_of(text) and shape_of(text) in map(shape_of, self.texts_above(name, row))
            for name, text in self.texts(row).items()
        )

    def lacks_its_number(self, row: int) -> bool:
        """Whether the row has a word where the others have names such as P149, or numbers."""
        return any(
            "9" not in shape_of(text)
            and {"9" in shape_of(other) for other in self.texts_above(name, row)} == {True}
            for name, text in self.texts(row).items()
        )

    def values(self, name: str) -> Array:
        if name not in self._values:
            self._values[name] = self._read(self.frame[name])
        return self._values[name]

    def _read(self, column: pd.Series) -> Array:
        if holds_numbers(column):
            return column.to_numpy(np.float64, na_value=np.nan)
        usual, options = self.cells.decimal or self.cells.customary, self.options
        notation = Notation(options.decimal, usual, self.cells.customary, options.missing)
        numbers, _ = read_written(column.to_frame(), notation)
        return numbers[column.name].values

    def _split(self, row: int) -> tuple[list[str], dict[str, str]]:
        if row not in self._rows:
            cells: dict[str, Any] = self.frame.iloc[row].dropna().to_dict()
            texts = {name: as_text(cells[name]).strip() for name in self.worded if name in cells}
            spelled = [n for n in texts if n in self.numeric and mostly_numbers([texts[n]])]
            self._rows[row] = (
                [name for name in cells if name not in texts] + spelled,
                {n: text for n, text in texts.items() if n not in spelled and not is_missing(text)},
            )
        return self._rows[row]
