import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from tandemclust.kernels.graph import neighbour_graph, spectral_coordinates


@pytest.mark.parametrize("n_columns", [2, 12])
def test_neighbours_are_the_nearest_other_rows(n_columns):
    rows = np.random.default_rng(0).normal(size=(400, n_columns)) + 1e6
    distances = cdist(rows, rows) + np.diag(np.full(400, np.inf))
    graph = neighbour_graph(rows, 7)
    np.testing.assert_array_equal(graph.neighbours, np.argsort(distances, axis=1)[:, :7])
    np.testing.assert_allclose(graph.distances, np.sort(distances, axis=1)[:, :7], rtol=1e-6)


@pytest.mark.parametrize("n_columns", [2, 12])
def test_a_row_among_its_copies_is_not_its_own_neighbour(n_columns):
    graph = neighbour_graph(np.repeat(np.eye(n_columns)[:2], 20, axis=0), 5)
    assert (graph.neighbours != np.arange(40)[:, None]).all()
    assert (graph.neighbours // 20 == np.arange(40)[:, None] // 20).all()


@pytest.mark.parametrize("n_rows", [60, 600])
def test_spectral_coordinates_solve_the_eigenproblem_of_a_graph_in_parts(n_rows):
    rows = np.random.default_rng(1).normal(size=(n_rows, 3)) + 50 * (np.arange(n_rows) % 3)[:, None]
    links = neighbour_graph(rows).links()
    values, vectors = spectral_coordinates(links, 6)
    degrees = links.sum(axis=1)
    expected = eigh(links.toarray(), np.diag(degrees), eigvals_only=True)[::-1][:6]
    np.testing.assert_allclose(values, expected, atol=1e-7)
    np.testing.assert_allclose(links @ vectors / degrees[:, None], vectors * values, atol=1e-3)
    np.testing.assert_allclose(vectors.T * degrees @ vectors / degrees.sum(), np.eye(6), atol=1e-4)
