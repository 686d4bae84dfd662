from types import SimpleNamespace

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import EmpiricalCovariance
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust import ICS, FitError, InputError
from tandemclust.datasets import make_hidden_clusters
from tandemclust.reduce import NoComponentsError, Selection

X = make_hidden_clusters(300, 5, mixing="none", random_state=0)[0]
PAIRS = {
    "COV-COV4": ("cov", "cov4"),
    "TCOV-COV": ("tcov(beta=2)", "cov"),
    "LCOV-COV": ("lcov(standardize=det)", "cov"),
    "TCOV-UCOV": ("tcov(beta=2)", "ucov"),
    "MCD-COV": None,
    "RMCD-COV": None,
}


def given(matrix):
    return SimpleNamespace(fit=lambda X: None, covariance_=np.array(matrix))


@pytest.mark.parametrize("table", REFERENCE_TABLES)
@pytest.mark.parametrize("pair", PAIRS)
def test_agrees_with_r(table, pair):
    expected = reference("ics")["datasets"][table]["pairs"][pair]
    model = ICS(*PAIRS[pair] or (given(expected["S1"]), "cov")).fit(labelled_table(table)[0])
    np.testing.assert_allclose(model.kurtosis_, expected["gen_kurtosis"], rtol=1e-8)
    error = np.abs(model.components_ - expected["W"]).max(axis=1)
    assert (error < 1e-7 * np.abs(expected["W"]).max(axis=1)).all()


@pytest.mark.parametrize(
    ("pair", "expected"),
    [(("cov", "cov4"), [0, 1, 2]), (("rmcd(starts=deterministic)", "cov"), [0, 1, 17])],
)
def test_the_selections_of_the_thesis_on_vehicle(pair, expected):
    model = ICS(*pair, "normality(level=0.01)", 3).fit(labelled_table("vehicle")[0])
    assert model.selected_.tolist() == expected


@pytest.mark.parametrize("pair", [("cov", "cov4"), ("tcov", "ucov"), ("mcd", "cov"), ("t", "scov")])
@pytest.mark.parametrize("change", ["mixing", "scales", "offset", "dependent"])
def test_scores_are_affine_invariant(pair, change):
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 5)))[0]
    changed = {
        "mixing": X @ (rotation * np.logspace(0, -8, 5)) @ rotation,
        "scales": X * np.logspace(-8, 8, 5),
        "offset": X + 1e9,
        "dependent": np.column_stack([X, X.sum(axis=1), np.ones(len(X))]),
    }[change]
    model = ICS(*pair, random_state=0)
    np.testing.assert_allclose(model.fit_transform(changed), model.fit_transform(X), atol=1e-4)


@pytest.mark.parametrize("pair", [("cov", "cov4"), ("lcov", "cov"), ("biweight", "mcd")])
def test_inverse_transform_is_exact(pair):
    table = np.column_stack([X, X[:, 0] - X[:, 1], np.full(len(X), 3.0)])
    whole = ICS(*pair, random_state=0).fit(table)
    scores = whole.transform(table)
    np.testing.assert_allclose(whole.inverse_transform(scores), table, atol=1e-9)
    part = ICS(*pair, n_components=2, random_state=0).fit(table)
    np.testing.assert_allclose(part.transform(table), scores[:, part.selected_], atol=1e-9)
    scores[:, np.setdiff1d(range(5), part.selected_)] = 0
    back = part.inverse_transform(part.transform(table))
    np.testing.assert_allclose(back, whole.inverse_transform(scores), atol=1e-9)


def test_a_count_alone_means_the_median_rule_and_outputs_are_named_after_their_components():
    iris = labelled_table("iris")[0]
    scores = ICS(n_components=2).set_output(transform="pandas").fit_transform(iris)
    assert list(scores.columns) == ["IC4", "IC1"]
    assert len(ICS(n_components=9).fit(iris).selected_) == 4


def test_scikit_learn_scatters_and_a_rule_of_ones_own_plug_in():
    rule = SimpleNamespace(select=lambda components: Selection([4, 1], {"why": "taste"}))
    model = ICS(EmpiricalCovariance(), "cov4", rule).fit(X)
    np.testing.assert_allclose(model.kurtosis_, ICS().fit(X).kurtosis_ * 300 / 299)
    assert (model.selected_.tolist(), model.diagnostics_) == ([4, 1], {"why": "taste"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scatter1": np.cov}, "is not a scatter"),
        ({"scatter2": given(np.eye(2))}, "5 x 5 matrix"),
        ({"select": 2}, "select must be a rule"),
        ({"select": SimpleNamespace(select=lambda _: Selection([1, 1]))}, "distinct numbers"),
        ({"n_components": 0.5}, "n_components must be a whole number"),
    ],
)
def test_bad_parts_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        ICS(**settings).fit(X)


def test_an_empty_selection_says_what_to_try():
    symmetric = np.vstack([X, -X])
    with pytest.raises(NoComponentsError, match=r"kept none of the 5 components.*Try the median"):
        ICS(select="normality").fit(symmetric)


@pytest.mark.parametrize("n_rows", [5, 20, 21])
def test_too_few_rows_are_refused(n_rows):
    with pytest.raises(FitError, match=f"{n_rows} rows and 20 columns. Reduce it with PCA"):
        ICS().fit(np.random.default_rng(0).normal(size=(n_rows, 20)))


def test_scatters_that_cannot_tell_directions_apart_say_why():
    table = pd.DataFrame(X, columns=list("abcde"), copy=True)
    table.loc[0, "c"] = 1e12
    with pytest.raises(FitError, match=r"no spread along c\."):
        ICS("mcd", "cov").fit(table)
    table[:200] = 1.0
    with pytest.raises(FitError, match=r"proportional.*tied in"):
        ICS("mcd", "cov").fit(table)


@pytest.mark.parametrize(
    "recipe",
    [("cov", "cov4", "normality"), ("t", "cov", "variance"), (EmpiricalCovariance(), "tcov")],
)
def test_dask_rows_give_the_same_fit_and_lazy_scores(recipe):
    lazy = da.from_array(X, chunks=(70, 3))
    model, expected = ICS(*recipe, n_components=2).fit(lazy), ICS(*recipe, n_components=2).fit(X)
    np.testing.assert_allclose(model.kurtosis_, expected.kurtosis_, rtol=1e-9)
    scores = model.transform(lazy)
    np.testing.assert_allclose(scores.compute(), expected.transform(X), atol=1e-9)
    back = expected.inverse_transform(expected.transform(X))
    np.testing.assert_allclose(model.inverse_transform(scores).compute(), back, atol=1e-9)


def test_the_weights_for_simulations_are_those_of_a_fit_up_to_sign():
    tables = np.random.default_rng(0).normal(size=(2, 60, 3))
    found = ICS("tcov", "cov").unsigned_weights(tables, ["a", "b", "c"])
    expected = [ICS("tcov", "cov").fit(X).weights_ for X in tables]
    np.testing.assert_allclose(np.abs(list(found)), np.abs(expected))
