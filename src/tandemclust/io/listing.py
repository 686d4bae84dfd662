"""Find the files that make up the table in a folder. Each is read, refused or named in a note."""

import re
from collections.abc import Iterator
from pathlib import Path

from tandemclust._core.errors import InputError
from tandemclust.io.parquet import PARQUET_SUFFIXES, is_parquet
from tandemclust.io.provenance import CHECKSUMS, written_by_a_run
from tandemclust.io.reading import DECOMPRESSORS

_TEXT_SUFFIXES = (".csv", ".tsv")
_TABLE_SUFFIXES = (*_TEXT_SUFFIXES, *PARQUET_SUFFIXES)
_PACKED_SUFFIXES = (*DECOMPRESSORS, ".zip", ".zst")
# These formats keep deleted rows in their files, and a log of which files still count.
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi", "metadata/*.metadata.json": "Iceberg"}
_RESULTS = ("labels.csv", "summary.json", "model.json")


def find_files(folder: Path) -> tuple[list[Path], list[str]]:
    """The parts of the table in and below the folder, and the other files.

    Both are in the order of their names, and relative to the folder.
    """
    found = sorted((file.relative_to(folder) for file in _walk(folder, {})), key=_natural_order)
    visible = [name for name in found if not _is_hidden(name) and not _is_result(folder, name)]
    parquet = [name for name in visible if is_parquet(folder / name)]
    others = sorted(set(visible) - set(parquet), key=_natural_order)
    for name in others:
        if name.suffix.lower() in _PACKED_SUFFIXES and _is_table(name.with_suffix("")):
            raise InputError(f"{folder / name} is compressed. Unpack the files of a folder first.")
    texts = [name for name in others if name.suffix.lower() in _TEXT_SUFFIXES]
    if parquet and texts:
        raise InputError(f"{folder} holds both Parquet and CSV files. Keep one kind in it.")
    if not parquet and not texts:
        raise InputError(f"{folder} holds no .parquet, .csv or .tsv file.")
    parts = set(parquet or texts)
    if texts and (header := _first_line(folder / texts[0])):
        parts |= {name for name in others if _first_line(folder / name) == header}
    # Hidden files such as _SUCCESS and checksums hold no rows, and need no mention.
    unread = [n for n in found if n not in parts and (_is_table(n) or not _is_hidden(n))]
    return [name for name in found if name in parts], list(map(str, unread))


def _walk(folder: Path, seen: dict[Path, Path]) -> Iterator[Path]:
    """Every file below the folder, through links too. `seen` maps each real path to its name."""
    for pattern, kind in _LOGS.items():
        if log := next(folder.glob(pattern), None):
            raise InputError(
                f"{folder} is a {kind} table (it holds {log.name}), whose files include deleted "
                "rows. Export the table's current rows to a folder of plain Parquet files."
            )
    for entry in folder.iterdir():
        if entry.name.startswith(".") and not _is_table(entry):
            continue
        if not entry.exists():
            raise InputError(f"{entry} is a link to something that does not exist.")
        if (twin := seen.setdefault(entry.resolve(), entry)) != entry:
            raise InputError(f"{twin} and {entry} are the same, so rows would be read twice.")
        if entry.is_dir():
            yield from _walk(entry, seen)
        elif entry.is_file():
            yield entry


def _is_hidden(name: Path) -> bool:
    return any(part.startswith((".", "_")) for part in name.parts)


def _is_result(folder: Path, name: Path) -> bool:
    """Whether the file is in a subfolder of results, such as an earlier run may have written."""
    inside = folder / name.parent
    is_recorded = (inside / CHECKSUMS).exists() and written_by_a_run(folder / name)
    has_a_fit = sum((inside / file).exists() for file in _RESULTS) > 1
    return inside != folder and (is_recorded or has_a_fit)


def _is_table(name: Path) -> bool:
    return name.suffix.lower() in _TABLE_SUFFIXES


def _first_line(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.readline(1 << 16).strip()


def _natural_order(file: Path) -> list[str | int]:
    """A key that puts part2 before part10."""
    parts = re.split(r"(\d+)", str(file))
    return [int(part) if at % 2 else part for at, part in enumerate(parts)]
