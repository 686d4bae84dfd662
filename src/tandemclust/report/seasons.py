"""When each group's rows fall: its season, and its trend over the years."""

import calendar
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array
from tandemclust.kernels.groups import cross_counts
from tandemclust.plots.sample import RowSample
from tandemclust.plots.style import percent

_SEASON_MONTHS = 3
_LEAST_YEARS = 5
# A difference of fewer standard errors is put down to chance. A season is the best of twelve.
_SEASON_ERRORS = 3.0
_TREND_ERRORS = 2.0


@dataclass(frozen=True)
class Seasons:
    """`by_month[group]` and `by_year[group]` are the group's share of each period's rows."""

    months: tuple[str, ...]
    years: tuple[int, ...]
    by_month: Array
    by_year: Array
    seasons: tuple[str, ...]
    trends: tuple[str, ...]


def find_seasons(dates: pd.Series, sample: RowSample) -> Seasons | None:
    """None if all the rows fall in one month."""
    dated = dates.notna().to_numpy() & (sample.weights > 0)
    labels, weights, calendar_dates = sample.labels[dated], sample.weights[dated], dates[dated].dt
    years, year_codes = np.unique(calendar_dates.year.to_numpy(dtype=int), return_inverse=True)

    def counts(periods: Array, n_periods: int) -> Array:
        return cross_counts(labels, periods, (len(sample.sizes), n_periods), weights)

    monthly = counts(calendar_dates.month.to_numpy(dtype=int) - 1, 12)
    if len(years) < 2 and np.count_nonzero(monthly.sum(axis=0)) < 2:
        return None
    yearly, sizes = counts(year_codes, len(years)), np.bincount(labels, minlength=len(monthly))
    with np.errstate(invalid="ignore"):
        by_month, by_year = monthly / monthly.sum(axis=0), yearly / yearly.sum(axis=0)
    return Seasons(
        tuple(calendar.month_abbr[1:]),
        tuple(years.tolist()),
        by_month,
        by_year,
        tuple(_season(monthly, group, size) for group, size in enumerate(sizes)),
        tuple(_trend(years, shares, yearly.sum(axis=0)) for shares in by_year),
    )


def _season(monthly: Array, group: int, size: int) -> str:
    """The three months in which the group is most over-represented."""
    counts = np.array([monthly[group], monthly.sum(axis=0)])
    shares = counts * reciprocal(counts.sum(axis=1, keepdims=True))
    own, overall = np.sum([np.roll(shares, -step, axis=1) for step in range(_SEASON_MONTHS)], 0)
    start = int((own - overall).argmax())
    own, overall = own[start], overall[start]
    rest = 1 - counts[0].sum() / counts[1].sum()
    error = np.sqrt(max(overall * (1 - overall) * rest, 0) / max(size, 1))
    if own - overall <= _SEASON_ERRORS * error + 1e-9:
        return "no clear season"
    first, last = (calendar.month_name[m % 12 + 1] for m in (start, start + _SEASON_MONTHS - 1))
    return f"{first} to {last} ({percent(own)} of its rows, against {percent(overall)} overall)"


def _trend(years: Array, shares: Array, totals: Array) -> str:
    """The least-squares line through the yearly shares, each weighing as its year's rows."""
    if len(years) < _LEAST_YEARS:
        return "too few years to tell"
    decades = (years - np.average(years, weights=totals)) / 10
    leverage = totals @ decades**2
    slope = totals @ (decades * shares) / leverage
    residuals = shares - np.average(shares, weights=totals) - slope * decades
    error = np.sqrt(totals @ residuals**2 / (len(years) - 2) / leverage)
    clear = abs(slope) > _TREND_ERRORS * error + 1e-9
    word = "no clear trend" if not clear else "rising" if slope > 0 else "falling"
    return f"{word} ({100 * slope:+z.1f} points a decade, standard error {100 * error:.1f})"
