import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import estimator_checks

from tandemclust import ClusterPursuit, FitError, TandemClustering
from tandemclust.datasets import make_hidden_clusters

DESIGNS = {
    "thesis, p = 100": {"n_features": 100, "noise_variance": 8},
    "two equal groups, p = 50": {"n_features": 50, "weights": [1, 1]},
    "three equal groups, p = 100": {"n_features": 100, "weights": [1, 1, 1]},
    "t noise": {"n_features": 30, "noise": "t"},
    "skewed noise": {"n_features": 30, "noise": "skewed"},
    "outliers beside a 5% group": {"weights": [95, 5], "outlier_share": 0.05},
    "a 0.1% group in many rows": {"n_samples": 80_000, "weights": [60, 39.9, 0.1]},
}


@pytest.mark.parametrize("design", DESIGNS)
def test_hidden_groups_are_found(design):
    X, truth = make_hidden_clusters(**DESIGNS[design], random_state=0)
    labels = ClusterPursuit(truth.max() + 1, random_state=0).fit_predict(X)
    inliers = truth >= 0
    assert adjusted_rand_score(truth[inliers], labels[inliers]) > 0.95
    smallest = np.bincount(labels[truth == truth.max()])
    assert smallest.max() > 0.95 * np.bincount(labels[inliers])[smallest.argmax()]


@pytest.mark.parametrize("seed", range(3))
def test_equal_groups_are_split_after_a_small_one_is_set_apart(seed):
    X, truth = make_hidden_clusters(1000, 100, weights=[45, 45, 10], random_state=seed)
    assert adjusted_rand_score(truth, ClusterPursuit(3, random_state=0).fit_predict(X)) > 0.98


def test_groups_in_a_row():
    rng = np.random.default_rng(0)
    truth = np.arange(800) % 4
    X = (rng.normal(size=(800, 6)) + 8 * truth[:, None] * np.eye(6)[0]) @ rng.normal(size=(6, 6))
    assert adjusted_rand_score(truth, ClusterPursuit(4, random_state=0).fit_predict(X)) > 0.99


def test_labels_and_coordinates_are_affine_invariant():
    X, _ = make_hidden_clusters(500, 8, mixing="none", random_state=0)
    mixed = X @ np.random.default_rng(0).normal(size=(8, 8)) + 100
    first, second = (ClusterPursuit(3, random_state=0).fit(rows) for rows in (X, mixed))
    np.testing.assert_array_equal(first.labels_, second.labels_)
    np.testing.assert_allclose(first.transform(X), second.transform(mixed), atol=0.02)


def test_the_coordinates_span_fishers_directions():
    X, truth = make_hidden_clusters(1000, 10, random_state=0)
    ours = ClusterPursuit(3, random_state=0).fit_transform(X)
    fisher = LinearDiscriminantAnalysis().fit_transform(X, truth)
    assert np.abs(np.corrcoef(ours.T, fisher.T)[:2, 2:].diagonal()).min() > 0.995


def test_as_the_reducer_of_a_recipe():
    X, truth = make_hidden_clusters(1000, 40, random_state=0)
    model = TandemClustering(3, "pursuit", "kmeans", random_state=0).fit(X)
    assert model.n_components_ == 2
    assert adjusted_rand_score(truth, model.labels_) > 0.99


def test_a_wide_table_is_refused_with_advice():
    with pytest.raises(FitError, match="PCA first"):
        ClusterPursuit(2).fit(np.random.default_rng(0).normal(size=(20, 30)))


@estimator_checks.parametrize_with_checks([ClusterPursuit(), ClusterPursuit(3, effort=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pandas_output():
    estimator_checks.check_set_output_transform_pandas("ClusterPursuit", ClusterPursuit())
