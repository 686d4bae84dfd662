"""The default method as a scikit-learn estimator."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import pandas as pd
from sklearn.utils import check_random_state

from tandemclust._core.typing import Seed, TableLike
from tandemclust.auto import policy
from tandemclust.auto.fit import Settings, fit_default
from tandemclust.auto.score import partition_gain
from tandemclust.model.diagnostics import Candidate, Decision, Evidence, Grade
from tandemclust.model.result import Result
from tandemclust.preprocessing.sampling import bounded_sample
from tandemclust.preprocessing.steps import fit_indicators
from tandemclust.schema.dataset import Dataset
from tandemclust.schema.validation import checked_rows
from tandemclust.tandem.table_model import TableModel


class AutoTandem(TableModel):
    """Find the groups in a table, choose their number, and say whether they are real.

    Several methods propose partitions for each number of groups, and one is chosen without labels.
    Groups count as real only if the rows thin out between them.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        The number of groups. "auto" takes it from the evidence, and can give 1.
    max_clusters : int, default=None
        The most groups that "auto" tries. None tries 2 to 10, and goes on to at most 50 while
        more groups show.
    effort : float, default=1.0
        Multiplies the number of starts in the search for hidden groups.
    use_categories : bool or "auto", default="auto"
        Whether to use columns of categories. "auto" uses them if they are at least as many as the
        measurements.
    column_types : mapping, default=None
        The type of any column that should be taken otherwise than it would be, by name.
    adjust : column name, default=None
        A known nuisance, such as site or batch, whose effect is removed before the search.
    rows : {"shares", "standardise", "log-ratio"}, default=None
        Scale each row, to group patterns and not sizes.
    random_state : int, RandomState or None, default=None
        The seed.

    Attributes
    ----------
    n_clusters_ : int
        The number of groups: 1 if there is no evidence for more, and none was given.
    labels_ : array of shape (n_rows,)
        Each row's group, numbered from 0 by decreasing size.
    outliers_ : array of shape (n_rows,)
        Whether each row fits no group. About 1 in 1,000 rows of Gaussian groups does not.
    grade_ : {"clear", "borderline", "none"}
        How well the evidence bears the groups out.
    suggested_k_ : int
        `n_clusters_` if that is above 1, and else the size of the most useful segmentation.
    ladder_ : data frame
        A row for each number of groups that was fitted. `predict(X, n_clusters=k)` gives any.
    verdict_ : str
        How many groups there are and whether they are real, in plain sentences.
    evidence_ : Evidence
        The figures behind the verdict.
    candidates_ : list of Candidate
        The partitions that were compared for `suggested_k_` groups, the winner first.
    explanation_ : str
        Why the winner won.
    markers_ : list of str
        Of a wide table, the columns that best tell the groups apart.
    notes_ : list of str
        What was filled, left out or logged. Each note has a `code`.
    set_aside_ : dict
        The columns of a data frame that were not used, with the reason for each.
    result_ : Result
        All of the above as one object, which reports and model files read.

    See Also
    --------
    TandemClustering : Run exactly the recipe that you name.

    Examples
    --------
    >>> from tandemclust import AutoTandem
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> X, groups = make_hidden_clusters(300, 5, random_state=0)
    >>> model = AutoTandem(random_state=0).fit(X)
    >>> model.n_clusters_, model.grade_
    (3, 'clear')
    >>> int(model.predict(X, n_clusters=4).max())
    3
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int | None = None,
        effort: float = 1.0,
        use_categories: bool | str = "auto",
        column_types: Mapping[Any, Any] | None = None,
        adjust: Any = None,
        rows: str | None = None,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.effort = effort
        self.use_categories = use_categories
        self.column_types = column_types
        self.adjust = adjust
        self.rows = rows
        self.random_state = random_state

    def score(self, X: TableLike, y: Any = None) -> float:
        """How well the groups part the rows of X, for a search over settings without labels.

        Parameters
        ----------
        X : data frame or array of shape (n_rows, n_columns)
            Rows, best of all ones that the fit has not seen. At most 20,000 are used.
        y : ignored
            There for scikit-learn's sake.

        Returns
        -------
        float
            The log-likelihood a row that the partition gains on one population, with one shared
            covariance. One group scores 0, a needless split lowers the score, and higher is better.
        """
        model = self._model()
        coded = bounded_sample(checked_rows(self, X, model.schema), None, policy.SAMPLE_ROWS, 0)
        filled = model.filled(coded)
        return partition_gain(
            fit_indicators(filled, model.columns).apply(filled), model.labels(coded)
        )

    @property
    def grade_(self) -> Grade:
        return self._decision.grade

    @property
    def suggested_k_(self) -> int:
        return self._decision.suggested_k

    @property
    def ladder_(self) -> pd.DataFrame:
        return self._decision.evidence.ladder()

    @property
    def verdict_(self) -> str:
        return self._decision.verdict

    @property
    def evidence_(self) -> Evidence:
        return self._decision.evidence

    @property
    def candidates_(self) -> list[Candidate]:
        return list(self._decision.candidates)

    @property
    def explanation_(self) -> str:
        return self._decision.explanation

    @property
    def markers_(self) -> list[str]:
        return list(self._decision.markers)

    @property
    def _decision(self) -> Decision:
        assert self.result_.decision is not None
        return self.result_.decision

    def _fit(self, dataset: Dataset, y: Any) -> Result:
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        settings = Settings(self.n_clusters, self.max_clusters, self.effort, self.rows, int(seed))
        return fit_default(dataset, settings)
