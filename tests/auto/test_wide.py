"""The default method on tables with many columns."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from tandemclust import AutoTandem, InputError, load, save
from tandemclust.auto.table import search_table
from tandemclust.datasets import make_hidden_clusters
from tandemclust.kernels.leading import leading_components
from tandemclust.kernels.ranks import normal_scores
from tandemclust.metrics import adjusted_rand_score
from tandemclust.schema.dataset import as_dataset

THIRDS = np.arange(90) % 3


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def fit(X, k="auto"):
    return AutoTandem(k, random_state=0).fit(X)


def shifted(rng, truth=THIRDS, n_columns=500, n_telling=500, shift=0.7):
    X = rng.normal(size=(len(truth), n_columns))
    X[:, :n_telling] += rng.normal(0, shift, (truth.max() + 1, n_telling))[truth]
    return X


def counts(rng, truth=THIRDS, n_columns=1500):
    rates = np.exp(rng.normal(-2, 1, n_columns) + rng.normal(0, 0.9, (3, n_columns)))
    return rng.poisson(rates[truth] * rng.lognormal(0, 0.5, (len(truth), 1))).astype(float)


def with_missing_cells(rng):
    X = shifted(rng)
    return np.where(rng.random(X.shape) < 0.25, np.nan, X)


GROUPED = {
    "many weak columns": lambda rng: shifted(rng, shift=0.35),
    "a few dozen columns": lambda rng: shifted(rng, n_columns=1500, n_telling=40, shift=1.5),
    "different units": lambda rng: shifted(rng) * 10 ** rng.uniform(-3, 3, 500),
    "a few giant columns": lambda rng: np.c_[shifted(rng), rng.normal(0, 100, (90, 3))],
    "skewed amounts": lambda rng: np.exp(shifted(rng) + rng.normal(5, 2, 500)),
    "rows at any level": lambda rng: (shifted(rng) + 5) * rng.uniform(1, 6, (90, 1)),
    "under strong factors": lambda rng: (
        shifted(rng, shift=0.5) + rng.normal(size=(90, 2)) @ rng.normal(size=(2, 500))
    ),
    "counts at any depth": counts,
    "missing cells": with_missing_cells,
    "words": lambda rng: pd.DataFrame(
        np.array(["aa", "ab", "bb"])[np.digitize(shifted(rng, THIRDS, 300, 300), [-0.5, 0.5])]
    ).add_prefix("site"),
}


@pytest.mark.parametrize("kind", GROUPED)
def test_three_groups_are_found(kind, rng):
    model = fit(GROUPED[kind](rng))
    assert (model.n_clusters_, model.grade_) == (3, "clear")
    assert adjusted_rand_score(THIRDS, model.labels_) > 0.95


@pytest.mark.parametrize("sizes", [(95, 5), (120, 20, 8), (10,) * 14])
def test_uneven_and_many_groups_are_found(sizes, rng):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    assert adjusted_rand_score(truth, fit(shifted(rng, truth, shift=1)).labels_) == 1


def factors(rng, n_rows=90):
    return rng.normal(size=(n_rows, 2)) @ rng.normal(size=(2, 400)) + rng.normal(size=(n_rows, 400))


SINGLE = {
    "noise": lambda rng: rng.normal(size=(60, 800)),
    "factors": factors,
    "lognormal factors": lambda rng: np.exp(factors(rng)),
    "random walks": lambda rng: rng.normal(size=(90, 400)).cumsum(axis=1),
    "counts": lambda rng: counts(rng, np.zeros(90, int)),
    "replicates": lambda rng: factors(rng, 30).repeat(3, axis=0) + rng.normal(0, 0.1, (90, 400)),
    "a drifting peak": lambda rng: (
        np.exp(-((np.linspace(-5, 5, 300) - rng.uniform(-2, 2, (120, 1))) ** 2))
        + rng.normal(0, 0.05, (120, 300))
    ),
    "shuffled groups": lambda rng: rng.permuted(shifted(rng, shift=8), axis=0),
}


@pytest.mark.parametrize("kind", SINGLE)
def test_one_population_has_no_groups(kind, rng):
    model = fit(SINGLE[kind](rng))
    assert (model.n_clusters_, model.grade_) == (1, "none")
    assert model.suggested_k_ > 1


@pytest.mark.parametrize("noise", ["independent", "correlated", "in any unit"])
def test_two_telling_columns_are_the_ones_used(noise, rng):
    X, truth = make_hidden_clusters(150, 400, weights=[1, 1, 1], mixing="none", random_state=0)
    if noise == "correlated":
        X[:, 2:] = factors(rng, 150)[:, 2:]
    if noise == "in any unit":
        X *= 10 ** rng.uniform(-3, 3, 400)
    model = fit(X)
    assert model.grade_ == "clear"
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    assert model.result_.columns_used == ("x0", "x1")
    assert set(model.markers_) == {"x0", "x1"}


def test_groups_on_one_column_are_said_to_be_and_are_not_clear(rng):
    X = rng.normal(size=(120, 400))
    X[:50, 7] += 9
    model = fit(X)
    assert (model.n_clusters_, model.grade_) == (2, "borderline")
    assert "one column, x7" in model.result_.decision.verdict


def test_a_lone_valley_does_not_displace_groups_that_many_columns_share(rng):
    X = shifted(rng)
    X[:, 0] = rng.normal(size=90) + 12 * (np.arange(90) % 2)
    assert adjusted_rand_score(THIRDS, fit(X).labels_) == 1


def test_every_group_has_markers_and_only_telling_columns_are_markers(rng):
    X = rng.normal(size=(90, 600))
    X[:, :60] += 2.5 * (THIRDS[:, None] == np.arange(60) // 20)
    positions = np.array([int(name[1:]) for name in fit(X, 3).markers_])
    assert positions.max() < 60
    assert set(positions[:3] // 20) == {0, 1, 2}


@pytest.mark.parametrize("make", [factors, counts])
def test_order_and_storage_change_nothing(make, rng):
    X = make(rng)
    rows, columns = rng.permutation(len(X)), rng.permutation(X.shape[1])
    labels = fit(X, 4).labels_
    np.testing.assert_array_equal(fit(X[rows][:, columns], 4).labels_, labels[rows])
    np.testing.assert_array_equal(fit(sparse.csr_array(X), 4).labels_, labels)


def test_a_rung_is_the_partition_that_asking_for_it_gives(rng):
    X = factors(rng)
    np.testing.assert_array_equal(fit(X).predict(X, n_clusters=7), fit(X, 7).labels_)


@pytest.mark.parametrize("make", [shifted, counts])
def test_a_saved_model_places_new_rows(make, rng, tmp_path):
    truth = np.arange(180) % 3
    X = make(rng, truth)
    model = fit(X[:90])
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert adjusted_rand_score(truth, loaded.predict(X)) == 1
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))
    for split in model.result_.decision.evidence.splits:
        labels = loaded.predict(X[:90], n_clusters=split.n_clusters)
        assert tuple(np.bincount(labels)) == split.sizes


def test_weighted_sizes_are_counted_by_each_rungs_own_predictor(rng):
    X = factors(rng)
    model = AutoTandem(random_state=0).fit(X, sample_weight=rng.uniform(0.5, 2, 90))
    for split in model.result_.decision.evidence.splits:
        assert tuple(np.bincount(model.predict(X, n_clusters=split.n_clusters))) == split.sizes


def test_a_table_of_constants_is_refused():
    with pytest.raises(InputError, match="constant"):
        fit(np.ones((30, 300)))


@pytest.mark.parametrize("n_rows", [60, 450])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_leading_components_are_those_of_the_svd(n_rows, store, rng):
    X = factors(rng, n_rows) + 0.5
    _, scores, rank = leading_components(store(X), np.random.RandomState(0))
    left, singular, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    assert rank == 2
    np.testing.assert_allclose(np.abs(scores[:, :2]), np.abs(left[:, :2] * singular[:2]), atol=0.01)


def test_normal_scores_are_quantiles_of_mid_ranks(rng):
    X = rng.integers(-2, 6, (40, 30)) * (rng.random((40, 30)) < np.linspace(0, 1, 30)) * 1.0
    expected = stats.norm.ppf((stats.rankdata(X, axis=0) - 0.5) / 40)
    np.testing.assert_allclose(normal_scores(X), expected, atol=1e-5)
    shifts = normal_scores(sparse.csr_array(X)).toarray() - expected
    np.testing.assert_allclose(np.ptp(shifts, axis=0), 0, atol=1e-5)


def test_shares_of_sparse_counts_stay_sparse_and_find_the_groups():
    rng = np.random.default_rng(0)
    truth = np.arange(150) % 3
    counts = rng.poisson(rng.gamma(0.2, 0.5, (3, 1500))[truth] * rng.lognormal(0, 0.5, (150, 1)))
    counts[0] = 0
    matrix = sparse.csr_array(counts)
    rows = search_table(as_dataset(matrix), "shares", 2, 0).rows
    assert sparse.issparse(rows)
    np.testing.assert_allclose(rows.sum(axis=1), np.ones(149))
    labels = AutoTandem(rows="shares", random_state=0).fit_predict(matrix)
    assert adjusted_rand_score(truth[1:], labels[1:]) == 1
