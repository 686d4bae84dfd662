"""The methods of a study file, as they apply to one cell."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust._core.parts import PartKind, resolve
from tandemclust._core.settings import check_count
from tandemclust.study._checks import KeyTypes, as_list, check_name, check_table
from tandemclust.study.grid import Grid, Labels, check_where, matches
from tandemclust.tandem.recipe import INDEX_NAMES, Recipe

# The name that stands for `AutoTandem` in the place of a clusterer.
AUTO = "auto"
_SETTINGS: KeyTypes = {
    "reducer": str,
    "n_clusters": int | str,
    "max_clusters": int | str,
    "index": str,
    "standardize": bool | str,
    "max_replicates": int,
}
_METHOD_KEYS: KeyTypes = {"name": str, "clusterer": str | list, **_SETTINGS, "exceptions": list}
_EXCEPTION_KEYS: KeyTypes = {"where": dict, **_SETTINGS}
_NESTED_PARTS: dict[str, PartKind] = {
    "scatter1": "scatter",
    "scatter2": "scatter",
    "correlation": "scatter",
    "select": "rule",
}
_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")


@dataclass(frozen=True, kw_only=True)
class Method(Recipe):
    """A recipe with a name. `n_clusters` may also be "true", for the number of known groups."""

    name: str
    n_clusters: int | str = "true"
    max_replicates: int | None = None


def check_method_tables(tables: list[Any], grid: Grid) -> None:
    """Refuse [[methods]] tables whose keys or conditions are wrong."""
    if not tables:
        raise InputError("The study needs at least one [[methods]] table.")
    seen = set()
    for table in tables:
        check_table(table, _METHOD_KEYS, "[[methods]]", required=["name"])
        name, clusterers = table["name"], _clusterers(table)
        if name in seen:
            raise InputError(f"Two methods are named {name!r}.")
        seen.add(name)
        if not clusterers or len({c for c in clusterers if isinstance(c, str)}) < len(clusterers):
            raise InputError(f"clusterer in {name!r} must be a name, or a list of distinct names.")
        for exception in table.get("exceptions", []):
            check_table(exception, _EXCEPTION_KEYS, f"an exception of {name!r}", required=["where"])
            check_where(exception["where"], grid | {"clusterer": clusterers})


def placeholders(tables: list[Any]) -> set[str]:
    """The names of the settings that the methods take from the grid."""
    return set(_PLACEHOLDER.findall(repr(tables)))


def cell_methods(
    tables: list[Any], labels: Labels, settings: Mapping[str, Any]
) -> Iterator[Method]:
    """A method for each clusterer, with exceptions applied and placeholders filled in."""
    for table in tables:
        for clusterer in _clusterers(table):
            own = table | {"clusterer": clusterer}
            for exception in table.get("exceptions", []):
                if matches({**labels, "clusterer": clusterer}, exception["where"]):
                    own |= exception
            filled = {key: _fill(own[key], settings) for key in _SETTINGS if key in own}
            _check_settings(filled, table["name"], clusterer)
            method = Method(name=table["name"], clusterer=_fill(clusterer, settings), **filled)
            _check_parts(method)
            yield method


def _clusterers(table: Mapping[str, Any]) -> list[Any]:
    return as_list(table.get("clusterer", "kmeans"))


def _fill(value: Any, settings: Mapping[str, Any]) -> Any:
    if not isinstance(value, str):
        return value
    for name in _PLACEHOLDER.findall(value):
        check_name(name, settings, "setting in [grid]")
    if whole := _PLACEHOLDER.fullmatch(value):
        return settings[whole[1]]
    return _PLACEHOLDER.sub(lambda found: str(settings[found[1]]), value)


def _check_settings(settings: dict[str, Any], name: str, clusterer: str) -> None:
    check_table(settings, {**_SETTINGS, "max_clusters": int, "standardize": bool}, repr(name))
    if isinstance(settings.get("n_clusters"), str):
        check_name(settings["n_clusters"], ("true", "auto"), "way to set n_clusters")
    if "index" in settings:
        check_name(settings["index"], INDEX_NAMES, "index for choosing n_clusters")
    for key, least in (("n_clusters", 1), ("max_clusters", 2), ("max_replicates", 1)):
        if isinstance(settings.get(key), int):
            check_count(f"{key} in {name!r}", settings[key], least=least)
    if clusterer == AUTO and (unused := settings.keys() & {"reducer", "index", "standardize"}):
        raise InputError(f'{name!r} has the clusterer "auto", which takes no {min(unused)}.')


def _check_parts(method: Method) -> None:
    if method.clusterer != AUTO:
        resolve("clusterer", str(method.clusterer))
    if method.reducer is None:
        return
    reducer = resolve("reducer", method.reducer)
    # A reducer reads the names of its own parts only when it is fitted.
    for parameter, kind in _NESTED_PARTS.items():
        part = getattr(reducer, parameter, None)
        if isinstance(part, str) and part != "pearson":
            resolve(kind, part)
