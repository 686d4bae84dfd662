"""The default method on tables of categories, answers and measurements."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tandemclust import AutoTandem, load, save
from tandemclust.metrics import adjusted_rand_score
from tandemclust.mixture.em import run_batch
from tandemclust.mixture.items import Items
from tandemclust.mixture.traits import TraitFamily
from tandemclust.schema.columns import Column

WORDS = np.array([first + second for first in "kmpt" for second in "abcdefghijklmno"])


def fit(table, k="auto", **weights):
    return AutoTandem(k, use_categories=True, random_state=0).fit(table, **weights)


def frame(codes, numbers=None):
    return pd.DataFrame(WORDS[codes]).add_prefix("c").join(pd.DataFrame(numbers).add_prefix("m"))


def answers(rng, groups, n_items, n_levels, sure):
    """Each class's own answer with the probability `sure`, and else a guess."""
    typical = rng.integers(n_levels, size=(groups.max() + 1, n_items))[groups]
    guesses = rng.integers(n_levels, size=typical.shape)
    return np.where(rng.random(typical.shape) < sure, typical, guesses)


def trait_items(rng, n_rows, n_items, slope, n_traits=1):
    traits = rng.normal(size=(n_rows, n_traits))[:, np.arange(n_items) % n_traits]
    return rng.random(traits.shape) < expit(slope * (traits - rng.normal(0, 0.3, n_items)))


@pytest.fixture(scope="module")
def customers():
    """Three groups in categories and numbers, with missing cells and an even yes/no column."""
    rng, groups = np.random.default_rng(0), np.arange(240) % 3
    numbers = rng.normal(size=(240, 3)) + 1.5 * np.eye(3)[groups]
    table = frame(answers(rng, groups, 7, 4, 0.6), numbers)
    is_high = numbers[:, 0] > np.median(numbers[:, 0])
    return table.mask(rng.random(table.shape) < 0.1).assign(flag=WORDS[is_high * 1]), groups


def test_categories_and_numbers_together_beat_either_alone():
    rng, groups = np.random.default_rng(1), np.arange(600) % 2
    codes = np.where(rng.random((600, 4)) < 0.55, groups[:, None], rng.integers(3, size=(600, 4)))
    table = frame(codes, rng.normal(size=(600, 3)) + 1.3 * groups[:, None])
    both, *alone = (
        adjusted_rand_score(groups, fit(table.filter(regex=names), 2).labels_) for names in ".cm"
    )
    assert both > max(alone) + 0.08


def test_a_town_its_region_and_a_sex_do_not_outvote_the_groups():
    rng, groups = np.random.default_rng(2), np.arange(400) % 2
    town, sex = rng.integers(8, size=400), rng.integers(2, size=400)
    numbers = rng.normal(size=(400, 3)) + np.outer(groups, [5, 0, 0]) + np.outer(sex, [0, 2, 2])
    model = fit(frame(np.c_[town, town // 4, sex], numbers), 2)
    assert adjusted_rand_score(groups, model.labels_) > 0.9


def test_a_category_with_many_levels_widens_the_search_of_the_numbers_too():
    rng, groups = np.random.default_rng(3), np.arange(2300) % 2
    codes = 2 * rng.integers(25, size=2300) + groups
    model = fit(frame(codes[:, None], rng.normal(size=(2300, 3)) + 3 * groups[:, None]), 2)
    assert adjusted_rand_score(groups, model.labels_) > 0.99


@pytest.mark.parametrize(
    ("k", "n_items", "n_levels", "sure"), [(2, 8, 2, 0.6), (4, 16, 2, 0.6), (3, 10, 4, 0.5)]
)
def test_latent_classes_are_counted(k, n_items, n_levels, sure):
    groups = np.arange(600) % k
    model = fit(frame(answers(np.random.default_rng(k), groups, n_items, n_levels, sure)))
    assert (model.n_clusters_, model.grade_) == (k, "clear")
    assert "Separate classes fit" in model.result_.decision.verdict


def test_more_classes_than_the_ladder_has_rungs_are_found():
    groups = np.arange(700) % 14
    model = fit(frame(answers(np.random.default_rng(4), groups, 20, 4, 0.9)))
    assert adjusted_rand_score(groups, model.labels_) > 0.99


def test_a_response_style_does_not_split_a_class():
    rng, groups = np.random.default_rng(5), np.arange(500) % 2
    scores = np.outer(groups - 0.5, np.resize([2, -2], 12)) + 0.5 * rng.normal(size=(500, 1))
    ratings = np.clip(np.rint(3 + scores + 0.7 * rng.normal(size=scores.shape)), 1, 5)
    assert fit(ratings).n_clusters_ == 2


@pytest.mark.parametrize(("slope", "n_traits"), [(0, 1), (1.5, 1), (4, 1), (4, 2)])
def test_items_that_follow_traits_have_no_groups(slope, n_traits):
    items = trait_items(np.random.default_rng(6), 800, 20, slope, n_traits)
    assert fit(items * 1).grade_ == "none"


def test_the_trait_model_recovers_the_slope():
    rows = trait_items(np.random.default_rng(7), 2000, 12, slope=1.5) * 1.0
    items = Items.of(rows, [Column("", "binary")] * 12)
    family, totals = TraitFamily(items), rows.sum(axis=1, keepdims=True)
    start = family.start(totals - totals.mean())
    shares = run_batch(items.features(rows), start, family)[0].probabilities
    slopes = np.polyfit(family.nodes[:, 0], np.log(shares[:, 1::2] / shares[:, ::2]), 1)[0]
    assert slopes.mean() == pytest.approx(1.5, abs=0.08)


@pytest.mark.parametrize("k", [3, 5])
def test_spelling_order_and_units_change_nothing(customers, k):
    table, rng = customers[0], np.random.default_rng(8)
    words, numbers = table.filter(regex="^[cf]"), table.filter(regex="^m")
    changed = words.replace(dict(zip(WORDS, WORDS[::-1], strict=True))).join(7.3 * numbers + 11)
    rows = rng.permutation(len(table))
    labels = fit(changed.iloc[rows, rng.permutation(table.shape[1])], k).labels_
    np.testing.assert_array_equal(labels, fit(table, k).labels_[rows])


def test_whole_weights_are_repeated_rows(customers):
    table, weights = customers[0], np.random.default_rng(9).integers(1, 20, 240)
    repeated = fit(table.loc[table.index.repeat(weights)], 4).labels_
    np.testing.assert_array_equal(
        fit(table, 4, sample_weight=weights).labels_.repeat(weights), repeated
    )


def test_a_saved_model_places_rows_by_the_cells_that_they_have(customers, tmp_path):
    table, groups = customers
    model = fit(table, 3)
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    np.testing.assert_allclose(loaded.predict_proba(table), model.predict_proba(table))
    without_numbers = table.assign(m0=np.nan, m1=np.nan, m2=np.nan)
    assert adjusted_rand_score(groups, loaded.predict(without_numbers)) > 0.7
