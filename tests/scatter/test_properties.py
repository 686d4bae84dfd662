"""What holds for every scatter."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from tandemclust import FitError, InputError
from tandemclust._core.parts import PARTS, resolve
from tandemclust.datasets import make_hidden_clusters

ALL = list(PARTS["scatter"])
EQUIVARIANT = [name for name in ALL if name != "biweight"]
X = make_hidden_clusters(300, 4, mixing="none", random_state=0)[0]


def make(name):
    scatter = resolve("scatter", name)
    return scatter.set_params(random_state=0) if "random_state" in scatter.get_params() else scatter


@pytest.mark.parametrize("name", [*EQUIVARIANT, "lcov(standardize=none)", "mcd(alpha=0.2)"])
@pytest.mark.parametrize("seed", range(2))
def test_affine_equivariance(name, seed):
    rng = np.random.default_rng(seed)
    mixing, shift = rng.normal(size=(4, 4)) * [1e-3, 1, 10, 1e4], rng.normal(size=4)
    plain, mixed = make(name).fit(X), make(name).fit(X @ mixing + shift)
    unmixing = np.linalg.inv(mixing)
    # Terms of determinant 1 follow the shape of the data but not their volume.
    factor = abs(np.linalg.det(mixing)) ** 0.5 if name == "lcov" else 1
    found = unmixing.T @ mixed.covariance_ @ unmixing * factor
    np.testing.assert_allclose(found, plain.covariance_, atol=1e-7)
    if hasattr(plain, "location_"):
        np.testing.assert_allclose((mixed.location_ - shift) @ unmixing, plain.location_, atol=1e-7)


@pytest.mark.parametrize("name", ["cov", "cov4", "covaxis", "ucov", "mcd", "rmcd", "biweight"])
def test_consistent_scatters_estimate_a_gaussian_covariance(name):
    covariance = np.array([[1, 0.6], [0.6, 1]])
    sample = np.random.default_rng(0).multivariate_normal([0, 0], covariance, 20_000)
    np.testing.assert_allclose(make(name).fit(sample).covariance_, covariance, atol=0.1)


@pytest.mark.parametrize("name", EQUIVARIANT)
def test_constant_and_copied_columns_are_named_and_change_nothing(name):
    table = pd.DataFrame(X, columns=list("abcd")).assign(same=7.0, copy=X[:, 0])
    fitted, plain = make(name).fit(table), make(name).fit(X).covariance_
    found = fitted.covariance_[:4, :4]
    np.testing.assert_allclose(found / found.trace(), plain / plain.trace(), atol=1e-8)
    assert fitted.notes_[0].endswith("same.")
    assert fitted.notes_[1].endswith("a, copy.")


@pytest.mark.parametrize("name", ["mcd", "rmcd", "t", "biweight"])
def test_robust_scatters_keep_their_precision_beside_a_wild_value(name):
    far, wild = X.copy(), X.copy()
    far[0, 2], wild[0, 2] = 1e3, 1e12
    expected = make(name).fit(far).covariance_
    np.testing.assert_allclose(make(name).fit(wild).covariance_, expected, atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [*ALL, *(f"{name}(max_rows=100)" for name in ("tcov", "lcov", "mcd", "biweight"))],
)
def test_dask_blocks_give_the_result_in_memory(name):
    lazy = make(name).fit(da.from_array(X, chunks=((40, 170, 90), 2)))
    np.testing.assert_allclose(lazy.covariance_, make(name).fit(X).covariance_, atol=1e-9)


@pytest.mark.parametrize("name", ["tcov", "lcov", "biweight"])
def test_a_sample_is_near_the_whole(name):
    tall = make_hidden_clusters(2000, 3, mixing="none", random_state=0)[0]
    whole = make(name).fit(tall).covariance_
    part = make(name).set_params(max_rows=1000).fit(tall).covariance_
    scale = np.sqrt(whole.diagonal())
    assert 0 < np.abs((part - whole) / np.outer(scale, scale)).max() < 0.2


@pytest.mark.parametrize("name", ["tcov", "lcov", "mcd", "t"])
def test_a_wide_table_is_refused_with_its_shape(name):
    with pytest.raises(FitError, match="10 rows and 30 columns"):
        make(name).fit(np.random.default_rng(0).normal(size=(10, 30)))


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("mcd(alpha=0.01)", "alpha"),
        ("mcd(starts=best)", "starts"),
        ("mcd(n_starts=0)", "n_starts"),
        ("tcov(beta=-1)", "beta"),
        ("tcov(beta=big)", "beta"),
        ("lcov(proportion=2)", "proportion"),
        ("lcov(standardize=trace)", "standardize"),
        ("t(df=0)", "df"),
        ("covw(cf=0)", "cf"),
        ("biweight(breakdown=0.6)", "breakdown"),
    ],
)
def test_a_bad_setting_is_named(name, setting):
    with pytest.raises(InputError, match=f"^{setting} must be"):
        make(name).fit(X)


@pytest.mark.parametrize("name", [*ALL, "mcd(0.75, starts=deterministic)", "biweight(0)"])
def test_scikit_learn_checks(name):
    check_estimator(resolve("scatter", name), on_skip=None)
