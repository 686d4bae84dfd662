"""Cut each file of a folder into runs of rows that can be read apart."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from tandemclust._core.notes import Note
from tandemclust.io.cells import Cells
from tandemclust.io.delimited import read_text
from tandemclust.io.extra_rows import ROWS_LEFT_OUT
from tandemclust.io.layout import TextLayout, inspect_text
from tandemclust.io.options import ReadOptions
from tandemclust.io.parquet import is_parquet, open_parquet, read_parquet
from tandemclust.io.reading import refuse_unused
from tandemclust.schema.frames import tidy_name

PIECE_BYTES = 32_000_000
PIECE_CELLS = 4_000_000


@dataclass(frozen=True)
class Piece:
    """A run of rows in one file. `cells` reads them, given the only columns that are wanted."""

    name: str
    cells: Callable[[list[str] | None], Cells]
    options: ReadOptions
    n_bytes: int
    columns: list[str]


def cut_file(folder: Path, name: Path, options: ReadOptions) -> Iterator[Piece]:
    cut = _cut_parquet if is_parquet(folder / name) else _cut_text
    return cut((folder / name).resolve(), name, options)


def _cut_parquet(file: Path, name: Path, options: ReadOptions) -> Iterator[Piece]:
    refuse_unused(options, "a Parquet file")
    with open_parquet(file) as parquet:
        facts, columns = parquet.metadata, parquet.schema_arrow.names
    groups: list[int] = []
    above = n_rows = 0
    for group in range(facts.num_row_groups):
        groups.append(group)
        n_rows += facts.row_group(group).num_rows
        is_last = group == facts.num_row_groups - 1
        if n_rows and (is_last or 2 * n_rows * facts.num_columns >= PIECE_CELLS):
            read = partial(_read_groups, file, name, groups, above)
            yield Piece(str(name), read, options, 8 * n_rows * facts.num_columns, columns)
            groups, above, n_rows = [], above + n_rows, 0


def _read_groups(
    file: Path, name: Path, groups: list[int], above: int, columns: list[str] | None
) -> Cells:
    return _with_partitions(read_parquet(file, groups, above, columns), name)


def _with_partitions(cells: Cells, name: Path) -> Cells:
    """A partitioned table keeps a column in the names of its folders, such as site=north."""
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
        no_footer = replace(options, footer_rows=0)
        start = above = 0
        while can_cut and size - start > 1.5 * PIECE_BYTES:
            block = stream.read(PIECE_BYTES) + stream.readline()
            quotes = block.count(b'"')
            while quotes % 2 and len(block) < 1.1 * PIECE_BYTES and (line := stream.readline()):
                block, quotes = block + line, quotes + line.count(b'"')
            stop = start + len(block)
            if stop == size:
                break
            read = partial(_read_bytes, file, name, layout, no_footer, range(start, stop), above)
            yield Piece(str(name), read, options, 2 * len(block), layout.names)
            start, above = stop, above + block.count(b"\n")
    read = partial(_read_bytes, file, name, layout, options, range(start, size), above)
    yield Piece(str(name), read, options, 2 * (size - start), layout.names)


def _read_bytes(
    file: Path,
    name: Path,
    layout: TextLayout,
    options: ReadOptions,
    span: range,
    above: int,
    columns: list[str] | None,
) -> Cells:
    with file.open("rb") as stream:
        stream.seek(span.start)
        content = io.BytesIO(stream.read(len(span)))
    cells = read_text(content, layout, options, first_row=above)
    # Row numbers start again in each file.
    cells.notes = [
        Note(note.code, f"{name}: {note}") if note.code == ROWS_LEFT_OUT else note
        for note in cells.notes
    ]
    return _with_partitions(cells, name)
