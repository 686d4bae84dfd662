"""A frame's cells as numbers and words, before it is known what they stand for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.schema.frames import as_text, numeric_columns
from tandemclust.schema.numbers import Notation, Numbers, read_written, refuse_faults

# Beyond this, squares overflow.
LARGEST = 1e150


@dataclass(frozen=True)
class Words:
    """A worded column: its distinct texts, and each cell's place among them, or -1 if empty.

    If the column is `ordered` by its type, the texts are in that order.
    """

    codes: Array
    texts: list[str]
    ordered: bool

    def counts(self) -> Counter[str]:
        """How many cells hold each text."""
        counts: Counter[str] = Counter()
        uses = np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.texts) + 1)[1:]
        for text, n_cells in zip(self.texts, uses.tolist(), strict=True):
            counts[text] += n_cells
        return counts


@dataclass(frozen=True)
class Parsed:
    """`numbers` has a column for each of `measured`. `limits` holds those below and those above."""

    measured: list[str]
    numbers: Array
    limits: dict[str, tuple[set[float], set[float]]]
    words: dict[str, Words]
    weights: Array | None
    decimal: str | None


def parse(
    frame: pd.DataFrame,
    measured: list[str],
    worded: Sequence[str] = (),
    weights: str | None = None,
    notation: Notation | None = None,
) -> Parsed:
    """Read these columns of the frame. A cell that should be a number and is none is an error."""
    notation = notation or Notation()
    numbers, written, decimal = _numbers(frame, measured, notation)
    limits = {name: (column.below, column.above) for name, column in written.items()}
    words = {name: _words(frame[name], notation) for name in worded}
    row_weights = None
    if weights is not None:
        row_weights = _numbers(frame, [weights], notation)[0][:, 0]
        if (bad := ~(row_weights >= 0)).any():
            row = frame.index[bad.argmax()]
            raise InputError(
                f"Row {row}, column {weights}: a weight must be 0 or more, and cannot be missing."
            )
    return Parsed(measured, numbers, limits, words, row_weights, decimal)


def first_too_large(rows: Array) -> tuple[int, int] | None:
    """The row and the column of the first value that is infinite, or as good as."""
    low, high = (extreme.reduce(rows, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
    if max(-low, high) <= LARGEST:
        return None
    row, column = np.argwhere(np.abs(rows) > LARGEST)[0]
    return int(row), int(column)


def _numbers(
    frame: pd.DataFrame, names: list[str], notation: Notation
) -> tuple[Array, dict[str, Numbers], str | None]:
    if frame.columns.tolist() != names:
        frame = frame[names]
    written, decimal = read_written(frame, notation)
    if written:
        refuse_faults(frame, written)
        numeric = numeric_columns(frame)
        numbers = np.empty(frame.shape, order="F")
        numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(np.float64, na_value=np.nan)
        numbers[:, ~numeric] = np.transpose([column.values for column in written.values()])
    else:
        numbers = frame.to_numpy(np.float64, na_value=np.nan)
    if found := first_too_large(numbers):
        size = "infinite" if np.isinf(numbers[found]) else "above 1e150 in size"
        cell = str(frame.iloc[found])[:60]
        raise InputError(
            f"Row {frame.index[found[0]]}, column {names[found[1]]}: {cell!r} is {size}."
        )
    if notation.missing:
        numbers = numbers.copy(order="F")
        for name, cells in zip(names, numbers.T, strict=True):
            cells[np.isin(cells, notation.missing_numbers(name, decimal))] = np.nan
    return numbers, written, decimal


def _words(column: pd.Series, notation: Notation) -> Words:
    if is_labelled := isinstance(column.dtype, pd.CategoricalDtype):
        codes, distinct = column.cat.codes.to_numpy(), column.cat.categories
    else:
        codes, distinct = pd.factorize(column)
        codes = codes.astype(np.min_scalar_type(-len(distinct) - 1))
    texts = list(map(as_text, distinct.tolist()))
    if given := notation.missing_texts(str(column.name)):
        texts = ["" if text.strip().lower() in given else text for text in texts]
    return Words(codes, texts, is_labelled and bool(column.cat.ordered))
