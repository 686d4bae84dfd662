"""Set up a recipe's reducer and clusterer, and turn the fitted ones into parts of a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.blocks import in_memory
from tandemclust._core.errors import FitError
from tandemclust._core.parts import inner_parts, offer, resolve
from tandemclust._core.typing import Array
from tandemclust.mixture.density import Mixture
from tandemclust.model.result import Spectrum
from tandemclust.preprocessing.steps import Steps
from tandemclust.reduce import ICS, DiscriminatoryRule
from tandemclust.reduce.famd import FAMD
from tandemclust.reduce.pca import CorrelationPCA


@dataclass(frozen=True)
class Foreign:
    """Another package's fitted estimator as a step or as components. No file can hold it."""

    estimator: Any

    def apply(self, block: Array) -> Array:
        return self._call("transform", block)

    def labels(self, block: Array) -> Array:
        return self._call("predict", block).astype(np.intp)

    def log_joint(self, block: Array) -> Array:
        return np.log(np.maximum(self._call("predict_proba", block), 1e-300))

    def _call(self, method: str, block: Array) -> Array:
        names = getattr(self.estimator, "feature_names_in_", None)
        table = block if names is None else pd.DataFrame(block, columns=names, copy=False)
        return np.asarray(in_memory(getattr(self.estimator, method)(table)))


def is_own(part: Any) -> bool:
    """Whether the part is one of this package's, which give their fit as steps or as a rung."""
    exports = hasattr(part, "as_steps") or hasattr(part, "as_rung")
    return exports and type(part).__module__.startswith("tandemclust.")


def steps_of(reducer: Any) -> Steps:
    """What a fitted reducer does to rows."""
    return reducer.as_steps() if is_own(reducer) else (Foreign(reducer),)


def new_reducer(reducer: Any, n_groups: int, seed: int) -> Any:
    """A new reducer that has been offered the seed and the counts that follow from k."""
    return None if reducer is None else _offered(resolve("reducer", reducer), n_groups, seed)


def new_clusterer(clusterer: Any, n_groups: int, seed: int) -> Any:
    """A new clusterer that is set to k groups, if it takes a count."""
    clusterer = resolve("clusterer", clusterer)
    if counted := count_setting(clusterer):
        counted[0].set_params(**{counted[1]: n_groups})
    return _offered(clusterer, n_groups, seed)


def count_setting(clusterer: Any) -> tuple[Any, str] | None:
    """The clusterer, or the last step of its pipeline, and its name for the number of groups."""
    settings = clusterer.get_params(deep=False) if hasattr(clusterer, "get_params") else {}
    for name in ("n_clusters", "n_components"):
        if name in settings:
            return clusterer, name
    inner = inner_parts(clusterer)
    return count_setting(inner[-1]) if inner else None


def depends_on_count(reducer: Any) -> bool:
    """Whether the reducer takes up a count that it is offered."""
    return any(
        getattr(part, "n_clusters", 0) is None
        or (isinstance(part, ICS) and part.n_components is None)
        for part in _all_parts(resolve("reducer", reducer))
    )


def uses_known_groups(reducer: Any) -> bool:
    """Whether the reducer chooses its components by `y`."""
    return any(
        isinstance(part, ICS) and isinstance(resolve("rule", part.select), DiscriminatoryRule)
        for part in _all_parts(resolve("reducer", reducer))
    )


def spectrum_of(reducer: Any) -> Spectrum | None:
    """What a fitted ICS or PCA measured of its components."""
    if isinstance(reducer, ICS):
        values, kept = reducer.kurtosis_.tolist(), reducer.selected_.tolist()
        return Spectrum("kurtosis", tuple(values), tuple(kept))
    if isinstance(reducer, CorrelationPCA | FAMD):
        values, kept = reducer.eigenvalues_.tolist(), range(len(reducer.components_))
        return Spectrum("variance", tuple(values), tuple(kept))
    return None


def axis_names(reducer: Any, given: list[str], count: int) -> tuple[str, ...]:
    """The names of a fitted reducer's `count` coordinates, from those of its input."""
    if reducer is None:
        return tuple(given)
    try:
        return tuple(map(str, reducer.get_feature_names_out(given)))
    except AttributeError:  # A pipeline has the method even if one of its steps lacks it.
        return tuple(f"component{j + 1}" for j in range(count))


def nearest_neighbour(scores: Array, labels: Array) -> Any:
    """A classifier that gives a row the group of its nearest row that has one."""
    from sklearn.neighbors import KNeighborsClassifier

    grouped = labels >= 0
    if not grouped.any():
        raise FitError("The clusterer took every row for noise. Try other settings for it.")
    numbers = np.unique(labels[grouped], return_inverse=True)[1]
    return KNeighborsClassifier(1).fit(scores[grouped], numbers)


def spheres(scores: Array, labels: Array, n_groups: int) -> Mixture:
    """The mixture that k-means assumes: equal weights and one variance."""
    # A trace of every row in every group gives an empty group a mean.
    members = (labels[:, None] == np.arange(n_groups)) + 1e-12
    means = members.T @ scores / members.sum(axis=0)[:, None]
    variance = np.mean((scores - means[labels]) ** 2) + 1e-12 * scores.var(axis=0).sum() + 1e-100
    return Mixture(np.full(n_groups, 1 / n_groups), means, np.full(means.shape, variance))


def _offered(part: Any, n_groups: int, seed: int) -> Any:
    offer(part, random_state=seed, n_clusters=n_groups)
    for inner in _all_parts(part):
        if isinstance(inner, ICS):
            offer(inner, n_components=max(n_groups - 1, 1))
    return part


def _all_parts(part: Any) -> list[Any]:
    return [part, *(found for inner in inner_parts(part) for found in _all_parts(inner))]
