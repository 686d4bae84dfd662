"""Maps, seasons and trends."""

import numpy as np
import pandas as pd
import pytest

from tandemclust import InputError, TandemClustering
from tandemclust.report import render_html, summarize

GAUGES = pd.DataFrame({"id": list("abcd"), "lon": [10, 10.1, 12, 12.1], "lat": [46, 47, 46, 47]})


@pytest.fixture(scope="module")
def storms():
    """Storms of any size. Western ones come in summer, and more often as the years go by."""
    rng = np.random.default_rng(0)
    days = pd.date_range("1980-01-01", "2009-12-31", freq="5D")
    chance = np.where(days.month.isin([6, 7, 8]), 0.6, 0.1) + 0.01 * (days.year - 1980)
    western = rng.random(len(days)) < chance
    pattern = np.where(western[:, None], [4, 4, 1, 1], [1, 1, 4, 4])
    rain = pattern * rng.lognormal(2, 1, (len(days), 1)) * rng.lognormal(0, 0.1, pattern.shape)
    X = pd.DataFrame(rain, days, list("abcd"))
    return X, TandemClustering(2, rows="shares", random_state=0).fit(X).result_, western


def test_maps_of_columns_show_patterns_and_not_sizes(storms):
    X, result, western = storms
    summary = summarize(result, X, locations=GAUGES[::-1][:3])
    shares = X.div(X.sum(axis=1), axis=0)[list("bcd")]
    expected = shares.groupby(western).mean() / shares.mean() - 1
    np.testing.assert_allclose(summary.places.departures, expected)
    assert summary.places.sites.east.tolist() == [10.1, 12, 12.1]
    assert summary.descriptions[1].startswith(("high share of a", "high share of b"))
    assert "No place is given for a." in render_html(summary)


def test_rows_are_mapped_by_their_names_and_only_on_a_page_with_rows(storms):
    X = storms[0][:50].T
    summary = summarize(
        TandemClustering(2, random_state=0).fit(X), X, locations=GAUGES.set_index("id")
    )
    assert summary.places.labels.tolist() in ([0, 0, 1, 1], [1, 1, 0, 0])
    assert "Maps of the 2 groups" in render_html(summary)
    assert "Maps of" not in render_html(summary, rows=False)


@pytest.mark.parametrize(
    ("locations", "message"),
    [
        (GAUGES.assign(id=list("wxyz")), "No name in the locations"),
        (GAUGES.drop(columns="lat"), "lon and lat, or x and y"),
        (GAUGES.assign(lat=["46N"] * 4), "lat is 46N"),
        (GAUGES.assign(lat=500_000), "beyond 90 degrees"),
    ],
)
def test_locations_that_cannot_be_used_say_why(storms, locations, message):
    with pytest.raises(InputError, match=message):
        summarize(storms[1], storms[0][:50], locations=locations)


def test_season_and_trend_match_independent_values(storms):
    X, result, western = storms
    seasons = summarize(result, X).seasons
    summer = X.index.month.isin([6, 7, 8])
    assert seasons.seasons[1] == (
        f"June to August ({summer[western].mean():.0%} of its rows, "
        f"against {summer.mean():.0%} overall)"
    )
    slope = 1000 * np.polyfit(X.index.year, western, 1)[0]
    assert seasons.trends[1].startswith(f"rising ({slope:+.1f} points a decade")
    assert seasons.trends[0].startswith(f"falling ({-slope:+.1f} points a decade")


def test_shuffled_dates_have_no_season_or_trend(storms):
    X, result, _ = storms
    seasons = summarize(result, X, dates=np.random.default_rng(0).permutation(X.index)).seasons
    assert all(text.startswith("no clear") for text in seasons.seasons + seasons.trends)


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M"])
def test_a_column_of_written_dates_is_found(storms, layout):
    X, result, _ = storms
    written = X.assign(day=X.index.strftime(layout)).reset_index(drop=True)
    assert summarize(result, written).seasons.seasons == summarize(result, X).seasons.seasons


def test_dates_that_could_be_read_either_way_are_not_guessed(storms):
    X = storms[0][storms[0].index.day <= 12]
    written = X.assign(day=X.index.strftime("%d/%m/%Y")).reset_index(drop=True)
    assert summarize(storms[1], written).seasons is None
