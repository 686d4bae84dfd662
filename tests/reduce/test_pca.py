import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.stats import median_abs_deviation, zscore
from sklearn.decomposition import PCA
from support import labelled_table, reference

from tandemclust import CorrelationPCA, InputError, TandemClustering, load, save
from tandemclust.metrics import adjusted_rand_score
from tandemclust.scatter import Biweight

VEHICLE = labelled_table("vehicle")[0]
WIDE = np.random.default_rng(0).normal(size=(30, 200))


@pytest.mark.parametrize("X", [VEHICLE, WIDE], ids=["tall", "wide"])
@pytest.mark.parametrize("whiten", [False, True])
def test_pearson_equals_pca_of_standardised_columns(X, whiten):
    model, peer = CorrelationPCA(n_components=4, whiten=whiten), PCA(4, whiten=whiten)
    scores, expected = model.fit_transform(X), peer.fit_transform(zscore(X, ddof=1))
    np.testing.assert_allclose(np.abs(scores), np.abs(expected), atol=1e-9)
    np.testing.assert_allclose(model.explained_variance_ratio_, peer.explained_variance_ratio_)
    np.testing.assert_allclose(model.correlation_, np.corrcoef(X.T), atol=1e-12)
    assert (scores.mean(axis=0) >= np.median(scores, axis=0)).all()
    assert model.notes_ == []


@pytest.mark.parametrize("correlation", ["biweight(breakdown=0.2)", Biweight(0.2)])
def test_biweight_scores_come_from_medians_mads_and_the_biweight_matrix(correlation):
    X = VEHICLE[:, :6]
    expected = reference("biweight")["datasets"]["vehicle_first6"]["r_0.2"]["correlation"]
    model = CorrelationPCA(correlation, 2).fit(X)
    np.testing.assert_allclose(model.correlation_, expected, atol=1e-8)
    standardized = (X - np.median(X, axis=0)) / median_abs_deviation(X, scale="normal")
    by_hand, scores = standardized @ np.linalg.eigh(expected)[1][:, [-1, -2]], model.transform(X)
    np.testing.assert_allclose(np.abs(scores), np.abs(by_hand), atol=1e-6)
    assert (scores.mean(axis=0) >= np.median(scores, axis=0)).all()


@pytest.mark.parametrize("shape", [(200, 6), (7, 40)])
@pytest.mark.parametrize("count", [2, 6])
def test_kept_eigenvalues_are_accurate_on_a_nearly_collinear_table(shape, count):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], 6)) * np.logspace(0, -4, 6) @ rng.normal(size=(6, shape[1]))
    exact = np.linalg.svd(zscore(X, ddof=1), compute_uv=False)[:6] ** 2 / (len(X) - 1)
    model = CorrelationPCA(n_components=count).fit(X)
    np.testing.assert_allclose(model.explained_variance_, exact[:count], rtol=1e-10)
    np.testing.assert_allclose(model.eigenvalues_, exact, rtol=1e-4)


def test_breakdown_0_is_pearson():
    found = CorrelationPCA("biweight(breakdown=0)").fit_transform(VEHICLE)
    assert np.array_equal(found, CorrelationPCA().fit_transform(VEHICLE))


# Vehicle's eigenvalues start 9.43, 3.02, 1.90, 1.18, 0.91, and sum to 18.
@pytest.mark.parametrize(
    ("wanted", "cap", "count"),
    [
        (None, None, 18),
        (1, None, 1),
        (1.0, None, 18),
        (99, None, 18),
        (0.6, None, 2),
        (0.7, None, 3),
        ("kaiser", None, 4),
        ("kaiser", 3, 3),
    ],
)
def test_the_number_of_components(wanted, cap, count):
    model = CorrelationPCA(n_components=wanted, max_components=cap).fit(VEHICLE)
    assert model.transform(VEHICLE).shape[1] == model.n_components_ == count
    assert model.get_feature_names_out()[-1] == f"PC{count}"


@pytest.mark.parametrize("correlation", ["pearson", "biweight"])
@pytest.mark.parametrize("whiten", [False, True])
def test_a_constant_column_is_named_and_the_inverse_is_exact(correlation, whiten):
    table = pd.DataFrame(VEHICLE[:, :4] * [1e-8, 1, 1e4, 1e8], columns=list("abcd")).assign(same=2)
    model = CorrelationPCA(correlation, whiten=whiten).fit(table)
    assert model.notes_ == ["Constant, so left out: same."]
    np.testing.assert_allclose(model.inverse_transform(model.transform(table)), table, rtol=1e-9)


@pytest.mark.parametrize(
    "settings",
    [{"correlation": "mcd"}, {"n_components": 1.5}, {"n_components": "all"}, {"max_components": 0}],
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=f"^{next(iter(settings))} must be"):
        CorrelationPCA(**settings).fit(VEHICLE)


@pytest.mark.parametrize("correlation", ["pearson", "biweight(max_rows=300)"])
def test_dask_rows_give_the_same_lazy_scores(correlation):
    model = CorrelationPCA(correlation, 0.9, random_state=0)
    found = model.fit_transform(da.from_array(VEHICLE, chunks=(200, 18))).compute()
    np.testing.assert_allclose(found, model.fit_transform(VEHICLE), atol=1e-9)


def test_wild_cells_of_a_wide_table_do_not_take_a_group(tmp_path):
    rng = np.random.default_rng(0)
    groups = np.arange(24) % 3
    X = rng.normal(size=(3, 80))[groups] + rng.normal(0, 0.7, (24, 80))
    X[np.arange(24), rng.choice(80, 24)] += rng.uniform(20, 200, 24)
    model = TandemClustering(3, CorrelationPCA("biweight"), random_state=0).fit(X)
    assert adjusted_rand_score(groups, model.labels_) == 1
    assert model.n_components_ < len(X)
    save(model, tmp_path / "model.json")
    scores = load(tmp_path / "model.json").transform(X)
    np.testing.assert_allclose(scores, CorrelationPCA("biweight").fit_transform(X), atol=1e-9)
