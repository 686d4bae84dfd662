"""A table as every method takes it: numbers, and what they mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from tandemclust._core.blocks import in_memory, is_lazy
from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema import coding, frames, inputs
from tandemclust.schema.columns import Column, Schema, numbered_names
from tandemclust.schema.inference import infer_schema
from tandemclust.schema.parsing import parse
from tandemclust.schema.ranges import Ranges
from tandemclust.schema.roles import Choices, Roles, assign_roles, find_subjects
from tandemclust.schema.wording import note_on_subjects, notes_on_schema

_WEIGHTS = "sample_weight"


@dataclass(frozen=True)
class Dataset:
    """A table's cells as numbers, with the schema that says what they mean.

    `values` is float64, with one column for each of `schema.columns` and NaN for a missing cell:
    a NumPy array, a Dask array or a SciPy CSR array. Rows with the same number in `subjects`
    belong to one subject, and count as one piece of evidence.
    """

    values: Rows
    schema: Schema
    weights: Rows | None = None
    subjects: Array | None = None
    notes: tuple[Note, ...] = ()

    @classmethod
    def from_parts(cls, parts: Sequence[Any], roles: Roles, *, named: bool = True) -> Self:
        """Decide the schema of one `Parsed` part or of delayed ones, and code them by it."""
        schema, notes, lengths = infer_schema(parts, roles, named=named)
        blocks = frames.each(partial(coding.code, schema), parts)
        weights = None
        if roles.weights is not None:
            weights = frames.stacked(frames.each(lambda part: part.weights, parts), lengths)
            _require_some_weight(weights)
        values = frames.stacked(blocks, lengths, len(schema.columns))
        return cls(values, schema, weights, notes=tuple(notes))

    def with_subjects(self, frame: pd.DataFrame, roles: Roles) -> Self:
        """With the subjects of the frame's rows, if one of its identifiers repeats."""
        if not (found := find_subjects(frame, roles, self.schema.set_aside)):
            return self
        name, subjects = found
        note = note_on_subjects(name, int(subjects.max()) + 1)
        return replace(self, subjects=subjects, notes=(*self.notes, note))


def as_dataset(
    X: TableLike,
    *,
    use_categories: bool | str = "auto",
    column_types: Mapping[Any, Any] | None = None,
    sample_weight: Any = None,
    adjust: Any = None,
) -> Dataset:
    """Decide what each column of X is, and code its cells.

    X is a pandas, polars or Dask frame; a dense, sparse or Dask array; or what `read_table` gives.
    A `Dataset` passes through. `sample_weight` is a weight for each row, or the name of a column.
    """
    choices = Choices(use_categories, column_types, adjust=adjust)
    if isinstance(sample_weight, str):
        choices, sample_weight = replace(choices, weights=sample_weight), None
    if isinstance(X, inputs.ReadTable):
        X = X.dataset if choices == Choices() else X.read_again(choices).dataset
    if isinstance(X, Dataset):
        return _weighted(X, sample_weight)
    X = inputs.as_table(X)
    inputs.require_columns(X)
    if frames.is_frame(X):
        return _from_frame(X, choices, sample_weight)
    names = numbered_names(X.shape[1])
    if inputs.holds_text(X) or replace(choices, use_categories="auto") != Choices():
        choices = _by_position(choices, names)
        return _from_frame(inputs.array_as_frame(X, names), choices, sample_weight, named=False)
    rows = inputs.float_rows(X, names, count_rows=True)
    weights = checked_weights(sample_weight, rows)
    schema = Schema(tuple(map(Column, names, Ranges.of(rows, weights).kinds())), named=False)
    return Dataset(rows, schema, weights, notes=tuple(notes_on_schema(schema, [])))


def _from_frame(X: TableLike, choices: Choices, weights: Any, *, named: bool = True) -> Dataset:
    if is_lazy(X) and is_lazy(weights) and weights.ndim == 1 and hasattr(weights, "index"):
        # Only as a column do they stay with their rows through a shuffle.
        X = X.assign(**{_WEIGHTS: weights})
        choices, weights = replace(choices, weights=_WEIGHTS), None
    if not is_lazy(X) and (kept := X.attrs.get("measurements")):
        types = dict.fromkeys(set(kept).intersection(X.columns), "measurement")
        choices = replace(choices, types=types | dict(choices.types or {}))
    parts = frames.parts_of(X, frames.text_names(X))
    head = frames.first_rows(parts)
    if not len(head):
        raise InputError("At least 2 rows are needed, but the table has 0.")
    roles = assign_roles(head, choices, as_they_are=not named)
    # Rows that are sorted by their index may go with weights or known groups by position.
    if is_lazy(X) and weights is None and (roles.weights or not X.known_divisions):
        used = [*roles.measured, *roles.worded, *filter(None, [roles.weights])]
        parts = frames.in_a_fixed_order(parts, used)
    read = partial(parse, measured=roles.measured, worded=roles.worded, weights=roles.weights)
    parsed = frames.each(read, parts)
    if weights is not None and not is_lazy(X):
        weights = checked_weights(weights, head)
        parsed = [replace(parsed[0], weights=weights)]
    dataset = _weighted(Dataset.from_parts(parsed, roles, named=named), weights)
    return dataset if is_lazy(X) else dataset.with_subjects(head, roles)


def _by_position(choices: Choices, names: list[str]) -> Choices:
    """An array's columns can be given by their numbers."""

    def name(column: Any) -> Any:
        is_place = isinstance(column, int | np.integer) and -len(names) <= column < len(names)
        return names[column] if is_place else column

    types = {name(column): kind for column, kind in (choices.types or {}).items()}
    adjust = choices.adjust
    adjust = list(map(name, adjust)) if isinstance(adjust, list | tuple) else name(adjust)
    return replace(choices, types=types, adjust=adjust)


def _weighted(dataset: Dataset, weights: Any) -> Dataset:
    if weights is None:
        return dataset
    return replace(dataset, weights=checked_weights(weights, dataset.values))


def checked_weights(given: Any, rows: Rows) -> Rows | None:
    """`sample_weight` as a weight for each of the rows, lazy if they are."""
    if given is None:
        return None
    weights = np.asarray(in_memory(given), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(rows.shape[0], weights)
    if weights.shape != rows.shape[:1]:
        raise InputError(
            f"sample_weight needs one number for each of the {rows.shape[0]:,} rows, "
            f"but its shape is {weights.shape}."
        )
    if (bad := ~((weights >= 0) & (weights < np.inf))).any():
        row = bad.argmax()
        raise InputError(
            f"The weight of row {row} (from 0) is {weights[row]}; it must be 0 or more."
        )
    _require_some_weight(weights)
    if not is_lazy(rows):
        return weights
    import dask.array as da

    return da.from_array(weights, chunks=rows.chunks[:1])


def _require_some_weight(weights: Rows) -> None:
    if not in_memory(weights.any()):
        raise InputError("Every weight is zero: at least one row must have a weight above zero.")
