"""Read a study file, check all of it, and lay out its cells."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust._core.settings import check_count
from tandemclust.study._checks import KeyTypes, as_list, check_name, check_table
from tandemclust.study.builtin import BUILT_IN, built_in_text
from tandemclust.study.grid import Grid, Labels, check_where, grid_cells, read_grid
from tandemclust.study.indices import INDICES
from tandemclust.study.methods import Method, cell_methods, check_method_tables, placeholders
from tandemclust.study.replicate import RESERVED_COLUMNS
from tandemclust.study.sources import DATA_KEYS, ORIGINS, DataSource, data_keys, make_source

FILE_FORMAT = 1
FIGURE_KINDS = ("clusters", "groups", "variance", "silhouette")
_STUDY_KEYS: KeyTypes = {
    "format": int,
    "title": str,
    "seed": int,
    "replicates": int,
    "indices": list,
    "data": dict,
    "grid": dict,
    "methods": list,
    "figures": list,
}
_FIGURE_KEYS: KeyTypes = {"kind": str, "method": str | list, "where": dict}


@dataclass(frozen=True)
class Cell:
    """One combination of the grid's levels, with its data and its methods."""

    labels: Labels
    source: DataSource
    methods: tuple[Method, ...]


@dataclass(frozen=True)
class Study:
    """A checked study file, as `load_study` gives it.

    Attributes
    ----------
    title : str
        The heading of the outputs.
    seed : int
        The root of all seeds.
    replicates : int
        How often each cell is run.
    indices : tuple of str
        What is measured of each fit.
    grid : dict
        Each axis with its levels.
    cells : tuple
        One entry for each combination of levels, with its `labels` and its `methods`.
    document : dict
        The file's content, with any changes that were asked for.

    Examples
    --------
    >>> from tandemclust.study import load_study
    >>> load_study("vehicle").cells[0].methods[0].clusterer
    'kmeans'
    """

    title: str
    seed: int
    replicates: int
    indices: tuple[str, ...]
    grid: Grid
    cells: tuple[Cell, ...]
    document: Mapping[str, Any]

    @property
    def method_names(self) -> list[str]:
        """The names of the methods, in the order of the file."""
        return [table["name"] for table in self.document["methods"]]

    def fingerprints(self) -> dict[str, str]:
        """A digest of each part that decides a replicate's results; their number does not."""
        parts = {
            "seed": self.seed,
            "indices": sorted(self.indices),
            "grid": [cell.labels for cell in self.cells],
            "data": [cell.source.identity() for cell in self.cells],
            "methods": [
                [asdict(method) | {"max_replicates": None} for method in cell.methods]
                for cell in self.cells
            ],
        }
        return {name: sha256(_canonical(part).encode()).hexdigest() for name, part in parts.items()}


def load_study(
    study: str | Path, *, data: str | Path | None = None, settings: Mapping[str, Any] | None = None
) -> Study:
    """A built-in study by its name, or the study in a TOML file.

    Parameters
    ----------
    study : str or path
        One of `BUILT_IN`, or the path of a TOML file.
    data : str or path, default=None
        A table to use in place of the study's generator, table or file.
    settings : dict, default=None
        New values for keys of [data] or axes of [grid].

    Returns
    -------
    Study
        The checked study, for `run_study`.

    Raises
    ------
    InputError
        If a key, a name or a setting is wrong. The message suggests the nearest known name.

    Examples
    --------
    >>> from tandemclust.study import load_study
    >>> study = load_study("tandem-ics-tables")
    >>> "TCOV-COV" in study.method_names
    True
    """
    document = _read_document(study)
    check_table(document, _STUDY_KEYS, "the study", required=["data", "methods"])
    if data is not None:
        _refuse_if_varied(ORIGINS, document)
        kept = (DATA_KEYS.keys() - ORIGINS) & document["data"].keys()
        document["data"] = {key: document["data"][key] for key in sorted(kept)}
        document["data"]["file"] = str(Path(data).absolute())
    for key, value in (settings or {}).items():
        if isinstance(document.get("grid", {}).get(key), list):
            document["grid"][key] = as_list(value)
        else:
            _refuse_if_varied([key], document)
            document["data"][key] = value
    return _lay_out({"title": Path(study).stem} | document, Path(study).parent)


def _refuse_if_varied(keys: Iterable[str], document: dict[str, Any]) -> None:
    """The grid would override a new value in [data] without a word."""
    for axis, levels in read_grid(document.get("grid", {})).items():
        if varied := {axis}.union(*levels.values()).intersection(keys):
            raise InputError(
                f"The axis {axis} of [grid] decides {min(varied)}. Pick its levels with --where, "
                "or edit a copy of the study."
            )


def _read_document(study: str | Path) -> dict[str, Any]:
    path = Path(study)
    if study in BUILT_IN or not (path.suffix or path.is_file()):
        return tomllib.loads(built_in_text(str(study)))
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {study}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{study} is not valid TOML in UTF-8: {error}.") from error
    if isinstance(version := document.get("format"), int) and version != FILE_FORMAT:
        raise InputError(
            f"{study} has format {version!r}, and this tandemclust reads format {FILE_FORMAT}."
        )
    return document


def _lay_out(document: dict[str, Any], folder: Path) -> Study:
    seed, replicates = document.get("seed", 0), document.get("replicates", 1)
    check_count("seed", seed, least=0)
    check_count("replicates", replicates)
    indices = ["ari", *document.get("indices", [])]
    for index in indices:
        check_name(index, INDICES, "index")
    grid = read_grid(document.get("grid", {}))
    if clash := grid.keys() & RESERVED_COLUMNS:
        raise InputError(f"{min(clash)} is a column of the results: give the axis another name.")
    check_method_tables(document["methods"], grid)
    cells = tuple(_cells(document, grid, folder))
    study = Study(
        document["title"], seed, replicates, tuple(dict.fromkeys(indices)), grid, cells, document
    )
    for figure in document.get("figures", []):
        _check_figure(figure, study)
    return study


def _cells(document: dict[str, Any], grid: Grid, folder: Path) -> Iterable[Cell]:
    for_methods = placeholders(document["methods"])
    sources: dict[str, DataSource] = {}
    for labels, settings in grid_cells(grid):
        known = data_keys(document["data"] | settings)
        for key in settings.keys() - for_methods:
            check_name(key, [*known, *for_methods], "setting for [grid] to vary")
        data = document["data"] | {key: value for key, value in settings.items() if key in known}
        if (key := _canonical(data)) not in sources:
            sources[key] = make_source(data, folder)
        methods = tuple(cell_methods(document["methods"], labels, settings))
        if not sources[key].has_truth and any(one.n_clusters == "true" for one in methods):
            raise InputError(
                "The true number of groups is unknown. Name the column of groups with truth in "
                '[data], or give each method n_clusters, as a number or "auto".'
            )
        yield Cell(labels, sources[key], methods)


def _check_figure(figure: Any, study: Study) -> None:
    check_table(figure, _FIGURE_KEYS, "[[figures]]", required=["kind", "method"])
    check_name(figure["kind"], FIGURE_KINDS, "kind of figure")
    for name in as_list(figure["method"]):
        check_name(name, study.method_names, "method")
    check_where(figure.get("where", {}), study.grid)


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=str)
