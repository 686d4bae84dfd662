"""Fit and score the methods that `compare` lists."""

import logging
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tandemclust import metrics
from tandemclust._core.errors import FitError, InputError
from tandemclust._core.typing import Array
from tandemclust.cli.recipes import Recipe, comparison
from tandemclust.io import Table
from tandemclust.preprocessing.filling import has_values
from tandemclust.tandem import TandemClustering

logger = logging.getLogger(__name__)

_CLUSTERER_NAMES = {"kmeans": "k-means", "em": "EM", None: "its own"}


class _Fit(NamedTuple):
    """A method's first row, whose coordinates, and often whose scores, serve for its second."""

    method: str
    coordinates: Array
    labels: Array
    scores: dict[str, Any]


def compare_methods(table: Table, n_clusters: int, seed: int) -> pd.DataFrame:
    """A row for each method and clusterer, with its indices or the reason why it failed."""
    rows = []
    classes = None if table.truth is None else table.truth.factorize()[0]
    last = None
    for method, recipe in comparison(n_clusters, seed):
        clusterer = _CLUSTERER_NAMES[recipe.clusterer]
        logger.info("Fitting %s with %s", method, clusterer)
        try:
            if last is None or last.method != method:
                model = recipe.build().fit(table.measurements)
                coordinates, labels = model.transform(table.measurements), model.labels_
                last = _Fit(
                    method, coordinates, labels, _scores(coordinates, labels, classes, seed)
                )
            elif (last.labels != (labels := _cluster_again(last.coordinates, recipe, table))).any():
                last = last._replace(scores=_scores(last.coordinates, labels, classes, seed))
            outcome = last.scores
        except (FitError, InputError) as error:
            outcome = {"failure": str(error)}
        rows.append({"method": method, "clusterer": clusterer} | outcome)
    if all(row["failure"] for row in rows):
        raise InputError(rows[0]["failure"])
    results = pd.DataFrame(rows)
    results["components"] = results["components"].astype("Int64")
    return results[[*results.columns.drop("failure"), "failure"]]


def _cluster_again(coordinates: Array, recipe: Recipe, table: Table) -> Array:
    """The recipe's labels, from the coordinates that its reducer has already given."""
    model = TandemClustering(
        recipe.n_clusters or "auto", None, recipe.clusterer, random_state=recipe.seed
    )
    # As in a whole recipe, rows with no value take no part in the fit.
    used = has_values(table.measurements.to_numpy())
    return model.fit(coordinates[used]).predict(coordinates)


def _scores(coordinates: Array, labels: Array, classes: Array | None, seed: int) -> dict[str, Any]:
    if not 1 < np.count_nonzero(np.bincount(labels)) < len(labels):
        raise FitError("The indices need two groups or more, and more rows than groups.")
    scores = {"components": coordinates.shape[1]}
    if classes is not None:
        known = classes >= 0
        scores["ari"] = metrics.adjusted_rand_score(classes[known], labels[known])
        scores["rand"] = metrics.rand_score(classes[known], labels[known])
    return scores | {
        "silhouette": metrics.silhouette_score(coordinates, labels, random_state=seed),
        "calinski_harabasz": metrics.calinski_harabasz_score(coordinates, labels),
        "davies_bouldin": metrics.davies_bouldin_score(coordinates, labels),
        "failure": None,
    }
