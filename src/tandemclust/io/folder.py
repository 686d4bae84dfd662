"""A folder of Parquet or CSV files as one table, read piece by piece through Dask."""

import io
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from tandemclust._columns import EMPTY, holds_numbers
from tandemclust._errors import InputError
from tandemclust.io.cells import Cells
from tandemclust.io.delimited import read_text
from tandemclust.io.layout import TextLayout, inspect_text
from tandemclust.io.options import ReadOptions
from tandemclust.io.parquet import open_parquet, read_parquet
from tandemclust.io.reading import DECOMPRESSORS, refuse_unused
from tandemclust.io.roles import Roles, list_names
from tandemclust.io.scheduler import require_dask
from tandemclust.io.table import Table, interpret

logger = logging.getLogger(__name__)

_PARQUET_SUFFIXES = (".parquet", ".pq")
_TEXT_SUFFIXES = (".csv", ".tsv")
_PACKED_SUFFIXES = (*DECOMPRESSORS, ".zip", ".zst")
PIECE_BYTES = 32_000_000
PIECE_CELLS = 4_000_000
# A task holds about this many copies of its piece.
_COPIES = 4


@dataclass(frozen=True)
class Piece:
    """A run of rows in one file. `cells` reads them, given the only columns that are wanted."""

    name: str
    cells: Callable[[list[str] | None], Cells]
    options: ReadOptions
    n_bytes: int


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


def open_folder(path: Path, **options: Any) -> Folder:
    """Plan the reading of the folder's files, in the order of their names."""
    require_dask("Reading a folder")
    chosen = ReadOptions(**options)
    if chosen.transpose:
        raise InputError("--transpose needs a single file, not a folder.")
    logger.info("Looking through the folder")
    pieces = []
    for file in sorted(_find_files(path), key=_natural_order):
        name = str(file.relative_to(path))
        cut = _cut_parquet if file.suffix.lower() in _PARQUET_SUFFIXES else _cut_text
        with _naming(name):
            pieces += [Piece(name, *part) for part in cut(file.resolve(), chosen)]
    if not pieces:
        raise InputError(f"The files in {path} have no rows of data.")
    first, roles = _read_first(pieces[0])
    return Folder(pieces, first, roles)


def read_piece(piece: Piece, roles: Roles) -> Table:
    wanted = [*roles.measured, *(name for name, why in roles.set_aside.items() if why != EMPTY)]
    with _naming(piece.name):
        cells = piece.cells(wanted)
        if absent := [name for name in wanted if name not in cells.frame]:
            raise InputError(f"It lacks columns that the first file has: {list_names(absent)}.")
        return interpret(cells, piece.options, roles)


def _read_measurements(piece: Piece, roles: Roles) -> pd.DataFrame:
    return read_piece(piece, roles).measurements


def _read_first(piece: Piece) -> tuple[Table, Roles]:
    with _naming(piece.name):
        cells = piece.cells(None)
        table = interpret(cells, piece.options)
    # A column of numbers that starts with gaps may have values in later files.
    late = [
        name
        for name, reason in table.set_aside.items()
        if reason == EMPTY and holds_numbers(cells.frame[name]) and not piece.options.columns
    ]
    set_aside = {name: reason for name, reason in table.set_aside.items() if name not in late}
    roles = Roles([*table.measurements.columns, *late], set_aside, table.ids, table.truth_column)
    first = replace(
        table,
        measurements=table.measurements.iloc[:0].reindex(columns=roles.measured).copy(),
        carried=table.carried.iloc[:0].copy(),
        set_aside=set_aside,
    )
    return first, roles


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _find_files(folder: Path) -> list[Path]:
    """The tables in the folder or, if it has none, in the folders below it."""
    for pattern in ("*", "**/*"):
        visible = [
            file
            for file in folder.glob(pattern)
            if file.is_file()
            and not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
        ]
        for file in visible:
            if file.suffix.lower() in _PACKED_SUFFIXES and _is_table(file.with_suffix("")):
                raise InputError(f"{file} is compressed. Unpack the files of a folder first.")
        files = list(filter(_is_table, visible))
        if len({file.suffix.lower() in _PARQUET_SUFFIXES for file in files}) > 1:
            raise InputError(f"{folder} holds both Parquet and CSV files. Keep one kind in it.")
        if files:
            return files
    raise InputError(f"{folder} holds no .parquet, .csv or .tsv file.")


def _natural_order(file: Path) -> list[str | int]:
    """A key that puts part2 before part10."""
    parts = re.split(r"(\d+)", str(file))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _is_table(file: Path) -> bool:
    return file.suffix.lower() in _PARQUET_SUFFIXES + _TEXT_SUFFIXES


def _cut_parquet(file: Path, options: ReadOptions) -> Iterator[tuple[Any, ReadOptions, int]]:
    refuse_unused(options, "a Parquet file")
    with open_parquet(file) as parquet:
        facts = parquet.metadata
    groups: list[int] = []
    above = n_rows = 0
    for group in range(facts.num_row_groups):
        groups.append(group)
        n_rows += facts.row_group(group).num_rows
        is_last = group == facts.num_row_groups - 1
        if n_rows and (is_last or 2 * n_rows * facts.num_columns >= PIECE_CELLS):
            yield (
                partial(read_parquet, file, groups, above),
                options,
                8 * n_rows * facts.num_columns,
            )
            groups, above, n_rows = [], above + n_rows, 0


def _cut_text(file: Path, options: ReadOptions) -> Iterator[tuple[Any, ReadOptions, int]]:
    refuse_unused(options, "text")
    if not (size := file.stat().st_size):
        return
    with file.open("rb") as stream:
        layout = inspect_text(stream, options)
        if not layout.has_rows:
            return
        # In UTF-16 the byte for a line end is also half of other characters.
        can_cut = "a\n".encode(layout.encoding).endswith(b"a\n")
        start = above = 0
        while can_cut and size - start > 1.5 * PIECE_BYTES:
            block = stream.read(PIECE_BYTES) + stream.readline()
            quotes = block.count(b'"')
            while quotes % 2 and len(block) < 1.1 * PIECE_BYTES and (line := stream.readline()):
                block, quotes = block + line, quotes + line.count(b'"')
            stop = start + len(block)
            if stop == size:
                break
            read = partial(_read_bytes, file, layout, start, stop, above)
            yield read, replace(options, footer_rows=0), 2 * len(block)
            start, above = stop, above + block.count(b"\n")
    yield partial(_read_bytes, file, layout, start, size, above), options, 2 * (size - start)


def _read_bytes(
    file: Path, layout: TextLayout, start: int, stop: int, above: int, columns: list[str] | None
) -> Cells:
    with file.open("rb") as stream:
        stream.seek(start)
        return read_text(io.BytesIO(stream.read(stop - start)), layout, above)
