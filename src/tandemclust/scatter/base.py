"""What the affine equivariant scatters share: they are computed on whitened rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from tandemclust._core.blocks import sample_rows, sum_blocks
from tandemclust._core.errors import FitError
from tandemclust._core.linalg import project
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust._core.whitening import Whitening, whiten
from tandemclust.scatter.ties import median_and_mad
from tandemclust.schema.validation import check_rows, column_names

T = TypeVar("T")

# Values this many MADs from the median squeeze the other rows into a few digits when whitened.
_WILD = 1e3


@dataclass(frozen=True)
class WhitenedRows:
    """Checked rows with their column names and their whitening, which is applied on demand."""

    X: Rows
    whitening: Whitening
    names: list[str]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.X), self.whitening.rank

    def sum(self, function: Callable[[Array], T]) -> T:
        """The sum of `function` over blocks of whitened rows."""
        # A task that held `self` would carry X to every worker.
        location, matrix = self.whitening.location, self.whitening.matrix
        return sum_blocks(lambda block: function(project(block, location, matrix)), self.X)

    def sample(self, size: int, seed: Seed) -> Array:
        """At most `size` of the rows in memory, in their own units."""
        return sample_rows(self.X, size, check_random_state(seed))

    def require_tall(self, method: str) -> None:
        """Refuse rows that whitening turns into a simplex, whatever groups they held."""
        n_rows, rank = self.shape
        n_columns = self.X.shape[1]
        if rank >= n_rows - 1 or (n_rows <= n_columns and 2 * rank > n_rows):
            raise FitError(
                f"{method} needs more rows than columns, by two at least, but the table has "
                f"{n_rows} rows and {n_columns} columns. Reduce it with PCA first."
            )

    def columns_along(self, directions: Array) -> str:
        """The names of the columns that make up some directions (columns) of the whitened space."""
        weights = np.abs(self.whitening.matrix @ directions) * self.whitening.scale[:, None]
        return name_columns(self.names, (weights > 0.1 * weights.max(axis=0)).any(axis=1))

    def tamed(self) -> Self:
        """The same rows, whitened without any wild ones, so that robust methods keep precision."""
        X = self.sample(1000, seed=0)
        median, mad = median_and_mad(X)
        if not ((mad > 0) & (self.whitening.scale > _WILD * mad)).any():
            return self
        tame = X[((np.abs(X - median) <= _WILD * mad) | (mad == 0)).all(axis=1)]
        if len(tame) <= max(len(X) // 2, X.shape[1]):
            return self
        whitening = whiten(tame, principal=False)
        return replace(self, whitening=whitening) if whitening.rank >= self.shape[1] else self


@dataclass(frozen=True)
class Estimate:
    """A scatter matrix and its location in the coordinates that `whitening` gives."""

    whitening: Whitening
    scatter: Array
    location: Array | None = None
    notes: tuple[Note, ...] = ()

    def scatter_in(self, other: Whitening) -> Array:
        """The scatter in the coordinates of another whitening of the same columns."""
        if other is self.whitening:
            return self.scatter
        return congruent(self.scatter, self.whitening.inverse @ other.matrix)

    def scatter_in_own_units(self) -> Array:
        inverse = self.whitening.inverse
        if inverse.shape[1] <= 2 * len(inverse):
            return congruent(self.scatter, inverse)
        # A wide table's matrix is large. The square of a root is symmetric with no second copy.
        variances, axes = np.linalg.eigh(self.scatter)
        root = (axes * np.sqrt(np.maximum(variances, 0))).T @ inverse
        return root.T @ root


class Scatter(BaseEstimator):
    """An affine equivariant scatter. A subclass defines `estimate`, which ICS calls directly."""

    def estimate(self, rows: WhitenedRows) -> Estimate:
        """The scatter of checked rows, in their whitened coordinates."""
        raise NotImplementedError

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Set `covariance_`, `notes_` and, where the scatter has one, `location_`.

        Parameters
        ----------
        X : array or data frame of shape (n, p)
            The rows, in memory or in Dask, with no missing cell.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        X = check_rows(self, X, reset=True)
        with one_blas_thread(X):
            rows = WhitenedRows(X, whiten(X, principal=False), column_names(self))
            found = self.estimate(rows)
            self.covariance_ = found.scatter_in_own_units()
        if found.location is not None:
            self.location_ = found.whitening.location + found.location @ found.whitening.inverse
        self.notes_ = [*found.whitening.dropped(rows.names), *found.notes]
        return self


def congruent(scatter: Array, matrix: Array) -> Array:
    """The scatter of X @ matrix, given that of X; exactly symmetric."""
    product = matrix.T @ scatter @ matrix
    return (product + product.T) / 2
