"""The ladder's rungs, and what the answer may not depend on."""

import numpy as np
import pandas as pd
import pytest
from support import labelled_table

from tandemclust import AutoTandem, InputError, load, save
from tandemclust.auto import policy


@pytest.fixture(scope="module")
def thyroid():
    X = np.asarray(labelled_table("thyroid")[0], float)
    return X, AutoTandem(max_clusters=5, random_state=3).fit(X)


@pytest.mark.parametrize("k", [2, 4, 5])
def test_a_rung_is_the_partition_that_its_number_gives(thyroid, k):
    X, model = thyroid
    asked, labels = AutoTandem(k, random_state=3).fit(X), model.predict(X, n_clusters=k)
    np.testing.assert_array_equal(labels, asked.labels_)
    np.testing.assert_array_equal(model.predict_proba(X, n_clusters=k).argmax(axis=1), labels)
    assert model.evidence_.splits[k - 2] == asked.evidence_.splits[0]
    assert model.ladder_.loc[k, "sizes"] == tuple(np.bincount(labels))


def test_the_variance_explained_is_that_of_the_standardised_columns(thyroid):
    X, model = thyroid
    scaled = pd.DataFrame((X - X.mean(axis=0)) / X.std(axis=0))
    means = scaled.groupby(model.predict(X, n_clusters=3)).transform("mean")
    expected = (means**2).to_numpy().mean()
    assert model.ladder_.loc[3, "variance_explained"] == pytest.approx(expected, abs=0.01)


def test_the_ladder_is_saved(thyroid, tmp_path):
    X, model = thyroid
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.ladder_, model.ladder_)
    np.testing.assert_array_equal(loaded.predict(X, n_clusters=5), model.predict(X, n_clusters=5))
    with pytest.raises(InputError, match="6 groups"):
        loaded.predict(X, n_clusters=6)


def incomplete_ratings(rng):
    X = np.clip(np.rint(3 + rng.normal(size=(250, 1)) + rng.normal(size=(250, 5))), 1, 5)
    return np.where(rng.random(X.shape) < 0.05, np.nan, X)


TABLES = {
    "iris": lambda rng: np.asarray(labelled_table("iris")[0], float),
    "skewed": lambda rng: rng.lognormal(size=(200, 4)),
    "incomplete ratings": incomplete_ratings,
    "longer than the sample": lambda rng: rng.normal(size=(policy.SAMPLE_ROWS + 3000, 2)),
}


@pytest.mark.parametrize("kind", TABLES)
def test_the_order_of_rows_and_columns_and_their_units_change_nothing(kind):
    rng = np.random.default_rng(0)
    X = TABLES[kind](rng)
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    other = X[rows][:, columns]
    if kind != "incomplete ratings":
        other = other * rng.lognormal(0, 3, X.shape[1]) + 273.15
    first, second = (AutoTandem(max_clusters=4, random_state=0).fit(each) for each in (X, other))
    assert (first.grade_, first.suggested_k_) == (second.grade_, second.suggested_k_)
    for k in (2, 3, 4):
        labels = first.predict(X, n_clusters=k)[rows]
        np.testing.assert_array_equal(labels, second.predict(other, n_clusters=k))


def test_whole_number_weights_are_repeated_rows(thyroid):
    X = thyroid[0]
    weights = np.random.default_rng(0).integers(4, size=len(X))
    weighted = AutoTandem(3, random_state=0).fit(X, sample_weight=weights)
    repeated = AutoTandem(3, random_state=0).fit(X.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


def test_a_very_long_table_is_sampled_from_evenly_spaced_rows(monkeypatch):
    monkeypatch.setattr(policy, "MOST_ORDERED_ROWS", 3000)
    truth = np.arange(10_000) >= 7000
    X = np.random.default_rng(0).normal(size=(10_000, 2)) + 20 * truth[:, None]
    np.testing.assert_array_equal(AutoTandem(2, random_state=0).fit_predict(X), truth)


def reading(k, depth, reach=None, stability=1.0):
    reach = depth + 1 if reach is None else reach
    return policy.Reading(
        k, depth, reach, max(depth + 1, 4), stability, 50, -1 / k, 1 - 1 / k, None, False
    )


@pytest.mark.parametrize(
    ("third", "expected"),
    [
        (reading(3, 4.0), (3, "clear", None)),
        (reading(3, 0.8, reach=1.8), (3, "borderline", 2)),
        (reading(3, 6.0, stability=0.4), (3, "borderline", 2)),
        (reading(3, 2.0, stability=0.6), (2, "clear", None)),
        (reading(3, 0.8, reach=0.8), (2, "clear", None)),
        (reading(3, 4.5, stability=0.6), (2, "borderline", 3)),
        (reading(3, 1.6, reach=1.6), (3, "borderline", 2)),
    ],
    ids=[
        "valleys",
        "a better fit",
        "deep but unstable",
        "shallow and unsteady",
        "neither",
        "finer",
        "only just",
    ],
)
def test_the_decision(third, expected):
    outcome = policy.decide([reading(2, 8.0), third, reading(4, -1.0)])
    assert (outcome.n_clusters, outcome.grade, outcome.rival_k) == expected


def test_a_borderline_verdict_names_both_readings():
    model = AutoTandem(max_clusters=4, random_state=0).fit(labelled_table("iris")[0])
    assert model.grade_ == "borderline"
    assert "3 groups" in model.verdict_
    assert "2 groups" in model.verdict_
    assert not model.evidence_.supported
