"""Where the groups lie, from a table of coordinates for the columns or for the rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal
from tandemclust._core.notes import list_names
from tandemclust._core.typing import Array, TableLike
from tandemclust.plots.maps import Sites
from tandemclust.plots.sample import RowSample
from tandemclust.schema.frames import as_pandas, as_text, is_frame

_IN_DEGREES = (("lon", "long", "lng", "longitude"), ("lat", "latitude"))
_ON_A_GRID = (("x", "east", "easting"), ("y", "north", "northing"))
_MOST_SITES = 1500


@dataclass(frozen=True)
class ColumnPlaces:
    """Columns with a place. `departures` has a row a group: its means against those of all rows.

    They are `relative` if no value is negative, and else in standard deviations.
    """

    sites: Sites
    departures: Array
    relative: bool
    unplaced: tuple[str, ...]


@dataclass(frozen=True)
class RowPlaces:
    """Rows with a place, and the group of each."""

    sites: Sites
    labels: Array
    unplaced: tuple[str, ...]


def find_places(
    locations: TableLike, sample: RowSample, columns: dict[str, int], row_names: list[TableLike]
) -> ColumnPlaces | RowPlaces:
    """Match the locations with `columns` (name to position), or with the rows.

    `row_names` are the ways to name the rows: by their own names, or by a column such as a station.
    """
    which, points, in_degrees = match_locations(locations, [list(columns), *row_names])
    names = sample.names if which else np.array(list(columns), dtype=object)
    placed = ~np.isnan(points).any(axis=1)
    chosen = np.flatnonzero(placed)
    chosen = chosen[:: -(-len(chosen) // _MOST_SITES)]
    east, north = points[chosen].T
    sites, unplaced = Sites(names[chosen], east, north, in_degrees), tuple(names[~placed])
    if which:
        return RowPlaces(sites, sample.labels[chosen], unplaced)
    values = sample.values[:, np.array(list(columns.values()))[chosen]]
    means, variances = sample.moments(values)
    relative = not (values < 0).any()
    scale = means[-1] if relative else np.sqrt(variances[-1])
    return ColumnPlaces(sites, (means[:-1] - means[-1]) * reciprocal(scale), relative, unplaced)


def match_locations(locations: TableLike, wanted: list[TableLike]) -> tuple[int, Array, bool]:
    """Which list of names the locations know best, its points or NaN, and if those are degrees.

    The first list has the table's columns, and the second its rows.
    """
    frame = as_pandas(locations) if is_frame(locations) else pd.DataFrame(locations)
    frame, east, north, in_degrees = _coordinates(frame)
    keys = [frame.index, *(frame[name] for name in frame.columns if name not in (east, north))]
    keys = keys[1:] if isinstance(frame.index, pd.RangeIndex) else keys
    matches = [(_positions(key, names), at) for at, names in enumerate(wanted) for key in keys]
    matches = [match for match in matches if len(match[0])]
    found, which = max(matches, key=lambda pair: np.mean(pair[0] >= 0), default=(np.array([]), 0))
    points = frame[[east, north]].to_numpy(dtype=float)[found.astype(int)]
    points[found < 0] = np.nan
    if np.isnan(points).any(axis=1).all():
        columns, rows = (list_names(list(map(str, names)), 3) for names in wanted[:2])
        raise InputError(
            "No name in the locations is that of a column or of a row. "
            f"The columns are {columns}, and the rows are {rows}."
        )
    return which, points, in_degrees


def _coordinates(frame: pd.DataFrame) -> tuple[pd.DataFrame, str, str, bool]:
    """The frame with numbers in its two columns of coordinates, their names, and if in degrees."""
    plain = {str(name).strip().lower(): name for name in frame.columns}
    for spellings in (_IN_DEGREES, _ON_A_GRID):
        east, north = (next((plain[n] for n in names if n in plain), None) for names in spellings)
        if east is None or north is None:
            continue
        frame = frame.copy()
        for name in (east, north):
            numbers = pd.to_numeric(frame[name], errors="coerce").astype(float)
            if (bad := frame[name][~np.isfinite(numbers)].dropna()).size:
                raise InputError(f"In the locations, {name} is {bad.iloc[0]}, which is no number.")
            frame[name] = numbers
        if spellings is _IN_DEGREES and frame[north].abs().max() > 90:
            raise InputError(f"In the locations, {north} goes beyond 90 degrees.")
        if len(frame):
            return frame, east, north, spellings is _IN_DEGREES
    raise InputError("The locations need rows, and columns called lon and lat, or x and y.")


def _positions(keys: pd.Series | pd.Index, names: TableLike) -> Array:
    """For each name the position of its first key, or -1."""
    places = {as_text(key).strip(): at for at, key in reversed(list(enumerate(keys)))}
    return np.array([places.get(as_text(name).strip(), -1) for name in names], dtype=int)
