import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.utils import estimator_checks
from support import labelled_table

from tandemclust import AutoTandem
from tandemclust.datasets import make_hidden_clusters


@pytest.fixture(scope="module")
def hidden():
    X, truth = make_hidden_clusters(1000, 50, noise_variance=8, mixing="dense", random_state=0)
    return X, truth, AutoTandem(random_state=0).fit(X)


def test_hidden_groups_and_their_number_are_found(hidden):
    _, truth, model = hidden
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert model.verdict_.startswith("Found 3 groups.")
    passed = {split.n_clusters: split.supported for split in model.evidence_.splits}
    assert passed[3]
    assert not passed[4]


def test_the_winner_comes_first_and_is_explained(hidden):
    winner, *others = hidden[2].candidates_
    assert winner.route == "pursuit"
    assert winner.agreement == pytest.approx(1)
    assert min(other.agreement for other in others) < 0.5
    assert "pursuit" in hidden[2].explanation_


def test_labels_probabilities_and_coordinates_agree(hidden):
    X, _, model = hidden
    probabilities, coordinates = model.predict_proba(X), model.transform(X)
    np.testing.assert_array_equal(model.labels_, probabilities.argmax(axis=1))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert list(np.bincount(model.labels_)) == sorted(np.bincount(model.labels_), reverse=True)
    centres = np.array([coordinates[model.labels_ == group].mean(axis=0) for group in range(3)])
    assert np.linalg.norm(centres[1:] - centres[0], axis=1) == pytest.approx([8, 8], rel=0.15)
    assert (coordinates.mean(axis=0) >= np.median(coordinates, axis=0)).all()


def test_noise_gets_one_group_and_names_the_rejected_split():
    X = np.random.default_rng(0).normal(size=(500, 20))
    model = AutoTandem(random_state=0).fit(X)
    assert not model.labels_.any()
    assert model.transform(X).shape == (500, 2)
    assert sum(model.evidence_.rejected.sizes) == 500
    assert model.evidence_.rejected.gap < model.evidence_.gap_needed
    assert model.verdict_.startswith("No groups found")


@pytest.mark.parametrize(
    ("n_clusters", "opening"),
    [
        (1, "One group was asked for, but the data hold more."),
        (3, "The data support 3 groups."),
        (5, "The data do not support 5 groups, though some of them are distinct."),
    ],
)
def test_a_given_number_is_obeyed_and_judged(n_clusters, opening):
    X, _ = make_hidden_clusters(900, 4, random_state=0)
    model = AutoTandem(n_clusters, random_state=0).fit(X)
    assert len(np.unique(model.labels_)) == n_clusters
    assert model.evidence_.supported == (n_clusters == 3)
    assert model.verdict_.startswith(opening)


def test_groups_beyond_reach_are_not_invented():
    X, _ = make_hidden_clusters(
        300, 70, weights=[1, 1], noise_variance=16, mixing="dense", random_state=0
    )
    assert AutoTandem(effort=0.1, random_state=0).fit(X).n_clusters_ == 1


def test_a_large_group_between_two_small_ones():
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1, 2], [60, 480, 60])
    X = rng.normal(size=(600, 4)) + 8 * truth[:, None] * [1, 0, 0, 0]
    assert adjusted_rand_score(truth, AutoTandem(random_state=0).fit_predict(X)) > 0.99


def test_a_small_group_survives_the_sample():
    X, truth = make_hidden_clusters(60_000, 10, weights=[60, 39.5, 0.5], random_state=0)
    labels = AutoTandem(3, random_state=0).fit_predict(X)
    assert np.mean(labels[truth == 2] == 2) > 0.99
    assert np.mean(truth[labels == 2] == 2) > 0.99


@pytest.mark.parametrize(("name", "least"), [("iris", 0.85), ("wine", 0.9), ("thyroid", 0.6)])
def test_real_tables_beat_scaled_kmeans(name, least):
    X, truth = labelled_table(name)
    assert adjusted_rand_score(truth, AutoTandem(3, random_state=0).fit_predict(X)) > least


@estimator_checks.parametrize_with_checks([AutoTandem(max_clusters=3), AutoTandem(2, effort=0.5)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_pandas_output():
    estimator_checks.check_set_output_transform_pandas("AutoTandem", AutoTandem(2))
    estimator_checks.check_global_output_transform_pandas("AutoTandem", AutoTandem(2))
