import dask.array as da
import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support import REFERENCE_TABLES, labelled_table, reference

from tandemclust import FitError
from tandemclust.datasets import make_hidden_clusters
from tandemclust.mixture.density import Mixture
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.em import estimate, run_batch, run_em
from tandemclust.mixture.monomials import Monomials
from tandemclust.mixture.shrinkage import Shrunk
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

    responsibilities = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
    weights = responsibilities * ((df + p) / (df + mixture.squared_distances(X)) if df else 1)
    expected = [
        np.cov(X.T, aweights=own, bias=True) * own.sum() / count
        for own, count in zip(weights.T, responsibilities.sum(axis=0), strict=True)
    ]
    refined = estimate(X, mixture, Family(STRUCTURES["VVV"], 0.0, df=df))
    np.testing.assert_allclose(refined.covariances, expected, atol=1e-7)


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


FAMILIES = {
    **{name: Family(structure) for name, structure in STRUCTURES.items()},
    "t with noise": Family(STRUCTURES["VVV"], df=8.0, estimate_df=True, noise_log_density=-6.0),
    **{
        f"shrunk {form}": Family(Shrunk(form, floor), 0.0, stop_at_floor=False, df=10.0)
        for form, floor in [
            ("diagonal", np.full(4, 1e-3)),
            ("tied", 1e-3 * np.eye(4)),
            ("full", 1e-3 * np.eye(4)),
        ]
    },
}


def iris_starts():
    X, classes = labelled_table("iris")
    rng = np.random.default_rng(0)
    spoilt = [
        np.where(rng.random(150) < share, rng.integers(-1, 3, 150), classes)
        for share in (0, 0.2, 0.5)
    ]
    return X, np.array(spoilt)


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_weighted_batch_equals_single_runs_on_repeated_rows(family):
    X, starts = iris_starts()
    weights = np.random.default_rng(1).integers(0, 4, starts.shape)
    fits = run_batch(X, starts, family, weights=weights, max_iter=25, tol=1e-3)
    for index, (start, times) in enumerate(zip(starts, weights, strict=True)):
        alone = run_em(X.repeat(times, axis=0), start.repeat(times), family, max_iter=25, tol=1e-3)
        assert fits.n_iter[index] == alone.n_iter
        assert fits.log_likelihoods[index] == pytest.approx(alone.log_likelihood, abs=1e-3)
        np.testing.assert_allclose(fits.mixtures.means[index], alone.mixture.means, atol=1e-4)
        np.testing.assert_allclose(fits.log_densities[index], fits[index].log_density(X), atol=1e-8)
        np.testing.assert_array_equal(fits.labels[index], fits[index].labels(X))
    np.testing.assert_allclose(fits.mixtures.log_density(X), fits.log_densities, atol=1e-8)


@pytest.mark.parametrize("floor", [0.0, 1e-10])
def test_a_start_that_collapses_does_not_stop_the_others(floor):
    X, starts = iris_starts()
    starts[0], starts[2] = np.arange(150) % 2, np.minimum(np.arange(150), 2)
    family = Family(STRUCTURES["VVV"], floor)
    fits = run_batch(X, starts, family)
    assert fits.failed.tolist() == [True, False, True]
    assert fits.log_likelihoods[1] == pytest.approx(run_em(X, starts[1], family).log_likelihood)
    assert fits.log_likelihoods.argmax() == 1
    with pytest.raises(FitError, match="lost all its rows"):
        fits[0]


@pytest.mark.parametrize("name", ["VVI", "EEE", "VVV"])
def test_single_precision_is_close_on_centred_rows(name):
    X, starts = iris_starts()
    double, single = (
        run_batch(Monomials(X, X.mean(axis=0), dtype), starts, Family(STRUCTURES[name]), max_iter=3)
        for dtype in (np.float64, np.float32)
    )
    assert single.responsibilities.dtype == np.float32
    np.testing.assert_allclose(single.log_likelihoods, double.log_likelihoods, atol=0.05)


@pytest.mark.parametrize("name", ["EEE", "VVV"])
def test_weights_count_alike_in_memory_and_in_dask_blocks(name):
    X, starts = iris_starts()
    weights, family = np.arange(150.0) % 3, Family(STRUCTURES[name])
    here = run_em(X, starts[0], family, weights=weights)
    there = run_em(
        da.from_array(X, chunks=(80, 4)), starts[0], family, weights=da.from_array(weights, 50)
    )
    assert there.log_likelihood == pytest.approx(here.log_likelihood)
