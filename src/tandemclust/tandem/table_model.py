"""What the two end-to-end estimators offer for rows as they come, gaps and all."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import Tags

from tandemclust._core.blocks import map_blocks
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.preprocessing.filling import Imputer
from tandemclust.schema.validation import check_rows


class TableModel(ClusterMixin, TransformerMixin, BaseEstimator):
    """A subclass fits `imputer_` and answers for one block of rows. Lazy input stays lazy."""

    imputer_: Imputer

    def fit_predict(self, X: TableLike, y: Any = None) -> Rows:
        """Fit the model and return `labels_`."""
        return self.fit(X, y).labels_

    def transform(self, X: TableLike) -> Rows:
        """The coordinates in which the groups show."""
        return self._map_rows(self._coordinates, X)

    def predict(self, X: TableLike) -> Rows:
        """The nearest group of each row."""
        return self._map_rows(self._labels, X)

    def predict_proba(self, X: TableLike) -> Rows:
        """The probability of each group, for each row."""
        return self._map_rows(self._probabilities, X)

    def predict_outliers(self, X: TableLike) -> Rows:
        """Whether each row fits no group."""
        return self._map_rows(self._is_outlier, X)

    def fill(self, X: TableLike) -> Rows:
        """The measurements with their gaps filled, in their own units."""
        return self._map_rows(lambda block: self.imputer_.fill(block), X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _check_fit(self, X: TableLike) -> Rows:
        return check_rows(
            self, X, reset=True, allow_nan=True, allow_lazy=True, find_measurements=True
        )

    def _map_rows(self, function: Callable[[Array], Array], X: TableLike) -> Rows:
        rows = check_rows(self, X, reset=False, allow_nan=True, allow_lazy=True)
        return map_blocks(function, rows)

    def _coordinates(self, block: Array) -> Array:
        raise NotImplementedError

    def _labels(self, block: Array) -> Array:
        raise NotImplementedError

    def _probabilities(self, block: Array) -> Array:
        raise NotImplementedError

    def _is_outlier(self, block: Array) -> Array:
        raise NotImplementedError
