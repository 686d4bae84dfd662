"""Fit and score the methods that `compare` lists."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from tandemclust import metrics
from tandemclust._errors import FitError, InputError
from tandemclust.cli.recipes import comparison
from tandemclust.io import Table

logger = logging.getLogger(__name__)

_CLUSTERER_NAMES = {"kmeans": "k-means", "em": "EM", None: "its own"}


def compare_methods(table: Table, n_clusters: int, seed: int) -> pd.DataFrame:
    """A row for each method and clusterer, with its indices or the reason why it failed."""
    rows = []
    for method, recipe in comparison(n_clusters, seed):
        clusterer = _CLUSTERER_NAMES[recipe.clusterer]
        logger.info("Fitting %s with %s", method, clusterer)
        try:
            outcome = _scores(recipe.build().fit(table.measurements), table, seed)
        except (FitError, InputError) as error:
            outcome = {"failure": str(error)}
        rows.append({"method": method, "clusterer": clusterer} | outcome)
    if all(row["failure"] for row in rows):
        raise InputError(rows[0]["failure"])
    results = pd.DataFrame(rows)
    results["components"] = results["components"].astype("Int64")
    return results[[*results.columns.drop("failure"), "failure"]]


def _scores(model: Any, table: Table, seed: int) -> dict[str, Any]:
    labels = model.labels_
    if not 1 < len(np.unique(labels)) < len(labels):
        raise FitError("The indices need two groups or more, and more rows than groups.")
    coordinates = model.transform(table.measurements)
    scores = {"components": coordinates.shape[1]}
    if (truth := table.truth) is not None:
        known = truth.notna().to_numpy()
        classes = truth[known].factorize()[0]
        scores["ari"] = metrics.adjusted_rand_score(classes, labels[known])
        scores["rand"] = metrics.rand_score(classes, labels[known])
    return scores | {
        "silhouette": metrics.silhouette_score(coordinates, labels, random_state=seed),
        "calinski_harabasz": metrics.calinski_harabasz_score(coordinates, labels),
        "davies_bouldin": metrics.davies_bouldin_score(coordinates, labels),
        "failure": None,
    }
