"""Turn a table's cells into the numbers that its schema describes."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from tandemclust._core.blocks import is_lazy, is_sparse
from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note, list_names
from tandemclust._core.typing import Array, Rows
from tandemclust.schema import frames
from tandemclust.schema.columns import Column, Schema, numbered_names
from tandemclust.schema.levels import is_blank, level_key, positions
from tandemclust.schema.names import own_spellings
from tandemclust.schema.parsing import Parsed
from tandemclust.schema.spelling import NON_ANSWERS


def code(schema: Schema, parsed: Parsed) -> Array:
    """The parsed cells as rows of the schema."""
    if schema.names == parsed.measured:
        return without_codes(schema, parsed.numbers)
    numbers = dict(zip(parsed.measured, parsed.numbers.T, strict=True))
    rows = np.empty((len(parsed.numbers), len(schema.columns)), order="F")
    for column, cells in zip(schema.columns, rows.T, strict=True):
        if column.levels:
            words, place = parsed.words[column.name], positions(column.levels)
            places = [place.get(level_key(text), np.nan) for text in words.texts]
            cells[:] = np.array([*places, np.nan])[words.codes]
        else:
            cells[:] = numbers[column.name]
    return without_codes(schema, rows, may_change=True)


def notes_on_parts(schema: Schema, parts: list[Any]) -> list[Note]:
    """As `notes_on_rows`, for `Parsed` parts that may be delayed."""
    found = frames.gather(partial(_contents, schema), parts)
    notes = []
    for column in (column for column in schema.columns if column.levels):
        notes += unseen_levels(column, sum((words[column.name] for _, words in found), Counter()))
    return notes + empty_columns(schema, np.sum([filled for filled, _ in found], axis=0))


def empty_columns(schema: Schema, n_filled: Array) -> list[Note]:
    empty = [schema.names[at] for at in np.flatnonzero(n_filled == 0)]
    text = f"No values in {list_names(empty)}; the groups rest on the other columns."
    return [Note("empty-column", text)] if empty else []


def unseen_levels(column: Column, counts: Mapping[str, int]) -> list[Note]:
    """A note on the cells that hold none of the column's levels, if there are any."""
    known = positions(column.levels).keys() | NON_ANSWERS
    unseen = sorted(
        t for t in counts if counts[t] and level_key(t) not in known and not is_blank(t)
    )
    if not unseen:
        return []
    n_cells = sum(counts[text] for text in unseen)
    cells = "1 cell counts" if n_cells == 1 else f"{n_cells:,} cells count"
    listed = list_names([repr(text[:40]) for text in unseen], 5)
    text = f"In {column.name}, {cells} as missing, for a level that the model lacks: {listed}."
    return [Note("unseen-levels", text)]


def names_by_position(schema: Schema, n_columns: int) -> list[str]:
    expected = schema.n_given
    if n_columns != expected:
        kind = "" if schema.named else "unnamed "
        raise InputError(
            f"The model was fitted on {expected} {kind}columns, but the table has {n_columns}."
        )
    return schema.names if expected == len(schema.columns) else numbered_names(expected)


def match_columns(schema: Schema, names: list[str]) -> list[str]:
    """A table's names, with those of the schema's columns spelled as the schema has them."""
    if not schema.named:
        return names_by_position(schema, len(names))
    if names == schema.names:
        return names
    own = dict(zip(schema.names, own_spellings(schema.names, names), strict=True))
    if absent := [name for name in own if own[name] is None]:
        raise InputError(f"The model needs columns that the table lacks: {list_names(absent)}.")
    spelling = {theirs: ours for ours, theirs in own.items()}
    return [spelling.get(name, name) for name in names]


def without_codes(schema: Schema, rows: Rows, *, may_change: bool = False) -> Rows:
    """The rows with NaN for their missing codes. They are copied only if they hold any."""
    if is_sparse(rows) or not (schema.coded or schema.missing_codes):
        return rows
    if is_lazy(rows):
        return rows.map_blocks(partial(without_codes, schema), meta=np.empty((0, 0)))
    coded = schema.coded
    if schema.missing_codes and np.fmin.reduce(rows, None, initial=0) <= max(schema.missing_codes):
        coded = list(range(rows.shape[1]))
    for at in coded:
        found = np.isin(rows[:, at], schema.columns[at].missing_codes + schema.missing_codes)
        if found.any():
            rows, may_change = rows if may_change else rows.copy(order="K"), True
            rows[found, at] = np.nan
    return rows


def _contents(schema: Schema, parsed: Parsed) -> tuple[Array, dict[str, Counter[str]]]:
    counts = {name: words.counts() for name, words in parsed.words.items()}
    return count_filled(code(schema, parsed)), counts


def count_filled(block: Array) -> Array:
    return np.count_nonzero(~np.isnan(block), axis=0)
