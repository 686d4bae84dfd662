import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import gmean, norm, truncnorm, zscore

from tandemclust import InputError
from tandemclust.preprocessing.preparation import prepare
from tandemclust.preprocessing.sampling import bounded_sample
from tandemclust.preprocessing.steps import apply_steps, fit_indicators
from tandemclust.schema.columns import Column, Schema
from tandemclust.schema.dataset import Dataset


def prepared(X, *special, rows=None):
    """The first columns are the special ones, and the others are measurements."""
    plain = (Column(f"x{at}") for at in range(len(special), X.shape[1]))
    return prepare(Dataset(X, Schema((*special, *plain))), rows)


def codes(found):
    return [note.code for note in found.notes]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize(
    ("method", "formula"),
    [
        ("shares", lambda X: X / X.sum(axis=1, keepdims=True)),
        ("standardise", lambda X: zscore(X, axis=1)),
        ("log-ratio", lambda X: np.log(X / gmean(X, axis=1, keepdims=True))),
    ],
)
def test_row_scalings_follow_their_formulas_and_bear_missing_cells(method, formula, rng):
    X = rng.lognormal(np.arange(6) / 2, 0.05, (200, 6)) * rng.lognormal(size=(200, 1))
    found = prepared(X, rows=method)
    np.testing.assert_allclose(found.apply(X), formula(X), atol=1e-10)
    holed = X.copy()
    holed[:, 4] = np.nan
    scaled = found.apply(holed)
    assert np.isnan(scaled[:, 4]).all()
    assert np.nanmean(np.abs(scaled - formula(X))) < 0.05 * np.abs(formula(X)).mean()


def test_log_ratios_of_zeros_are_finite_below_the_rest_and_free_of_the_total(rng):
    X = rng.poisson([1, 5, 50], (300, 3)).astype(float)
    found = prepared(X, rows="log-ratio")
    ratios = found.apply(X) @ [1, 0, -1]
    assert ratios[X[:, 0] == 0].max() < ratios[X[:, 0] > 0].min()
    np.testing.assert_allclose(found.apply(7 * X), found.apply(X))
    assert np.isnan(found.apply(np.zeros((1, 3)))).all()


def test_negative_parts_and_unknown_scalings_are_refused_by_name(rng):
    with pytest.raises(InputError, match=r"Negative.*column x1"):
        prepared(rng.random((9, 3)) * [1, -1, 1], rows="shares")
    with pytest.raises(InputError, match="shares, standardise, log-ratio"):
        prepared(rng.random((9, 3)), rows="percent")


def test_only_parts_of_a_whole_are_said_to_be(rng):
    parts = np.round(100 * rng.dirichlet([2, 3, 4, 5], 100))
    assert codes(prepared(parts)) == ["constant-sum"]
    assert codes(prepared(rng.normal(1000, 1, (100, 4)))) == []
    assert codes(prepared(parts, rows="log-ratio")) == ["rows-scaled"]


def test_adjusting_for_a_category_equalises_its_means(rng):
    site = rng.integers(3, size=300)
    X = np.c_[site, rng.normal(size=(300, 2)) + 10 * site[:, None]]
    X[::7, 1] = np.nan
    found = prepared(X, Column("site", "category", ("a", "b", "c"), nuisance=True))
    adjusted = found.apply(X)
    assert found.names == ["x1", "x2"]
    for level in range(3):
        means = np.nanmean(adjusted[site == level], axis=0)
        np.testing.assert_allclose(means, np.nanmean(X[:, 1:], axis=0))
    np.testing.assert_array_equal(found.apply(np.array([[np.nan, 3, 4]])), [[3, 4]])


def test_a_nuisance_that_differs_in_every_row_is_refused(rng):
    with pytest.raises(InputError, match="id has 50 different values"):
        prepared(np.c_[:50, rng.random(50)], Column("id", "category", nuisance=True))


def test_adjusting_for_a_measurement_leaves_the_residuals_and_the_categories(rng):
    age = rng.uniform(20, 80, 200)
    X = np.c_[age, age > 50, 2 * age + rng.normal(size=200)]
    found = prepared(X, Column("age", nuisance=True), Column("retired", "binary"))
    residuals = X[:, 2] - np.polyval(np.polyfit(age, X[:, 2], 1), age)
    np.testing.assert_allclose(found.apply(X), np.c_[X[:, 1], residuals + X[:, 2].mean()])


def test_censored_cells_get_their_expectations_under_the_censored_likelihood(rng):
    true = rng.normal(0.5, 2, 500)
    cut = true > 1
    X = np.where(cut, np.nextafter(1, np.inf), true)[:, None]

    def loss(guess):
        return -norm.logpdf(true[~cut], *guess).sum() - cut.sum() * norm.logsf(1, *guess)

    mean, spread = minimize(loss, [0, 1], method="Nelder-Mead").x
    fitted = prepared(X, Column("a", above=(1.0,))).apply(X)[:, 0]
    expected = truncnorm.mean((1 - mean) / spread, np.inf, mean, spread)
    np.testing.assert_allclose(fitted[cut], expected, rtol=2e-3)
    np.testing.assert_array_equal(fitted[~cut], true[~cut])


def test_concentrations_below_a_limit_follow_their_row_and_stay_below_it(rng):
    true = np.exp(rng.normal(size=(600, 1)) + 0.3 * rng.normal(size=(600, 3)))
    cut = true[:, 0] < 0.8
    X = true.copy()
    X[cut, 0] = np.nextafter(0.8, -np.inf)
    found = prepared(X, Column("a", below=(0.8,)))
    assert np.corrcoef(found.apply(X)[cut, 0], true[cut, 0])[0, 1] > 0.75
    drawn = found.drawn(X, np.random.RandomState(0))[cut, 0]
    assert np.log(drawn).std() == pytest.approx(np.log(true[cut, 0]).std(), rel=0.2)
    contrary = found.apply(X[cut] * [1, 1e9, 1e9])[:, 0]
    for values in (found.apply(X)[cut, 0], drawn, contrary):
        assert ((values > 0) & (values < 0.8)).all()


@pytest.mark.parametrize("n_readings", [0, 1, 2])
def test_a_column_that_is_all_but_wholly_censored_stays_finite(n_readings, rng):
    X = rng.lognormal(size=(50, 2)) + 1
    X[n_readings:, 0] = np.nextafter(1, -np.inf)
    values = prepared(X, Column("a", below=(1.0,))).apply(X)[n_readings:, 0]
    assert ((values >= 0) & (values < 1)).all()


def test_a_category_is_filled_with_a_level_and_expands_to_indicators(rng):
    plan = Column("plan", "category", ("free", "basic", "pro"))
    X = np.c_[rng.choice(3, 100, p=[0.2, 0.1, 0.7]), rng.normal(size=100)]
    X[:30, 0] = np.nan
    found = prepared(X, plan)
    assert set(apply_steps(found.filling, X)[:30, 0]) == {2}
    assert set(found.drawn(X, np.random.RandomState(0))[:30, 0]) == {0, 1, 2}
    indicators = fit_indicators(X, found.columns)
    assert indicators.names(found.columns) == ["plan=free", "plan=basic", "plan=pro", "x1"]
    expanded = indicators.apply(np.array([[1, 5], [np.nan, 6]]))
    np.testing.assert_array_equal(expanded, [[0, 1, 0, 5], [np.nan, np.nan, np.nan, 6]])


@pytest.mark.parametrize("size", [50, 10_000])
def test_a_sample_under_whole_weights_is_that_of_the_repeated_rows(size, rng):
    X, weights = rng.normal(size=(100, 2)), rng.integers(5, size=100)
    repeated = bounded_sample(X.repeat(weights, axis=0), None, size, 3)
    np.testing.assert_array_equal(bounded_sample(X, weights * 1.0, size, 3), repeated)


def test_several_nuisances_leave_the_residuals_of_one_regression(rng):
    site = rng.integers(3, size=200)
    age = 10 * site + rng.uniform(20, 60, 200)
    y = 5 * site**2 + 0.3 * age + rng.normal(size=200)
    nuisances = Column("site", "category", nuisance=True), Column("age", nuisance=True)
    design = np.c_[np.eye(3)[site], age]
    residuals = y - design @ np.linalg.lstsq(design, y, rcond=None)[0]
    adjusted = prepared(X := np.c_[site, age, y], *nuisances).apply(X)
    np.testing.assert_allclose(adjusted[:, 0], residuals + y.mean(), atol=1e-4)
