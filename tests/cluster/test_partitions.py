import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust import ICS, CorrelationPCA, FitError
from tandemclust.cluster import (
    FactorialKMeans,
    KMeansClustering,
    KMedoids,
    ReducedKMeans,
    TrimmedKMeans,
)
from tandemclust.datasets import make_hidden_clusters
from tandemclust.metrics import adjusted_rand_score

BARS = reference("clustering")["datasets"]
ROUNDING = 1 + 1e-9


def standardised(X):
    return (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)


@pytest.mark.parametrize(
    ("clusterer", "method", "objective"),
    [
        (KMeansClustering, "kmeans", "within_ss"),
        (KMedoids, "pam", "total_distance"),
        (TrimmedKMeans, "tkmeans", "trimmed_within_ss"),
    ],
)
@pytest.mark.parametrize("scaling", ["unscaled", "scaled"])
@pytest.mark.parametrize("table", REFERENCE_TABLES)
def test_objectives_are_as_low_as_in_r(table, scaling, clusterer, method, objective):
    X, _ = labelled_table(table)
    X = standardised(X) if scaling == "scaled" else X
    model = clusterer(BARS[table]["k"], random_state=0).fit(X)
    assert model.inertia_ <= BARS[table][scaling][method][objective] * ROUNDING

    distances = np.sort(cdist(X, model.cluster_centers_).min(axis=1))
    kept = len(X) - BARS[table][scaling][method].get("n_trimmed", 0)
    assert model.inertia_ == pytest.approx(np.sum(distances[:kept] ** (1 + (method != "pam"))))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("row", "reducer"),
    [
        ("pca", CorrelationPCA(n_components=3, whiten=True)),
        ("ics1", ICS(select="normality(level=0.01)", n_components=3)),
    ],
)
def test_kmeans_finds_the_best_known_vehicle_partitions(row, reducer, seed):
    scores = reducer.fit_transform(labelled_table("vehicle")[0])
    best = reference("vehicle_table")["rows"][row]["kmeans"]["best"]["within_ss"]
    assert KMeansClustering(4, random_state=seed).fit(scores).inertia_ <= best * ROUNDING


@pytest.mark.parametrize(
    ("table", "case"),
    [(table, case) for table in REFERENCE_TABLES for case in ("reduced_kmeans", "factorial_kmeans")]
    + [("iris", "reduced_kmeans_d1"), ("vehicle", "reduced_kmeans_d2")],
)
def test_subspace_losses_are_as_low_as_in_clustrd(table, case):
    X, _ = labelled_table(table)
    is_reduced = case.startswith("reduced")
    clusterer = ReducedKMeans if is_reduced else FactorialKMeans
    model = clusterer(BARS[table]["k"], BARS[table][case]["d"], random_state=0).fit(X)
    assert model.inertia_ <= BARS[table][case]["loss"] * ROUNDING

    Z, A, centres = standardised(X), model.components_.T, model.cluster_centers_[model.labels_]
    np.testing.assert_allclose(A.T @ A, np.eye(A.shape[1]), atol=1e-9)
    np.testing.assert_allclose(model.transform(X), Z @ A, atol=1e-9)
    residuals = Z - centres @ A.T if is_reduced else Z @ A - centres
    assert model.inertia_ == pytest.approx(np.sum(residuals**2))


def test_reduced_kmeans_unscaled_equals_kmeans():
    X, _ = labelled_table("iris")
    model = ReducedKMeans(3, standardize=False, random_state=0).fit(X)
    assert model.inertia_ == pytest.approx(BARS["iris"]["unscaled"]["kmeans"]["within_ss"])


def test_factorial_kmeans_is_not_drawn_to_a_direction_without_spread():
    X, _ = labelled_table("iris")
    model = FactorialKMeans(3, 1, random_state=0).fit(np.column_stack([X, X[:, 0]]))
    assert model.transform(np.column_stack([X, X[:, 0]])).std() > 0.1
    assert "x0, x4" in model.notes_[0]
    with pytest.raises(FitError, match="more rows"):
        FactorialKMeans(3).fit(np.random.default_rng(0).normal(size=(10, 20)))


def test_trimming_flags_the_same_rows_as_tclust():
    model = TrimmedKMeans(3, random_state=0).fit(labelled_table("iris")[0])
    expected = BARS["iris"]["unscaled"]["tkmeans"]["trimmed_rows"]
    assert np.flatnonzero(model.outliers_).tolist() == expected


@pytest.mark.parametrize("n_columns", [6, 400])
def test_trimming_spends_no_group_on_a_gross_error(n_columns):
    X, truth = make_hidden_clusters(150, n_columns, separation=30, mixing="none", random_state=0)
    X[0] = 1e9
    model = TrimmedKMeans(3, random_state=0).fit(X)
    assert model.outliers_[0]
    assert adjusted_rand_score(truth[1:], model.labels_[1:]) == 1


@pytest.mark.parametrize(("shape", "k"), [((60, 300), 3), ((600, 15), 15)])
def test_kmeans_centres_are_means_and_beat_scikit_learns(shape, k):
    X, _ = make_hidden_clusters(*shape, weights=[1] * k, mixing="none", random_state=0)
    model = KMeansClustering(k, random_state=0).fit(X)
    means = [X[model.labels_ == group].mean(axis=0) for group in range(k)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-8)
    assert model.inertia_ <= KMeans(k, n_init=10, random_state=0).fit(X).inertia_ * ROUNDING


def test_medoids_beyond_the_matrix_limit_are_each_groups_most_central_row():
    X, _ = make_hidden_clusters(2600, 4, mixing="none", random_state=0)
    model = KMedoids(3, random_state=0).fit(X)
    for group, medoid in enumerate(model.cluster_centers_):
        members = X[model.labels_ == group]
        np.testing.assert_array_equal(medoid, members[cdist(members, members).sum(axis=0).argmin()])


@pytest.mark.parametrize("seed", range(3))
def test_kmeans_gives_each_of_many_separate_groups_a_centre(seed):
    X, truth = make_hidden_clusters(2000, 30, weights=[1] * 25, mixing="none", random_state=seed)
    model = KMeansClustering(25, random_state=seed).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    means = [X[model.labels_ == group].mean(axis=0) for group in range(25)]
    np.testing.assert_allclose(model.cluster_centers_, means, atol=1e-9)


@pytest.mark.parametrize("mixing", ["none", "toeplitz", "dense"])
def test_the_factorial_step_for_many_columns_matches_the_whole_eigenproblem(mixing):
    X, labels = make_hidden_clusters(400, 40, mixing=mixing, random_state=0)
    Z, members = standardised(X), labels == np.arange(3)[:, None]
    within = Z - (members @ Z / members.sum(axis=1, keepdims=True))[labels]
    sums = members @ np.c_[Z, np.ones(len(Z))]
    _, (loss,) = FactorialKMeans()._update(Z.T @ Z, 2)(sums[None], None)
    assert loss == pytest.approx(np.linalg.eigvalsh(within.T @ within)[:2].sum(), rel=1e-3)
