import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from tandemclust.auto import policy, screening
from tandemclust.auto.choice import agreements, distinct_labelings
from tandemclust.auto.jitter import find_ties
from tandemclust.auto.replicates import blocks, independent_visits, one_of_each_replicate
from tandemclust.auto.valley import Space, line_valleys, tally, valley_depths
from tandemclust.auto.view import choose_logs
from tandemclust.kernels.bisection import bisections
from tandemclust.kernels.scattered import scattered_rows


def dip_score(positions):
    return valley_depths(tally(positions))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_agreements_are_adjusted_rand_indices(rng):
    labelings = rng.integers(3, size=(4, 50))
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


def test_starts_that_differ_only_in_a_small_group_are_distinct():
    labels = np.repeat([0, 1, 2], [600, 390, 10])
    renamed, other = (labels + 1) % 3, np.repeat([2, 0, 1], [10, 590, 400])
    assert adjusted_rand_score(labels, other) > policy.SAME_START
    assert list(distinct_labelings(np.array([labels, renamed, other]), 0.9)[1]) == [0, 0, 1]


def test_labels_that_were_fitted_to_noise_show_no_valley(rng):
    rows, labels = rng.normal(size=(100, 80)), np.arange(100) % 2
    fitted = rows @ np.linalg.lstsq(rows, labels - 0.5)[0]
    assert adjusted_rand_score(labels, fitted > 0) > 0.7
    assert line_valleys(Space(rows, np.ones(80)), labels).depths[0] < 0


def test_steps_follow_the_unit(rng):
    values = rng.uniform(10, 30, 500)
    X = np.c_[values + 1e9, values.round(1), (values / 2).round() * 2 + 273.15, values.round() / 7]
    assert find_ties(X).steps == pytest.approx([0, 0.1, 2, 1 / 7])


def test_spikes_are_zeros_and_flags_but_not_ratings(rng):
    rating = rng.choice([1, 2, 3, 4, 5], 500, p=[0.7, 0.05, 0.05, 0.05, 0.15])
    zeros = (rng.random(500) > 0.7) * rng.lognormal(size=500)
    X = np.c_[zeros, rng.random(500) > 0.2, rating, rng.normal(size=500).round(1)]
    np.testing.assert_array_equal(find_ties(X).spikes, [0, 1, np.nan, np.nan])


def test_logs_do_not_depend_on_the_unit_and_have_the_stated_slopes(rng):
    X = np.c_[rng.lognormal(size=300), -rng.lognormal(size=300), rng.integers(5, size=300)]
    logs, other = (choose_logs(each, find_ties(each)) for each in (X, 1.8 * X - 40))
    assert list(logs.columns) == [0]
    np.testing.assert_allclose(logs.apply(X)[:, 0], other.apply(1.8 * X - 40)[:, 0], atol=1e-9)
    new = np.r_[X, X - 20]
    differences = (logs.apply(new + 1e-7) - logs.apply(new)) / 1e-7
    np.testing.assert_allclose(logs.slopes(new), differences, rtol=1e-4)


def test_a_rounded_ratio_is_fixed_by_its_parts_but_a_close_relative_is_not(rng):
    weight, height = rng.lognormal(4, 0.3, 300).round(1), rng.lognormal(5, 0.1, 300).round()
    related = weight * rng.lognormal(0, 0.03, 300)
    X = np.c_[weight, height, (1e4 * weight / height**2).round(2), related]
    fixed = screening.fixed_by_others(X, np.ones(4, bool))
    assert fixed.sum() == 1
    assert not fixed[3]


def test_a_block_has_no_near_misses(rng):
    X = np.r_[np.zeros((50, 3)), rng.lognormal(size=(100, 3))]
    np.testing.assert_array_equal(blocks(X) >= 0, np.arange(150) < 50)
    assert (blocks(np.maximum(rng.normal(size=(400, 3)), 0)) < 0).all()


def test_one_of_each_triplicate_is_kept(rng):
    samples = rng.normal(size=(60, 6))
    kept = one_of_each_replicate(samples.repeat(3, axis=0) + 0.05 * rng.normal(size=(180, 6)))
    np.testing.assert_array_equal(kept.reshape(60, 3).sum(axis=1), 1)
    assert one_of_each_replicate(rng.normal(size=(180, 6))).all()


@pytest.mark.parametrize(("spread", "least", "most"), [(10, 1, 1), (0, 4, 8)])
def test_a_subject_counts_as_its_rows_are_worth(rng, spread, least, most):
    subjects = np.arange(400) // 8
    rows = spread * rng.normal(size=(50, 3))[subjects] + rng.normal(size=(400, 3))
    kept = np.bincount(subjects[independent_visits(rows, subjects)])
    assert least <= kept.min() <= kept.max() <= most


def test_bisection_sees_each_part_at_its_own_scale(rng):
    truth = np.arange(300) % 3
    rows = rng.normal(size=(300, 2)) * np.array([0.01, 0.01, 50])[truth, None]
    _, labels, *_ = bisections(rows + np.array([0, 0.2, 1000])[truth, None], least=5)
    assert adjusted_rand_score(truth, labels) == 1


def test_lone_rows_are_scattered_but_a_distant_group_stays(rng):
    X = rng.normal(size=(1000, 5))
    X[:15, 0] += 15
    X[15:20] = 12 * np.eye(5) * [-1, 1, 1, 1, 1]
    scattered = scattered_rows(X)
    assert scattered[15:20].all()
    assert scattered[:15].sum() <= 3
    assert scattered[20:].mean() < 0.01
