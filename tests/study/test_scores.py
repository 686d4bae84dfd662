"""The fits and the indices behind a row of the results."""

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tandemclust import ICS, AutoTandem, TandemClustering
from tandemclust.datasets import make_hidden_clusters, make_storms
from tandemclust.io.filters import heavy_days
from tandemclust.study.fitting import Fitter, Partition
from tandemclust.study.indices import INDICES, MethodRun, reordered_truth
from tandemclust.study.methods import Method
from tandemclust.study.sources import Sample


def score(index, labels, truth=None):
    X = np.arange(len(labels), dtype=float)[:, None]
    sample = Sample(X, None if truth is None else np.array(truth))
    partition = Partition(np.array(labels), X, 0.0)
    return INDICES[index](MethodRun(Method(name="m", clusterer="kmeans"), sample, 0, partition))


@pytest.mark.parametrize("reducer", [None, "ics(mcd(n_starts=2), cov)", "pca(n_components=0.9)"])
@pytest.mark.parametrize("standardize", [False, True])
def test_sharing_a_reducer_gives_what_tandem_clustering_gives(reducer, standardize):
    # With no real groups and few starts, the labels depend on every seed.
    X, truth = make_hidden_clusters(150, 4, weights=[1] * 5, separation=0, random_state=0)
    X[::20, 1] = np.nan
    fitter = Fitter(Sample(X, truth), seed=7)
    for clusterer in ("kmeans(n_init=1)", "trimmed-kmeans(n_init=1)"):
        found = fitter.fit(
            Method(name="m", clusterer=clusterer, reducer=reducer, standardize=standardize)
        )
        model = TandemClustering(5, reducer, clusterer, standardize=standardize, random_state=7)
        np.testing.assert_array_equal(found.labels, model.fit(X).labels_)
        np.testing.assert_allclose(found.coordinates, model.transform(X), atol=1e-9)


def test_the_default_is_auto_tandem():
    X, truth = make_hidden_clusters(120, 3, separation=3, random_state=0)
    found = Fitter(Sample(X, truth), seed=7).fit(Method(name="m", clusterer="auto"))
    model = AutoTandem(3, random_state=7).fit(X)
    np.testing.assert_array_equal(found.labels, model.labels_)


def test_a_shared_reducer_is_fitted_once_and_timed_for_each(monkeypatch):
    calls, fit = [], ICS.fit
    monkeypatch.setattr(ICS, "fit", lambda *given: calls.append(1) or fit(*given))
    fitter = Fitter(Sample(*make_hidden_clusters(100, 4, random_state=0)), seed=0)
    first, second = (
        fitter.fit(Method(name="m", clusterer=name, reducer="ics"))
        for name in ("kmeans", "kmedoids")
    )
    assert len(calls) == 1
    assert second.seconds > second.reducer_seconds == first.reducer_seconds > 0


@pytest.mark.parametrize("n_clusters", ["true", "auto"])
def test_an_empty_selection_has_no_components_and_ari_0(n_clusters):
    sample = Sample(*make_hidden_clusters(100, 4, separation=0, random_state=0))
    method = Method(
        name="m",
        clusterer="kmeans",
        reducer="ics(select=normality(level=1e-9))",
        n_clusters=n_clusters,
    )
    trial = MethodRun(method, sample, 0, Fitter(sample, 0).fit(method))
    assert trial.partition.coordinates.shape[1] == 0
    assert INDICES["ari"](trial) == INDICES["ari-reordered"](trial) == 0
    assert INDICES["silhouette"](trial) is INDICES["rand-resampled"](trial) is None


def test_a_clusterer_that_reduces_is_judged_in_its_own_coordinates():
    fitter = Fitter(Sample(*make_hidden_clusters(100, 6, random_state=0)), seed=0)
    assert fitter.fit(Method(name="m", clusterer="reduced-kmeans")).coordinates.shape == (100, 2)


@pytest.mark.parametrize(("weights", "published"), [([5, 3, 2], 0.4898), ([5, 4, 1], 0.6711)])
def test_a_perfect_partition_gets_the_thesis_ceiling_when_reordered(weights, published):
    truth = make_hidden_clusters(weights=weights, random_state=0)[1]
    assert adjusted_rand_score(truth, reordered_truth(truth)) == pytest.approx(published, abs=5e-5)


def test_outliers_do_not_count_towards_ari():
    assert score("ari", [0, 0, 1, 1, 0, 1], truth=[1, 1, 0, 0, -1, -1]) == 1
    assert score("ari", [0, 0, 1, 1]) is None


def test_ari_is_that_of_scikit_learn():
    truth, labels = np.random.default_rng(0).integers(4, size=(2, 60))
    assert score("ari", labels, truth) == pytest.approx(adjusted_rand_score(truth, labels))


def test_balance_and_largest_share():
    assert score("balance", [0, 1, 2] * 2) == pytest.approx(1)
    assert score("balance", [0, 0, 0, 1]) == pytest.approx(0.811278, abs=1e-6)
    assert score("largest-share", [0, 0, 0, 1]) == 0.75


def test_resampling_confirms_the_natural_split_only():
    assert score("ari-resampled", np.repeat([0, 1], 100)) > 0.8
    assert score("ari-resampled", np.tile([0, 1], 100)) < 0.1


def test_heavy_days_count_only_the_reporting_stations():
    rain = np.zeros((5, 100))
    rain[0, :2] = 61
    rain[1, :2] = 60
    rain[2:4, 0] = 61
    rain[3, 50:] = rain[4] = np.nan
    assert heavy_days(rain, 60, 0.02).tolist() == [True, False, False, True, False]


def test_storms_are_like_rainfall_and_hold_their_patterns():
    rain, labels = make_storms(random_state=0)
    np.testing.assert_array_equal(rain, make_storms(random_state=0)[0])
    assert rain.min() == np.median(rain, axis=0).max() == 0
    assert np.bincount(labels + 1).tolist() == [2700, 60, 60, 60, 60, 60]
    heavy = heavy_days(rain, 60, 0.02)
    assert heavy.sum() > 200
    assert (labels[heavy] >= 0).mean() > 0.99
    roots = np.sqrt(rain[heavy])
    means = [roots[labels[heavy] == pattern].mean(axis=0) for pattern in range(5)]
    nearest = np.argmin([((roots - mean) ** 2).sum(axis=1) for mean in means], axis=0)
    assert (nearest == labels[heavy]).mean() > 0.9
