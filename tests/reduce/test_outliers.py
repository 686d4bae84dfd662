import dask.array as da
import numpy as np
import pytest

from tandemclust.datasets import make_hidden_clusters
from tandemclust.reduce import ICSOutliers


@pytest.mark.parametrize(("shape", "level"), [((100, 25), 0.01), ((300, 4), 0.05)])
def test_clean_gaussian_rows_are_flagged_at_the_stated_rate(shape, level):
    rng, rates = np.random.default_rng(0), []
    for seed in range(30):
        model = ICSOutliers(level=level, n_simulations=30, random_state=seed)
        fitted = model.fit(rng.normal(size=shape)).outliers_
        new = model.predict_outliers(rng.normal(size=(1000, shape[1])))
        rates.append([fitted.mean(), new.mean()])
    np.testing.assert_allclose(np.mean(rates, axis=0), level, rtol=0.4)


@pytest.mark.parametrize("pair", [("cov", "cov4"), ("lcov", "cov"), ("rmcd", "cov")])
def test_scattered_outliers_are_found_in_any_units(pair):
    X, labels = make_hidden_clusters(400, 5, weights=[1], outlier_share=0.04, random_state=0)
    model = ICSOutliers(*pair, n_simulations=20, random_state=0)
    flagged = model.fit(X).outliers_
    assert flagged[labels < 0].all()
    assert flagged[labels == 0].mean() < 0.03
    assert np.array_equal(flagged, model.distances(X) > model.cutoff_)
    assert np.array_equal(flagged, model.fit(X * 1e6).outliers_)


@pytest.mark.parametrize("first", ["t", "rmcd"])
def test_a_wild_row_does_not_drag_the_others_over_the_cut_off(first):
    X = np.random.default_rng(0).normal(size=(200, 10))
    X[0] = 1e6
    flagged = ICSOutliers(first, "cov", n_simulations=10, random_state=0).fit(X).outliers_
    assert flagged[0]
    assert flagged.mean() < 0.05


def test_a_group_of_a_fifth_of_the_rows_is_not_flagged():
    X, _ = make_hidden_clusters(600, 6, weights=[0.8, 0.2], random_state=0)
    assert ICSOutliers(random_state=0).fit(X).outliers_.mean() < 0.02


def test_dask_rows_give_the_same_lazy_mask():
    X, _ = make_hidden_clusters(300, 4, outlier_share=0.03, random_state=0)
    model = ICSOutliers(n_simulations=10, random_state=0)
    lazy = model.fit(da.from_array(X, chunks=(100, 4))).outliers_
    assert np.array_equal(lazy.compute(), model.fit(X).outliers_)
