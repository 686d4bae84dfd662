"""Fit and score the methods that `compare` lists."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from tandemclust import metrics
from tandemclust._core.blocks import map_blocks
from tandemclust._core.errors import FitError, InputError
from tandemclust._core.typing import Array
from tandemclust.cli.recipes import MethodOptions, comparison
from tandemclust.io import Table
from tandemclust.tandem.fitting import RecipeFitter

logger = logging.getLogger(__name__)

_CLUSTERER_NAMES = {"kmeans": "k-means", "em": "EM", None: "its own"}


def compare_methods(table: Table, n_clusters: int, seed: int) -> pd.DataFrame:
    """A row for each method and clusterer, with its indices or the reason why it failed."""
    rows, fitter = [], RecipeFitter(table.dataset, seed)
    classes = None if table.truth is None else table.truth.factorize()[0]
    scored: dict[tuple[str, bytes], dict[str, Any]] = {}
    for method, options in comparison(n_clusters, seed):
        clusterer = _CLUSTERER_NAMES[options.clusterer]
        logger.info("Fitting %s with %s", method, clusterer)
        try:
            coordinates, labels = _fit(options, fitter)
            # Both clusterers often find the same groups in a method's coordinates.
            if (key := (method, labels.tobytes())) not in scored:
                scored[key] = _scores(coordinates, labels, classes, seed)
            outcome = scored[key]
        except (FitError, InputError) as error:
            outcome = {"failure": str(error)}
        rows.append({"method": method, "clusterer": clusterer} | outcome)
    if all(row["failure"] for row in rows):
        raise InputError(rows[0]["failure"])
    results = pd.DataFrame(rows)
    results["components"] = results["components"].astype("Int64")
    return results[[*results.columns.drop("failure"), "failure"]]


def _fit(options: MethodOptions, fitter: RecipeFitter) -> tuple[Array, Array]:
    """The coordinates and the group of every row."""
    if (recipe := options.recipe()) is not None:
        fit = fitter.fit(recipe)
        return fitter.coordinates(fit), fitter.labels(fit)
    model, values = options.fit(fitter.dataset).result.model, fitter.dataset.values
    return map_blocks(model.coordinates, values), map_blocks(model.labels, values)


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
