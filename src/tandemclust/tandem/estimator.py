"""One recipe as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from tandemclust._core.typing import Seed
from tandemclust.model.result import Result
from tandemclust.schema.dataset import Dataset
from tandemclust.tandem.fitting import RecipeFitter
from tandemclust.tandem.recipe import Recipe
from tandemclust.tandem.table_model import TableModel


class TandemClustering(TableModel):
    """Fill any missing cells, reduce the table and cluster the coordinates, exactly as told.

    It does not ask whether the groups are real: a recipe divides pure noise too.

    Parameters
    ----------
    n_clusters : int or "auto", default=2
        The number of groups, or "auto" to take the one with the best `index`.
    reducer : str, transformer or None, default=None
        The first step, such as "ics(tcov, cov)" or "pca". It is given k if it leaves `n_clusters`
        at None, and an ICS that leaves `n_components` at None is given k - 1.
    clusterer : str or clusterer, default="kmeans"
        The second step. Its own number of groups, or that of a pipeline's last step, is replaced
        by `n_clusters`.
    index : {"calinski-harabasz", "silhouette", "bic"}, default="calinski-harabasz"
        What "auto" maximises. Only "bic" can choose one group.
    max_clusters : int, default=10
        The most groups that "auto" tries.
    standardize : bool, default=False
        Whether to give each column mean 0 and variance 1 before the reducer. The 0/1 columns of
        one category share that variance.
    use_categories : bool or "auto", default="auto"
        Whether a data frame's categories are used. "auto" uses them if they are at least as many
        as the measurements.
    column_types : dict, default=None
        The kind of each column that is named, in place of the one that would be found.
    adjust : str, int or list of them, default=None
        A column or several, such as site or age, whose effect on the others is removed first.
    rows : {"shares", "standardise", "log-ratio"}, default=None
        Rescale each row first, so that its pattern counts and its overall level does not.
    random_state : int or RandomState, default=None
        The seed, also for each step that has none of its own.

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        The group of each row, numbered from 0 by decreasing size.
    n_clusters_ : int
        The number of groups.
    outliers_ : ndarray of shape (n_rows,)
        Whether each row fits no group; at most about 1 in 1,000 rows of Gaussian groups.
    reducer_ : transformer or None
        The fitted reducer.
    clusterer_ : clusterer
        The fitted clusterer.
    n_components_ : int
        The number of coordinates that `transform` gives.
    index_scores_ : dict of int to float
        The index for each number of groups that was tried; empty if the number was given.
    notes_ : list of str
        Sentences on what was filled, left out or failed. Each has a `code`.
    set_aside_ : dict of str to str
        The columns that were not used, each with the reason.
    result_ : Result
        The fitted predictor and its diagnostics, which the report and the model file read.

    See Also
    --------
    AutoTandem : Chooses the method and the number of groups, and tests the groups.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust import TandemClustering
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> X, _ = make_hidden_clusters(400, 6, separation=10, random_state=0)
    >>> model = TandemClustering(3, "ics(tcov, cov)", random_state=0).fit(X)
    >>> np.bincount(model.labels_).tolist()
    [200, 120, 80]
    >>> model.transform(X).shape
    (400, 2)
    """

    def __init__(
        self,
        n_clusters: int | str = 2,
        reducer: Any = None,
        clusterer: Any = "kmeans",
        *,
        index: str = "calinski-harabasz",
        max_clusters: int = 10,
        standardize: bool = False,
        use_categories: bool | str = "auto",
        column_types: Mapping[Any, Any] | None = None,
        adjust: Any = None,
        rows: str | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.reducer = reducer
        self.clusterer = clusterer
        self.index = index
        self.max_clusters = max_clusters
        self.standardize = standardize
        self.use_categories = use_categories
        self.column_types = column_types
        self.adjust = adjust
        self.rows = rows
        self.random_state = random_state

    @property
    def index_scores_(self) -> dict[int, float]:
        return self.result_.index_scores

    @property
    def n_components_(self) -> int:
        return len(self.result_.axis_names())

    def _fit(self, dataset: Dataset, y: Any) -> Result:
        recipe = Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})
        fitter = RecipeFitter(dataset, self.random_state, known=y, rows=self.rows)
        fit = fitter.fit(recipe)
        self.reducer_, self.clusterer_ = fit.reduction.reducer, fit.clusterer
        return fitter.result(recipe, fit, self._written())

    def _written(self) -> str:
        """Its repr on one line, in a fraction of the time that scikit-learn takes to lay it out."""
        usual = vars(TandemClustering())
        given = {name: repr(getattr(self, name)) for name in usual}
        changed = (f"{name}={text}" for name, text in given.items() if text != repr(usual[name]))
        return " ".join(f"{type(self).__name__}({', '.join(changed)})".split())
