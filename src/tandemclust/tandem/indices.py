"""The indices by which a recipe can choose the number of groups. Larger is better."""

from collections.abc import Callable

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.linalg import mean_and_scale
from tandemclust._core.typing import Array
from tandemclust.cluster.ranking import Ranking
from tandemclust.metrics import calinski_harabasz_score, silhouette_score
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.structures import STRUCTURES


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
