"""Write results: files that appear as a set, and CSV in which text stays text."""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError

PathLike = str | os.PathLike[str]

_NEEDS_CARE = re.compile(r'[-=+@",\t\r\n]')
_FORMULA = re.compile(r"\s*[-=+@].|\t|\r", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"\s*[-+][\d.,]+([eE][-+]?\d+)?")
_ROWS_AT_ONCE = 20_000


def write_files(
    folder: PathLike,
    files: Mapping[str, str | bytes],
    *,
    replaces: Collection[str] = (),
) -> None:
    """Write all of `files` into the folder, or none. Text is written as UTF-8.

    `replaces` names more files of an earlier run, which are removed so that two runs never mix.
    """
    refuse_overwriting(folder, [*files, *replaces], inputs=())
    with staged_files(folder, replaces=replaces) as stage:
        for name, content in files.items():
            (stage / name).write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def staged_files(folder: PathLike, *, replaces: Collection[str] = ()) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` together if the block ends normally."""
    folder = Path(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".tandemclust-", dir=folder) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            _swap(folder, new, old, replaces)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def refuse_overwriting(folder: PathLike, names: Iterable[str], inputs: Iterable[PathLike]) -> None:
    """Raise if writing these names into the folder would fail, or would destroy an input."""
    place = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
    if not place.is_dir():
        raise InputError(f"{place} is a file, but the results need a folder.")
    if not os.access(place, os.W_OK):
        raise InputError(f"There is no permission to write in {place.absolute()}.")
    sources = [source for source in inputs if Path(source).exists()]
    for target in (Path(folder, name) for name in names):
        if target.is_dir():
            raise InputError(f"{target} is a folder, so no file of that name can be written.")
        if target.exists() and any(map(target.samefile, sources)):
            raise InputError(f"Writing {target} would overwrite the input. Choose another --out.")


def _swap(folder: Path, new: Path, old: Path, replaces: Collection[str]) -> None:
    names = sorted(path.name for path in new.iterdir())
    # All old files leave before a new one arrives, so even a killed run leaves no mixture.
    # A single file needs no such care, and is replaced in one step.
    leaving = {*names, *replaces} if len(names) > 1 or replaces else set()
    moves = [(folder / name, old / name) for name in leaving if (folder / name).is_file()]
    moves += [(new / name, folder / name) for name in names]
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise


def csv_text(frame: pd.DataFrame, *, header: bool = True, digits: int | None = None) -> str:
    """The frame as CSV without its index. Floats are exact, or have `digits` significant digits.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.
    """
    lines = [",".join(_field(str(name)) for name in frame.columns) + "\n"] if header else []
    float_format = f"%.{digits}g" if digits else "%r"
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        block = frame.iloc[start : start + _ROWS_AT_ONCE]
        formats = []
        cells: list[Any] = [None] * block.size
        for position, (_, column) in enumerate(block.items()):
            form, cells[position :: block.shape[1]] = _formatted(column, float_format)
            formats.append(form)
        # One formatting call for the block is several times faster than DataFrame.to_csv.
        lines.append((",".join(formats) + "\n") * len(block) % tuple(cells))
    return "".join(lines)


def _formatted(column: pd.Series, float_format: str) -> tuple[str, list[Any]]:
    form = float_format if column.dtype.kind == "f" else "%s"
    cells, gaps = column.tolist(), np.flatnonzero(column.isna())
    if column.dtype.kind in "fiub" and not len(gaps):
        return form, cells
    for row in gaps:
        cells[row] = None
    if len(gaps) or pd.api.types.infer_dtype(column) != "string":
        cells = ["" if cell is None else form % (cell,) for cell in cells]
    if not _NEEDS_CARE.search("".join(cells)):
        return "%s", cells
    return "%s", [_field(text) if _NEEDS_CARE.search(text) else text for text in cells]


def _field(text: str) -> str:
    if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[",\r\n]', text) else text
