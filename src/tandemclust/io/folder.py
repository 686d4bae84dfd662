"""A folder of Parquet or CSV files as one table, read piece by piece through Dask."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note, list_names
from tandemclust.io.cells import Cells
from tandemclust.io.listing import find_files
from tandemclust.io.options import ReadOptions
from tandemclust.io.pieces import Piece, cut_file
from tandemclust.io.scheduler import require_dask
from tandemclust.io.table import (
    Table,
    as_in_the_fit,
    count_rows_with_weight,
    find_roles,
    interpret,
    parse_cells,
    row_filter,
)
from tandemclust.schema.coding import code, notes_on_parts
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.frames import (
    SAMPLE_CELLS,
    each,
    gather,
    joined,
    leading_rows,
    stacked,
    tidy_name,
)
from tandemclust.schema.names import is_unnamed
from tandemclust.schema.parsing import Parsed
from tandemclust.schema.reasons import EMPTY
from tandemclust.schema.roles import Roles

logger = logging.getLogger(__name__)

# A task holds about this many copies of its piece.
_COPIES = 4


@dataclass(frozen=True)
class Folder:
    """The pieces in row order, and the first of them, whose columns all the others must have."""

    pieces: list[Piece]
    first: Table
    roles: Roles

    @property
    def task_bytes(self) -> int:
        """About the most memory that the work on one piece needs."""
        return _COPIES * max(piece.n_bytes for piece in self.pieces)

    def dataset(self) -> Dataset:
        """What a fit uses, as a Dask array under a schema that all the files decide."""
        import dask

        whole = self._all_rows()
        options = self.pieces[0].options
        # New rows are filtered piece by piece, as they are labelled.
        if not row_filter(options) or options.schema is not None:
            return whole
        pieces = self.coded_as(whole.schema).pieces
        tables = [dask.delayed(partial(read_piece, piece, self.roles))() for piece in pieces]
        counts = gather(
            lambda table: (len(table.measurements), count_rows_with_weight(table)), tables
        )
        if not any(n_weighted for _, n_weighted in counts):
            raise InputError("No row is left by --where and --heavy-above.")
        tables = [table for table, (length, _) in zip(tables, counts, strict=True) if length]
        lengths = [length for length, _ in counts if length]
        values = each(lambda table: table.dataset.values, tables)
        weights = each(lambda table: table.dataset.weights, tables)
        return replace(
            whole,
            values=stacked(values, lengths, len(whole.schema.columns)),
            weights=None if whole.weights is None else stacked(weights, lengths),
        )

    def coded_as(self, schema: Schema) -> "Folder":
        """The folder, with each piece read as the schema says."""
        pieces = [replace(p, options=replace(p.options, schema=schema)) for p in self.pieces]
        return replace(self, pieces=pieces)

    def _all_rows(self) -> Dataset:
        import dask

        parts = [dask.delayed(partial(_parse_piece, piece, self.roles))() for piece in self.pieces]
        if (schema := self.pieces[0].options.schema) is None:
            return Dataset.from_parts(parts, self.roles)
        parts = each(partial(as_in_the_fit, schema), parts)
        blocks = each(partial(code, schema), parts)
        values = stacked(blocks, [np.nan] * len(parts), len(schema.columns))
        return Dataset(
            values, self.first.dataset.schema, notes=tuple(notes_on_parts(schema, parts))
        )


def open_folder(path: Path, **options: Any) -> Folder:
    """Plan the reading of the folder's files, in the order of their names."""
    require_dask("Reading a folder")
    chosen = ReadOptions(**options)
    if chosen.transpose:
        raise InputError("--transpose needs a single file, not a folder.")
    logger.info("Looking through the folder")
    pieces: list[Piece] = []
    files, unread = find_files(path)
    for name in files:
        with naming(str(name)):
            pieces += cut_file(path, name, chosen)
    if not pieces:
        raise InputError(f"The files in {path} have no rows of data.")
    first, roles = _read_first(pieces)
    text = f"Not read as parts of the table: {list_names(unread)}."
    notes = [Note("files-not-read", text)] if unread else []
    later = dict.fromkeys(tidy_name(name) for piece in pieces for name in piece.columns)
    known = set(map(tidy_name, pieces[0].columns))
    if extra := [name for name in later if name not in known and not is_unnamed(name)]:
        text = f"Left out, as the first file lacks them: {list_names(extra)}."
        notes.append(Note("left-out-columns", text))
    return Folder(pieces, replace(first, notes=first.notes + notes), roles)


def read_piece(piece: Piece, roles: Roles) -> Table:
    """The piece as a table, with its columns in the roles that they have in the whole folder."""
    wanted = [*roles.measured, *(name for name, why in roles.set_aside.items() if why != EMPTY)]
    with naming(piece.name):
        return interpret(_cells(piece, wanted), piece.options, roles)


def _parse_piece(piece: Piece, roles: Roles) -> Parsed:
    wanted = [*roles.measured, *roles.worded, *filter(None, [roles.weights])]
    with naming(piece.name):
        return parse_cells(_cells(piece, wanted), piece.options, roles)


def _cells(piece: Piece, wanted: list[str]) -> Cells:
    cells = piece.cells(wanted)
    if absent := [name for name in wanted if name not in cells.frame]:
        raise InputError(f"It lacks columns that the first file has: {list_names(absent)}.")
    return cells


def _read_first(pieces: list[Piece]) -> tuple[Table, Roles]:
    """The first piece without its rows, and the part that each column plays."""
    with naming(pieces[0].name):
        cells = pieces[0].cells(None)
    head = leading_rows(cells.frame)
    # A column is judged where its values begin, and a short first file is too little to judge by.
    for piece in pieces[1:]:
        wanted = head.columns[(head.count().to_numpy() == 0) | (len(head) < SAMPLE_CELLS)].tolist()
        if not wanted:
            break
        with naming(piece.name):
            more = piece.cells(wanted).frame.filter(wanted).dropna(how="all")
        head = leading_rows(joined([head, more])) if len(more) else head
    with naming(pieces[0].name):
        roles = find_roles(head, pieces[0].options)
        first = interpret(
            replace(cells, frame=cells.frame.iloc[:0].copy()), pieces[0].options, roles
        )
    return replace(first, dataset=replace(first.dataset, notes=())), roles


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Put the name of the file in front of an error's message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
