"""Find the tables in a folder, and cut each into runs of rows that can be read apart."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.cells import Cells, tidy_name
from tandemclust.io.delimited import read_text
from tandemclust.io.layout import TextLayout, inspect_text
from tandemclust.io.options import ReadOptions
from tandemclust.io.parquet import open_parquet, read_parquet
from tandemclust.io.reading import DECOMPRESSORS, refuse_unused

_PARQUET_SUFFIXES = (".parquet", ".pq")
_TEXT_SUFFIXES = (".csv", ".tsv")
_UNREAD_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".txt", ".tab", ".dat")
_PACKED_SUFFIXES = (*DECOMPRESSORS, ".zip", ".zst")
PIECE_BYTES = 32_000_000
PIECE_CELLS = 4_000_000


@dataclass(frozen=True)
class Piece:
    """A run of rows in one file. `cells` reads them, given the only columns that are wanted."""

    name: str
    cells: Callable[[list[str] | None], Cells]
    options: ReadOptions
    n_bytes: int


def find_files(folder: Path) -> tuple[list[Path], list[str]]:
    """The tables in the folder or, if it has none, below it, and what may be tables of other kinds.

    Both are in the order of their names, and relative to the folder.
    """
    for pattern in ("*", "**/*"):
        visible = [
            file.relative_to(folder)
            for file in sorted(folder.glob(pattern), key=_natural_order)
            if file.is_file()
            and not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts)
        ]
        for file in visible:
            if file.suffix.lower() in _PACKED_SUFFIXES and _is_table(file.with_suffix("")):
                raise InputError(
                    f"{folder / file} is compressed. Unpack the files of a folder first."
                )
        files = list(filter(_is_table, visible))
        if len({file.suffix.lower() in _PARQUET_SUFFIXES for file in files}) > 1:
            raise InputError(f"{folder} holds both Parquet and CSV files. Keep one kind in it.")
        if files:
            return files, [str(f) for f in visible if f.suffix.lower() in _UNREAD_SUFFIXES]
    raise InputError(f"{folder} holds no .parquet, .csv or .tsv file.")


def cut_file(folder: Path, name: Path, options: ReadOptions) -> Iterator[Piece]:
    cut = _cut_parquet if name.suffix.lower() in _PARQUET_SUFFIXES else _cut_text
    return cut((folder / name).resolve(), name, options)


def _natural_order(file: Path) -> list[str | int]:
    """A key that puts part2 before part10."""
    parts = re.split(r"(\d+)", str(file))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]


def _is_table(file: Path) -> bool:
    return file.suffix.lower() in _PARQUET_SUFFIXES + _TEXT_SUFFIXES


def _cut_parquet(file: Path, name: Path, options: ReadOptions) -> Iterator[Piece]:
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
            read = partial(_read_groups, file, name, groups, above)
            yield Piece(str(name), read, options, 8 * n_rows * facts.num_columns)
            groups, above, n_rows = [], above + n_rows, 0


def _read_groups(
    file: Path, name: Path, groups: list[int], above: int, columns: list[str] | None
) -> Cells:
    cells = read_parquet(file, groups, above, columns)
    # A partitioned table keeps a column in the names of its folders, such as site=north.
    for part in name.parent.parts:
        key, equals, value = part.partition("=")
        if equals and (column := tidy_name(unquote(key))) not in cells.frame:
            label = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
            cells.frame[column] = pd.Series(label, cells.frame.index, dtype="category")
    return cells


def _cut_text(file: Path, name: Path, options: ReadOptions) -> Iterator[Piece]:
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
            yield Piece(str(name), read, replace(options, footer_rows=0), 2 * len(block))
            start, above = stop, above + block.count(b"\n")
    read = partial(_read_bytes, file, layout, start, size, above)
    yield Piece(str(name), read, options, 2 * (size - start))


def _read_bytes(
    file: Path, layout: TextLayout, start: int, stop: int, above: int, columns: list[str] | None
) -> Cells:
    with file.open("rb") as stream:
        stream.seek(start)
        return read_text(io.BytesIO(stream.read(stop - start)), layout, above)
