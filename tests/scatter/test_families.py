"""What is particular to the pairwise, local, t and biweight scatters."""

import tracemalloc
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from tandemclust import FitError
from tandemclust.datasets import make_hidden_clusters
from tandemclust.scatter import Biweight, Cov, CovAxis, LCov, StudentT, TCov
from tandemclust.scatter.biweight import repair_correlation


def gaussian(*shape):
    return np.random.default_rng(0).normal(size=shape)


def test_covaxis_ignores_a_row_at_the_mean():
    X = np.vstack([np.eye(2), -np.eye(2), [0, 0]])
    np.testing.assert_allclose(CovAxis().fit(X).covariance_, 0.4 * np.eye(2), atol=1e-12)


def test_tcov_counts_its_effective_pairs():
    X = gaussian(600, 3)
    distances = pdist(X, "mahalanobis") ** 2
    shares = np.exp(-distances) * distances
    fitted = TCov().fit(X)
    assert fitted.beta_ == 2
    assert fitted.effective_pairs_ == pytest.approx(shares.sum() ** 2 / (shares**2).sum())


def test_tcov_says_when_its_weight_collapses_and_avoids_it_by_default():
    X = gaussian(400, 60)
    with pytest.warns(UserWarning, match="too few for 60 columns. Try beta='auto'"):
        assert TCov(beta=2).fit(X).notes_
    adapted = TCov().fit(X)
    assert adapted.effective_pairs_ > 600
    assert np.linalg.cond(adapted.covariance_) < 30


def test_tcov_is_not_lost_in_the_rounding_of_repeated_rows():
    X = np.repeat(gaussian(150, 80), 2, axis=0)
    with pytest.raises(FitError, match="0 pairs of distinct rows"):
        TCov(beta=2).fit(X)
    assert np.linalg.cond(TCov().fit(X).covariance_) < 1e3


@pytest.mark.parametrize("standardize", ["unit", "det", "none"])
def test_lcov_copes_with_singular_neighbourhoods(standardize):
    X = gaussian(300, 3)
    X[:, 2] = X[:, 2] > 0
    X[:40] = X[0]
    fitted = LCov(standardize=standardize).fit(X)
    assert "neighbourhoods were singular" in fitted.notes_[0]
    assert np.linalg.cond(fitted.covariance_) < 30


def test_lcov_widens_neighbourhoods_that_are_too_small():
    X = gaussian(100, 20)
    fitted = LCov().fit(X)
    assert "from 10 to 21 rows" in fitted.notes_[0]
    assert np.array_equal(fitted.covariance_, LCov(0.21).fit(X).covariance_)


def test_the_t_scatter_names_the_column_on_which_it_collapses():
    table = pd.DataFrame(gaussian(300, 3), columns=["a", "b", "rain"])
    table.loc[10:, "rain"] = 0
    with pytest.raises(FitError, match=r"tied in rain\."):
        StudentT(1).fit(table)


def test_biweight_tends_to_pearson():
    X = np.exp(gaussian(200, 3) @ gaussian(3, 3))
    np.testing.assert_allclose(Biweight(0).fit(X).covariance_, np.cov(X.T))
    np.testing.assert_allclose(Biweight(1e-6).fit(X).correlation_, np.corrcoef(X.T), atol=1e-3)


def test_biweight_resists_outliers_and_follows_rescaled_columns():
    X = gaussian(500, 2) @ np.linalg.cholesky([[1, 0.8], [0.8, 1]]).T
    X[:100] += [20, -20]
    found = Biweight().fit(X).correlation_[0, 1]
    assert found == pytest.approx(0.8, abs=0.06)
    assert Biweight().fit(X * [1e-8, -1e8] + [0, 1e9]).correlation_[0, 1] == pytest.approx(-found)


@pytest.mark.parametrize("dry_share", [0.5, 0.7, 0.97])
@pytest.mark.parametrize("breakdown", [0.2, 0.5])
def test_biweight_with_mad_0_still_measures_the_correlation(dry_share, breakdown):
    wetness = gaussian(1000, 3) @ [[1, 1], [0.3, 0], [0, 0.3]]
    rain = np.maximum(wetness - np.quantile(wetness, dry_share + 0.001, axis=0), 0)
    fitted = Biweight(breakdown).fit(pd.DataFrame(rain, columns=["north", "south"]))
    assert fitted.correlation_[0, 1] == pytest.approx(np.corrcoef(rain.T)[0, 1], abs=0.3)
    np.testing.assert_allclose(fitted.scale_, rain.mean(axis=0) * np.sqrt(np.pi / 2))
    assert fitted.notes_[0].endswith("north, south.")


def test_biweight_on_copied_and_constant_columns():
    x = gaussian(100)
    found = Biweight().fit(np.column_stack([x, -2 * x, np.ones(100)])).correlation_
    np.testing.assert_allclose(found, [[1, -1, 0], [-1, 1, 0], [0, 0, 1]], atol=1e-8)


def test_an_indefinite_biweight_matrix_is_repaired():
    fitted = Biweight().fit(np.exp(gaussian(30, 20)))
    assert "repaired" in fitted.notes_[0]
    assert np.linalg.eigvalsh(fitted.correlation_)[0] > 0
    assert np.array_equal(fitted.correlation_.diagonal(), np.ones(20))
    assert repair_correlation(fitted.correlation_)[0] is fitted.correlation_


def test_the_repair_moves_no_correlation_further_than_the_negative_eigenvalue():
    X, _ = make_hidden_clusters(150, 4, random_state=0)
    pairwise = np.eye(4)
    for pair in combinations(range(4), 2):
        pairwise[np.ix_(pair, pair)] = Biweight().fit(X[:, pair]).correlation_
    moved = np.abs(Biweight().fit(X).correlation_ - pairwise).max()
    assert 0 < moved < -np.linalg.eigvalsh(pairwise)[0]


def test_biweight_refuses_too_many_columns():
    with pytest.raises(FitError, match="1000 columns at most, but the table has 5000"):
        Biweight().fit(gaussian(5, 5000))


def test_a_wide_tables_covariance_is_exact_and_is_held_once():
    X = gaussian(20, 600)
    tracemalloc.start()
    found = Cov().fit(X).covariance_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(found, np.cov(X.T), atol=1e-12)
    assert np.array_equal(found, found.T)
    assert peak < 1.5 * found.nbytes
