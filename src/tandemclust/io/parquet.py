"""Parquet files, parsed by pyarrow."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.cells import Cells, distinct_names
from tandemclust.io.options import (
    MAX_CELLS,
    MAX_COLUMNS,
    USE_A_FOLDER,
    how_to_install,
    refuse_above,
)

SIGNATURE = b"PAR1"
PARQUET_SUFFIXES = (".parquet", ".pq", ".parq")


def is_parquet(file: Path) -> bool:
    """Whether the file is Parquet or, though it may be damaged, is named as such."""
    with file.open("rb") as stream:
        return stream.read(4) == SIGNATURE or file.suffix.lower() in PARQUET_SUFFIXES


@contextmanager
def open_parquet(file: BinaryIO | Path) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise InputError(f"Parquet needs pyarrow. {how_to_install('parquet')}") from error
    try:
        # Reading ahead would hold a second copy of each row group.
        with pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20) as parquet:
            yield parquet
    except (pyarrow.ArrowException, OSError) as error:  # A damaged page is an OSError.
        raise InputError(f"The file cannot be read as Parquet: {error}".strip()) from error


def read_parquet(
    file: BinaryIO | Path,
    row_groups: Sequence[int] | None = None,
    first_row: int = 0,
    columns: Sequence[str] | None = None,
) -> Cells:
    """The cells of a whole file, or of some row groups that have `first_row` rows above them."""
    with open_parquet(file) as parquet:
        from pyarrow.types import is_integer

        facts = parquet.metadata
        refuse_above(MAX_COLUMNS, facts.num_columns, "columns")
        if row_groups is None:
            refuse_above(MAX_CELLS, facts.num_rows * facts.num_columns, "cells", USE_A_FOLDER)
            row_groups = range(facts.num_row_groups)
        stored = parquet.schema_arrow.names
        names = distinct_names(name.replace("__index_level_0__", "index") for name in stored)
        if len(set(stored)) < len(stored):
            raise InputError("Two columns of the Parquet file have the same name.")
        renaming = dict(zip(stored, names, strict=True))
        wanted = [name for name in stored if columns is None or renaming[name] in columns]
        table = parquet.read_row_groups(row_groups, columns=wanted, use_threads=False)
        # As floats, long identifiers in a column with nulls would lose digits.
        with_nulls = {column.type for column in table.columns if column.null_count}
        exact = {kind: pd.ArrowDtype(kind) for kind in with_nulls if is_integer(kind)}
        # Without pandas's metadata a stored index is a column like any other.
        frame = table.to_pandas(ignore_metadata=True, types_mapper=exact.get, split_blocks=True)
        frame = _as_saved(frame, parquet.schema_arrow.pandas_metadata or {}, first_row)
    frame.columns = distinct_names(renaming.get(name, name) for name in frame)
    frame.index = pd.RangeIndex(first_row + 1, first_row + 1 + len(frame))
    return Cells(frame, typed=False)


def _as_saved(frame: pd.DataFrame, saved: dict[str, Any], first_row: int) -> pd.DataFrame:
    """The frame with what only pandas's metadata tells: categories of numbers, and the index."""
    for column in saved.get("columns", []):
        name = column.get("field_name")
        if column.get("pandas_type") == "categorical" and name in frame:
            is_ordered = (column.get("metadata") or {}).get("ordered", False)
            frame[name] = pd.Categorical(frame[name], ordered=is_ordered)
    for index in reversed(saved.get("index_columns", [])):
        if isinstance(index, str):
            if index in frame:
                frame.insert(0, index, frame.pop(index))
        elif index.get("name") is not None:  # A range is stored as its start and step alone.
            numbers = index["start"] + index["step"] * (first_row + np.arange(len(frame)))
            frame.insert(0, str(index["name"]), numbers, allow_duplicates=True)
    return frame
