"""Generated daily rainfall with planted storm patterns."""

import numpy as np
from sklearn.utils import check_random_state

from tandemclust._core.errors import InputError
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Seed

_TRACK_RADIUS = 0.35
_TRACK_JITTER = 0.05
_FOOTPRINT_RADIUS = 0.22
_MEDIAN_PEAK_MM = 70.0
_SHOWER_MM = 5.0
_MEDIAN_CLOUDBURST_MM = 120.0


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
    storm_share : the share of days with a storm, divided equally among the patterns.
    cloudburst_share : the chance that a station gets an isolated downpour on a storm day. These
        are the outlying values, and have nothing to do with the pattern.

    Returns
    -------
    rain, labels : a day's label is its pattern, or -1 if it had no storm.
    """
    check_count("n_days", n_days)
    check_count("n_stations", n_stations)
    check_count("n_patterns", n_patterns)
    check_number("storm_share", storm_share, 0, 1)
    check_number("cloudburst_share", cloudburst_share, 0, 1)
    n_storms = round(storm_share * n_days)
    if n_patterns > n_storms:
        raise InputError(f"Cannot plant {n_patterns} patterns in {n_storms} of {n_days} days.")
    rng = check_random_state(random_state)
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
    return rain.round(1), labels
