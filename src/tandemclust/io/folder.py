"""A folder of Parquet or CSV files as one table, read piece by piece through Dask."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.listing import find_files
from tandemclust.io.options import ReadOptions
from tandemclust.io.pieces import Piece, cut_file
from tandemclust.io.roles import NOT_USED, Roles, list_names
from tandemclust.io.scheduler import require_dask
from tandemclust.io.table import Table, interpret
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.roles import EMPTY, columns_to_set_aside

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

    def measurements(self) -> Any:
        """All the measurements as a Dask data frame."""
        import dask.dataframe as dd

        read = partial(_read_measurements, roles=Roles(self.roles.measured, {}, [], None))
        return dd.from_map(read, self.pieces, meta=self.first.measurements.iloc[:0])

    def dataset(self) -> Dataset:
        """The columns that a fit uses, coded as a Dask array."""
        schema = self.first.dataset.schema
        return Dataset(schema.rows(self.measurements()), schema)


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
    notes = [f"Not read as parts of the table: {list_names(unread)}."] if unread else []
    return Folder(pieces, replace(first, notes=first.notes + notes), roles)


def read_piece(piece: Piece, roles: Roles) -> Table:
    wanted = [*roles.measured, *(name for name, why in roles.set_aside.items() if why != EMPTY)]
    with naming(piece.name):
        cells = piece.cells(wanted)
        if absent := [name for name in wanted if name not in cells.frame]:
            raise InputError(f"It lacks columns that the first file has: {list_names(absent)}.")
        return interpret(cells, piece.options, roles)


def _read_measurements(piece: Piece, roles: Roles) -> pd.DataFrame:
    return read_piece(piece, roles).measurements


def _read_first(pieces: list[Piece]) -> tuple[Table, Roles]:
    """The first piece without its rows, and the part that each column plays."""
    with naming(pieces[0].name):
        cells = pieces[0].cells(None)
        table = interpret(cells, pieces[0].options)
    empty = [name for name, reason in table.set_aside.items() if reason == EMPTY]
    reasons = table.set_aside | _judge_later(empty, pieces[1:])
    set_aside = {name: reason for name, reason in reasons.items() if reason}
    measured = [*table.measurements.columns, *(name for name in empty if name not in set_aside)]
    first = replace(
        table,
        measurements=table.measurements.iloc[:0].reindex(columns=measured).copy(),
        carried=table.carried.iloc[:0].copy(),
        set_aside=set_aside,
    )
    return first, Roles(measured, set_aside, table.ids, table.truth_column)


def _judge_later(names: list[str], pieces: list[Piece]) -> dict[str, str | None]:
    """Why to set aside each column that starts empty, judged where its values begin, or None."""
    found: dict[str, str | None] = {}
    for piece in pieces:
        if not (unseen := [name for name in names if name not in found]):
            break
        with naming(piece.name):
            frame = piece.cells(unseen).frame.filter(unseen)
        reasons = columns_to_set_aside(frame)
        otherwise = NOT_USED if piece.options.columns else None
        found |= {n: reasons.get(n, otherwise) for n in frame if reasons.get(n) != EMPTY}
    return found


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Put the name of the file in front of an error's message."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
