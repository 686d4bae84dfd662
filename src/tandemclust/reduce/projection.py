"""What ICS and PCA share once fitted: a linear map and its inverse."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted

from tandemclust._core.blocks import as_lazy_rows, is_lazy, map_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.preprocessing.steps import Linear, Steps, apply_steps
from tandemclust.schema.validation import answer_rows


class Projection(TransformerMixin, BaseEstimator):
    """Scores (X - location_) @ weights_, which scores @ mixing_ + location_ maps back.

    `selected_` numbers the kept components from 0, and their names count from 1.
    """

    _prefix: str
    location_: Array
    weights_: Array
    mixing_: Array
    selected_: Array

    def transform(self, X: TableLike) -> Rows:
        """The scores of the kept components; lazy if X is."""
        check_is_fitted(self)
        names = self.get_feature_names_out() if is_lazy(X) else None
        return answer_rows(self, partial(apply_steps, self.as_steps()), X, columns=names)

    def as_steps(self) -> Steps:
        """`transform` as steps that need no scikit-learn, for a recipe's model."""
        return (Linear(self.location_, self.weights_),)

    def inverse_transform(self, X: TableLike) -> Rows:
        """The rows that have these scores, and score 0 on the components that were dropped."""
        check_is_fitted(self)
        scores = as_lazy_rows(X, count_rows=False) if is_lazy(X) else check_array(X)
        location, mixing = self.location_, self.mixing_
        if scores.shape[1] != len(mixing):
            raise InputError(f"Expected {len(mixing)} columns of scores, not {scores.shape[1]}.")
        return map_blocks(lambda block: block @ mixing + location, scores)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The components' names, such as IC1, IC2 and IC18."""
        # scikit-learn's public way to check that the model is fitted, and on these columns.
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"{self._prefix}{index + 1}" for index in self.selected_], dtype=object)
