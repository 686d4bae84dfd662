"""What the two end-to-end estimators share: they fit a `Result`, and answer from its model."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from tandemclust._core.blocks import PickledWithoutLazyRows, map_blocks
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.model.fitted import FittedModel
from tandemclust.model.result import Result
from tandemclust.model.verdicts import result_html
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.frames import is_lazy_frame
from tandemclust.schema.validation import answer_rows, fit_dataset, record_columns


class TableModel(PickledWithoutLazyRows, ClusterMixin, TransformerMixin, BaseEstimator):
    """A subclass has the settings below, and turns a `Dataset` into a `Result` in `_fit`."""

    use_categories: bool | str
    column_types: Mapping[Any, Any] | None
    adjust: Any

    def fit(self, X: TableLike, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the groups.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            The table, in memory or in Dask. It may have missing cells.
        y : array-like of shape (n_rows,), default=None
            Known groups. Only a recipe's reducer can use them.
        sample_weight : array-like of shape (n_rows,) or str, default=None
            How much each row counts, or the name of the column that says so. A whole number
            counts as that many copies of the row.

        Returns
        -------
        self
            The fitted estimator.
        """
        dataset = fit_dataset(
            self,
            X,
            use_categories=self.use_categories,
            column_types=self.column_types,
            sample_weight=sample_weight,
            adjust=self.adjust,
        )
        with one_blas_thread(dataset.values):
            model = self.adopt(self._fit(dataset, y)).result_.model
            self.labels_, self.outliers_ = (
                self._answer(f, X) if is_lazy_frame(X) else map_blocks(f, dataset.values)
                for f in (model.labels, model.outliers)
            )
        return self

    def adopt(self, result: Result) -> Self:
        """Become the fitted estimator of a result, such as one that was read from a file.

        Parameters
        ----------
        result : Result
            What `result_` is to be.

        Returns
        -------
        self
            The fitted estimator. `labels_` and `outliers_` are not set.
        """
        schema = result.model.schema
        self.result_, self.n_clusters_ = result, result.model.n_clusters
        self.notes_, self.set_aside_ = list(result.notes), dict(schema.set_aside)
        record_columns(self, schema)
        return self

    def fit_predict(self, X: TableLike, y: Any = None, sample_weight: Any = None) -> Rows:
        """Fit the model and return `labels_`. The parameters are those of `fit`."""
        return self.fit(X, y, sample_weight).labels_

    def predict(self, X: TableLike, n_clusters: int | None = None) -> Rows:
        """The group of each row.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            New rows. A data frame's columns are matched by name.
        n_clusters : int, default=None
            Another number of groups that the fit has tried. None means `n_clusters_`.

        Returns
        -------
        array of shape (n_rows,)
            The groups, numbered from 0. Lazy if X is.
        """
        return self._answer(partial(self._model(n_clusters).labels, n_clusters=n_clusters), X)

    def predict_proba(self, X: TableLike, n_clusters: int | None = None) -> Rows:
        """The probability of each group, for each row. The parameters are those of `predict`."""
        model = self._model(n_clusters)
        return self._answer(partial(model.probabilities, n_clusters=n_clusters), X)

    def transform(self, X: TableLike, n_clusters: int | None = None) -> Rows:
        """The coordinates in which the groups show. The parameters are those of `predict`."""
        coordinates = partial(self._model(n_clusters).coordinates, n_clusters=n_clusters)
        return self._answer(coordinates, X, self.result_.axis_names(n_clusters))

    def predict_outliers(self, X: TableLike) -> Rows:
        """Whether each row of X fits no group."""
        return self._answer(self._model().outliers, X)

    def fill(self, X: TableLike) -> Rows:
        """The columns of X that the model uses, as numbers, with their missing cells filled.

        They are in their own units unless `rows` or `adjust` changed those. A category or a worded
        answer is given as the position of its level.
        """
        model = self._model()
        return self._answer(model.filled, X, [column.name for column in model.columns])

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the coordinates that `transform` gives."""
        # scikit-learn's public way to check that the model is fitted, and on these columns.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(self.result_.axis_names(), dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _repr_html_(self) -> str:
        return result_html(self.result_) if hasattr(self, "result_") else estimator_html_repr(self)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _fit(self, dataset: Dataset, y: Any) -> Result:
        raise NotImplementedError

    def _model(self, n_clusters: int | None = None) -> FittedModel:
        check_is_fitted(self, "result_")
        # A lazy answer would find out only when it is computed.
        self.result_.model.rung(n_clusters)
        return self.result_.model

    def _answer(
        self, function: Callable[[Array], Array], X: TableLike, names: Sequence[str] | None = None
    ) -> Rows:
        return answer_rows(self, function, X, self.result_.model.schema, names)
