"""Generated daily rainfall with planted storm patterns."""

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Seed

_TRACK_RADIUS = 0.35
_TRACK_JITTER = 0.05
_FOOTPRINT_RADIUS = 0.22
_MEDIAN_PEAK_MM = 70.0
_SHOWER_MM = 5.0
_MEDIAN_CLOUDBURST_MM = 120.0
_SEASON_SPREAD = 0.08  # In years.
_MIDDLE = 102 + 4j  # Longitude and latitude.


def make_storms(
    n_days: int = 3000,
    n_stations: int = 75,
    *,
    n_patterns: int = 5,
    storm_share: float = 0.1,
    cloudburst_share: float = 0.01,
    random_state: Seed = None,
) -> tuple[Array, Array]:
    """Millimetres of rain by day and station: mostly zero, and strongly skewed.

    The stations are scattered over a unit square. Each pattern is a place, on a circle about the
    middle, near which its storms are centred. A storm's rain falls off with the distance from its
    centre, and its peak is lognormal. Showers fall at a fifth of the stations on an ordinary day
    and at four fifths on a storm day.

    Parameters
    ----------
    n_days : int, default=3000
        The number of rows.
    n_stations : int, default=75
        The number of columns.
    n_patterns : int, default=5
        The number of places at which storms are centred.
    storm_share : float, default=0.1
        The share of days with a storm, divided equally among the patterns.
    cloudburst_share : float, default=0.01
        The chance that a station gets an isolated downpour on a storm day. These are the outlying
        values, and have nothing to do with the pattern.
    random_state : int, RandomState or None, default=None
        The seed.

    Returns
    -------
    rain : ndarray of shape (n_days, n_stations)
        Millimetres of rain.
    labels : ndarray of shape (n_days,)
        Each day's pattern, or -1 if it had no storm.

    See Also
    --------
    make_rain_gauges : The same storms as data frames, with dates and the stations' places.

    Examples
    --------
    >>> from tandemclust.datasets import make_storms
    >>> rain, labels = make_storms(365, 20, random_state=0)
    >>> rain.shape, int((labels >= 0).sum())
    ((365, 20), 36)
    """
    from sklearn.utils import check_random_state

    rng = check_random_state(random_state)
    return _draw(n_days, n_stations, n_patterns, storm_share, cloudburst_share, rng)[:2]


def make_rain_gauges(
    n_days: int = 3000, n_stations: int = 40, *, n_patterns: int = 4, random_state: Seed = None
) -> tuple[pd.DataFrame, pd.DataFrame, Array]:
    """The daily records of a network of rain gauges, and a table of where the gauges stand.

    The rain is that of `make_storms`, and each pattern of storms has its own season.

    Parameters
    ----------
    n_days : int, default=3000
        The number of days, from 1 January 2001.
    n_stations : int, default=40
        The number of gauges.
    n_patterns : int, default=4
        The number of places at which storms are centred.
    random_state : int, RandomState or None, default=None
        The seed.

    Returns
    -------
    rain : pandas.DataFrame
        A row for each day: its `date`, and the millimetres at each station.
    stations : pandas.DataFrame
        A row for each station: its name in `station`, its `longitude` and its `latitude`.
    labels : ndarray of shape (n_days,)
        Each day's pattern, or -1 if it had no storm.

    Examples
    --------
    >>> from tandemclust.datasets import make_rain_gauges
    >>> rain, stations, labels = make_rain_gauges(365, 3, random_state=0)
    >>> list(rain), list(stations)
    (['date', 'S01', 'S02', 'S03'], ['station', 'longitude', 'latitude'])
    """
    from sklearn.utils import check_random_state

    rng = check_random_state(random_state)
    rain, labels, places = _draw(n_days, n_stations, n_patterns, 0.1, 0.01, rng)
    dates = pd.date_range("2001-01-01", periods=n_days)
    in_season = rng.normal(labels / n_patterns, _SEASON_SPREAD) % 1
    time_of_year = np.where(labels < 0, rng.random_sample(n_days), in_season)
    order = np.empty(n_days, dtype=int)
    order[np.lexsort([rng.random_sample(n_days), dates.day_of_year])] = np.argsort(time_of_year)
    names = [f"S{number:02}" for number in range(1, n_stations + 1)]
    records = pd.DataFrame(rain[order], dates.rename("date"), names).reset_index()
    places = (places + _MIDDLE).round(4)
    stations = pd.DataFrame({"station": names, "longitude": places.real, "latitude": places.imag})
    return records, stations, labels[order]


def _draw(
    n_days: int,
    n_stations: int,
    n_patterns: int,
    storm_share: float,
    cloudburst_share: float,
    rng: np.random.RandomState,
) -> tuple[Array, Array, Array]:
    check_count("n_days", n_days)
    check_count("n_stations", n_stations)
    check_count("n_patterns", n_patterns)
    check_number("storm_share", storm_share, 0, 1)
    check_number("cloudburst_share", cloudburst_share, 0, 1)
    n_storms = round(storm_share * n_days)
    if n_patterns > n_storms:
        raise InputError(f"Cannot plant {n_patterns} patterns in {n_storms} of {n_days} days.")
    labels = np.full(n_days, -1)
    stormy = rng.choice(n_days, n_storms, replace=False)
    labels[stormy] = np.arange(n_storms) % n_patterns

    # Places are complex numbers, with the middle of the square at 0.
    stations = rng.uniform(-0.5, 0.5, (n_stations, 2)) @ [1, 1j]
    centres = _TRACK_RADIUS * np.exp(2j * np.pi * labels[stormy] / n_patterns)
    centres += rng.normal(0, _TRACK_JITTER, (n_storms, 2)) @ [1, 1j]
    footprints = np.exp(-0.5 * (np.abs(centres[:, None] - stations) / _FOOTPRINT_RADIUS) ** 2)
    peaks = _MEDIAN_PEAK_MM * rng.lognormal(0, 0.4, (n_storms, 1))
    patchiness = rng.gamma(3, 1 / 3, footprints.shape)
    burst = rng.random_sample(footprints.shape) < cloudburst_share
    cloudbursts = burst * _MEDIAN_CLOUDBURST_MM * rng.lognormal(0, 0.5, burst.shape)

    wet = rng.random_sample((n_days, n_stations)) < np.where(labels < 0, 0.2, 0.8)[:, None]
    rain = wet * rng.exponential(_SHOWER_MM, wet.shape)
    rain[stormy] += peaks * footprints * patchiness + cloudbursts
    return rain.round(1), labels, stations
