import numpy as np
import pytest

from tandemclust.datasets import make_hidden_clusters
from tandemclust.model.outlier_fitting import OUTLIER_RATE, fit_outlier_rule


def rule_for(X, labels):
    return fit_outlier_rule(X, labels)


@pytest.mark.parametrize(
    ("n", "p", "weights"),
    [(600, 6, (8, 2)), (100, 25, (1,)), (100, 25, (8, 2)), (50, 120, (1, 1)), (20, 2, (1, 1))],
)
def test_gaussian_groups_are_flagged_at_no_more_than_the_rate(n, p, weights):
    fitted, new, holed = [], [], []
    for seed in range(12):
        X, labels = make_hidden_clusters(
            n + 1000, p, weights=weights, unequal_covariances=True, random_state=seed
        )
        rule = rule_for(X[:n], labels[:n])
        fitted += [rule.flag(X[:n])]
        new += [rule.flag(X[n:])]
        X[:, 0] = np.nan
        holed += [rule.flag(X[n:])]
    for flags in (fitted, new, holed):
        expected = OUTLIER_RATE * np.size(flags)
        assert np.sum(flags) <= expected + 3 * np.sqrt(expected)


def test_scattered_outliers_do_not_hide_each_other():
    X, truth = make_hidden_clusters(600, 6, outlier_share=0.08, random_state=0)
    flags = rule_for(X, np.maximum(truth, 0)).flag(X)
    without_them = rule_for(X[truth >= 0], truth[truth >= 0]).flag(X)
    assert flags[truth < 0].sum() >= max(without_them[truth < 0].sum() - 1, 45)
    assert flags[truth >= 0].sum() <= 2


@pytest.mark.parametrize("n_columns", [12, 30])
def test_heavy_tails_widen_the_cutoff_and_scattered_outliers_still_show(n_columns):
    X, truth = make_hidden_clusters(1000, n_columns, noise="t", outlier_share=0.05, random_state=0)
    flags = rule_for(X, np.where(truth < 0, np.arange(len(X)) % 3, truth)).flag(X)
    assert flags[truth >= 0].mean() < 0.02
    assert flags[truth < 0].mean() > 0.95


def test_a_stray_with_a_group_to_itself_is_still_flagged():
    X, labels = make_hidden_clusters(300, 4, random_state=0)
    X[0], labels[0] = 1e6, 3
    flags = rule_for(X, labels).flag(X)
    assert flags[0]
    assert flags.sum() <= 3


@pytest.mark.parametrize("share", [0.0, 0.1, 0.3])
def test_a_column_of_mostly_zeros_does_not_make_outliers_of_the_rest(share):
    X, labels = make_hidden_clusters(600, 5, random_state=0)
    X = np.column_stack([X, np.random.default_rng(0).random(600) < share])
    assert rule_for(X, labels).flag(X).mean() < 0.01
