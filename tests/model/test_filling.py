import numpy as np
import pytest
from scipy.stats import multivariate_normal

from tandemclust import InputError, TandemClustering
from tandemclust.datasets import make_hidden_clusters
from tandemclust.preprocessing.conditioning import condition
from tandemclust.preprocessing.filling import fit_filling


def with_missing(X, share=0.02):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def error(filled, X, holed):
    return np.sqrt(np.mean(((filled - X) / X.std(axis=0))[np.isnan(holed)] ** 2))


def test_conditioning_matches_the_partitioned_covariance_formulas():
    rng = np.random.default_rng(0)
    root, mean = rng.normal(size=(5, 9)), rng.normal(size=5)
    covariance, block = root @ root.T, with_missing(rng.normal(size=(300, 5)), 0.3)
    block[np.isnan(block).all(axis=1), 0] = 1.0
    uncertainty = np.zeros((5, 5))
    found = condition(block, mean, np.linalg.inv(covariance), with_uncertainty=True)
    for i, row in enumerate(block):
        lost, seen = np.isnan(row), ~np.isnan(row)
        known, cross = covariance[np.ix_(seen, seen)], covariance[np.ix_(seen, lost)]
        slopes = np.linalg.solve(known, cross)
        np.testing.assert_allclose(found.filled[i, lost], mean[lost] + (row - mean)[seen] @ slopes)
        np.testing.assert_array_equal(found.filled[i, seen], row[seen])
        expected = multivariate_normal(mean[seen], known).logpdf(row[seen])
        assert found.log_density[i] == pytest.approx(expected)
        left = covariance[np.ix_(lost, lost)] - cross.T @ slopes
        uncertainty[np.ix_(lost, lost)] += left
    np.testing.assert_allclose(found.uncertainty, uncertainty)


@pytest.mark.parametrize("shape", [(600, 10), (500, 60), (20, 50), (30, 300)])
def test_filling_uses_the_correlations_at_any_shape(shape):
    X, _ = make_hidden_clusters(*shape, random_state=0)
    holed = with_missing(X)
    assert error(fit_filling(holed).apply(holed), X, holed) < 0.15


def test_a_total_and_a_constant_are_filled_exactly_whatever_the_units():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X = np.column_stack([X, X.sum(axis=1), np.full(200, 0.1)]) * [1e-8, 1, 1e8, 1, 1]
    new = X[:3].copy()
    new[[0, 1, 2], [0, 3, 4]] = np.nan
    np.testing.assert_allclose(fit_filling(X).apply(new), X[:3], rtol=1e-5)


def test_gross_errors_do_not_spoil_the_other_rows():
    X, _ = make_hidden_clusters(600, 6, random_state=0)
    holed = with_missing(X)
    spoilt = holed.copy()
    spoilt[0], spoilt[[1, 2, 3], [0, 2, 4]] = 1e6, 1e3
    clean, robust = (error(fit_filling(t).apply(holed), X, holed) for t in (holed, spoilt))
    assert robust < 1.3 * clean


def test_a_complete_block_is_returned_as_it_is_and_an_empty_row_gets_the_mean():
    X, _ = make_hidden_clusters(100, 4, random_state=0)
    filling = fit_filling(X)
    assert filling.apply(X) is X
    np.testing.assert_allclose(filling.apply(np.full((1, 4), np.nan))[0], X.mean(axis=0))


def test_an_empty_column_is_named():
    with pytest.raises(InputError, match="x1"):
        TandemClustering().fit(np.column_stack([np.arange(5.0), np.full(5, np.nan)]))


@pytest.mark.parametrize("n_columns", [2, 450])
def test_drawn_cells_keep_the_covariance(n_columns):
    rng = np.random.default_rng(0)
    X = np.sqrt(0.6) * rng.normal(size=(3000, 1)) + np.sqrt(0.4) * rng.normal(
        size=(3000, n_columns)
    )
    X[::2, 1] = np.nan
    drawn = fit_filling(X).drawn(X, np.random.RandomState(0))
    np.testing.assert_allclose(np.cov(drawn[:, :2].T), [[1, 0.6], [0.6, 1]], atol=0.08)
