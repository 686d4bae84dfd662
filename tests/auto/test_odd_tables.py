"""Legitimate tables at the edge of what the default method and pursuit expect."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tandemclust import AutoTandem, ClusterPursuit, FitError
from tandemclust.auto.wording import empty_group_notes
from tandemclust.metrics import cluster_stability
from tandemclust.model.diagnostics import Split

pytestmark = pytest.mark.filterwarnings("error")

TRUTH = np.arange(120) % 3


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(120, 4)) + 10 * np.eye(3, 4)[TRUTH]


@pytest.mark.parametrize("units", [1e45, 1e-45, [1e-120, 1, 1e120, 1]])
def test_units_beyond_float32(X, units):
    assert adjusted_rand_score(TRUTH, AutoTandem(3, random_state=0).fit_predict(X * units)) == 1


def test_a_positive_value_next_to_zero(X):
    p_values = np.r_[1e-310, np.random.default_rng(1).random(119)]
    labels = AutoTandem(3, random_state=0).fit_predict(np.c_[X, p_values])
    assert adjusted_rand_score(TRUTH, labels) > 0.95


@pytest.mark.parametrize("n_groups", [2, 3])
def test_pursuit_forms_every_group_among_tied_rows(n_groups):
    X = np.zeros((50, 3))
    X[[5, 7]] = [1, 2, 0], [0, 1, 5]
    assert len(set(ClusterPursuit(n_groups, random_state=0).fit_predict(X))) == n_groups


def test_pursuit_refuses_when_its_sample_holds_too_few_kinds_of_row():
    X = np.zeros((30_000, 2))
    X[[5, 9, 29_000]] = [1, 0], [0, 1], [3, 3]
    with pytest.raises(FitError, match="Too many rows are alike"):
        ClusterPursuit(4, random_state=0).fit(X)


def test_the_sizes_are_those_of_the_rows_as_their_observed_cells_place_them(X):
    X[np.random.default_rng(1).random(X.shape) < 0.5] = np.nan
    model = AutoTandem(8, random_state=0).fit(X)
    assert model.evidence_.splits[0].sizes == tuple(np.bincount(model.labels_, minlength=8))


def test_a_group_without_rows_is_owned_up_to():
    (note,) = empty_group_notes(Split(3, (70, 50, 0), "pursuit", 0, 0, False))
    assert note.code == "empty-groups"
    assert "2 of the 3" in note
    assert not empty_group_notes(Split(3, (70, 49, 1), "pursuit", 0, 0, False))


def test_a_wide_table_is_not_said_to_lose_columns(X):
    wide = np.c_[X[:30] @ np.random.default_rng(1).normal(size=(4, 60)), np.ones(30)]
    wide[:, :60] += np.random.default_rng(2).normal(size=(30, 60))
    codes = {note.code for note in AutoTandem(3, random_state=0).fit(wide).notes_}
    assert "dependent-columns" not in codes


def test_a_resample_of_one_row_matches_nothing():
    X = np.array([[0.0], [1.0]])
    overlaps = cluster_stability(AutoTandem(2, random_state=0).fit(X), X, 8, random_state=0)
    assert ((overlaps > 0) & (overlaps < 1)).all()


@pytest.mark.parametrize("n_clusters", [2, "auto"])
def test_one_telling_column_is_found_among_four_rows_a_column_of_noise(n_clusters):
    X, truth = np.random.default_rng(0).normal(size=(400, 110)), np.arange(400) % 2
    X[:, 7] += 6 * truth
    model = AutoTandem(n_clusters, random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.95


def test_measurements_with_a_ceiling_are_not_split_by_size_as_ratings_are():
    rng, groups = np.random.default_rng(0), np.arange(600) % 2
    size, shape = rng.normal(size=(600, 1)), np.outer(groups - 0.5, [1, -1] * 3)
    X = size + shape + 0.3 * rng.normal(size=(600, 6))
    capped = np.minimum(X, np.quantile(X, 0.78, axis=0))
    assert adjusted_rand_score(groups, AutoTandem(2, random_state=0).fit_predict(capped)) > 0.6
