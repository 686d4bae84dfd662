import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import silhouette_samples as exact_widths
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust import InputError, KMedoids, TandemClustering, metrics
from tandemclust.datasets import make_hidden_clusters
from tandemclust.metrics.agreement import adjusted_rand, adjusted_rand_of_labels


@pytest.mark.parametrize("table", REFERENCE_TABLES)
def test_indices_match_r(table):
    expected = reference("validity")["datasets"][table]
    (X, classes), labels = labelled_table(table), np.array(list(expected["partition"]))
    found = {
        "silhouette": metrics.silhouette_score(X, labels),
        "silhouette_first_5_rows": metrics.silhouette_samples(X, labels)[:5],
        "calinski_harabasz": metrics.calinski_harabasz_score(X, labels),
        "davies_bouldin": metrics.davies_bouldin_score(X, labels),
        "rand": metrics.rand_score(classes, labels),
        "ari": metrics.adjusted_rand_score(classes, labels),
    }
    for index, value in found.items():
        assert value == pytest.approx(expected[index], rel=1e-10, abs=1e-10), index
    pairs = Counter(zip(classes, labels, strict=True))
    assert adjusted_rand(pairs) == pytest.approx(expected["ari"], abs=1e-10)


def test_the_quick_ari_matches_scikit_learn():
    rng = np.random.default_rng(0)
    first = rng.integers(100, size=5000, dtype=np.int8)
    second = first // 3 + rng.integers(2, size=5000)
    expected = metrics.adjusted_rand_score(first, second)
    assert adjusted_rand_of_labels(first, second) == pytest.approx(expected)


def test_widths_ignore_an_offset_and_are_zero_for_a_lone_row():
    X, labels = make_hidden_clusters(300, 3, random_state=0)
    labels[7] = 9
    widths = metrics.silhouette_samples(X + 1e9, labels)
    np.testing.assert_allclose(widths, exact_widths(X, labels), atol=1e-6)
    assert widths[7] == 0


def test_a_group_of_12_counts_among_100000_rows_in_bounded_memory():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [99_988, 12])
    X = rng.normal(size=(100_000, 2)) + labels[:, None] * [10, 0]
    tracemalloc.start()
    width = metrics.silhouette_score(X, labels, sample_size=3000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # Two rows of one group are sqrt(pi) apart on average, and the other group about 10.1 away.
    assert width == pytest.approx(1 - np.sqrt(np.pi) / 10.1, abs=0.015)
    assert peak < 20e6


def test_the_sample_is_weighted_back_to_the_true_sizes():
    X, labels = make_hidden_clusters(4000, 2, weights=(90, 5, 5), mixing="none", random_state=0)
    X[labels == 2] *= 4
    exact = exact_widths(X, labels)
    assert metrics.silhouette_score(X, labels, sample_size=500) == pytest.approx(
        exact.mean(), abs=0.02
    )
    np.testing.assert_allclose(
        metrics.silhouette_samples(X, labels, sample_size=500), exact, atol=0.1
    )


def test_silhouette_refuses_one_group():
    with pytest.raises(InputError, match="at least 2 groups"):
        metrics.silhouette_score(np.eye(4), [0] * 4)


@pytest.mark.parametrize("model", [KMedoids(4), AgglomerativeClustering(4)])
def test_stability_tells_a_real_group_from_the_pieces_of_a_cut_one(model):
    X, truth = make_hidden_clusters(
        300, 4, weights=(3, 1), separation=30, mixing="none", random_state=0
    )
    stability = metrics.cluster_stability(model.fit(X), X, random_state=0)
    real = model.labels_[truth == 1][0]
    assert stability[real] == 1
    assert np.delete(stability, real).max() < 0.8


def test_stability_takes_a_frame_and_keeps_the_chosen_count():
    X, _ = make_hidden_clusters(150, 3, mixing="none", random_state=0)
    table = pd.DataFrame(X, columns=["a", "b", "c"]).assign(site="north")
    model = TandemClustering("auto", clusterer="kmedoids", max_clusters=4).fit(table)
    assert metrics.cluster_stability(model, table, 3, random_state=0).tolist() == [1, 1, 1]


def test_widths_on_a_wide_table_match_scikit_learn():
    X, labels = make_hidden_clusters(40, 1100, mixing="none", random_state=0)
    expected = exact_widths(X, labels)
    np.testing.assert_allclose(metrics.silhouette_samples(X + 1e4, labels), expected, atol=1e-9)
    assert metrics.silhouette_score(X, labels) == pytest.approx(expected.mean())


@pytest.mark.parametrize("n_groups", [2, 30, 250])
def test_widths_match_scikit_learn_for_groups_of_any_size(n_groups):
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(400, 3)), rng.integers(n_groups, size=400)
    np.testing.assert_allclose(
        metrics.silhouette_samples(X, labels), exact_widths(X, labels), atol=1e-9
    )
