"""labels.csv: a line for each record, written at once or streamed from a folder."""

import logging
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, BinaryIO, Self

import numpy as np
import pandas as pd

from tandemclust._core.notes import Note
from tandemclust._core.typing import Array
from tandemclust.io.answers import RowAnswers
from tandemclust.io.cells import text_column
from tandemclust.io.csv_writing import EXCEL_ENCODING, csv_text
from tandemclust.io.extra_rows import ROWS_LEFT_OUT
from tandemclust.io.filters import notes_on_filter
from tandemclust.io.folder import Folder, read_piece
from tandemclust.io.pieces import Piece
from tandemclust.io.scheduler import count_threads
from tandemclust.io.table import Table
from tandemclust.schema.roles import Roles

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 20_000
_DIGITS = 6
_MOST_NOTES = 20

Answering = Callable[[Table], RowAnswers]


@dataclass(frozen=True)
class LabelledRows:
    """Rows that took part: their coded `values`, their cells, and what the model said of them."""

    values: Array
    weights: Array | None
    carried: pd.DataFrame
    names: pd.Series
    truth: pd.Series | None
    groups: pd.DataFrame

    def take(self, positions: Array) -> Self:
        """The rows at these positions."""
        return type(self)(*(_take(part, positions) for part in vars(self).values()))

    def __add__(self, other: Self) -> Self:
        return type(self)(*map(_join, vars(self).values(), vars(other).values()))


def _take(rows: Any, positions: Array) -> Any:
    return None if rows is None else rows.take(positions, axis=0)


def _join(first: Any, second: Any) -> Any:
    if isinstance(first, np.ndarray):
        return np.concatenate([first, second])
    return None if first is None else pd.concat([first, second])


@dataclass(frozen=True)
class Labelled:
    """The `rows` that took part, or of a folder a random sample, and exact counts over them all.

    `counts` has the rows with each value of "cluster", "segment" and "outlier", under keys such as
    ("cluster", 0). `pairs` counts each known group in each cluster, and `left_out` the rows that
    the filter left out for each reason. `sheets` has every record as given, if that was asked for.
    """

    rows: LabelledRows
    counts: Counter[tuple[str, int]]
    pairs: Counter[tuple[str, int]]
    left_out: Counter[str]
    notes: list[Note]
    sheets: list[pd.DataFrame]

    @property
    def n_rows(self) -> int:
        return sum(count for (column, _), count in self.counts.items() if column == "cluster")

    @property
    def n_outliers(self) -> int:
        return self.counts["outlier", True]

    def sizes(self, column: str, n_groups: int) -> list[int]:
        """The rows in each "cluster" or "segment"."""
        return [self.counts[column, group] for group in range(n_groups)]

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*(ours + theirs for ours, theirs in pairs))


def write_labels(
    answer: Answering,
    source: Table | Folder,
    file: BinaryIO,
    seed: int = 0,
    *,
    sheets: bool = False,
) -> Labelled:
    """Write one line for each record, in order. A record that was filtered out has no group."""
    logger.info("Labelling the rows")
    if isinstance(source, Folder):
        return _stream(answer, source, file, seed, sheets)
    lines, labelled = _label(answer, source, None, sheets)
    file.write(_encoded(lines, is_first=True))
    return labelled


def _label(
    answer: Answering, table: Table, file_name: str | None, sheets: bool
) -> tuple[pd.DataFrame, Labelled]:
    groups, coordinates = answer(table)
    counts = {
        (column, value): count
        for column in groups.columns.intersection(["cluster", "segment", "outlier"])
        for value, count in enumerate(np.bincount(groups[column]).tolist())
    }
    truth, dataset, records = table.truth, table.dataset, table.given.index
    pairs = {} if truth is None else truth.groupby([truth, groups["cluster"]]).size().to_dict()
    rows = LabelledRows(
        dataset.values, dataset.weights, table.carried, table.row_names, truth, groups
    )
    carried = table.carried
    if len(table.left_out):
        carried = pd.DataFrame({name: text_column(table.given[name]) for name in carried}, records)
        groups = groups.astype(_with_blanks(groups)).reindex(records)
        coordinates = coordinates.reindex(records)
    # Without an identifier, a row's place in the input is what ties it to its label.
    place = {} if table.ids else ({"file": file_name} if file_name else {}) | {"row": records}
    coordinates = _apart_from([*place, *groups], coordinates, "coordinate")
    carried = _apart_from([*place, *groups, *coordinates], carried, "input")
    lines = pd.concat([pd.DataFrame(place, records), carried, groups, coordinates], axis=1)
    given = []
    if sheets:
        given = [pd.concat([_apart_from(groups.columns, table.given, "input"), groups], axis=1)]
    left_out = Counter(table.left_out.tolist())
    return lines, Labelled(rows, Counter(counts), Counter(pairs), left_out, table.notes, given)


def _with_blanks(groups: pd.DataFrame) -> dict[str, str]:
    """The types in which whole numbers and flags stay what they are beside empty cells."""
    nullable = {"i": "Int64", "b": "boolean"}
    return {name: nullable[t.kind] for name, t in groups.dtypes.items() if t.kind in nullable}


def _apart_from(taken: Collection[str], frame: pd.DataFrame, remark: str) -> pd.DataFrame:
    """The frame, with a remark on each name that is taken."""
    used, renamed = {*taken, *frame.columns}, {}
    for name in frame.columns.intersection(list(taken)):
        renamed[name] = name
        while renamed[name] in used:
            renamed[name] += f" ({remark})"
    return frame.rename(columns=renamed) if renamed else frame


def _encoded(lines: pd.DataFrame, *, is_first: bool) -> bytes:
    text = csv_text(lines, header=is_first, digits=_DIGITS)
    return text.encode(EXCEL_ENCODING if is_first else "utf-8", errors="replace")


def _stream(answer: Answering, folder: Folder, file: BinaryIO, seed: int, sheets: bool) -> Labelled:
    import dask

    shared = dask.delayed(answer, traverse=False)
    tasks = [
        dask.delayed(partial(_label_piece, folder.roles, seed, sheets, number, piece))(shared)
        for number, piece in enumerate(folder.pieces)
    ]
    total: Labelled | None = None
    keys, step = np.empty(0), count_threads()
    # One piece a thread at a time: finished lines never pile up in memory.
    for start in range(0, len(tasks), step):
        logger.info("Labelling the rows: %d%%", 100 * start // len(tasks))
        for lines, part, more_keys in dask.compute(*tasks[start : start + step]):
            file.write(lines)
            total, keys = _thin(total + part if total else part, np.concatenate([keys, more_keys]))
    assert total is not None
    notes = list(dict.fromkeys([*folder.first.notes, *total.notes]))
    if len(notes) > _MOST_NOTES:
        more = f"There are {len(notes) - _MOST_NOTES:,} more such notes on later files."
        notes[_MOST_NOTES:] = [Note(ROWS_LEFT_OUT, more)]
    notes += notes_on_filter(total.left_out, total.n_rows + total.left_out.total())
    return replace(total, notes=notes)


def _label_piece(
    roles: Roles, seed: int, sheets: bool, number: int, piece: Piece, answer: Answering
) -> tuple[bytes, Labelled, Array]:
    table = read_piece(piece, roles)
    lines, labelled = _label(answer, table, piece.name, sheets)
    labelled, keys = _thin(labelled, np.random.default_rng([seed, number]).random(labelled.n_rows))
    rows, notes = labelled.rows, [note for note in table.notes if note.code == ROWS_LEFT_OUT]
    if not table.ids:  # Row numbers start again in each file.
        rows = replace(rows, names=rows.names.map(lambda name: f"{name} of {piece.name}"))
    return _encoded(lines, is_first=number == 0), replace(labelled, rows=rows, notes=notes), keys


def _thin(labelled: Labelled, keys: Array) -> tuple[Labelled, Array]:
    """The rows with the lowest random keys, which are a fair sample of all rows seen."""
    kept = np.sort(np.argsort(keys)[:SAMPLE_ROWS])
    return replace(labelled, rows=labelled.rows.take(kept)), keys[kept]
