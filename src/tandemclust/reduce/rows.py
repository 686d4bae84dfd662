"""Row scaling as a scikit-learn transformer."""

from typing import Any, Self

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from tandemclust._core.blocks import map_blocks
from tandemclust._core.typing import Rows, TableLike
from tandemclust.preprocessing.preparation import SAMPLE_ROWS
from tandemclust.preprocessing.rows import fit_row_scaling
from tandemclust.preprocessing.sampling import bounded_sample
from tandemclust.preprocessing.steps import Steps
from tandemclust.schema.columns import Column
from tandemclust.schema.frames import is_lazy_frame
from tandemclust.schema.validation import answer_rows, check_rows, column_names, fitted_schema


class RowScaler(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Rescale each row by itself, so that its pattern counts and its overall level does not.

    It does what `rows=` does in `AutoTandem` and `TandemClustering`. A missing cell stays missing,
    and counts for its column's typical share in the row's total.

    Parameters
    ----------
    method : {"shares", "standardise", "log-ratio"}, default="shares"
        "shares" divides a row by its total. "standardise" gives it mean 0 and standard deviation
        1. "log-ratio" takes the logarithms of its shares, less their mean (Aitchison 1986), with
        0.65 of a column's least share in place of a zero. Only "standardise" takes negative values.

    Attributes
    ----------
    step_ : object
        The fitted step, which holds each column's typical share and its stand-in for zero.

    Examples
    --------
    >>> from tandemclust import RowScaler
    >>> RowScaler("shares").fit_transform([[1, 3], [20, 20]]).tolist()
    [[0.25, 0.75], [0.5, 0.5]]
    """

    def __init__(self, method: str = "shares") -> None:
        self.method = method

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Learn what stands in for missing cells and for zeros. `y` is ignored."""
        rows = check_rows(self, X, reset=True, allow_nan=True)
        columns = list(map(Column, column_names(self)))
        sample = bounded_sample(rows, None, SAMPLE_ROWS, seed=0)
        self.step_ = fit_row_scaling(sample, columns, self.method)
        return self

    def transform(self, X: TableLike) -> Rows:
        """The rescaled rows. Lazy if X is."""
        if is_lazy_frame(X):
            check_is_fitted(self)
            return answer_rows(self, self.step_.apply, X, fitted_schema(self), column_names(self))
        rows = check_rows(self, X, reset=False, allow_nan=True)
        return map_blocks(self.step_.apply, rows)

    def as_steps(self) -> Steps:
        """`transform` as steps that need no scikit-learn, for a recipe's model."""
        return (self.step_,)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.positive_only = self.method in ("shares", "log-ratio")
        return tags
