import numpy as np
import pytest

from tandemclust import InputError
from tandemclust._core.linalg import orient
from tandemclust._core.whitening import whiten


@pytest.fixture
def X():
    return np.random.default_rng(0).gamma(2.0, size=(3000, 5))


def rotation(seed):
    return np.linalg.qr(np.random.default_rng(seed).normal(size=(5, 5)))[0]


CHANGES = {
    "plain": lambda X: X,
    "scales": lambda X: X * np.logspace(-8, 8, 5),
    "offset": lambda X: X + 1e9,
    "condition 1e10": lambda X: X @ rotation(1) * np.logspace(0, -10, 5) @ rotation(2),
    "constant": lambda X: np.c_[X, np.full(len(X), 0.1)],
    "copy": lambda X: np.c_[X, X[:, 0]],
    "total": lambda X: np.c_[X, X.sum(axis=1)],
    "total at an offset": lambda X: np.c_[X, X.sum(axis=1)] + 1e9,
    "total in float32": lambda X: np.c_[X, X.sum(axis=1)].astype(np.float32).astype(float),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("principal", [True, False])
def test_whitening_recovers_the_same_mahalanobis_distances(X, change, principal):
    centred = X - X.mean(axis=0)
    expected = np.einsum("ij,jk,ik->i", centred, np.linalg.inv(np.cov(X.T)), centred)
    changed = CHANGES[change](X)
    Z = whiten(changed, principal=principal).apply(changed)
    np.testing.assert_allclose(np.cov(Z.T), np.eye(5), atol=1e-5)
    np.testing.assert_allclose((Z**2).sum(axis=1), expected, rtol=1e-3)


@pytest.mark.parametrize("log_condition", [0, 2, 4, 6])
def test_the_quick_whitening_is_as_accurate(log_condition):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(40, 40)))[0]
    X = rng.normal(size=(200, 40)) * np.logspace(0, -log_condition, 40) @ axes
    quick = whiten(X, principal=False)
    np.testing.assert_allclose(np.cov(quick.apply(X).T), np.eye(40), atol=1e-9)
    np.testing.assert_allclose(quick.apply(X) @ quick.inverse + quick.location, X, atol=1e-9)
    assert np.log(quick.spread).sum() == pytest.approx(np.log(whiten(X).spread).sum())


@pytest.mark.parametrize("log_condition", [1, 4, 7])
def test_ill_conditioned_wide_data_keep_their_small_directions(log_condition):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20, 20)) * np.logspace(0, -log_condition, 20) @ rng.normal(size=(20, 90))
    whitening = whiten(X)
    exact = np.linalg.svd((X - X.mean(axis=0)) / X.std(axis=0), compute_uv=False)[:19]
    np.testing.assert_allclose(whitening.spread, exact / np.sqrt(20), rtol=1e-7)
    np.testing.assert_allclose(np.cov(whitening.apply(X).T), np.eye(19), atol=1e-7)


def test_wide_data_have_rank_n_minus_one_and_an_exact_inverse():
    X = np.random.default_rng(0).normal(size=(12, 40))
    whitening = whiten(X)
    assert whitening.rank == 11
    np.testing.assert_allclose(whitening.apply(X) @ whitening.inverse + whitening.location, X)


def test_dropped_directions_are_named(X):
    table = np.c_[X, np.ones(len(X)), X[:, 0] + X[:, 2]]
    assert whiten(table).dropped("abcdefg") == [
        "Constant, so left out: f.",
        "Linearly dependent, so one direction was left out: a, c, g.",
    ]


def test_a_table_of_constants_is_refused():
    with pytest.raises(InputError, match="constant"):
        whiten(np.full((10, 2), 0.3))


@pytest.mark.parametrize("n_rows", [6, 7, 40])
def test_oriented_scores_have_their_mean_above_their_median(n_rows):
    rng = np.random.default_rng(n_rows)
    X, components = rng.normal(size=(n_rows, 4)), rng.normal(size=(50, 4))
    scores = X @ orient(components, X, X.mean(axis=0)).T
    assert (scores.mean(axis=0) >= np.median(scores, axis=0)).all()
