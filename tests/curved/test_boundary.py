import numpy as np
import pytest
from shapes import CURVED_GROUPS, ONE_POPULATION, arc, helix, ring, sheet

from tandemclust.auto.boundary import Landscape


@pytest.mark.parametrize("shape", CURVED_GROUPS)
def test_curved_groups_have_a_valley_and_their_parts_have_none(shape):
    rows, groups = shape(np.random.default_rng(0))
    landscape = Landscape(rows)
    own, finer = (landscape.valleys(groups.max() + more).depths for more in (1, 2))
    assert own.min() > 3 > finer.min()
    assert not landscape.is_bridged(groups)


@pytest.mark.parametrize("shape", ONE_POPULATION)
def test_the_best_cut_of_one_curved_population_is_seldom_deep(shape):
    tables = (shape(np.random.default_rng(seed))[0] for seed in range(80))
    depths = [Landscape(rows).valleys(2).depths[0] for rows in tables]
    assert np.mean(np.array(depths) >= 2.5) <= 0.05


@pytest.mark.parametrize("shape", [ring, arc, helix, sheet])
def test_a_straight_cut_through_a_bend_is_bridged(shape):
    rows, _ = shape(np.random.default_rng(1))
    assert Landscape(rows).is_bridged((rows[:, 0] > 0).astype(int))


@pytest.mark.parametrize("n_columns", [1, 2, 3, 20])
@pytest.mark.parametrize("distance", [3, 4, 6])
def test_touching_gaussian_groups_are_not_bridged(n_columns, distance):
    for seed in range(5):
        rows = np.random.default_rng(seed).normal(size=(400, n_columns))
        rows[:150, 0] += distance
        assert not Landscape(rows).is_bridged((rows[:, 0] > distance / 2).astype(int))


def test_thin_groups_side_by_side_are_not_bridged():
    rng = np.random.default_rng(2)
    groups = np.arange(300) % 7
    rows = np.c_[groups / 7 + rng.normal(0, 0.014, 300), rng.uniform(size=300)]
    assert not Landscape(rows).is_bridged(groups)


def test_a_ring_in_many_short_pieces_is_bridged_but_blobs_in_a_circle_are_not():
    rng = np.random.default_rng(3)
    groups = np.arange(1200) % 12
    for jitter, is_bridged in ((0.5, True), (0.0, False)):
        angles = (groups + rng.uniform(-jitter, jitter, 1200)) * np.pi / 6
        rows = np.c_[np.cos(angles), np.sin(angles)] + rng.normal(0, 0.1, (1200, 2))
        sectors = np.rint(np.arctan2(rows[:, 1], rows[:, 0]) * 6 / np.pi).astype(int) % 12
        assert Landscape(rows).is_bridged(sectors) == is_bridged


def test_a_dense_group_does_not_hide_the_valley_beside_a_sparse_one():
    rng = np.random.default_rng(4)
    dense, sparse = rng.uniform(size=(1500, 2)), rng.uniform(size=(150, 2))
    assert Landscape(np.r_[dense, sparse + np.array([1.12, 0])]).valleys(2).depths[0] > 3
    assert Landscape(np.r_[dense, sparse + np.array([1.0, 0])]).valleys(2).depths[0] < 2.5


def test_the_lower_and_upper_turn_of_a_helix_are_bridged():
    rows, _ = helix(np.random.default_rng(5))
    assert Landscape(rows).is_bridged((rows[:, 2] > np.pi / 2).astype(int))
