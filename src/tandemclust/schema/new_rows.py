"""Code new rows as those of the fit were, whatever form they come in."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tandemclust._core.blocks import as_lazy_rows, is_lazy, sum_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema import frames
from tandemclust.schema.coding import (
    code,
    count_filled,
    empty_columns,
    match_columns,
    names_by_position,
    notes_on_parts,
    without_codes,
)
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.inputs import ReadTable, array_as_frame, as_table, float_rows, holds_text
from tandemclust.schema.parsing import Parsed, parse


def coded_rows(schema: Schema, X: TableLike) -> Rows:
    """X as float64 rows, with one column for each of the schema's."""
    if isinstance(X, Dataset):
        return _rows_of_dataset(schema, X)
    X = _as_frame_or_rows(schema, X)
    if not frames.is_frame(X):
        return without_codes(schema, X)
    read = frame_reader(schema, X)
    if not is_lazy(X):
        return read(X)
    parts = X.to_delayed()
    return frames.stacked(frames.each(read, parts), [np.nan] * len(parts), len(schema.columns))


def frame_reader(schema: Schema, X: TableLike) -> Callable[[pd.DataFrame], Array]:
    """The function that codes a pandas frame with the columns of X."""
    parser = _parser(schema, X)
    return lambda frame: code(schema, parser(frame))


def notes_on_rows(schema: Schema, X: TableLike) -> list[Note]:
    """The levels of X that the schema lacks, and the columns that are empty once coded."""
    X = X.values if isinstance(X, Dataset) else _as_frame_or_rows(schema, X)
    if frames.is_frame(X):
        parts = X.to_delayed() if is_lazy(X) else [X]
        return notes_on_parts(schema, frames.each(_parser(schema, X), parts))
    rows = as_lazy_rows(X, count_rows=True) if is_lazy(X) else X
    return empty_columns(schema, sum_blocks(count_filled, rows))


def _as_frame_or_rows(schema: Schema, X: TableLike) -> TableLike:
    if isinstance(X, ReadTable) and not schema.named:
        X = X.measurements
    X = as_table(X)
    if frames.is_frame(X):
        return X
    names = names_by_position(schema, X.shape[1])
    has_levels = any(column.levels for column in schema.columns)
    if holds_text(X) or (not schema.named and (has_levels or schema.set_aside)):
        return array_as_frame(X, names)
    return float_rows(X, names, count_rows=False)


def _parser(schema: Schema, X: TableLike) -> Callable[[pd.DataFrame], Parsed]:
    names = match_columns(schema, frames.text_names(X))
    return lambda frame: parse(frames.renamed(frame, names), schema.measured, schema.worded)


def _rows_of_dataset(schema: Schema, dataset: Dataset) -> Rows:
    if dataset.schema.columns == schema.columns:
        return dataset.values
    if schema.worded or dataset.schema.worded:
        raise InputError("This Dataset is coded for another model: pass the table itself.")
    place = {name: at for at, name in enumerate(match_columns(schema, dataset.schema.names))}
    return dataset.values[:, [place[name] for name in schema.names]]
