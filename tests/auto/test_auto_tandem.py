import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.utils import estimator_checks
from support import failed_checks, labelled_table

from tandemclust import AutoTandem
from tandemclust.datasets import make_hidden_clusters


@pytest.fixture(scope="module")
def hidden():
    X, truth = make_hidden_clusters(1000, 50, noise_variance=8, mixing="dense", random_state=0)
    return X, truth, AutoTandem(random_state=0).fit(X)


def test_hidden_groups_and_their_number_are_found(hidden):
    _, truth, model = hidden
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    assert (model.n_clusters_, model.suggested_k_, model.grade_) == (3, 3, "clear")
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


def test_noise_gets_one_group_and_a_segmentation():
    X = np.random.default_rng(0).normal(size=(500, 20))
    model = AutoTandem(random_state=0).fit(X)
    assert (model.n_clusters_, model.grade_) == (1, "none")
    assert not model.labels_.any()
    assert model.transform(X).shape == (500, 2)
    segments = model.predict(X, n_clusters=model.suggested_k_)
    assert tuple(np.bincount(segments)) == model.evidence_.rejected.sizes
    assert model.evidence_.rejected.gap < model.evidence_.gap_needed
    assert f"{model.suggested_k_} segments" in model.verdict_


@pytest.mark.parametrize(("n_clusters", "grade"), [(3, "clear"), (5, "none")])
def test_a_given_number_is_obeyed_and_judged(n_clusters, grade):
    X, _ = make_hidden_clusters(900, 4, random_state=0)
    model = AutoTandem(n_clusters, random_state=0).fit(X)
    assert len(np.unique(model.labels_)) == model.suggested_k_ == n_clusters
    assert (model.grade_, model.evidence_.supported) == (grade, grade == "clear")


def test_one_group_is_obeyed_but_the_others_are_named():
    X, _ = make_hidden_clusters(300, 4, random_state=0)
    model = AutoTandem(1, max_clusters=4, random_state=0).fit(X)
    assert not model.labels_.any()
    assert not model.evidence_.supported
    assert model.suggested_k_ == 3


def test_a_search_over_settings_needs_no_labels():
    X, _ = make_hidden_clusters(450, 4, random_state=0)
    search = GridSearchCV(AutoTandem(random_state=0), {"n_clusters": [1, 2, 3, 4, 6]}, cv=2)
    assert search.fit(X).best_params_ == {"n_clusters": 3}


def test_the_score_is_the_gain_in_likelihood():
    truth = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(size=(4000, 2)) + 10 * truth[:, None] * [1, 0]
    # The variance along the first column falls from 26 to 1, and naming the group costs log 2.
    expected = np.log(26) / 2 - np.log(2)
    assert AutoTandem(2, random_state=0).fit(X).score(X) == pytest.approx(expected, abs=0.03)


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


@pytest.mark.parametrize("name", ["iris", "wine", "thyroid", "wdbc"])
def test_real_tables_beat_scaled_kmeans(name):
    X, truth = labelled_table(name)
    n_classes = len(set(truth))
    ours = AutoTandem(n_classes, random_state=0).fit_predict(X)
    theirs = KMeans(n_classes, n_init=20, random_state=0).fit_predict(scale(X))
    assert adjusted_rand_score(truth, ours) > adjusted_rand_score(truth, theirs) + 0.03


@pytest.mark.parametrize("model", [AutoTandem(max_clusters=3), AutoTandem(2, effort=0.5)], ids=str)
def test_scikit_learn_conventions(model):
    assert failed_checks(model) == []


def test_pandas_output():
    estimator_checks.check_set_output_transform_pandas("AutoTandem", AutoTandem(2))
    estimator_checks.check_global_output_transform_pandas("AutoTandem", AutoTandem(2))
