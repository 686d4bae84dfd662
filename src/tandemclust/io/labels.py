"""labels.csv: a model's answer for each row, written at once or streamed from a folder."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array
from tandemclust.io.csv_writing import EXCEL_ENCODING, csv_text
from tandemclust.io.folder import Folder, read_piece
from tandemclust.io.pieces import Piece
from tandemclust.io.scheduler import count_threads
from tandemclust.io.table import Table
from tandemclust.schema.roles import Roles

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 20_000
_DIGITS = 6


@dataclass(frozen=True)
class Labelled:
    """Exact counts over all rows, and all of the rows or a random sample with their answers.

    `pairs` counts the rows of each known group in each cluster.
    """

    table: Table
    answers: pd.DataFrame
    sizes: Counter[int]
    n_outliers: int
    pairs: Counter[tuple[str, int]]

    @property
    def n_rows(self) -> int:
        return self.sizes.total()


def write_labels(model: Any, source: Table | Folder, file: BinaryIO, seed: int = 0) -> Labelled:
    """Write one line for each row, in order."""
    logger.info("Labelling the rows")
    if isinstance(source, Folder):
        return _stream(model, source, file, seed)
    labelled = _label(model, source)
    file.write(_csv(labelled, header=True))
    return labelled


def _label(model: Any, table: Table) -> Labelled:
    X = table if hasattr(model, "result_") else table.measurements
    labels = np.asarray(model.predict(X))
    columns = {"cluster": labels}
    if hasattr(model, "predict_proba"):
        columns["confidence"] = np.asarray(model.predict_proba(X))[np.arange(len(labels)), labels]
    if hasattr(model, "predict_outliers"):
        columns["outlier"] = np.asarray(model.predict_outliers(X), dtype=bool)
    if hasattr(model, "transform"):
        for name, values in zip(
            model.get_feature_names_out(), np.asarray(model.transform(X)).T, strict=True
        ):
            columns[_free_name(str(name), columns, "coordinate")] = values
    truth = table.truth
    pairs = {} if truth is None else truth.groupby([truth, labels]).size().to_dict()
    return Labelled(
        table,
        pd.DataFrame(columns, index=table.measurements.index),
        Counter(dict(enumerate(np.bincount(labels).tolist()))),
        int(np.sum(columns.get("outlier", 0))),
        Counter(pairs),
    )


def _csv(labelled: Labelled, *, header: bool, file: str | None = None) -> bytes:
    table, answers = labelled.table, labelled.answers
    # Without an identifier, a row's place in the input is what ties it to its label.
    place = {} if table.ids else ({"file": file} if file else {}) | {"row": answers.index}
    ours = {*place, *answers.columns}
    carried = table.carried.rename(columns=lambda name: _free_name(name, ours, "input"))
    frame = pd.concat([pd.DataFrame(place, index=answers.index), carried, answers], axis=1)
    return csv_text(frame, header=header, digits=_DIGITS).encode(
        EXCEL_ENCODING if header else "utf-8"
    )


def _free_name(name: str, taken: Any, remark: str) -> str:
    return f"{name} ({remark})" if name in taken else name


def _stream(model: Any, folder: Folder, file: BinaryIO, seed: int) -> Labelled:
    import dask

    shared = dask.delayed(model, traverse=False)
    tasks = [
        dask.delayed(partial(_label_piece, folder.roles, seed, number, piece))(shared)
        for number, piece in enumerate(folder.pieces)
    ]
    total: tuple[Labelled, Array] | None = None
    step = count_threads()
    # One piece a thread at a time: finished lines never pile up in memory.
    for start in range(0, len(tasks), step):
        logger.info("Labelling the rows: %d%%", 100 * start // len(tasks))
        for lines, part in dask.compute(*tasks[start : start + step]):
            file.write(lines)
            total = part if total is None else _merge(total, part)
    assert total is not None
    labelled = total[0]
    return replace(labelled, table=replace(labelled.table, notes=folder.first.notes))


def _label_piece(
    roles: Roles, seed: int, number: int, piece: Piece, model: Any
) -> tuple[bytes, tuple[Labelled, Array]]:
    labelled = _label(model, read_piece(piece, roles))
    lines = _csv(labelled, header=number == 0, file=piece.name)
    keys = np.random.default_rng([seed, number]).random(labelled.n_rows)
    labelled, keys = _thin(labelled, keys)
    # Row numbers start again in each file.
    names = [f"{row} of {piece.name}" for row in labelled.answers.index]
    return lines, (_map_rows(labelled, lambda frame: frame.set_axis(names)), keys)


def _merge(left: tuple[Labelled, Array], right: tuple[Labelled, Array]) -> tuple[Labelled, Array]:
    (first, first_keys), (second, second_keys) = left, right
    table = replace(
        first.table,
        measurements=pd.concat([first.table.measurements, second.table.measurements]),
        carried=pd.concat([first.table.carried, second.table.carried]),
    )
    both = Labelled(
        table,
        pd.concat([first.answers, second.answers]),
        first.sizes + second.sizes,
        first.n_outliers + second.n_outliers,
        first.pairs + second.pairs,
    )
    return _thin(both, np.concatenate([first_keys, second_keys]))


def _thin(labelled: Labelled, keys: Array) -> tuple[Labelled, Array]:
    """The rows with the lowest random keys, which are a fair sample of all rows seen."""
    kept = np.sort(np.argsort(keys)[:SAMPLE_ROWS])
    return _map_rows(labelled, lambda frame: frame.iloc[kept]), keys[kept]


def _map_rows(labelled: Labelled, change: Any) -> Labelled:
    table = labelled.table
    table = replace(table, measurements=change(table.measurements), carried=change(table.carried))
    return replace(labelled, table=table, answers=change(labelled.answers))
