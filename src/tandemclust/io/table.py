"""From a file's cells to a table whose columns are understood."""

import re
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note, list_names
from tandemclust.io.cells import Cells, distinct_names, text_column
from tandemclust.io.filters import RowFilter, notes_on_filter
from tandemclust.io.options import MAX_COLUMNS, ReadOptions, refuse_above
from tandemclust.schema.coding import code, match_columns, notes_on_parts
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.inputs import ReadTable
from tandemclust.schema.names import is_unnamed
from tandemclust.schema.numbers import Notation
from tandemclust.schema.parsing import Parsed, parse
from tandemclust.schema.reasons import EMPTY, IDENTIFIER, LABELS, TEXT
from tandemclust.schema.roles import Choices, Roles, assign_roles

_ON_THE_NAME = re.compile(r"\s*name\s*[<=>!]")


@dataclass(frozen=True)
class Table(ReadTable):
    """A table as `read_table` understood it. `AutoTandem` and `TandemClustering` take it whole.

    The frames are indexed by the row numbers that a spreadsheet shows.

    Attributes
    ----------
    measurements : pandas.DataFrame
        The columns of numbers that are used, as floats with NaN for a missing cell.
    carried : pandas.DataFrame
        The other columns as typed, whether they are used as categories or set aside.
    set_aside : dict of str to str
        The reason for each column that is not used.
    ids : list of str
        The columns that name the rows, the best first.
    truth_column : str or None
        The column of known groups.
    notes : list of str
        Sentences on the rows that were left out and on the codes for missing cells.
    decimal : str or None
        The table's decimal mark, if it shows one.
    dataset : Dataset
        What a fit uses: the coded `values`, their `schema`, and `notes` on each kind of column.
    given : pandas.DataFrame
        All the cells, as the file's parser returned them.
    left_out : pandas.Series
        The reason for each row that `where` or `heavy_above` left out. Only `given` has those.

    Examples
    --------
    >>> import io
    >>> from tandemclust import read_table
    >>> table = read_table(io.BytesIO(b"id,smokes,age\\nA,yes,31\\nB,no,45\\nC,no,52\\n"))
    >>> table.dataset.schema.names, table.set_aside
    (['smokes', 'age'], {'id': 'identifier'})
    """

    measurements: pd.DataFrame
    carried: pd.DataFrame
    set_aside: dict[str, str]
    ids: list[str]
    truth_column: str | None
    notes: list[Note]
    decimal: str | None
    dataset: Dataset
    given: pd.DataFrame
    _choices: Choices
    _notation: Notation
    left_out: pd.Series = field(default_factory=lambda: pd.Series(dtype=object))

    @property
    def row_names(self) -> pd.Series:
        """The best identifier of each row, or else its number."""
        numbers = "row " + self.carried.index.astype(str).to_series(index=self.carried.index)
        return self.carried[self.ids[0]].fillna(numbers) if self.ids else numbers

    @property
    def categories(self) -> pd.DataFrame:
        """The columns of text or labels that are shared among rows, and are not used."""
        return self.carried[[n for n in self.carried if self.set_aside.get(n) in (TEXT, LABELS)]]

    @property
    def truth(self) -> pd.Series | None:
        """The known groups, missing where the cell is empty."""
        if self.truth_column is None:
            return None
        codes, texts = pd.factorize(self.carried[self.truth_column])
        labels = np.array([*(text.strip() or None for text in texts), None], dtype=object)
        return pd.Series(labels[codes], self.carried.index, dtype=object, name=self.truth_column)

    def to_frame(self) -> pd.DataFrame:
        """The measurements and the carried columns, side by side."""
        if not len(self.carried.columns):
            return self.measurements
        return pd.concat([self.measurements, self.carried], axis=1)

    def read_again(self, choices: Choices) -> "Table":
        """The table with an estimator's choices added to those with which it was read."""
        added = {
            key: value for key, value in vars(choices).items() if value != getattr(Choices, key)
        }
        added["types"] = {**(self._choices.types or {}), **(choices.types or {})}
        table = _judged(self.given, replace(self._choices, **added), self._notation)
        return _without(table, self.left_out)


def interpret(cells: Cells, options: ReadOptions, roles: Roles | None = None) -> Table:
    """The table in these cells. `roles` are given for a piece of a table that is already known."""
    frame, notation = cells.frame, _notation(cells, options)
    if frame.empty and roles is None:
        raise InputError("The table has no rows of data.")
    if options.transpose:
        return _transposed(cells, options)
    choices, is_piece = _choices(options, frame), roles is not None
    if roles is None and options.schema is None:
        table = _judged(frame, choices, notation)
    else:
        roles = roles or find_roles(frame, options)
        parsed = parse_cells(cells, options, roles)
        schema = options.schema or Schema.of_measurements(roles.measured)
        dataset = _coded(schema, parsed, roles, with_notes=options.schema is not None)
        table = _table(frame, roles, dataset, choices, replace(notation, usual=parsed.decimal))
    if row_filter(options):
        table = _filtered(table, options, is_piece=is_piece)
    return replace(table, notes=[*cells.notes, *table.notes])


def row_filter(options: ReadOptions) -> RowFilter:
    """The options that choose the rows."""
    return RowFilter(options.where, options.heavy_above, options.heavy_share)


def find_roles(frame: pd.DataFrame, options: ReadOptions) -> Roles:
    """The roles that the cells show, or that the columns had in the fit of `options.schema`."""
    choices, schema = _choices(options, frame), options.schema
    if schema is None:
        return assign_roles(frame, choices)
    if not schema.named:
        return assign_roles(frame, replace(choices, use_categories=False))
    names = frame.columns.tolist()
    own = dict(zip(match_columns(schema, names), names, strict=True))
    measured, worded = ([own[name] for name in kind] for kind in (schema.measured, schema.worded))
    roles = assign_roles(frame, replace(choices, columns=[*measured, *worded]))
    reasons = roles.set_aside | dict.fromkeys(worded, LABELS)
    others = reasons.keys() - measured
    set_aside = {name: reasons[name] for name in names if name in others}
    return replace(roles, measured=measured, worded=worded, set_aside=set_aside)


def parse_cells(cells: Cells, options: ReadOptions, roles: Roles) -> Parsed:
    """The numbers and the words in the columns that may be used."""
    return parse(
        cells.frame, roles.measured, roles.worded, roles.weights, _notation(cells, options)
    )


def as_in_the_fit(schema: Schema, parsed: Parsed) -> Parsed:
    """The parsed cells under the schema's spelling of their names."""
    names = match_columns(schema, [*parsed.measured, *parsed.words])
    words = dict(zip(names[len(parsed.measured) :], parsed.words.values(), strict=True))
    return replace(parsed, measured=names[: len(parsed.measured)], words=words)


def _notation(cells: Cells, options: ReadOptions) -> Notation:
    usual = cells.decimal or options.usual_decimal or (None if cells.typed else ".")
    return Notation(options.decimal, usual, cells.customary, options.missing)


def _choices(options: ReadOptions, frame: pd.DataFrame) -> Choices:
    return Choices(
        use_categories=options.use_categories,
        types=options.column_types,
        columns=options.columns,
        ignore=options.ignore,
        ids=options.ids or [name for name in options.usual_ids if name in frame.columns],
        truth=options.truth,
        weights=options.weights,
        adjust=options.adjust,
        missing=options.missing,
        fixed=[
            one.column
            for one in row_filter(options).comparisons(frame.columns)
            if one.fixes_its_column
        ],
    )


def _judged(frame: pd.DataFrame, choices: Choices, notation: Notation) -> Table:
    roles = assign_roles(frame, choices)
    parsed = parse(frame, roles.measured, roles.worded, roles.weights, notation)
    dataset = Dataset.from_parts([parsed], roles).with_subjects(frame, roles)
    return _table(frame, roles, dataset, choices, replace(notation, usual=parsed.decimal))


def _coded(schema: Schema, parsed: Parsed, roles: Roles, *, with_notes: bool) -> Dataset:
    """The cells under a schema that is settled already."""
    parsed = as_in_the_fit(schema, parsed)
    used = roles.worded if schema.worded else ()
    set_aside = {name: why for name, why in roles.set_aside.items() if name not in used}
    notes = tuple(notes_on_parts(schema, [parsed])) if with_notes else ()
    schema_here = replace(schema, set_aside=set_aside) if schema.named else schema
    return Dataset(code(schema, parsed), schema_here, parsed.weights, notes=notes)


def _table(
    frame: pd.DataFrame, roles: Roles, dataset: Dataset, choices: Choices, notation: Notation
) -> Table:
    schema, values = dataset.schema, dataset.values
    if schema.worded:
        values = values[:, [not column.levels for column in schema.columns]]
    kept = [name for name, reason in roles.set_aside.items() if reason != EMPTY]
    set_aside = schema.set_aside if schema.named else roles.set_aside
    return Table(
        pd.DataFrame(values, frame.index, roles.measured, copy=False),
        pd.DataFrame({name: text_column(frame[name]) for name in kept}, index=frame.index),
        {name: why for name, why in set_aside.items() if why != EMPTY or not is_unnamed(name)},
        roles.ids,
        roles.truth,
        [note for note in dataset.notes if note.code == "missing-code"],
        notation.decimal or notation.usual,
        dataset,
        frame,
        choices,
        notation,
    )


def _filtered(table: Table, options: ReadOptions, *, is_piece: bool) -> Table:
    """The whole table decides the columns: row numbers with holes would pass for measurements."""
    left_out = row_filter(options).reasons(table.given, table.measurements, table._notation)
    kept = _without(table, left_out)
    if is_piece:
        return kept
    notes = notes_on_filter(left_out.value_counts().to_dict(), len(table.given))
    if options.schema is None:
        if not count_rows_with_weight(kept):
            raise InputError(" ".join(["No row is left.", *notes]))
        if empty := list(compress(kept.dataset.schema.names, np.isnan(kept.dataset.values).all(0))):
            choices = replace(table._choices, fixed=[*table._choices.fixed, *empty])
            kept = _without(_judged(table.given, choices, table._notation), left_out)
    return replace(kept, notes=[*kept.notes, *notes])


def count_rows_with_weight(table: Table) -> int:
    """How many rows would count in a fit."""
    weights = table.dataset.weights
    return len(table.measurements) if weights is None else int(np.count_nonzero(weights))


def _without(table: Table, left_out: pd.Series) -> Table:
    if left_out.empty:
        return table
    dataset, kept = table.dataset, ~table.given.index.isin(left_out.index)
    dataset = replace(
        dataset,
        values=dataset.values[kept],
        weights=None if dataset.weights is None else dataset.weights[kept],
        subjects=None if dataset.subjects is None else pd.factorize(dataset.subjects[kept])[0],
    )
    return replace(
        table,
        measurements=table.measurements[kept],
        carried=table.carried[kept],
        dataset=dataset,
        left_out=left_out,
    )


def _transposed(cells: Cells, options: ReadOptions) -> Table:
    """Rows are chosen before they become columns, unless by the "name" that they get after."""
    by_name = [text for text in options.where if _ON_THE_NAME.match(text)]
    by_name = [] if "name" in cells.frame else by_name
    where, schema = [text for text in options.where if text not in by_name], options.schema
    table = interpret(
        cells, replace(options, transpose=False, use_categories=False, schema=None, where=where)
    )
    refuse_above(MAX_COLUMNS, len(table.measurements), "rows to turn into columns")
    if table.dataset.weights is not None or table._choices.adjust is not None:
        raise InputError(
            "--weights and --adjust name a column, so they cannot go with --transpose."
        )
    naming = table.ids or list(table.carried)
    labels = table.carried[naming[0]].fillna("") if naming else [""] * len(table.carried)
    name, *names = distinct_names(["name", *distinct_names(labels, blank="row")])
    index = pd.RangeIndex(1, table.measurements.shape[1] + 1)
    frame = pd.DataFrame(table.measurements.to_numpy().T, index, names)
    if schema and frame.columns.isin(schema.names).sum() == len(schema.names):
        frame, names = frame[schema.names], schema.names  # The fit may have chosen among the rows.
    frame.insert(0, name, table.measurements.columns)
    options = ReadOptions(columns=names, ids=[name], schema=schema, where=by_name)
    roles = find_roles(frame, options) if schema else Roles(names, {name: IDENTIFIER}, [name])
    turned = interpret(Cells(frame, typed=False), options, roles)
    notes = [*table.notes, *notes_on_filter(turned.left_out.value_counts().to_dict(), len(frame))]
    if left_out := [f"{name} ({reason})" for name, reason in table.set_aside.items()]:
        text = f"Left out before transposing: {list_names(left_out)}."
        notes = [*notes, Note("left-out-columns", text)]
    return replace(turned, notes=notes, decimal=table.decimal)
