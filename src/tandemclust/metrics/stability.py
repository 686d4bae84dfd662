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
from tandemclust.schema.dataset import Dataset

logger = logging.getLogger(__name__)


def cluster_stability(
    model: Any,
    X: TableLike,
    n_resamples: int = 20,
    random_state: Seed = None,
    *,
    y: TableLike = None,
) -> Array:
    """Measure how well each group comes back when the model is fitted to resampled rows.

    Each refit sees the distinct rows of a bootstrap sample, with the number of groups fixed. One
    that fails matches nothing.

    Parameters
    ----------
    model : estimator
        Any fitted clusterer that follows scikit-learn's conventions.
    X : table of shape (n_rows, n_columns)
        The rows that it was fitted to. They are held in memory.
    n_resamples : int, default=20
        The number of refits.
    random_state : int, RandomState or None, default=None
        Seeds the resamples, and the refits of a model that has no seed of its own.
    y : array-like of shape (n_rows,), default=None
        Known classes, for a model that is fitted with them.

    Returns
    -------
    ndarray of shape (n_groups,)
        Each group's mean Jaccard similarity to its best match, from 0 to 1. It is NaN for a group
        that no resample held.

    References
    ----------
    Hennig (2007), Cluster-wise assessment of cluster stability.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust import KMeansClustering
    >>> from tandemclust.metrics import cluster_stability
    >>> X = np.r_[0:20, 100:120][:, None]
    >>> cluster_stability(KMeansClustering(2).fit(X), X, n_resamples=3, random_state=0).tolist()
    [1.0, 1.0]
    """
    check_count("n_resamples", n_resamples)
    if not isinstance(X, Dataset):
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
        rows = _rows_at(X, drawn)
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


def _rows_at(X: TableLike, rows: Array) -> TableLike:
    if isinstance(X, Dataset):
        return Dataset(X.values[rows], X.schema, None if X.weights is None else X.weights[rows])
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _best_jaccard(labels: Array, found: Array) -> Array:
    shared = contingency_matrix(labels, found)
    either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.max(shared / either, axis=1, where=np.unique(found) >= 0, initial=0.0)
