"""From cells to a table of measurements."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.cells import Cells, distinct_names, text_column
from tandemclust.io.gap_codes import blank_out_codes
from tandemclust.io.numbers import SHORT_COLUMN, Numbers, read_numbers, refuse_faults
from tandemclust.io.options import MAX_COLUMNS, ReadOptions, refuse_above
from tandemclust.io.roles import Roles, assign_roles, list_names, match_names
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.roles import (
    EMPTY,
    IDENTIFIER,
    LABELS,
    MEASURED,
    TEXT,
    columns_to_set_aside,
    is_unnamed,
    numeric_columns,
)


@dataclass(frozen=True)
class Table:
    """A file's measurements as floats, with NaN for gaps, and its other columns as typed.

    Both frames are indexed by the row numbers that a spreadsheet shows. `set_aside` gives the
    reason for each column that is not a measurement, and `ids` lists those that name the rows.
    """

    measurements: pd.DataFrame
    carried: pd.DataFrame
    set_aside: dict[str, str]
    ids: list[str]
    truth_column: str | None
    notes: list[str]
    decimal: str | None

    @property
    def dataset(self) -> Dataset:
        """The columns that a fit uses, coded as numbers."""
        columns = Schema.of_measurements(self.measurements.columns).columns
        return Dataset(self.measurements.to_numpy(), Schema(columns, self.set_aside))

    @property
    def row_names(self) -> pd.Series:
        """The best identifier of each row, or else its number."""
        numbers = "row " + self.carried.index.astype(str).to_series(index=self.carried.index)
        return self.carried[self.ids[0]].fillna(numbers) if self.ids else numbers

    @property
    def categories(self) -> pd.DataFrame:
        """The columns of text or labels that are shared among rows."""
        return self.carried[[n for n in self.carried if self.set_aside[n] in (TEXT, LABELS)]]

    @property
    def truth(self) -> pd.Series | None:
        """The known groups, missing where the cell is empty."""
        if self.truth_column is None:
            return None
        codes, texts = pd.factorize(self.carried[self.truth_column])
        labels = np.array([*(text.strip() or None for text in texts), None], dtype=object)
        return pd.Series(labels[codes], self.carried.index, dtype=object, name=self.truth_column)


def interpret(cells: Cells, options: ReadOptions, roles: Roles | None = None) -> Table:
    """The table in these cells. `roles` are given for a piece of a table that is already known."""
    frame = cells.frame
    notes: list[str] = list(cells.notes)
    if frame.empty and roles is None:
        raise InputError("The table has no rows of data.")

    usual = cells.decimal or options.usual_decimal or (None if cells.typed else ".")
    read = partial(
        read_numbers,
        decimal=options.decimal,
        usual=usual,
        customary=cells.customary,
        missing=options.missing,
    )
    found, numbers, decimal = _read_columns(frame, options, roles, read)
    refuse_faults(frame, numbers)

    values = {name: column.values for name, column in numbers.items()}
    notes += blank_out_codes(values, options.missing, decimal)
    kept = [name for name, reason in found.set_aside.items() if reason != EMPTY]
    table = Table(
        measurements=_as_frame(values, frame.index),
        carried=pd.DataFrame({name: text_column(frame[name]) for name in kept}, index=frame.index),
        set_aside={
            name: reason
            for name, reason in found.set_aside.items()
            if reason != EMPTY or not is_unnamed(name)
        },
        ids=found.ids,
        truth_column=found.truth,
        notes=notes,
        decimal=decimal,
    )
    table = _transposed(table) if options.transpose else table
    # The estimators judge a frame's columns too, and must not overrule the user's choice.
    chosen = (options.columns or options.transpose) and roles is None
    if chosen and (doubted := list(columns_to_set_aside(table.measurements))):
        table.measurements.attrs[MEASURED] = doubted
    return table


def with_columns(table: Table, names: list[str]) -> Table:
    """The table with these measurements only, spelled and ordered as given."""
    own = match_names(names, list(table.measurements.columns))
    return replace(table, measurements=table.measurements[own].set_axis(names, axis=1))


def _as_frame(columns: dict[str, np.ndarray], index: pd.Index) -> pd.DataFrame:
    """Long columns are not copied. Short ones are, since pandas is slow on many separate ones."""
    if len(index) > SHORT_COLUMN:
        return pd.DataFrame(columns, index=index, copy=False)
    return pd.DataFrame(np.array(list(columns.values())).T, index, list(columns), copy=False)


def _read_columns(
    frame: pd.DataFrame, options: ReadOptions, known: Roles | None, read: Callable[..., Any]
) -> tuple[Roles, dict[str, Numbers], str | None]:
    roles = known or assign_roles(frame, options)
    numbers, decimal = read(frame[roles.measured])
    if not known and not options.columns:
        roles = roles.setting_aside(_second_thoughts(frame, numbers))
    if not roles.measured:
        found = list_names([f"{name} ({reason})" for name, reason in roles.set_aside.items()])
        raise InputError(f"No column holds measurements: {found}. Name them with --columns.")
    return roles, {name: numbers[name] for name in roles.measured}, decimal


def _second_thoughts(frame: pd.DataFrame, numbers: dict[str, Numbers]) -> dict[str, str]:
    """The columns that turn out not to be measurements once their numbers are read."""
    # A few numbers under no name are sums jotted beside the table.
    reasons = {
        name: "unnamed and mostly empty"
        for name in numbers
        if is_unnamed(name) and 4 * frame[name].count() < len(frame)
    }
    # Numbers that came as text, such as 1,001, may yet be row numbers.
    if numbers.keys() & set(frame.columns[~numeric_columns(frame)]):
        readable = {name: column.values for name, column in numbers.items() if not column.faults}
        reasons |= columns_to_set_aside(pd.DataFrame(readable, copy=False))
    return reasons


def _transposed(table: Table) -> Table:
    refuse_above(MAX_COLUMNS, len(table.measurements), "rows to turn into columns")
    naming = table.ids or list(table.carried)
    names = table.carried[naming[0]].fillna("") if naming else [""] * len(table.carried)
    index = pd.RangeIndex(1, table.measurements.shape[1] + 1)
    measurements = pd.DataFrame(
        table.measurements.to_numpy().T, index=index, columns=distinct_names(names, blank="row")
    )
    carried = pd.DataFrame({"name": list(table.measurements.columns)}, index=index)
    left_out = [f"{name} ({reason})" for name, reason in table.set_aside.items()]
    notes = [f"Left out before transposing: {list_names(left_out)}."] if left_out else []
    return Table(
        measurements,
        carried,
        {"name": IDENTIFIER},
        ["name"],
        None,
        table.notes + notes,
        table.decimal,
    )
