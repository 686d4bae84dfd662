"""A worker's job: draw one replicate of one cell, and fit and score the methods."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

import tandemclust
from tandemclust._core.errors import FitError, InputError
from tandemclust.study.fitting import Fitter
from tandemclust.study.indices import INDICES, MethodRun, column_of
from tandemclust.study.methods import Method
from tandemclust.study.sources import DataSource

# One row of the results, with the position of its cell in the grid in place of the labels.
Record = dict[str, Any]

FIT_COLUMNS = (
    "n_rows",
    "n_components",
    "n_clusters",
    "seconds",
    "reducer_seconds",
    "error",
    "data_seed",
    "method_seed",
    "version",
)
RESERVED_COLUMNS = {
    *("cell", "method", "clusterer", "replicate", "replicates", "failed"),
    *FIT_COLUMNS,
    *map(column_of, INDICES),
}


@dataclass(frozen=True)
class Task:
    cell: int
    replicate: int
    seed: int
    source: DataSource
    methods: tuple[Method, ...]
    indices: tuple[str, ...]


def replicate_seeds(seed: int, replicate: int) -> list[int]:
    """The seeds of the data and of the methods. All cells share them, which pairs the cells."""
    return np.random.SeedSequence([seed, replicate]).generate_state(2).tolist()


def run_task(task: Task) -> list[Record]:
    # Never restored here: on a threaded Dask worker that would lift another task's limit.
    _thread_pools().limit(limits=1)
    data_seed, method_seed = replicate_seeds(task.seed, task.replicate)
    fitter, records = None, []
    for method in task.methods:
        record: Record = {
            "cell": task.cell,
            "replicate": task.replicate,
            "method": method.name,
            "clusterer": method.clusterer,
            "error": "",
            "data_seed": data_seed,
            "method_seed": method_seed,
            "version": _version(),
        }
        try:
            fitter = fitter or Fitter(task.source.draw(data_seed), method_seed)
            record |= _measure(fitter, method, task.indices)
        except (FitError, InputError) as error:
            record["error"] = str(error)
        except Exception as error:  # A plug-in's fault must not end a long run.
            record["error"] = f"{type(error).__name__}: {error}"
        records.append(record)
    return records


def _measure(fitter: Fitter, method: Method, indices: tuple[str, ...]) -> Record:
    partition = fitter.fit(method)
    run = MethodRun(method, fitter.sample, fitter.seed, partition)
    values = {column_of(index): INDICES[index](run) for index in indices}
    return {
        **{column: float(value) for column, value in values.items() if value is not None},
        "n_rows": len(partition.labels),
        "n_components": partition.coordinates.shape[1],
        "n_clusters": len(partition.sizes),
        "seconds": partition.seconds,
        "reducer_seconds": partition.reducer_seconds,
    }


# Each takes milliseconds, as long as a quick fit does.
@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _version() -> str:
    return str(tandemclust.__version__)
