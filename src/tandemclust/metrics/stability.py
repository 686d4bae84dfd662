"""How well each group survives resampling (Hennig 2007)."""

import logging
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils import check_random_state

from tandemclust._core.blocks import in_memory
from tandemclust._core.errors import FitError, InputError
from tandemclust._core.settings import check_count
from tandemclust._core.typing import Array, Seed, TableLike

logger = logging.getLogger(__name__)


def cluster_stability(
    model: Any,
    X: TableLike,
    n_resamples: int = 20,
    random_state: Seed = None,
    *,
    y: TableLike = None,
) -> Array:
    """For each group of a fitted model, its mean Jaccard similarity to its best match in a refit.

    Each refit sees the distinct rows of a bootstrap sample, with the number of groups fixed. One
    that fails matches nothing. Entry g is for label g, and is NaN if no resample held that group.
    `y` is for a model that is fitted with labels.
    """
    check_count("n_resamples", n_resamples)
    X = in_memory(X) if hasattr(X, "shape") else np.asarray(X)
    labels = np.asarray(model.predict(X) if hasattr(model, "predict") else model.labels_)
    n_groups = getattr(model, "n_clusters_", labels.max() + 1)
    rng = check_random_state(random_state)
    template = clone(model)
    settings = template.get_params(deep=False)
    if settings.get("n_clusters") == "auto":
        template.set_params(n_clusters=n_groups)
    if settings.get("random_state", 0) is None:
        template.set_params(random_state=rng.randint(2**31))

    totals, seen = np.zeros((2, n_groups))
    for resample in range(n_resamples):
        logger.info("Refitting on resample %d of %d", resample + 1, n_resamples)
        drawn = np.unique(rng.randint(len(labels), size=len(labels)))
        rows = X.iloc[drawn] if hasattr(X, "iloc") else X[drawn]
        present = np.unique(labels[drawn])
        grouped = present >= 0
        seen[present[grouped]] += 1
        if len(drawn) < 2:
            continue
        try:
            refit = clone(template).fit(rows, None if y is None else np.asarray(y)[drawn])
        except (FitError, InputError):
            continue
        found = refit.labels_ if hasattr(refit, "labels_") else refit.predict(rows)
        totals[present[grouped]] += _best_jaccard(labels[drawn], found)[grouped]
    return np.divide(totals, seen, out=np.full(n_groups, np.nan), where=seen > 0)


def _best_jaccard(labels: Array, found: Array) -> Array:
    shared = contingency_matrix(labels, found)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.max(shared / either, axis=1, where=np.unique(found) >= 0, initial=0.0)
