import numpy as np
import pytest
from scipy.optimize import minimize

from tandemclust import InputError, KMeansClustering, SparseKMeans, TandemClustering, load, save
from tandemclust.cluster.sparse import bounded_weights
from tandemclust.metrics import adjusted_rand_score


def papers_design(n_columns, shift):
    truth = np.arange(60) % 3
    X = np.random.default_rng(0).normal(size=(60, n_columns))
    X[:, :50] += shift * (truth[:, None] - 1)
    return X, truth


@pytest.mark.parametrize("bound", [1.1, 2, 10])
def test_the_weights_solve_their_convex_problem(bound):
    gains = np.random.default_rng(1).exponential(size=12)
    limits = [{"type": "ineq", "fun": f} for f in (lambda w: 1 - w @ w, lambda w: bound - w.sum())]
    best = minimize(
        lambda w: -w @ gains, np.full(12, 0.05), bounds=[(0, 1)] * 12, constraints=limits, tol=1e-10
    )
    np.testing.assert_allclose(bounded_weights(gains, bound), best.x, atol=1e-4)


def test_tied_columns_share_the_bound():
    np.testing.assert_allclose(
        bounded_weights(np.array([3.0, 3, 1, 3, 3]), 1), [0.25, 0.25, 0, 0.25, 0.25]
    )


def test_the_gap_statistic_finds_the_telling_columns_where_kmeans_errs():
    X, truth = papers_design(1000, 0.8)
    model = SparseKMeans(3, random_state=0).fit(X)
    plain = KMeansClustering(3, random_state=0).fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.9
    assert adjusted_rand_score(truth, plain.labels_) < 0.8
    assert model.weights_[:50] @ model.weights_[:50] > 0.9
    assert model.weights_.sum() <= model.bound_ + 1e-9


@pytest.mark.parametrize("bound", [0.5, np.nan, "wide"])
def test_a_bound_below_one_is_refused(bound):
    with pytest.raises(InputError, match="bound must be"):
        SparseKMeans(bound=bound).fit(papers_design(60, 1)[0])


def test_alone_or_in_a_recipe_it_is_saved_with_its_weights(tmp_path):
    X, truth = papers_design(400, 1.5)
    new = np.random.default_rng(2).normal(size=(200, 400))
    alone = SparseKMeans(3, bound=5, random_state=0).fit(X)
    recipe = TandemClustering(3, None, "sparse-kmeans(bound=5)", standardize=False, random_state=0)
    for model in (alone, recipe.fit(X)):
        save(model, tmp_path / "model.json")
        loaded = load(tmp_path / "model.json")
        assert adjusted_rand_score(truth, loaded.predict(X)) == 1
        assert adjusted_rand_score(alone.predict(new), loaded.predict(new)) == 1
