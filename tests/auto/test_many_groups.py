import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from tandemclust import AutoTandem, ClusterPursuit
from tandemclust.datasets import make_hidden_clusters


def lattice(shape, rows_each, seed):
    centres = 8.0 * np.array(list(np.ndindex(*shape)))
    return make_blobs(rows_each * len(centres), centers=centres, random_state=seed)


@pytest.mark.parametrize("shape", [(8, 1), (4, 2), (5, 4)])
def test_a_row_or_grid_of_groups_is_counted_although_its_halves_are_flat(shape):
    X, truth = lattice(shape, 50, seed=0)
    model = AutoTandem(random_state=0).fit(X)
    assert (model.n_clusters_, model.grade_) == (np.prod(shape), "clear")
    assert adjusted_rand_score(truth, model.labels_) > 0.98
    assert list(model.ladder_["k"]) == list(range(2, len(model.ladder_) + 2))


def test_a_flat_square_is_not_cut_into_a_grid():
    X = np.random.default_rng(0).uniform(size=(1000, 2))
    assert AutoTandem(random_state=0).fit(X).n_clusters_ == 1


def test_the_ladder_stays_within_max_clusters():
    X, _ = lattice((4, 3), 40, seed=1)
    model = AutoTandem(max_clusters=7, random_state=0).fit(X)
    assert max(split.n_clusters for split in model.evidence_.splits) <= 7


def test_a_search_that_ends_at_its_limit_says_so():
    X, _ = lattice((3, 1), 40, seed=1)
    capped, free = (AutoTandem(max_clusters=most, random_state=0).fit(X) for most in (3, None))
    assert capped.n_clusters_ == free.n_clusters_ == 3
    assert "limit of 3" in capped.verdict_
    assert "limit" not in free.verdict_


def test_a_grid_is_found_among_mixed_columns_of_noise():
    X, truth = lattice((4, 3, 1, 1), 50, seed=2)
    X = X @ np.random.default_rng(0).normal(size=(4, 4))
    assert adjusted_rand_score(truth, AutoTandem(random_state=0).fit_predict(X)) > 0.98


@pytest.mark.parametrize("method", [AutoTandem, ClusterPursuit])
def test_many_hidden_groups_are_found_when_their_number_is_given(method):
    X, truth = make_hidden_clusters(1200, 16, weights=[1] * 12, mixing="dense", random_state=0)
    assert adjusted_rand_score(truth, method(12, random_state=0).fit_predict(X)) > 0.99


def test_a_large_given_number_is_obeyed_without_groups():
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = AutoTandem(11, random_state=0).fit(X)
    assert len(np.unique(model.labels_)) == 11
    assert not model.evidence_.supported
