import numpy as np
import pytest

from tandemclust.datasets import make_hidden_clusters
from tandemclust.model.outlier_fitting import OUTLIER_RATE, fit_outlier_rule
from tandemclust.schema.columns import Column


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


def test_no_rating_or_category_is_far_out_but_a_measurement_beside_them_is():
    rng = np.random.default_rng(0)
    ratings = rng.choice([1, 2, 3, 4, 5], (2000, 3), p=[0.01, 0.01, 0.03, 0.15, 0.8])
    X = np.c_[rng.normal(size=2000), ratings, rng.random(2000) < 0.01, rng.geometric(0.8, 2000)]
    kinds = ["measurement", *["ordered"] * 3, "binary", "category"]
    rule = fit_outlier_rule(X, np.zeros(2000, int), (), [Column("", kind) for kind in kinds])
    assert rule.flag(X).sum() <= 3
    new = np.array([[9, 5, 5, 5, 0, 1], [0, 55, 5, 5, 0, 1], [0, 1, 1, 5, 1, 7], [np.nan] * 6])
    assert rule.flag(new).tolist() == [True, True, False, True]
    assert not rule.flag(np.array([[np.nan] * 5 + [1]]))[0]


def test_of_categories_alone_only_an_empty_row_is_flagged():
    rule = fit_outlier_rule(np.eye(2), np.arange(2), (), [Column("", "category")] * 2)
    assert rule.flag(np.array([[0, 0], [1, np.nan], [np.nan] * 2])).tolist() == [False, False, True]


def test_a_group_of_identical_rows_is_not_flagged_and_hides_no_error():
    X = np.r_[np.zeros((300, 3)), np.random.default_rng(0).normal(30, 2, (200, 3))]
    rule = rule_for(X, np.repeat([0, 1], [300, 200]))
    assert rule.flag(X).sum() <= 1
    assert rule.flag(np.array([[0, 0, 300.0], [30, 30, 3.0], [15, 15, 15]])).all()


def test_the_hole_of_a_ring_is_outside_it():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 1000)
    X = np.c_[np.cos(angles), np.sin(angles)] * rng.normal(10, 0.3, (1000, 1))
    rule = fit_outlier_rule(X, np.zeros(1000, int), bent=True)
    assert rule.flag(X).mean() < 0.005
    assert rule.flag(np.array([[0, 0.0], [5, 0], [0, 14]])).all()


@pytest.mark.parametrize("n_factors", [0, 3])
def test_a_wide_table_gets_no_square_matrix_and_keeps_the_rate(n_factors):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 250)) + rng.normal(size=(3000, n_factors)) @ rng.random(
        (n_factors, 250)
    )
    rule = rule_for(X[:1500], np.zeros(1500, int))
    assert rule.precisions.shape == (1, 250)
    assert rule.flag(X).mean() < 0.003
    assert rule.flag(X[:1] + 80 * np.eye(1, 250))[0]


@pytest.mark.parametrize("n_columns", [3, 500])
def test_many_small_groups_are_not_all_strays(n_columns):
    rng = np.random.default_rng(0)
    labels = np.r_[np.arange(5).repeat(6), 5 + np.arange(30).repeat(2)]
    X = rng.normal(size=(35, n_columns))[labels] + rng.normal(0, 0.2, (90, n_columns))
    assert rule_for(X, labels).flag(X).sum() <= 2
