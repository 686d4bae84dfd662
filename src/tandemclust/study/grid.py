"""The grid of settings, and conditions that pick some of its cells."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust.study._checks import as_list, check_name

# A cell's level on each axis.
Labels = Mapping[str, Any]
# For each axis, its levels' labels and the settings that each level stands for.
Grid = dict[str, dict[Any, dict[str, Any]]]


def read_grid(table: Mapping[str, Any]) -> Grid:
    """An axis is a list of one setting's values, or a table of named bundles of settings."""
    grid: Grid = {}
    for axis, levels in table.items():
        if isinstance(levels, list):
            grid[axis] = {_label(value): {axis: value} for value in levels}
        elif isinstance(levels, dict) and all(isinstance(one, dict) for one in levels.values()):
            grid[axis] = levels
        else:
            raise InputError(f"{axis} in [grid] must be a list of values or a table of tables.")
        if not levels or len(grid[axis]) < len(levels):
            raise InputError(f"{axis} in [grid] needs at least one value, and none twice.")
    return grid


def grid_cells(grid: Grid) -> Iterator[tuple[Labels, dict[str, Any]]]:
    """The labels and the settings of each combination of levels."""
    for combination in product(*grid.values()):
        labels = dict(zip(grid, combination, strict=True))
        settings: dict[str, Any] = {}
        for axis, label in labels.items():
            if twice := settings.keys() & grid[axis][label].keys():
                raise InputError(f"Two axes of [grid] set {min(twice)}.")
            settings |= grid[axis][label]
        yield labels, settings


def check_where(where: Mapping[str, Any], levels: Mapping[str, Any]) -> None:
    """Refuse a condition on an axis or a level that does not exist."""
    for axis, wanted in where.items():
        check_name(axis, levels, "axis")
        for value in as_list(wanted):
            if not any(_same(label, value) for label in levels[axis]):
                check_name(value, list(map(str, levels[axis])), f"level of {axis}")


def matches(labels: Labels, where: Mapping[str, Any]) -> bool:
    return all(
        any(_same(labels[axis], value) for value in as_list(wanted))
        for axis, wanted in where.items()
    )


def cell_name(labels: Labels) -> str:
    return ", ".join(f"{axis} = {label}" for axis, label in labels.items())


def _label(value: Any) -> Any:
    if isinstance(value, list):
        return "/".join(map(str, value))
    return value if isinstance(value, int | float) else str(value)


def _same(label: Any, value: Any) -> bool:
    # A level's name is a TOML key, and so is text even when it looks like a number.
    return bool(label == value) or str(label) == str(value)
