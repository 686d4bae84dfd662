"""LatentClass, FAMD and the subspace methods on tables with words."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone

import tandemclust
from tandemclust import FAMD, FactorialKMeans, LatentClass, ReducedKMeans, TandemClustering
from tandemclust.metrics import adjusted_rand_score

COLOURS = np.array(["red", "green", "blue"])


def customers(n_rows=400, missing=0.0):
    rng = np.random.default_rng(0)
    classes = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2])
    table = pd.DataFrame(
        {
            f"pick{j}": COLOURS[
                (j + classes + (rng.random(n_rows) < 0.1) * rng.integers(1, 3, n_rows)) % 3
            ]
            for j in range(4)
        }
    )
    table["member"] = np.where(rng.random(n_rows) < 0.1 + 0.4 * classes, "yes", "no")
    table["spend"] = rng.normal(50 + 3 * classes)
    return table.mask(rng.random(table.shape) < missing), classes


def famd_matrix(table):
    levels = pd.get_dummies(table.drop(columns="spend")).astype(float)
    spend = (table["spend"] - table["spend"].mean()) / table["spend"].std(ddof=0)
    return np.c_[(levels - levels.mean()) / np.sqrt(levels.mean()), spend]


@pytest.mark.parametrize("n_rows", [400, 12])
def test_famd_is_the_pca_of_the_weighted_indicators(n_rows):
    table = customers(n_rows)[0]
    left, spread, _ = np.linalg.svd(famd_matrix(table), full_matrices=False)
    famd = FAMD(3)
    scores = famd.fit_transform(table)
    np.testing.assert_allclose(famd.eigenvalues_, spread[spread > 1e-6] ** 2 / n_rows)
    np.testing.assert_allclose(np.abs(scores), np.abs(left * spread)[:, :3], atol=1e-8)
    np.testing.assert_allclose(famd.transform(table[table.columns[::-1]]), scores)
    assert list(famd.contributions_.index) == list(table.columns)
    np.testing.assert_allclose(famd.contributions_.sum(), 1)


def test_famd_of_categories_is_the_correspondence_analysis_of_their_indicators():
    table = customers()[0].drop(columns="spend")
    shares = pd.get_dummies(table).to_numpy(float) / table.size
    expected = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    spread = np.linalg.svd((shares - expected) / np.sqrt(expected), compute_uv=False)
    np.testing.assert_allclose(FAMD().fit(table).eigenvalues_, spread[:9] ** 2)


def test_latent_classes_and_their_item_probabilities_are_recovered():
    table, classes = customers(1500, missing=0.1)
    fits = [LatentClass(k, n_init=4, tol=1e-6, random_state=0).fit(table) for k in (1, 2, 3, 4)]
    model = max(fits, key=lambda fit: fit.bic_)
    assert model is fits[2]
    assert adjusted_rand_score(classes, model.labels_) > 0.95
    assert model.n_parameters_ == 2 + 3 * (4 * 2 + 1 + 2)
    assert model.log_likelihood_ == pytest.approx(model.score(table) * len(table))
    members = model.item_probabilities_.loc[("member", "yes")]
    np.testing.assert_allclose(members, [0.1, 0.5, 0.9], atol=0.05)
    np.testing.assert_allclose(model.means_.loc["spend"], [50, 53, 56], atol=0.15)
    np.testing.assert_allclose(model.variances_.loc["spend"], 1, atol=0.2)


def test_a_declared_count_is_poisson_however_few_its_values():
    X = np.random.default_rng(0).poisson([0.5, 1.0], (200, 2))
    model = LatentClass(1, column_types={0: "count", 1: "category"}).fit(X)
    assert model.means_.loc["x0", 0] == pytest.approx(X[:, 0].mean())
    assert set(model.item_probabilities_.index.get_level_values("column")) == {"x1"}


@pytest.mark.parametrize("kind", [ReducedKMeans, FactorialKMeans])
def test_subspace_kmeans_works_on_the_matrix_of_famd(kind):
    table, classes = customers()
    mixed = kind(3, random_state=0).fit(table)
    plain = kind(3, standardize=False, random_state=0).fit(famd_matrix(table))
    assert mixed.inertia_ == pytest.approx(plain.inertia_ * 399 / 400)
    assert mixed.notes_ == []
    if kind is ReducedKMeans:
        assert adjusted_rand_score(classes, mixed.labels_) > 0.95


MODELS = [LatentClass(3, n_init=4, random_state=0), FAMD(), ReducedKMeans(3, random_state=0)]


def answer(model, table):
    return model.transform(table) if hasattr(model, "transform") else model.predict_proba(table)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_an_unseen_level_counts_as_missing_and_is_reported(model):
    table = customers()[0]
    model = clone(model).fit(table)
    with pytest.warns(UserWarning, match="purple"):
        unseen = answer(model, table.head(2).assign(pick0=["purple", "red"]))
    np.testing.assert_allclose(unseen, answer(model, table.head(2).assign(pick0=[None, "red"])))


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_dask_frame_and_a_saved_model_give_the_same_answers(model, tmp_path):
    table = customers(missing=0.05)[0].set_axis(np.arange(400) * 2)
    here, lazy = clone(model).fit(table), dd.from_pandas(table, npartitions=2)
    there = answer(clone(model).fit(lazy), lazy).compute()
    assert there.index.equals(table.index)
    np.testing.assert_allclose(there, answer(here, table), atol=1e-6)
    tandemclust.save(here, tmp_path / "model.json")
    loaded = tandemclust.load(tmp_path / "model.json")
    np.testing.assert_array_equal(answer(loaded, table), answer(here, table))


@pytest.mark.parametrize(
    "parts", [("famd", "kmeans"), (None, "latent-class"), (None, "reduced-kmeans")]
)
def test_recipes_reach_them_by_name(parts):
    table, classes = customers(missing=0.02)
    model = TandemClustering(3, *parts, random_state=0).fit(table)
    assert adjusted_rand_score(classes, model.labels_) > 0.9
    np.testing.assert_array_equal(model.predict(table), model.labels_)


def test_an_unseen_number_among_answers_is_reported():
    model = LatentClass(2, n_init=2, random_state=0).fit(np.arange(60).reshape(20, 3) % 4)
    with pytest.warns(UserWarning, match="missing in: x1"):
        model.predict([[0, 7, 1]])


def test_one_wild_reading_leaves_the_likelihood_exact():
    X = np.r_[1e12, np.random.default_rng(0).normal(size=200)][:, None]
    model = LatentClass(2, random_state=0).fit(X)
    laws = stats.norm(model.means_.to_numpy(), np.sqrt(model.variances_.to_numpy()))
    assert model.log_likelihood_ == pytest.approx(np.log(laws.pdf(X) @ model.weights_).sum())


def test_classes_are_found_among_far_more_items_than_rows():
    rng, classes = np.random.default_rng(0), np.arange(90) % 3
    X = rng.random((90, 1500)) < rng.uniform(0.3, 0.7, (3, 1500))[classes]
    assert adjusted_rand_score(classes, LatentClass(3, random_state=0).fit_predict(X)) == 1
