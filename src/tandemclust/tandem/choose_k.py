"""Score a recipe at each number of groups, in one space so that the values can be compared."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tandemclust._core.errors import FitError, InputError
from tandemclust._core.linalg import mean_and_scale
from tandemclust._core.typing import Array, Rows
from tandemclust.cluster.ranking import Ranking
from tandemclust.metrics import calinski_harabasz_score, silhouette_score
from tandemclust.mixture.em import Family
from tandemclust.mixture.structures import STRUCTURES
from tandemclust.tandem.steps import (
    Grouping,
    fit_grouping,
    fit_reducer,
    prepare_clusterer,
    prepare_reducer,
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Steps:
    """A recipe fitted at one number of groups, and the coordinates that it was fitted on."""

    reducer: Any
    clusterer: Any
    grouping: Grouping
    scores: Rows


@dataclass(frozen=True)
class Recipe:
    """The unfitted steps, the names of the columns if they have any, and the seed."""

    reducer: Any
    clusterer: Any
    names: Sequence[str] | None
    seed: int

    def fit(self, X: Rows, y: Any, n_groups: int, reduced: Steps | None = None) -> Steps:
        """Fit both steps, or only the clusterer if the reducer of `reduced` serves for any k."""
        logger.info("Fitting %d groups", n_groups)
        if reduced is not None and not self.reducer_needs_k():
            reducer, scores = reduced.reducer, reduced.scores
        else:
            reducer = prepare_reducer(self.reducer, n_groups, self.seed)
            scores = fit_reducer(reducer, X, y, self.names, self.seed)
        clusterer = prepare_clusterer(self.clusterer, n_groups, self.seed)
        names = self.names if reducer is None else None
        return Steps(reducer, clusterer, fit_grouping(clusterer, scores, names, self.seed), scores)

    def reducer_needs_k(self) -> bool:
        """Whether the reducer takes up a count that it is offered."""
        reducers = [prepare_reducer(self.reducer, n_groups, self.seed) for n_groups in (2, 3)]
        return any(
            getattr(reducers[0], name, None) != getattr(reducers[1], name, None)
            for name in ("n_clusters", "n_components")
        )


def partition_bic(scores: Array, labels: Array) -> float:
    """The best BIC among the 14 Gaussian mixtures that are fitted to the groups as they stand."""
    scale = mean_and_scale(scores)[1]
    scores, groups = scores[:, scale > 0], np.unique(labels, return_inverse=True)[1]
    n_groups = groups.max() + 1
    ranking = Ranking(n_groups, Family(STRUCTURES["EEE"], 1e-10 * scale[scale > 0] ** 2))
    for name, structure in STRUCTURES.items():
        if structure.form == "diagonal" or scores.shape[1] <= len(scores) - n_groups:
            ranking.fit(name, scores, groups, max_iter=1, tol=0.0)
    if (best := ranking.table()[0]).bic is None:
        raise FitError(f"No mixture fits the groups: {best.failure}.")
    return best.bic


INDICES: dict[str, Callable[[Array, Array], float]] = {
    "calinski-harabasz": calinski_harabasz_score,
    "silhouette": lambda scores, labels: silhouette_score(scores, labels, sample_size=5000),
    "bic": partition_bic,
}


def score_counts(
    recipe: Recipe, X: Array, y: Any, most: int, index: str
) -> tuple[dict[int, Steps], dict[int, float], list[str]]:
    """The fits for 2 to `most` groups, their index values, and a note on each that failed.

    When the reducer depends on k, every partition is judged in the coordinates of the largest k.
    """
    fits: dict[int, Steps] = {}
    values: dict[int, float] = {}
    failures: dict[int, ValueError] = {}
    widest = None
    for n_groups in range(most, 1, -1):
        try:
            steps = recipe.fit(X, y, n_groups, widest)
            widest = widest or steps
            values[n_groups] = _index_value(recipe, steps, widest.scores, index)
            fits[n_groups] = steps
        except (FitError, InputError) as error:
            failures[n_groups] = error
    if not fits:
        raise failures[2]
    notes = [f"{k} groups failed: {str(failures[k]).rstrip('.')}." for k in sorted(failures)]
    return fits, dict(sorted(values.items())), notes


def _index_value(recipe: Recipe, steps: Steps, common: Array, index: str) -> float:
    if index == "bic" and hasattr(steps.clusterer, "bic_") and not recipe.reducer_needs_k():
        return steps.clusterer.bic_
    labels = steps.grouping.labels(steps.scores)
    if labels.min() == labels.max():
        raise FitError("The clusterer put all the rows in one group.")
    return float(INDICES[index](common, labels))
