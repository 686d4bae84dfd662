"""The default method on groups that bend."""

import dask.array as da
import numpy as np
import pytest
from shapes import CURVED_GROUPS, ONE_POPULATION, moons, rings
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score

from tandemclust import AutoTandem, load, save


def fit(rows, n_clusters="auto", **settings):
    return AutoTandem(n_clusters, random_state=0, **settings).fit(rows)


def rotation(rng, size):
    return np.linalg.qr(rng.normal(size=(size, size)))[0]


@pytest.mark.parametrize("shape", CURVED_GROUPS)
def test_curved_groups_are_found_and_counted(shape):
    rows, groups = shape(np.random.default_rng(5))
    model = fit(rows, max_clusters=5)
    assert (model.n_clusters_, model.grade_) == (groups.max() + 1, "clear")
    assert adjusted_rand_score(groups, model.labels_) > 0.98


@pytest.mark.parametrize("shape", ONE_POPULATION)
def test_one_curved_population_is_not_clear(shape):
    assert fit(shape(np.random.default_rng(5))[0], max_clusters=5).grade_ != "clear"


def test_a_curved_model_saves_places_new_lazy_rows_and_shows_its_groups_apart(tmp_path):
    rng = np.random.default_rng(6)
    (rows, groups), (new_rows, new_groups) = rings(rng), rings(rng)
    save(model := fit(rows, 2), tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    predicted = loaded.predict(da.from_array(new_rows, chunks=(250, 2))).compute()
    assert adjusted_rand_score(np.r_[groups, new_groups], np.r_[model.labels_, predicted]) == 1
    picture = loaded.transform(new_rows)
    assert LinearDiscriminantAnalysis().fit(picture, new_groups).score(picture, new_groups) == 1


def test_units_and_order_do_not_change_the_groups():
    rng = np.random.default_rng(7)
    rows = np.c_[moons(rng)[0], rng.normal(size=500)]
    rows[:60, :2] = rng.uniform(-1, 2, (60, 2))
    order = rng.permutation(500)
    changed = rows[order][:, ::-1] * [1e6, -3, 1e-4] + [0, 273, 5]
    np.testing.assert_array_equal(fit(changed, 2).labels_, fit(rows, 2).labels_[order])


def test_a_shape_is_found_when_it_is_rotated_into_ten_noisy_columns():
    rng = np.random.default_rng(8)
    rows, groups = rings(rng)
    rotated = rows @ rotation(rng, 10)[:2] + rng.normal(0, 0.05, (len(rows), 10))
    assert adjusted_rand_score(groups, fit(rotated, 2).labels_) > 0.98


@pytest.mark.parametrize("shape", [rings, moons])
@pytest.mark.parametrize("is_rotated", [False, True])
def test_a_shape_is_found_among_ten_columns_of_equally_wide_noise(shape, is_rotated):
    rng = np.random.default_rng(9)
    rows, groups = shape(rng, 1500)
    table = np.c_[rows / rows.std(axis=0), rng.normal(size=(1500, 10))]
    model = fit(table @ rotation(rng, 12) if is_rotated else table, 2)
    assert adjusted_rand_score(groups, model.labels_) > 0.95


def test_thin_parallel_groups_stay_with_the_mixture():
    rng = np.random.default_rng(10)
    groups, size = np.arange(300) % 2, rng.normal(0, 30, 300)
    rows = np.c_[size, size + 6 * groups, size] + rng.normal(0, 0.7, (300, 3))
    model = fit(rows, 2)
    assert model.grade_ == "clear"
    assert adjusted_rand_score(groups, model.labels_) > 0.98


def test_a_few_far_rows_neither_take_a_group_nor_squash_the_others():
    rng = np.random.default_rng(11)
    rows, groups = rings(rng, 900)
    model = fit(np.r_[rows, rng.normal([100, 0], 0.05, (7, 2))], 2)
    assert adjusted_rand_score(groups, model.labels_[:900]) > 0.98


def test_nested_groups_that_a_mixture_finds_too_get_the_evidence_of_their_boundary():
    rows, groups = rings(np.random.default_rng(12), 900)
    rows[groups == 0] /= 3
    model = fit(rows, max_clusters=4)
    assert (model.n_clusters_, model.grade_) == (2, "clear")
