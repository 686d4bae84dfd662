import dask.array as da
import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust import FitError
from tandemclust.datasets import make_hidden_clusters
from tandemclust.mixture.density import Mixture
from tandemclust.mixture.em import Family, e_step, run_em
from tandemclust.mixture.structures import STRUCTURES

# mclust's M-steps for these stop short of the maximum, so its values are floors.
FLOORS = ("EVE", "VVE")


def stored(table, name):
    return reference("mixtures")["datasets"][table]["models"][name]


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("table", REFERENCE_TABLES)
def test_m_step_and_parameter_count_match_mclust(table, name):
    X, classes = labelled_table(table)
    mixture = run_em(X, classes, Family(STRUCTURES[name], 0.0), max_iter=1).mixture
    complete = mixture.log_joint(X)[np.arange(len(X)), classes].sum()
    expected = stored(table, name)["one_m_step_from_labels"]
    if name in FLOORS:
        assert complete > expected["complete_loglik"] - 1e-4
    else:
        assert complete == pytest.approx(expected["complete_loglik"], abs=1e-5)
        assert mixture.log_density(X).sum() == pytest.approx(expected["loglik"], abs=1e-3)
    k, p = mixture.means.shape
    assert k * (p + 1) - 1 + STRUCTURES[name].n_parameters(k, p) == stored(table, name)["df"]


@pytest.mark.parametrize(("table", "best"), [("iris", -220.983), ("vehicle", -42793.32)])
def test_common_axes_reach_the_value_of_pairwise_rotations(table, best):
    X, classes = labelled_table(table)
    mixture = run_em(X, classes, Family(STRUCTURES["VVE"], 0.0), max_iter=1).mixture
    assert mixture.log_joint(X)[np.arange(len(X)), classes].sum() > best - 0.01


@pytest.mark.parametrize("name", [name for name in STRUCTURES if name != "VVE"])
@pytest.mark.parametrize("table", REFERENCE_TABLES)
def test_em_from_the_classes_converges_where_mclust_does(table, name):
    expected = (stored(table, name).get("true_label_start_tight") or {}).get("loglik")
    if expected is None:
        pytest.skip("mclust has no fit")
    X, classes = labelled_table(table)
    fit = run_em(X, classes, Family(STRUCTURES[name], 0.0), max_iter=5000, tol=1e-10)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize(
    "extra", [{}, {"df": 8.0, "estimate_df": True, "noise_log_density": -6.0}], ids=["plain", "t"]
)
def test_likelihood_never_falls_and_is_that_of_the_parameters(name, extra):
    X, _ = labelled_table("iris")
    family = Family(STRUCTURES[name], 0.0, **extra)
    fits = [run_em(X, np.arange(len(X)) // 38 - 1, family, max_iter=1)]
    for _ in range(12):
        fits.append(run_em(X, fits[-1], family, max_iter=1))
    assert np.diff([fit.log_likelihood for fit in fits]).min() > -1e-8
    assert fits[-1].log_likelihood == pytest.approx(fits[-1].mixture.log_density(X).sum())


@pytest.mark.parametrize("df", [None, 4.0])
@pytest.mark.parametrize("form", ["diagonal", "tied", "full"])
@pytest.mark.parametrize("p", [3, 77])
def test_densities_and_sums_match_direct_formulas(p, form, df):
    rng = np.random.default_rng(p)
    roots = rng.normal(size=(2, p, 2 * p))
    full = roots @ roots.mT / p
    covariances = {"diagonal": full.diagonal(axis1=1, axis2=2), "tied": full[:1], "full": full}
    means = 1e6 + 3 * rng.normal(size=(2, p))
    mixture = Mixture(np.array([0.3, 0.7]), means, covariances[form], df)
    X = means[np.arange(500) % 2] + rng.normal(size=(500, p))
    laws = [
        stats.multivariate_t(mean, shape, df) if df else stats.multivariate_normal(mean, shape)
        for mean, shape in zip(means, mixture.full_covariances(), strict=True)
    ]
    joint = np.log(mixture.weights) + np.column_stack([law.logpdf(X) for law in laws])
    np.testing.assert_allclose(mixture.log_density(X), logsumexp(joint, axis=1), rtol=1e-8)

    weights = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    if df:
        weights *= (df + p) / (df + mixture.squared_distances(X))
    centred = X - mixture.centre
    products = np.array([(centred.T * own) @ centred for own in weights.T])
    np.testing.assert_allclose(e_step(X, mixture, "full").products, products, atol=1e-5)


def test_degrees_of_freedom_are_recovered():
    X, labels = make_hidden_clusters(5000, 4, noise="t", random_state=0)
    fit = run_em(X, labels, Family(STRUCTURES["EEE"], df=30.0, estimate_df=True), tol=1e-7)
    assert fit.mixture.df == pytest.approx(5, abs=0.6)


@pytest.mark.parametrize("name", ["VVI", "EEE", "VVE"])
def test_dask_blocks_give_the_same_fit(name):
    X, classes = labelled_table("iris")
    here, there = (
        run_em(rows, classes, Family(STRUCTURES[name]), max_iter=4)
        for rows in (X, da.from_array(X, chunks=(40, 4)))
    )
    np.testing.assert_allclose(there.mixture.covariances, here.mixture.covariances, atol=1e-10)


@pytest.mark.parametrize("name", ["VVI", "EVI", "EVV", "VVV"])
def test_a_group_that_is_constant_in_a_column_counts_as_collapsed(name):
    X, classes = labelled_table("iris")
    X[classes == 0, 1] = 3.0
    with pytest.raises(FitError, match="collapsed"):
        run_em(X, classes, Family(STRUCTURES[name]))
    allowed = run_em(X, classes, Family(STRUCTURES[name], 1e-3, stop_at_floor=False))
    assert np.isfinite(allowed.log_likelihood)
