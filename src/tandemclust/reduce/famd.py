"""Principal components of a table of categories and numbers."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from tandemclust._core.blocks import in_memory, map_blocks, sum_blocks
from tandemclust._core.errors import ALL_CONSTANT, InputError
from tandemclust._core.linalg import reciprocal
from tandemclust._core.settings import check_count
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.preprocessing.mixed import MixedCoding, fit_mixed_coding, has_levels
from tandemclust.preprocessing.steps import Linear, Steps, apply_steps
from tandemclust.schema.validation import answer_rows, fit_dataset, warn_of_unseen

# The cross-products of this many columns and levels take 200 MB, and their axes half a minute.
_MOST_SIDE = 5000


class FAMD(TransformerMixin, BaseEstimator):
    """Factor analysis of mixed data: principal components in which every column counts alike.

    Numbers are standardised. A worded column becomes an indicator for each level, centred and
    divided by the root of the level's share (Pagès 2004). On categories alone this is multiple
    correspondence analysis, and has its scale. A missing cell, or a level that the fit did not
    see, takes its column's mean.

    Parameters
    ----------
    n_components : int or None, default=2
        How many components to keep, at most the rank. None keeps all.
    column_types : dict or None, default=None
        Overrules how columns are taken, such as ``{"region": "category", "code": "ignore"}``.

    Attributes
    ----------
    eigenvalues_ : ndarray
        The variances, with divisor n, of all the components.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components_,)
        The eigenvalues of the kept components, and their shares of the total.
    components_ : ndarray of shape (n_components_, len(terms_))
        The kept axes as rows of length 1. Each has its largest weight positive.
    terms_ : list of str
        The numbers and levels that the axes weigh, such as "age" and "plan=monthly".
    contributions_ : DataFrame
        The share of each kept component's variance that comes from each column.
    n_components_ : int
        How many components were kept.
    schema_ : Schema
        How each column was taken.
    set_aside_ : dict
        The reason why each unused column, such as an identifier, was left out.

    See Also
    --------
    CorrelationPCA : The same for numbers alone, with a robust variant.
    LatentClass : Groups in a table of this kind.

    Examples
    --------
    >>> import pandas as pd
    >>> from tandemclust import FAMD
    >>> table = pd.DataFrame({
    ...     "plan": ["basic", "basic", "plus", "plus", "basic", "plus"],
    ...     "spend": [10.5, 12.0, 31.5, 29.0, 11.0, 33.5],
    ... })
    >>> famd = FAMD(n_components=1).fit(table)
    >>> famd.explained_variance_ratio_.round(3)
    array([0.995])
    >>> famd.transform(table).shape
    (6, 1)
    """

    takes_dataset = True

    def __init__(
        self, n_components: int | None = 2, *, column_types: Mapping[Any, Any] | None = None
    ) -> None:
        self.n_components = n_components
        self.column_types = column_types

    def fit(self, X: TableLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : data frame or array of shape (n, p)
            The table, in memory or in Dask.
        y : None
            Ignored.
        sample_weight : array of shape (n,), column name or None, default=None
            How much each row counts. A whole number equals that many copies of the row.

        Returns
        -------
        self
        """
        self._fit(X, sample_weight)
        return self

    def transform(self, X: TableLike) -> Rows:
        """The rows' coordinates, (n, n_components_). Lazy if X is."""
        names = self.get_feature_names_out()
        warn_of_unseen(self.schema_, X)
        return answer_rows(self, partial(apply_steps, self.steps_), X, self.schema_, names)

    def fit_transform(self, X: TableLike, y: Any = None, sample_weight: Any = None) -> Rows:
        """`fit`, and the coordinates of the same rows."""
        rows = self._fit(X, sample_weight)
        if not isinstance(rows, np.ndarray):
            return self.transform(X)
        return map_blocks(partial(apply_steps, self.steps_), rows)

    def as_steps(self) -> Steps:
        """`transform` as steps that need no scikit-learn, for a recipe's model."""
        return self.steps_

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The components' names: Dim1, Dim2 and so on."""
        # scikit-learn's public way to check that the model is fitted, and on these columns.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"Dim{index + 1}" for index in range(self.n_components_)], dtype=object)

    @property
    def contributions_(self) -> pd.DataFrame:
        check_is_fitted(self)
        shares = pd.DataFrame(self.components_.T**2, columns=self.get_feature_names_out())
        owners = np.array(self.schema_.names)[self.steps_[0].sources]
        return shares.groupby(owners, sort=False).sum()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags

    def _fit(self, X: TableLike, sample_weight: Any) -> Rows:
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        options = {"column_types": self.column_types, "sample_weight": sample_weight}
        dataset = fit_dataset(self, X, use_categories=True, **options)
        rows, columns = dataset.values, dataset.schema.columns
        with one_blas_thread(rows):
            coding = fit_mixed_coding(rows, columns, dataset.weights)
            factors = reciprocal(coding.scale)
            if all(has_levels(column) or column.kind == "binary" for column in columns):
                factors /= np.sqrt(len(columns))
            variances, axes = _principal_axes(rows, dataset.weights, coding, factors)
        axes = axes[: self.n_components]
        largest = axes[np.arange(len(axes)), np.abs(axes).round(9).argmax(axis=1)]
        self.schema_, self.terms_, self.eigenvalues_ = dataset.schema, coding.names, variances
        self.components_, self.n_components_ = axes * np.sign(largest)[:, None], len(axes)
        self.explained_variance_ = variances[: len(axes)]
        self.explained_variance_ratio_ = self.explained_variance_ / variances.sum()
        self.steps_: Any = (*coding.steps, Linear(coding.mean, (self.components_ * factors).T))
        return rows


def _principal_axes(
    rows: Rows, weights: Rows | None, coding: MixedCoding, factors: Array
) -> tuple[Array, Array]:
    """The positive variances, decreasing, and their axes as rows."""
    (n_rows, _), size = rows.shape, len(factors)
    if min(n_rows, size) > _MOST_SIDE:
        raise InputError(
            f"FAMD takes up to {_MOST_SIDE:,} columns and levels in all, but the table has "
            f"{size:,}. Leave out the columns with the most levels."
        )
    steps = (*coding.steps, Linear(coding.mean, factors))

    total = n_rows if weights is None else float(weights.sum())

    def scaled(block: Array, own: Array | None) -> Array:
        cells = apply_steps(steps, block)
        return cells if own is None else cells * np.sqrt(own)[:, None]

    def products(*block: Array) -> Array:
        cells = scaled(*block)
        return cells.T @ cells

    wide = scaled(in_memory(rows), in_memory(weights)) if n_rows < size else None
    matrix = sum_blocks(products, rows, weights) if wide is None else wide @ wide.T
    squares, vectors = np.linalg.eigh(matrix)
    if not squares[-1] > 0:
        raise InputError(ALL_CONSTANT)
    real = np.flatnonzero(squares > 1e-12 * squares[-1])[::-1]
    squares, axes = squares[real], vectors.T[real]
    return squares / total, axes if wide is None else axes @ wide / np.sqrt(squares)[:, None]
