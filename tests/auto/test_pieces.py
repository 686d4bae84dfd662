import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from tandemclust.auto.gaps import dip_score
from tandemclust.auto.rounding import rounding_steps, spikes

from tandemclust.auto.choice import agreements
from tandemclust.kernels.scattered import scattered_rows
from tandemclust.preprocessing.logs import choose_logs


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_agreements_are_adjusted_rand_indices(rng):
    labelings = list(rng.integers(3, size=(4, 50)))
    expected = [[adjusted_rand_score(a, b) for b in labelings] for a in labelings]
    np.testing.assert_allclose(agreements(labelings), expected, atol=1e-9)


@pytest.mark.parametrize("population", ["standard_normal", "random", "lognormal", "exponential"])
@pytest.mark.parametrize("ends", [(0.25, 0.75), (0.4, 0.97)])
def test_one_population_has_no_dip_however_many_rows(rng, population, ends):
    values = getattr(rng, population)(size=200_000)
    low, high = np.quantile(values, ends)
    assert dip_score((values - low) / (high - low)) < 1


def test_the_dip_grows_with_the_root_of_the_rows(rng):
    small, large = (dip_score(np.arange(n) % 2 + rng.normal(size=n) / 5) for n in (2000, 32_000))
    assert small > 5
    assert large / small == pytest.approx(4, rel=0.15)


def test_rounding_steps(rng):
    values = rng.uniform(10, 99, 500)
    X = np.c_[values, values.round(2), (values / 5).round() * 5, values.round() / 7, values + 1e9]
    X[0, 1] = 1e6
    steps = np.median(rounding_steps(X), axis=0)
    assert steps[1:4] == pytest.approx([0.01, 5, 1 / 7])
    assert steps[0] == steps[4] == 0


def test_spikes_are_zeros_and_flags_but_not_ratings(rng):
    rating = rng.choice([1, 2, 3, 4, 5], 500, p=[0.7, 0.05, 0.05, 0.05, 0.15])
    zeros = (rng.random(500) > 0.7) * rng.lognormal(size=500)
    X = np.c_[zeros, rng.random(500) > 0.2, rating, rng.normal(size=500).round(1)]
    np.testing.assert_array_equal(spikes(X), [0, 1, np.nan, np.nan])


def test_logs_are_plain_logarithms_with_the_stated_slopes(rng):
    X = np.c_[rng.lognormal(size=300), rng.normal(size=300), rng.lognormal(size=300) - 5]
    logs = choose_logs(X)
    assert list(logs.columns) == [0, 2]
    np.testing.assert_allclose(logs.apply(X)[:, 0], np.log(X[:, 0] / X[:, 0].min()))
    new = np.r_[X, X - 20]
    differences = (logs.apply(new + 1e-7) - logs.apply(new)) / 1e-7
    np.testing.assert_allclose(logs.slopes(new), differences, rtol=1e-4)


def test_lone_rows_are_scattered_but_a_distant_group_stays(rng):
    X = rng.normal(size=(1000, 5))
    X[:15, 0] += 15
    X[15:20] = 12 * np.eye(5) * [-1, 1, 1, 1, 1]
    scattered = scattered_rows(X)
    assert scattered[15:20].all()
    assert scattered[:15].sum() <= 3
    assert scattered[20:].mean() < 0.01
