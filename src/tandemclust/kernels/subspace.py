"""The updates of Reduced and Factorial k-means, for Lloyd's iteration."""

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.kernels.lloyd import group_means

_SPARE_AXES = 4


def reduced_means(n_axes: int, sums: Array, squares: Array) -> tuple[Array, Array]:
    """The group means, projected on the `n_axes` directions in which they differ most."""
    if n_axes >= min(sums.shape[1:]) - 1:
        return group_means(sums, squares)
    # The k x k product has the between-group eigenvalues, and is smaller than the p x p one.
    weights = np.maximum(sums[..., -1:], 1.0) ** -0.5
    root = sums[..., :-1] * weights
    values, vectors = np.linalg.eigh(root @ root.mT)
    leading = vectors[..., -n_axes:]
    return weights * leading @ (leading.mT @ root), squares - values[:, -n_axes:].sum(axis=1)


def factorial_means(
    totals: Array, turn: Array, n_axes: int, sums: Array, squares: Array
) -> tuple[Array, Array]:
    """`totals` and `turn` are the eigenvalues and eigenvectors of the cross-products."""
    weights = np.maximum(sums[..., -1:], 1.0) ** -0.5
    root = sums[..., :-1] * weights @ turn
    basis = _likely_span(totals, root, n_axes)
    inside = root @ basis
    values, vectors = np.linalg.eigh(basis.mT * totals @ basis - inside.mT @ inside)
    least = vectors[..., :n_axes]
    return weights * inside @ least @ (basis @ least).mT @ turn.T, values[:, :n_axes].sum(axis=1)


def _likely_span(totals: Array, root: Array, n_axes: int) -> Array:
    """A few orthonormal columns that all but hold the least eigenvectors of T - R'R.

    Each is (T - λ)⁻¹ R' c, with λ between 0 and the `n_axes`-th of the totals. So the axes of the
    least totals are taken whole, and of the others, what the two ends of that range give.
    """
    n_starts, n_groups, size = root.shape
    n_whole = n_axes + _SPARE_AXES
    if size < 1.5 * (n_whole + 2 * n_groups):
        return np.eye(size)
    others, tails = totals[n_whole:], root[..., n_whole:]
    beyond = others - totals[n_axes - 1] + 1e-15 * totals[-1]
    basis = np.zeros((n_starts, size, n_whole + 2 * n_groups))
    basis[:, :n_whole, :n_whole] = np.eye(n_whole)
    ends = np.concatenate([tails / (beyond + totals[n_axes - 1]), tails / beyond], axis=1)
    basis[:, n_whole:, n_whole:] = np.linalg.qr(ends.mT)[0]
    return basis
