"""Rows as the terms that a Gaussian's distances and sums are linear in: 1, x and xx'."""

from functools import cache, cached_property
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from tandemclust._core.typing import Array

# How covariances and scatter sums are stored: as (k, p), (1, p, p) or (k, p, p).
Form = Literal["diagonal", "tied", "full"]
# Above this many columns it pays to skip the zero half of a triangular matrix.
_BAND = 24
_MOST_PAIR_CELLS = 1 << 22
# Up to this many numbers, one product for all components beats a loop over them.
_SMALL_CELLS = 1 << 16
_NEGLIGIBLE = 1e-12


class Monomials:
    """Rows in memory about a `centre`, prepared once for any number of EM runs.

    Without a centre, the rows are taken to lie about the origin. float32 is quicker, and accurate
    enough if they are also whitened.
    """

    def __init__(
        self, block: Array, centre: Array | None = None, dtype: DTypeLike = np.float64
    ) -> None:
        self.centre = np.zeros(block.shape[1]) if centre is None else centre
        self.columns = as_columns(block, self.centre, dtype)

    def __len__(self) -> int:
        return self.columns.shape[1]

    @cached_property
    def squares(self) -> Array:
        """The squared cells, (p, n)."""
        return self.columns[:-1] ** 2

    @cached_property
    def pairs(self) -> Array:
        """The upper triangle of each row's xx', (p (p + 1) / 2, n)."""
        first, second = np.divmod(_triangle(len(self.centre))[0], len(self.centre))
        columns = np.ascontiguousarray(self.columns)
        pairs = columns[first]
        pairs *= columns[second]
        return pairs

    def squared_distances(self, means: Array, roots: Array) -> Array:
        """|root (x - mean)|², (..., k, n). Roots are upper triangular, or stored as diagonals."""
        offsets = means - self.centre
        if roots.ndim == means.ndim:
            quadratic = stacked_product(roots**2, self.squares)
        elif self._pairs_pay(roots.size // roots.shape[-1] ** 2):
            cells, doubling, _ = _triangle(len(self.centre))
            precisions = (roots.mT @ roots).reshape(*roots.shape[:-2], -1)
            quadratic = stacked_product(precisions[..., cells] * doubling, self.pairs)
        elif roots.shape[-3] == 1:
            quadratic = _squared_lengths(roots, self.columns[:-1])
        else:
            maps = np.concatenate([roots, roots @ -offsets[..., None]], axis=-1)
            return _squared_lengths(maps, self.columns)
        distances = self.linear_terms(means, roots)
        distances += quadratic
        return np.maximum(distances, 0.0, out=distances)

    def linear_terms(self, means: Array, roots: Array) -> Array:
        """The squared distances less their term in xx'."""
        offsets = means - self.centre
        if roots.ndim == means.ndim:
            slopes = offsets * roots**2
        elif roots.shape[-3] == 1:
            slopes = offsets @ roots[..., 0, :, :].mT @ roots[..., 0, :, :]
        else:
            slopes = (offsets[..., None, :] @ roots.mT @ roots)[..., 0, :]
        terms = np.concatenate([-2 * slopes, np.vecdot(slopes, offsets)[..., None]], axis=-1)
        return stacked_product(terms, self.columns)

    def sums(self, weights: Array) -> Array:
        """The weighted sums of x and then of 1, (..., k, p + 1), for weights (..., k, n)."""
        return stacked_product(weights, self.columns.T).astype(np.float64, copy=False)

    def products(self, weights: Array, form: Form) -> Array:
        """The weighted sums of squares and products, stored as the form says."""
        if form == "diagonal":
            return stacked_product(weights, self.squares.T).astype(np.float64, copy=False)
        if form == "tied":
            weights = weights.sum(axis=-2, keepdims=True)
            # Labelings of the same rows have the same products.
            if weights.ndim == 3 and len(weights) > 1 and (weights[1:] == weights[0]).all():
                return np.repeat(self.products(weights[:1], form), len(weights), axis=0)
        centred = self.columns[:-1]
        if self._pairs_pay(weights.size // max(len(self), 1)):
            products = stacked_product(weights, self.pairs.T)[..., _triangle(len(centred))[2]]
        elif weights.size * len(centred) <= _SMALL_CELLS:
            weighted = np.sqrt(weights, dtype=centred.dtype)[..., None, :] * centred
            products = weighted @ weighted.mT
        else:
            each = [_weighted_products(centred, own) for own in weights.reshape(-1, len(self))]
            products = np.reshape(each, (*weights.shape[:-1], len(centred), len(centred)))
        return products.astype(np.float64, copy=False)

    def _pairs_pay(self, n_matrices: int) -> bool:
        """Whether enough matrices share the cost of making and reading the pairs."""
        n_columns = len(self.centre)
        fits = 0 < n_columns**2 * len(self) <= 2 * _MOST_PAIR_CELLS
        return fits and n_columns <= 3 * n_matrices


def as_columns(block: Array, centre: Array, dtype: DTypeLike = np.float64) -> Array:
    """The centred rows as columns above a row of ones, so that one product also adds offsets."""
    # Work along short rows is slow, but so is transposing long ones.
    order: Literal["C", "F"] = "F" if len(centre) > 2 * _BAND else "C"
    columns = np.empty((block.shape[1] + 1, len(block)), dtype, order)
    np.subtract(block.T, centre[:, None], out=columns[:-1])
    columns[-1] = 1.0
    return columns


def stacked_product(stack: Array, matrix: Array) -> Array:
    """stack @ matrix as one call of BLAS, in the matrix's precision."""
    flat = stack.reshape(-1, stack.shape[-1]).astype(matrix.dtype, copy=False)
    return (flat @ matrix).reshape(*stack.shape[:-1], matrix.shape[1])


@cache
def _triangle(size: int) -> tuple[Array, Array, Array]:
    """The upper triangle's flat cells, how often each is in the matrix, and each cell's place."""
    first, second = np.triu_indices(size)
    places = np.empty((size, size), int)
    places[first, second] = places[second, first] = np.arange(len(first))
    return first * size + second, np.where(first == second, 1.0, 2.0), places


def _squared_lengths(maps: Array, columns: Array) -> Array:
    """|map @ column|² for each map, which is upper triangular before any column of offsets."""
    (size, width), n_rows = maps.shape[-2:], columns.shape[1]
    step = -(-size // max(size // _BAND, 1))
    flat, n_together = maps.reshape(-1, size, width), _SMALL_CELLS // (step * n_rows + 1) + 1
    lengths = np.zeros((len(flat), n_rows), columns.dtype)
    for first, start in product(range(0, len(flat), n_together), range(0, size, step)):
        some = slice(first, first + n_together)
        band = stacked_product(flat[some, start : start + step, start:], columns[start:])
        lengths[some] += np.einsum("gjn,gjn->gn", band, band)
        del band
    return lengths.reshape(*maps.shape[:-2], n_rows)


def _weighted_products(centred: Array, weights: Array) -> Array:
    """With many columns most rows belong wholly to one component, and the others skip them."""
    counted = np.flatnonzero(weights > _NEGLIGIBLE * weights.max())
    if len(counted) < 0.7 * len(weights):
        centred, weights = centred[:, counted], weights[counted]
    weighted = centred * np.sqrt(weights, dtype=centred.dtype)
    return weighted @ weighted.T
