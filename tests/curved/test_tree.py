from itertools import combinations

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, single
from shapes import CURVED_GROUPS, rings
from sklearn.metrics import adjusted_rand_score

from tandemclust.kernels.graph import neighbour_graph
from tandemclust.kernels.merging import density_links, merged_modes
from tandemclust.kernels.tree import genie_hierarchy, spanning_tree


def merged(rows):
    graph = neighbour_graph(rows, 15)
    return merged_modes(rows, graph, density_links(graph))


@pytest.mark.parametrize("n_columns", [2, 8])
def test_the_tree_has_the_heights_and_groups_of_single_linkage(n_columns):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, n_columns)) + np.repeat(rng.normal(0, 40, (5, n_columns)), 60, 0)
    edges, lengths = spanning_tree(np.vstack([rows, rows[:9]]))
    expected = single(np.vstack([rows, rows[:9]]))
    np.testing.assert_allclose(lengths, expected[:, 2], atol=1e-5)
    labels = genie_hierarchy(edges, lengths, 1.0).cut(8)
    assert adjusted_rand_score(labels, fcluster(expected, 8, "maxclust")) == 1


@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.6])
def test_genie_follows_its_definition(threshold):
    edges, lengths = spanning_tree(np.random.default_rng(1).standard_t(3, (50, 2)))
    hierarchy, labels = genie_hierarchy(edges, lengths, threshold), np.arange(50)
    for n_groups in range(49, 1, -1):
        sizes = np.unique(labels, return_counts=True)[1]
        gini = sum(abs(a - b) for a, b in combinations(sizes, 2)) / (n_groups * 50)
        allowed = [labels[edge] for edge in edges if labels[edge[0]] != labels[edge[1]]]
        if gini > threshold + 1e-12:
            allowed = [pair for pair in allowed if np.bincount(labels)[pair].min() == sizes.min()]
        labels[labels == allowed[0][0]] = allowed[0][1]
        assert adjusted_rand_score(labels, hierarchy.cut(n_groups)) == 1


@pytest.mark.parametrize("shape", CURVED_GROUPS)
def test_merged_modes_follow_curved_groups(shape):
    rows, groups = shape(np.random.default_rng(2))
    assert adjusted_rand_score(groups, merged(rows).cut(groups.max() + 1)) > 0.98


def test_noise_does_not_join_two_rings():
    rng = np.random.default_rng(3)
    rows, groups = rings(rng, 1200)
    labels = merged(np.vstack([rows, rng.uniform(-2.5, 2.5, (200, 2))])).cut(2)
    assert adjusted_rand_score(groups, labels[:1200]) > 0.98


def test_parts_that_nothing_links_merge_with_their_nearest():
    centres = np.repeat([0.0, 100, 1000, 1100], 40)[:, None]
    labels = merged(centres + np.random.default_rng(4).normal(size=(160, 2))).cut(2)
    assert adjusted_rand_score(centres[:, 0] > 500, labels) == 1
