"""Groups that anyone would see are found, and artefacts of one population are not groups."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from tandemclust import AutoTandem, KMeansClustering


def spheres(rng, sizes, places, spreads, n_columns=3):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    noise = rng.normal(size=(len(truth), n_columns)) * np.array(spreads)[truth, None]
    return np.array(places)[truth, None] + noise, truth


def zero_block(rng):
    X, truth = spheres(rng, [200, 200], [0, 3], [0, 0.4])
    return np.expm1(X).round(2), truth


def users(rng):
    truth = rng.random(600) < 0.27
    return (truth * rng.poisson(30, 600))[:, None], truth


OBVIOUS = {
    "half of the rows are zeros": zero_block,
    "one count, mostly zero": users,
    "a wide minority of 2%": lambda rng: spheres(rng, [490, 10], [0, 90], [1, 6]),
    "a wide minority of 12%": lambda rng: spheres(rng, [440, 60], [0, 90], [1, 6]),
    "20 rows beside 5,000": lambda rng: spheres(rng, [5000, 20], [0, 12], [1, 1]),
    "two tight groups and a wide one": lambda rng: spheres(
        rng, [99] * 3, [0, 1, 100], [0.1, 0.1, 10]
    ),
    "three distinct rows": lambda rng: spheres(rng, [40, 30, 20], [0, 1, 5], [0, 0, 0]),
    "an offset of 1e12": lambda rng: spheres(rng, [80] * 3, 1e12 + np.array([0, 8, 16]), [1] * 3),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", OBVIOUS)
def test_obvious_groups_are_found(kind):
    X, truth = OBVIOUS[kind](np.random.default_rng(0))
    model = AutoTandem(max_clusters=5, random_state=0).fit(X)
    assert model.grade_ == "clear"
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_far_rows_that_a_sample_would_miss_are_the_second_group():
    X, truth = spheres(np.random.default_rng(0), [120_000, 12], [0, 30], [1, 1])
    np.testing.assert_array_equal(AutoTandem(2, random_state=0).fit_predict(X), truth)


@pytest.mark.parametrize("n_groups", [4, 14])
def test_separate_groups_are_found_as_well_as_by_kmeans(n_groups):
    rng = np.random.default_rng(n_groups)
    truth = rng.choice(n_groups, 700, p=rng.dirichlet([5] * n_groups))
    X = 8 * rng.normal(size=(n_groups, 5))[truth] + rng.normal(size=(700, 5))
    ours, theirs = (
        kind(n_groups, random_state=0).fit_predict(X) for kind in (AutoTandem, KMeansClustering)
    )
    assert adjusted_rand_score(truth, ours) >= adjusted_rand_score(truth, theirs) - 0.005


def amounts(rng):
    quantity, price = rng.integers(1, 10, 500), rng.lognormal(2.5, 0.4, 500).round(2)
    return np.c_[quantity, price, (quantity * price).round(2)]


def visits(rng):
    rows = rng.normal(size=(15, 4)).repeat(12, axis=0) + 0.1 * rng.normal(size=(180, 4))
    return pd.DataFrame(rows, columns=list("abcd")).assign(patient_id=np.arange(180) // 12 + 500)


def dummies(rng):
    return np.c_[rng.normal(size=(400, 2)), np.eye(3)[rng.integers(3, size=400)]]


ARTEFACTS = {
    "quantity, price and amount": amounts,
    "a column of four values": lambda rng: np.c_[
        rng.normal(size=(400, 3)), rng.choice([12, 24, 36, 60], 400)
    ],
    "the dummies of one category": dummies,
    "triplicates": lambda rng: (
        rng.normal(size=(30, 8)).repeat(3, axis=0) + rng.normal(size=(90, 8)) / 6
    ),
    "a repeated identifier": visits,
    "values cut off at zero": lambda rng: np.maximum(
        rng.normal(size=(400, 1)) + rng.normal(size=(400, 4)), 0
    ),
    "one small count": lambda rng: rng.poisson(2, (500, 1)),
}


@pytest.mark.parametrize("kind", ARTEFACTS)
def test_artefacts_are_not_groups(kind):
    model = AutoTandem(random_state=0).fit(ARTEFACTS[kind](np.random.default_rng(0)))
    assert (model.n_clusters_, model.grade_) == (1, "none")
    assert model.suggested_k_ > 1


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_a_heavy_row_of_a_survey_is_no_group(whole, seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(240, 3)), rng.lognormal(5, 1.2, 240)
    model = AutoTandem(max_clusters=5, random_state=0)
    assert model.fit(X, sample_weight=weights.round() if whole else weights).n_clusters_ == 1


def test_typing_errors_are_outliers_and_no_group():
    rng = np.random.default_rng(0)
    X, truth = spheres(rng, [400, 400], [20, 30], [1, 1], n_columns=5)
    wrong = rng.choice(800, 30, replace=False)
    X[wrong, rng.integers(5, size=30)] *= rng.uniform(3, 10, 30)
    model = AutoTandem(max_clusters=5, random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.98
    assert model.outliers_[wrong].all()


def test_groups_that_rest_on_one_column_are_said_to():
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(300, 3)), columns=["age", "dose", "pulse"]
    )
    shift = 8 * (np.arange(300) % 2)
    alone = table.assign(dose=table["dose"] + shift)
    both = alone.assign(age=table["age"] + shift)
    assert "dose" in AutoTandem(2, random_state=0).fit(alone).verdict_
    assert "dose" not in AutoTandem(2, random_state=0).fit(both).verdict_


def test_a_chance_clump_in_one_gaussian_is_no_group():
    rng = np.random.default_rng(0)
    trait = np.sort(rng.normal(size=500))
    trait[180:320] *= 0.6
    X = 2 * trait[:, None] + rng.normal(size=(500, 4))
    assert AutoTandem(3, random_state=0).fit(X).grade_ == "none"
