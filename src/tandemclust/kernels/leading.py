"""Leading principal components of a dense or CSR table, in time linear in its columns."""

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from tandemclust._core.linalg import reciprocal, scale_from, squared_norms
from tandemclust._core.typing import Array, Rows
from tandemclust.preprocessing.wide import UnitRows

_MOST_COMPONENTS = 50
# The rank is capped at this many loadings in all, which keeps a model file small.
_MOST_LOADINGS = 200_000
# The singular value at this place, or the median one if that comes first, is taken for noise.
_NOISE_PLACE = 60
# Up to this many rows or columns, their matrix of products is quicker than iterating.
_EXACT_SIZE = 400


def leading_components(values: Rows, rng: np.random.RandomState) -> tuple[Array, Array, int]:
    """The loadings, the scores, and how many of them stand out from the noise.

    The values must be of about unit size. They need not be centred, so sparse ones stay sparse.
    """
    n_rows, n_columns = values.shape
    size = min(n_rows - 1, n_columns)
    count = min(size, _NOISE_PLACE + 1)
    matrix = values.astype(np.float32, copy=False)
    matrix = sparse.csr_array(matrix) if sparse.issparse(matrix) else matrix
    basis = _leading_span(matrix, count, rng)
    across = (matrix.T @ basis).astype(np.float64)
    variances, rotation = np.linalg.eigh(across.T @ across)
    singular = np.sqrt(np.maximum(variances[::-1], 0))
    # Beyond the precision of the products there is only rounding.
    kept = min(int(np.count_nonzero(singular > 1e-3 * singular[0])), _MOST_COMPONENTS)
    loadings = across @ (rotation[:, ::-1][:, :kept] / singular[:kept])
    loadings = loadings.astype(np.float32)
    scores = (matrix @ loadings).astype(np.float64)
    # The edge of Marchenko and Pastur's law, from the middle of it.
    edge = singular[min(size // 2, count - 1)] * (1 + np.sqrt(size / max(n_rows, n_columns)))
    rank = min(int(np.count_nonzero(singular > 1.05 * edge)), kept, _MOST_LOADINGS // n_columns)
    return loadings, scores - scores.mean(axis=0), rank


def spreads(values: Rows) -> Array:
    """The columns' standard deviations, exactly 0 for a constant one."""
    mean = values.mean(axis=0)
    if sparse.issparse(values):
        absent = values.shape[0] - np.bincount(values.indices, minlength=len(mean))
        deviations = values.data - mean[values.indices]
        squares = np.bincount(values.indices, deviations**2, len(mean)) + absent * mean**2
    else:
        squares = squared_norms((values - mean).T)
    return scale_from(mean, squares / values.shape[0])


def take_columns(values: Rows, columns: Array) -> Rows:
    """The columns at these increasing positions, without a copy if they are all."""
    if len(columns) == values.shape[1]:
        return values
    return values[:, columns] if sparse.issparse(values) else values.take(columns, axis=1)


def normalised_rows(values: Rows) -> Rows:
    """Rows at unit length, and centred unless that would fill in their zeros."""
    if sparse.issparse(values):
        lengths = np.sqrt((values * values).sum(axis=1))
        return sparse.csr_array(values * reciprocal(lengths)[:, None])
    return UnitRows(centred=True).apply(values)


def _leading_span(matrix: Rows, count: int, rng: np.random.RandomState) -> Array:
    """An orthonormal basis of about the leading scores of the centred columns."""
    n_rows = matrix.shape[0]
    if n_rows <= _EXACT_SIZE:
        products = matrix @ matrix.T
        products = products.toarray() if sparse.issparse(products) else products
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        basis = eigh(products, driver="evd")[1][:, -count:]
        return basis - basis.mean(axis=0)
    basis = rng.standard_normal((n_rows, count)).astype(np.float32)
    for _ in range(4):
        basis = matrix @ (matrix.T @ (basis - basis.mean(axis=0)))
        basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
    return basis - basis.mean(axis=0)
