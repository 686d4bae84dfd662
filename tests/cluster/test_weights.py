import dask.array as da
import numpy as np
import pytest
from sklearn.base import clone
from support import labelled_table

from tandemclust import (
    FAMD,
    CorrelationPCA,
    FactorialKMeans,
    InputError,
    KMeansClustering,
    LatentClass,
    MixtureClustering,
    ReducedKMeans,
    TrimmedKMeans,
)

X = labelled_table("iris")[0]
TIMES = np.random.default_rng(0).integers(0, 4, len(X))
SHARES = np.random.default_rng(1).random(len(X)) ** 3 / 1000
CLUSTERERS = (KMeansClustering, TrimmedKMeans, ReducedKMeans, FactorialKMeans, MixtureClustering)


@pytest.mark.parametrize("kind", [*CLUSTERERS, LatentClass])
def test_whole_weights_equal_repeated_rows(kind):
    weighted = kind(3, random_state=0).fit(X, sample_weight=TIMES)
    repeated = clone(weighted).fit(X.repeat(TIMES, axis=0))
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(X))
    objective = "bic_" if hasattr(weighted, "bic_") else "inertia_"
    assert getattr(weighted, objective) == pytest.approx(getattr(repeated, objective), rel=1e-9)


@pytest.mark.parametrize(
    "reducer", [CorrelationPCA(), CorrelationPCA("biweight"), FAMD()], ids=repr
)
def test_whole_weights_give_the_components_of_repeated_rows(reducer):
    weighted = clone(reducer).fit(X, sample_weight=TIMES)
    repeated = clone(reducer).fit(X.repeat(TIMES, axis=0))
    np.testing.assert_allclose(weighted.transform(X), repeated.transform(X), atol=1e-8)


@pytest.mark.parametrize("weights", [SHARES, TIMES * 10**6], ids=["shares", "millions"])
@pytest.mark.parametrize("wrap", [np.asarray, lambda rows: da.from_array(rows, (80, 4))])
def test_kmeans_centres_are_weighted_means(weights, wrap):
    model = KMeansClustering(2, n_init=1, random_state=0).fit(wrap(X), sample_weight=weights)
    labels = np.asarray(model.labels_)
    means = [np.average(X, axis=0, weights=weights * (labels == group)) for group in range(2)]
    np.testing.assert_allclose(model.cluster_centers_, means)
    losses = ((X - model.cluster_centers_[labels]) ** 2).sum(axis=1)
    assert model.inertia_ == pytest.approx(losses @ weights)


@pytest.mark.parametrize("kind", [MixtureClustering, LatentClass])
def test_other_weights_count_as_the_same_number_of_rows(kind):
    model = kind(2, random_state=0).fit(X, sample_weight=SHARES)
    weights = SHARES / SHARES.mean()
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X) @ weights)
    np.testing.assert_allclose(model.weights_, weights @ model.predict_proba(X) / 150, atol=1e-3)
    assert {row.n_rows for row in getattr(model, "candidates_", ()) if not row.failure} <= {150}


@pytest.mark.parametrize("wrap", [np.asarray, lambda rows: da.from_array(rows, (80, 4))])
def test_pca_has_the_weighted_correlations(wrap):
    covariance = np.cov(X.T, aweights=SHARES)
    scale = np.sqrt(covariance.diagonal())
    fitted = CorrelationPCA().fit(wrap(X), sample_weight=SHARES)
    np.testing.assert_allclose(fitted.correlation_, covariance / np.outer(scale, scale))
    np.testing.assert_allclose(fitted.location_, np.average(X, axis=0, weights=SHARES))


@pytest.mark.parametrize("weights", [-TIMES, 0 * TIMES, TIMES[1:]])
def test_unusable_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        KMeansClustering().fit(X, sample_weight=weights)
