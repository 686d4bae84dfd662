"""Fit and apply the two steps of a recipe, whether they are this package's or another's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier

from tandemclust._core.blocks import is_lazy, map_blocks, sample_rows
from tandemclust._core.errors import FitError
from tandemclust._core.parts import offer, resolve
from tandemclust._core.typing import Array, Rows
from tandemclust.cluster.base import group_sizes
from tandemclust.mixture.density import Mixture
from tandemclust.reduce import ICS

# Another package's step sees this many rows of a lazy table.
_FOREIGN_ROWS = 10_000
_SPREAD_ROWS = 100_000


@dataclass(frozen=True)
class Grouping:
    """A fitted clusterer, with its groups renumbered by decreasing size.

    `assigner` is the clusterer, or a nearest-neighbour rule if that cannot label new rows.
    `order[g]` is the assigner's label for group g. `spheres` supplies probabilities if the
    assigner has none.
    """

    assigner: Any
    order: Array
    spheres: Mixture | None

    def labels(self, scores: Array) -> Array:
        """The group of each row."""
        return np.argsort(self.order)[apply(self.assigner, "predict", scores)]

    def probabilities(self, scores: Array) -> Array:
        """The probability of each group; the largest is that of the row's label."""
        if self.spheres is None:
            return apply(self.assigner, "predict_proba", scores)[:, self.order]
        shares = self.spheres.posteriors(scores)
        every, own, top = np.arange(len(scores)), self.labels(scores), shares.argmax(axis=1)
        shares[every, own], shares[every, top] = shares[every, top], shares[every, own]
        return shares


def prepare_reducer(reducer: Any, n_groups: int, seed: int) -> Any:
    """A new reducer that has been offered the seed and the counts that follow from k."""
    if reducer is None:
        return None
    reducer = offer(resolve("reducer", reducer), random_state=seed, n_clusters=n_groups)
    return (
        offer(reducer, n_components=max(n_groups - 1, 1)) if isinstance(reducer, ICS) else reducer
    )


def prepare_clusterer(clusterer: Any, n_groups: int, seed: int) -> Any:
    """A new clusterer that is set to k groups, if it takes a count."""
    clusterer = offer(resolve("clusterer", clusterer), random_state=seed)
    name = count_setting(clusterer)
    return clusterer.set_params(**{name: n_groups}) if name else clusterer


def count_setting(clusterer: Any) -> str | None:
    """What the clusterer calls the number of groups."""
    settings = clusterer.get_params(deep=False) if hasattr(clusterer, "get_params") else {}
    return next((name for name in ("n_clusters", "n_components") if name in settings), None)


def fit_reducer(reducer: Any, X: Rows, y: Any, names: Sequence[str] | None, seed: int) -> Rows:
    """Fit the reducer, and return the coordinates."""
    if reducer is None:
        return X
    if is_lazy(X) and not _takes_lazy_rows(reducer):
        y = None if y is None else seeded_sample(y, _FOREIGN_ROWS, seed)
        reducer.fit(_named(seeded_sample(X, _FOREIGN_ROWS, seed), names), y)
    else:
        reducer.fit(_named(X, names), y)
    return map_blocks(lambda block: apply(reducer, "transform", block), X)


def fit_grouping(clusterer: Any, scores: Rows, names: Sequence[str] | None, seed: int) -> Grouping:
    """Fit the clusterer, and add what it lacks for labelling new rows."""
    own = _takes_lazy_rows(clusterer)
    seen = scores if own or not is_lazy(scores) else seeded_sample(scores, _FOREIGN_ROWS, seed)
    assigner = clusterer
    if hasattr(clusterer, "predict"):
        clusterer.fit(_named(seen, names))
    else:
        assigner = _nearest_neighbour(seen, np.asarray(clusterer.fit_predict(_named(seen, names))))
    sample = seeded_sample(scores, _SPREAD_ROWS, seed)
    found = map_blocks(lambda block: apply(assigner, "predict", block), sample)
    if found.min() < 0:
        assigner = _nearest_neighbour(sample, found)
        found = assigner.predict(sample)

    if assigner is not clusterer:
        n_groups = len(assigner.classes_)
    else:
        name = count_setting(clusterer)
        n_groups = max(found.max() + 1, clusterer.get_params()[name] if name else 0)
    order = np.arange(n_groups) if own else _by_size(assigner, scores, n_groups)
    if assigner is clusterer and hasattr(clusterer, "predict_proba"):
        return Grouping(assigner, order, None)
    return Grouping(assigner, order, _spheres(sample, np.argsort(order)[found], n_groups))


def apply(step: Any, method: str, block: Array) -> Array:
    """Call a fitted step on a block, under the column names that it was fitted with."""
    answer = getattr(step, method)(_named(block, getattr(step, "feature_names_in_", None)))
    return np.asarray(answer, dtype=np.intp if method == "predict" else None)


def seeded_sample(X: Rows, size: int, seed: int) -> Array:
    """A sample that takes the same row numbers from any array of the same length."""
    return sample_rows(X, size, np.random.RandomState(seed))


def _takes_lazy_rows(step: Any) -> bool:
    return type(step).__module__.startswith("tandemclust.")


def _named(X: Rows, names: Sequence[str] | None) -> Any:
    return X if names is None or is_lazy(X) else pd.DataFrame(X, columns=names, copy=False)


def _nearest_neighbour(scores: Array, labels: Array) -> KNeighborsClassifier:
    grouped = labels >= 0
    if not grouped.any():
        raise FitError("The clusterer took every row for noise. Try other settings for it.")
    numbers = np.unique(labels[grouped], return_inverse=True)[1]
    return KNeighborsClassifier(1).fit(scores[grouped], numbers)


def _by_size(assigner: Any, scores: Rows, n_groups: int) -> Array:
    sizes = group_sizes(lambda block: apply(assigner, "predict", block), scores, n_groups)
    return np.argsort(-sizes, kind="stable")


def _spheres(scores: Array, labels: Array, n_groups: int) -> Mixture:
    """The mixture that k-means assumes: equal weights and one variance."""
    # A trace of every row in every group gives an empty group a mean.
    members = (labels[:, None] == np.arange(n_groups)) + 1e-12
    means = members.T @ scores / members.sum(axis=0)[:, None]
    variance = np.mean((scores - means[labels]) ** 2) + 1e-12 * scores.var(axis=0).sum() + 1e-100
    return Mixture(np.full(n_groups, 1 / n_groups), means, np.full(means.shape, variance))
