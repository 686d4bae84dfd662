"""Where a cell's rows come from: a generator, a bundled table or a file."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.settings import check_number
from tandemclust._core.typing import Array
from tandemclust.datasets import load_table, make_hidden_clusters, make_storms
from tandemclust.io import read_table
from tandemclust.io.filters import HEAVY_SHARE, heavy_days
from tandemclust.preprocessing.filling import has_values
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import Dataset, as_dataset
from tandemclust.study._checks import KeyTypes, check_name, check_table

GENERATORS: dict[str, Callable[..., tuple[Array, Array]]] = {
    "hidden-clusters": make_hidden_clusters,
    "storms": make_storms,
}
ORIGINS = ("generator", "table", "file")
_READING_KEYS: KeyTypes = {"truth": str, "columns": list, "ignore": list, "categories": bool}
DATA_KEYS: KeyTypes = {
    **dict.fromkeys(ORIGINS, str),
    **_READING_KEYS,
    "log": bool,
    "heavy_above": int | float,
    "heavy_share": int | float,
}
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Sample:
    """The rows of one replicate. `truth` numbers the known groups from 0, with -1 for none.

    The rows of a table are coded by its `schema`. Generated rows have none.
    """

    X: Array
    truth: Array | None
    schema: Schema | None = None
    group_names: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()

    @property
    def dataset(self) -> Dataset:
        return as_dataset(self.X) if self.schema is None else Dataset(self.X, self.schema)

    def take(self, rows: Array) -> "Sample":
        return replace(self, X=self.X[rows], truth=None if self.truth is None else self.truth[rows])


@dataclass(frozen=True)
class DataSource:
    """A generator with its settings, or a table that every replicate shares."""

    settings: Mapping[str, Any]
    fixed: Sample | None = None

    def draw(self, seed: int) -> Sample:
        if self.fixed is not None:
            return self.fixed
        arguments = {key: value for key, value in self.settings.items() if key not in DATA_KEYS}
        X, truth = GENERATORS[self.settings["generator"]](**arguments, random_state=seed)
        return _prepare(Sample(X, truth), self.settings)

    @property
    def has_truth(self) -> bool:
        return self.fixed is None or self.fixed.truth is not None

    def identity(self) -> Any:
        """What decides the rows. A table counts by its values, so its file may be moved."""
        if self.fixed is None:
            return self.settings
        digest = sha256(np.asarray(self.fixed.X, dtype="<f8").tobytes())
        if self.fixed.truth is not None:
            digest.update(self.fixed.truth.astype("<i8").tobytes())
        return [self.fixed.X.shape, digest.hexdigest()]


def data_keys(settings: Mapping[str, Any]) -> list[str]:
    """The keys that [data] may hold, given the generator that it names."""
    if "generator" not in settings:
        return list(DATA_KEYS)
    check_name(settings["generator"], GENERATORS, "generator")
    parameters = signature(GENERATORS[settings["generator"]]).parameters
    common = [key for key in DATA_KEYS if key not in _READING_KEYS]
    return [*common, *(name for name in parameters if name != "random_state")]


def make_source(settings: Mapping[str, Any], folder: Path) -> DataSource:
    """Check the settings, and read the table if they name one. Paths start from `folder`."""
    for key in settings:
        check_name(key, data_keys(settings), "key in [data]")
    check_table({k: v for k, v in settings.items() if k in DATA_KEYS}, DATA_KEYS, "[data]")
    if sum(origin in settings for origin in ORIGINS) != 1:
        raise InputError("[data] needs exactly one of generator, table and file.")
    if "generator" not in settings:
        return DataSource(settings, _prepare(_read(settings, folder), settings))
    source = DataSource(settings)
    source.draw(seed=0)  # The generator refuses its own bad settings.
    return source


def _read(settings: Mapping[str, Any], folder: Path) -> Sample:
    options = {key: settings[key] for key in _READING_KEYS if key in settings}
    options["use_categories"] = options.pop("categories", False)
    for key in ("columns", "ignore"):
        if not all(isinstance(name, str | int) for name in options.get(key, ())):
            raise InputError(f"{key} in [data] must be a list of names, not {options[key]!r}.")
    if "table" in settings:
        table = read_table(load_table(settings["table"]), **{"truth": "class"} | options)
    else:
        try:
            table = read_table(folder / settings["file"], **options)
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    unused = table.set_aside.keys() - {table.truth_column}
    notes = (
        *table.notes,
        *(
            Note("set-aside", f"Set aside {name}: {table.set_aside[name]}.")
            for name in sorted(unused)
        ),
    )
    codes, names = (None, ()) if table.truth is None else table.truth.factorize(sort=True)
    # One memory layout, whether the rows stay here or travel to a worker, means one rounding.
    X = np.ascontiguousarray(table.dataset.values, dtype=float)
    return Sample(X, codes, table.dataset.schema, tuple(map(str, names)), notes)


def _prepare(sample: Sample, settings: Mapping[str, Any]) -> Sample:
    if not (used := has_values(sample.X)).all():
        note = Note(
            "empty-rows", f"Rows with no value at all are left out: {np.count_nonzero(~used):,}."
        )
        sample = replace(sample.take(used), notes=(*sample.notes, note))
    if settings.get("categories") and (settings.get("log") or "heavy_above" in settings):
        raise InputError("log and heavy_above are for tables of numbers: leave categories out.")
    if "heavy_above" in settings:
        above, share = settings["heavy_above"], settings.get("heavy_share", HEAVY_SHARE)
        check_number("heavy_share", share, 0, 1)
        heavy = heavy_days(sample.X, above, share)
        count = (
            f"{heavy.sum()} of {len(heavy)} rows have at least {100 * share:g}% of their values "
            f"above {above}"
        )
        if heavy.sum() < _FEWEST_ROWS:
            raise InputError(f"Only {count}. Lower heavy_above.")
        sample = replace(
            sample.take(heavy),
            notes=(*sample.notes, Note("rows-filtered", f"{count}; these are used.")),
        )
    if settings.get("log"):
        names = sample.dataset.schema.names
        if (not_positive := np.flatnonzero((sample.X <= 0).any(axis=0))).size:
            column = names[not_positive[0]]
            raise InputError(f"log needs values above 0, and column {column} has others.")
        sample = replace(
            sample, X=np.log(sample.X), schema=sample.schema and Schema.of_measurements(names)
        )
    return sample
