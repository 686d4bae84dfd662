"""Rank-revealing whitening, and the principal axes that it rests on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr
from scipy.linalg.lapack import dpotrf, dtrtri

from tandemclust._core.blocks import in_memory, map_blocks, sum_blocks
from tandemclust._core.errors import ALL_CONSTANT, InputError
from tandemclust._core.linalg import (
    EPS,
    centred_products,
    mean_and_scale,
    project,
    reciprocal,
    scale_from,
    squared_norms,
)
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.typing import Array, Rows

# Above this ratio of extreme eigenvalues, one pass over the rows whitens to about 1e-10.
WELL_CONDITIONED = 1e-6
# Above this ratio, that pass is still a good start for a second one.
_REFINABLE = 1e-11
_SINGLE_EPS = float(np.finfo(np.float32).eps)


@dataclass(frozen=True)
class Whitening:
    """The map Z = (X - location) @ matrix, with Z'Z / (n - 1) = I in the rank of X.

    Z holds the principal components of the correlation matrix in decreasing order, at unit
    variance; `spread` holds their standard deviations before that. Z @ inverse undoes the map.
    A constant column has scale 0 and no weight.
    """

    location: Array
    scale: Array
    matrix: Array
    inverse: Array
    spread: Array

    @property
    def rank(self) -> int:
        return self.matrix.shape[1]

    def apply(self, X: Rows) -> Rows:
        return map_blocks(lambda block: project(block, self.location, self.matrix), X)

    def independent_columns(self, n_rows: int) -> Array:
        """A mask of the columns that vary, less one for each exact dependence, such as a total.

        With no more rows than columns, dependence says nothing and all are kept.
        """
        kept = self.scale > 0
        columns, scale = np.flatnonzero(kept), self.scale[kept]
        if self.rank < len(columns) < n_rows:
            inside = self.matrix[kept] @ self.inverse[:, kept] * (scale[:, None] / scale)
            # A total weighs most in its relation to its parts. Of two copies, the later one goes.
            outside = (np.eye(len(columns)) - inside) * np.linspace(1, 1.001, len(columns))
            pivots = qr(outside, mode="r", pivoting=True)[1]
            kept[columns[pivots[: len(columns) - self.rank]]] = False
        return kept

    def dropped(self, names: Sequence[str], *, dependent: bool = True) -> list[Note]:
        """A note for each kind of direction that has no spread, naming its columns."""
        varying = self.scale > 0
        notes = []
        if not varying.all():
            notes.append(
                Note("constant-columns", f"Constant, so left out: {name_columns(names, ~varying)}.")
            )
        if dependent and (lost := int(varying.sum()) - self.rank):
            explained = np.einsum("jr,rj->j", self.matrix, self.inverse)
            tied = name_columns(names, varying & (explained < 1 - 1e-6))
            directions = "one direction was" if lost == 1 else f"{lost} directions were"
            notes.append(
                Note("dependent-columns", f"Linearly dependent, so {directions} left out: {tied}.")
            )
        return notes


class PrincipalAxes(NamedTuple):
    """The correlation matrix's eigenvectors (columns), and the decreasing spreads along them."""

    location: Array
    scale: Array
    spread: Array
    axes: Array

    def whitening(self) -> Whitening:
        matrix, inverse = self.axes / self.spread, (self.axes * self.spread).T
        matrix *= reciprocal(self.scale)[:, None]
        inverse *= self.scale
        return Whitening(self.location, self.scale, matrix, inverse, self.spread)


def whiten(X: Rows, *, principal: bool = True) -> Whitening:
    """Fit the rank-revealing whitening of X from sums over row blocks.

    A direction is dropped when its spread is no more than the rounding of the stored numbers.
    Without `principal`, Z may be any rotation of the principal components, which is quicker, and
    only the product of `spread` has a meaning.
    """
    if principal or len(X) <= X.shape[1]:
        return principal_axes(X).whitening()
    moments = _correlation(X)
    return _triangular_whitening(X, *moments) or _tall_axes(X, *moments, rough=False).whitening()


def principal_axes(X: Rows, *, rough: bool = False) -> PrincipalAxes:
    """The directions that `whiten` keeps.

    With `rough`, a second pass is made only where the rank is in doubt. Variances below
    WELL_CONDITIONED times the largest then have fewer than ten correct digits.
    """
    if len(X) > X.shape[1]:
        return _tall_axes(X, *_correlation(X), rough=rough)
    mean, scale = mean_and_scale(X)
    root = in_memory(X) - mean
    root *= reciprocal(scale) / np.sqrt(len(X) - 1)
    # Centring takes one direction away. The others come from the small matrix of row products.
    variances, rows = np.linalg.eigh(root @ root.T)
    if _one_pass_will_do(variances[1:], mean, scale, rough):
        spread = np.sqrt(variances[:0:-1])
        return PrincipalAxes(mean, scale, spread, ((rows[:, :0:-1] / spread).T @ root).T)
    if variances[1] > _REFINABLE * variances[-1]:
        return _real_part(X, mean, scale, *_refined_axes(root, variances[1:], rows[:, 1:]))
    axes, spread, _ = np.linalg.svd(root.T, full_matrices=False)
    return _real_part(X, mean, scale, spread, axes)


def _correlation(X: Rows) -> tuple[Array, Array, Array]:
    mean, covariance = centred_products(X, diagonal=False)
    scale = scale_from(mean, covariance.diagonal())
    weight = reciprocal(scale)
    return mean, scale, covariance * weight * weight[:, None]


def _tall_axes(
    X: Rows, mean: Array, scale: Array, correlation: Array, *, rough: bool
) -> PrincipalAxes:
    variances, axes = np.linalg.eigh(correlation)
    if _one_pass_will_do(variances, mean, scale, rough):
        return PrincipalAxes(mean, scale, np.sqrt(variances[::-1]), axes[:, ::-1])
    root = _refined_root(X, mean, reciprocal(scale), variances, axes)
    axes, spread, _ = np.linalg.svd(root.T, full_matrices=False)
    return _real_part(X, mean, scale, spread, axes)


def _one_pass_will_do(variances: Array, mean: Array, scale: Array, rough: bool) -> bool:
    if variances[0] > WELL_CONDITIONED * variances[-1]:
        return True
    if not (rough and variances[0] > _REFINABLE * variances[-1]):
        return False
    # More than `_rounding_spread` could come to along any axis.
    rounding = _column_rounding(mean, scale)
    return bool(np.sqrt(variances[0]) > 5 * rounding.max())


def _triangular_whitening(
    X: Rows, mean: Array, scale: Array, correlation: Array
) -> Whitening | None:
    """Whitening by Cholesky factors, or None where the rank could be in doubt."""
    root, failed = dpotrf(correlation)
    if failed:
        return None
    matrix = dtrtri(root)[0]
    # The spread of what the other columns leave unexplained of each column.
    unexplained = squared_norms(matrix) ** -0.5
    rounding = _column_rounding(mean, scale)
    condition_bound = len(root) * (unexplained**-2).sum()
    if condition_bound > 1e14 or not (unexplained > 10 * rounding).all():
        return None
    matrix /= scale[:, None]
    if unexplained.min() ** 2 < WELL_CONDITIONED * len(root):
        remaining = dpotrf(_score_products(X, mean, matrix))[0]
        root, matrix = remaining @ root, matrix @ dtrtri(remaining)[0]
    return Whitening(mean, scale, matrix, root * scale, root.diagonal())


def _score_products(X: Rows, mean: Array, matrix: Array) -> Array:
    def products(block: Array) -> Array:
        scores = project(block, mean, matrix)
        return scores.T @ scores

    return sum_blocks(products, X) / (len(X) - 1)


def _refined_root(X: Rows, mean: Array, weight: Array, variances: Array, axes: Array) -> Array:
    """R with R'R the correlation matrix, accurate where squaring lost the small directions.

    The rows are whitened roughly and their cross-products taken again, as in Cholesky QR2.
    """
    rough_spread = np.sqrt(np.maximum(variances, 1e-14 * max(variances[-1], 1.0)))
    rough = weight[:, None] * axes / rough_spread
    remaining, rotation = np.linalg.eigh(_score_products(X, mean, rough))
    return (rotation * np.sqrt(np.maximum(remaining, 0.0))).T @ (axes * rough_spread).T


def _refined_axes(root: Array, variances: Array, rows: Array) -> tuple[Array, Array]:
    """The singular values and axes of a wide `root`, from rough ones of its row products."""
    spread = np.sqrt(variances)
    rough = root.T @ (rows / spread)
    remaining = dpotrf(rough.T @ rough)[0]
    rotation, spread, _ = np.linalg.svd(remaining * spread)
    return spread, rough @ (dtrtri(remaining)[0] @ rotation)


def _real_part(X: Rows, mean: Array, scale: Array, spread: Array, axes: Array) -> PrincipalAxes:
    if not (real := spread > _rounding_spread(X, mean, scale, axes)).any():
        raise InputError(ALL_CONSTANT)
    if not real.all():
        spread, axes = spread[real], axes[:, real]
    return PrincipalAxes(mean, scale, spread, axes)


def _column_rounding(mean: Array, scale: Array, precision: Array | float = _SINGLE_EPS) -> Array:
    """The rounding of each column's numbers at this precision, in its standard deviations."""
    return precision * np.hypot(mean, scale) * reciprocal(scale)


def _rounding_spread(X: Rows, mean: Array, scale: Array, axes: Array) -> Array:
    """The spread along each axis that rounding the stored numbers could account for."""
    head = in_memory(X[:64])
    with np.errstate(over="ignore"):
        # Whole numbers and simple fractions fit in float32 too, but are exact.
        fine = head * 256
        single = (head == head.astype(np.float32)).all(axis=0) & (np.rint(fine) != fine).any(axis=0)
    rounding = _column_rounding(mean, scale, np.where(single, _SINGLE_EPS, EPS))
    return 1e-13 * np.sqrt(len(mean)) + 4 * np.sqrt(rounding**2 @ axes**2)
