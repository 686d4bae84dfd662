"""Read one table, whatever its format."""

import bz2
import gzip
import io
import logging
import lzma
import os
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust.io.cells import Cells, distinct_names
from tandemclust.io.delimited import read_text
from tandemclust.io.layout import inspect_text
from tandemclust.io.options import MAX_TEXT_BYTES, USE_A_FOLDER, ReadOptions, refuse_above
from tandemclust.io.output import PathLike
from tandemclust.io.parquet import SIGNATURE, read_parquet
from tandemclust.io.statistical import declared_format, read_declared
from tandemclust.io.table import Table, interpret
from tandemclust.schema.frames import from_polars

logger = logging.getLogger(__name__)

# An ARFF file may start with pages of comments.
_START_BYTES = 1 << 16
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
DECOMPRESSORS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OPTIONS_FOR = {
    "text": ("separator", "encoding", "header_row", "footer_rows", "short_rows"),
    "a workbook": ("sheet", "header_row", "footer_rows"),
    **{f"{kind} files": ("encoding",) for kind in ("ARFF", "SPSS", "SAS", "SAS transport")},
}


def read_table(source: PathLike | BinaryIO | pd.DataFrame, **options: Any) -> Table:
    """Read a table as it was saved, and work out what its rows and columns are.

    Every record becomes one row. Titles, totals and notes are left out, and named in `notes`.
    An option that is not given is worked out from the file.

    Parameters
    ----------
    source : str, path, binary stream or data frame
        A text, Excel, OpenDocument, Parquet, ARFF, Stata, SAS or SPSS file, or a pandas or polars
        frame. A path that ends in .gz, .bz2 or .xz is unpacked. A stream is read from where it
        stands.
    **options
        Any of the other parameters.

    Returns
    -------
    Table
        The `measurements`, the other columns as typed (`carried`), and the reason for each column
        that is `set_aside`. An estimator's `fit` takes it whole.

    Other Parameters
    ----------------
    columns : str or list of str, default=()
        The only columns to use. Here and below, names match in any letter case.
    ignore : str or list of str, default=()
        Columns not to use.
    ids : str or list of str, default=()
        Columns that name the rows.
    truth : str, default=None
        The column of known groups, which is not used to find groups.
    use_categories : bool or "auto", default="auto"
        Whether to use columns of words. "auto" does if they are as many as the measurements.
    column_types : dict, default=None
        For a column's name: "measurement", "count", "ordered", "binary", "category",
        "identifier", "ignore", or a list of its levels in order.
    weights : str, default=None
        The column that says how much each row counts.
    adjust : str or list of str, default=None
        A column or several, such as a site or a batch, whose effect the fit removes.
    where : str or list of str, default=()
        Comparisons such as "age>=18", all of which a row must meet.
    heavy_above : float, default=None
        Keep only the rows, such as days, in which some columns exceed this.
    heavy_share : float, default=None
        The share of the columns that must exceed `heavy_above`. None means 0.02.
    transpose : bool, default=False
        Turn the columns into the rows that are grouped.
    sheet : str, default=None
        A workbook's sheet, by name or by number from 1.
    header_row : int, default=None
        The row of names, counting from 1, or 0 if there is none.
    footer_rows : int, default=None
        Leave out this many filled rows at the end, and look for no totals or notes.
    separator : str, default=None
        The ASCII character between the fields of a text file.
    encoding : str, default=None
        Needed for text that is not UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, default=None
        The decimal mark.
    missing : str or list of str, default=()
        More spellings of a missing cell, or "COLUMN=TEXT" for one column.
    short_rows : bool, default=None
        If true, a row with too few fields lacks its last cells. Otherwise it is an error.
    schema : Schema, default=None
        That of a fitted model. Its columns are read as in the fit, and the others are set aside.

    Raises
    ------
    InputError
        If the table cannot be read, or can be read in two ways. The message names the row, the
        cause and, if there is one, the option that settles it.

    Examples
    --------
    >>> import io
    >>> from tandemclust import read_table
    >>> text = "Our plots\\nid;area;crop\\n007;1,5;12\\n008;2,5;\\n009;4,0;30\\nTotal;8,0;42\\n"
    >>> table = read_table(io.BytesIO(text.encode()))
    >>> table.measurements
       area  crop
    3   1.5  12.0
    4   2.5   NaN
    5   4.0  30.0
    >>> table.row_names.tolist()
    ['007', '008', '009']
    >>> table.notes
    ['The header is in row 2.', 'Row 6 holds totals, not data.']
    """
    chosen = ReadOptions(**options)
    logger.info("Reading the table")
    if hasattr(source, "get_columns"):
        source = from_polars(source)
    if isinstance(source, pd.DataFrame):
        refuse_unused(chosen, "a ready table")
        return interpret(_cells_of_frame(source), chosen)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if (decompress := DECOMPRESSORS.get(path.suffix.lower())) is not None:
            return interpret(_read_cells(_unpacked(path, decompress), chosen), chosen)
        with path.open("rb") as file:
            return interpret(_read_cells(file, chosen, path.absolute()), chosen)
    if isinstance(source, io.TextIOBase) or not hasattr(source, "read"):
        raise InputError(
            "read_table needs a path, a data frame or a stream opened in binary mode, "
            f"not a {type(source).__name__}."
        )
    return interpret(_read_cells(source, chosen), chosen)


def refuse_unused(options: ReadOptions, kind: str) -> None:
    """Raise for an option that means nothing for this kind of source."""
    for name in dict.fromkeys(name for names in _OPTIONS_FOR.values() for name in names):
        if getattr(options, name) is not None and name not in _OPTIONS_FOR.get(kind, ()):
            raise InputError(f"--{name.replace('_', '-')} does not apply to {kind}.")


def _cells_of_frame(frame: pd.DataFrame) -> Cells:
    """An index that has a name, or holds more than numbers, is a column like any other."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    frame = frame.set_axis(distinct_names(frame.columns), axis=1)
    return Cells(frame.set_axis(range(1, len(frame) + 1)), typed=False)


def _unpacked(path: Path, decompress: Any) -> BinaryIO:
    with path.open("rb") as packed, decompress(packed) as file:
        try:
            return _in_memory(file)
        except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
            raise InputError(f"The file cannot be unpacked as {path.suffix}: {error}.") from error


def _in_memory(stream: BinaryIO) -> BinaryIO:
    copy = io.BytesIO()
    while block := stream.read(1 << 20):
        copy.write(block)
        advice = f"Save it unpacked. {USE_A_FOLDER}"
        refuse_above(MAX_TEXT_BYTES, copy.tell(), "bytes or more", advice)
    copy.seek(0)
    return copy


def _can_be_reread(stream: BinaryIO) -> bool:
    try:
        return stream.seekable() and stream.tell() == 0
    except AttributeError:  # Also raised by a member of a tar file that is itself a stream.
        return False


def _read_cells(file: BinaryIO, options: ReadOptions, path: Path | None = None) -> Cells:
    if not _can_be_reread(file):
        file, path = _in_memory(file), None
    start = file.read(_START_BYTES)
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if not size:
        raise InputError("The file is empty.")
    if start.startswith(SIGNATURE):
        refuse_unused(options, "a Parquet file")
        return read_parquet(file)
    refuse_above(MAX_TEXT_BYTES, size, "bytes", USE_A_FOLDER)
    if start.startswith(_WORKBOOK_SIGNATURES):
        from tandemclust.io.workbook import read_workbook

        refuse_unused(options, "a workbook")
        return read_workbook(file, options)
    if kind := declared_format(start):
        refuse_unused(options, f"{kind} files")
        return _cells_of_frame(read_declared(file, kind, options))
    refuse_unused(options, "text")
    return read_text(file, inspect_text(file, options), options, path=path)
