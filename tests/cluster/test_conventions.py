"""What every clusterer promises."""

import dask.array as da
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils import estimator_checks
from support import failed_checks, labelled_table
from threadpoolctl import threadpool_limits

from tandemclust import InputError, TandemClustering
from tandemclust.cluster import (
    FactorialKMeans,
    KMeansClustering,
    KMedoids,
    LatentClass,
    MixtureClustering,
    ReducedKMeans,
    SpanningTreeClustering,
    SparseKMeans,
    TrimmedKMeans,
)
from tandemclust.datasets import make_hidden_clusters
from tandemclust.metrics import adjusted_rand_score

DEFAULTS = [
    KMeansClustering(),
    TrimmedKMeans(),
    KMedoids(),
    SpanningTreeClustering(),
    SparseKMeans(n_permutations=1, n_init=2),
    ReducedKMeans(),
    FactorialKMeans(),
    MixtureClustering(),
    LatentClass(n_init=3, tol=1e-6),
    TandemClustering(),
]
OTHERS = [
    KMeansClustering(3, n_init=2),
    TrimmedKMeans(3, alpha=0.1, n_init=5),
    KMedoids(3),
    SparseKMeans(3, bound=1.5),
    ReducedKMeans(3, 2, standardize=False, n_init=3),
    FactorialKMeans(3, 2, standardize=False, n_init=3),
    MixtureClustering(3, ("EII", "EEE"), df=8, criterion="icl", n_init=1),
    TandemClustering("auto", "pca(n_components=2)", "kmedoids", max_clusters=3, standardize=True),
]


def name(model):
    return type(model).__name__


def with_groups(model, k):
    return clone(model).set_params(n_clusters=k, random_state=0)


@pytest.mark.parametrize("model", DEFAULTS + OTHERS, ids=repr)
def test_scikit_learns_checks_pass(model):
    assert failed_checks(model) == []


@pytest.mark.filterwarnings("ignore:.*feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
@pytest.mark.parametrize(
    "model", [m for m in DEFAULTS + OTHERS if hasattr(m, "transform")], ids=repr
)
def test_pandas_output_passes_scikit_learns_checks(model, check):
    check(name(model), model)


@pytest.mark.parametrize("model", DEFAULTS, ids=name)
def test_labels_are_predictions_by_decreasing_size_on_any_number_of_threads(model):
    X, _ = labelled_table("vehicle")
    found = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            fitted = with_groups(model, 3).fit(X[:, :6])
        found.append(fitted.labels_)
    np.testing.assert_array_equal(*found)
    np.testing.assert_array_equal(fitted.predict(X[:, :6]), fitted.labels_)
    assert np.all(np.diff(np.bincount(fitted.labels_)) <= 0)


@pytest.mark.parametrize("model", DEFAULTS, ids=name)
def test_too_many_groups_gives_both_numbers(model):
    X = np.repeat([[0.0, 1.0], [2.0, 5.0], [4.0, 0.0]], 20, axis=0)
    with pytest.raises(InputError, match=r"5 groups .* distinct rows is 3"):
        with_groups(model, 5).fit(X)


@pytest.mark.parametrize("model", DEFAULTS, ids=name)
def test_a_long_lazy_table_stays_lazy_and_gets_the_same_groups(model):
    X, truth = make_hidden_clusters(24_000, 2, mixing="none", shuffle=False, random_state=0)
    lazy = da.from_array(X, chunks=(9000, 2))
    model = with_groups(model, 3)
    if isinstance(model, KMedoids):
        X, truth, lazy = X[::8], truth[::8], lazy[::8]
    there = clone(model).fit(lazy)
    assert isinstance(there.labels_, da.Array)
    assert isinstance(there.predict(lazy), da.Array)
    np.testing.assert_array_equal(there.labels_.compute(), model.fit(X).labels_)
    assert adjusted_rand_score(truth, model.labels_) > 0.99
