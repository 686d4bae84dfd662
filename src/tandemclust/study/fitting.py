"""Fit a study's methods to one sample."""

from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.linalg import mean_and_scale, reciprocal
from tandemclust._core.typing import Array
from tandemclust.auto import AutoTandem
from tandemclust.preprocessing.filling import fit_imputer
from tandemclust.reduce import NoComponentsError
from tandemclust.study.methods import AUTO, Method
from tandemclust.study.sources import Sample
from tandemclust.tandem import TandemClustering
from tandemclust.tandem.steps import (
    apply,
    fit_grouping,
    fit_reducer,
    prepare_clusterer,
    prepare_reducer,
)


@dataclass(frozen=True)
class Partition:
    """A method's answer. `seconds` includes `reducer_seconds`, whoever else shared that step."""

    labels: Array
    coordinates: Array
    seconds: float
    reducer_seconds: float | None = None

    @property
    def sizes(self) -> Array:
        return np.unique(self.labels, return_counts=True)[1]


def fit_model(method: Method, sample: Sample, seed: int) -> Any:
    """The method as a fitted estimator. Its reducer may ask for the known groups."""
    n_clusters = _n_clusters(method, sample)
    common: dict[str, Any] = {"max_clusters": method.max_clusters, "random_state": seed}
    if method.clusterer == AUTO:
        return AutoTandem(n_clusters, **common).fit(as_table(sample))
    common |= {"index": method.index, "standardize": method.standardize}
    model = TandemClustering(n_clusters, method.reducer, method.clusterer, **common)
    return model.fit(as_table(sample), sample.truth)


@dataclass
class Fitter:
    """Gives the labels of `fit_model`, but fits a reducer once for all its clusterers."""

    sample: Sample
    seed: int
    _reductions: dict[Any, tuple[Array, int, float]] = field(default_factory=dict)

    def fit(self, method: Method) -> Partition:
        n_clusters = _n_clusters(method, self.sample)
        if isinstance(n_clusters, str) or method.clusterer == AUTO:
            return self._fit_whole(method)
        key = (method.reducer, method.standardize, n_clusters)
        if key not in self._reductions:
            self._reductions[key] = self._reduce(method, n_clusters)
        coordinates, seed, reducer_seconds = self._reductions[key]
        if not coordinates.size:
            return _one_group(len(coordinates), reducer_seconds, reducer_seconds)
        start = perf_counter()
        clusterer = prepare_clusterer(method.clusterer, n_clusters, seed)
        names = self.sample.columns if method.reducer is None else None
        labels = fit_grouping(clusterer, coordinates, names, seed).labels(coordinates)
        seconds = reducer_seconds + perf_counter() - start
        return Partition(labels, _own_coordinates(clusterer, coordinates), seconds, reducer_seconds)

    def _reduce(self, method: Method, n_clusters: int) -> tuple[Array, int, float]:
        """The coordinates, the seed that `TandemClustering` gives its steps, and the time."""
        start = perf_counter()
        rng = np.random.RandomState(self.seed)
        seed = int(rng.randint(2**31))
        X, names = self.sample.X, self.sample.columns
        if np.isnan(X).any():
            X = fit_imputer(X, rng, names or []).fill(X)
        if method.standardize:
            mean, scale = mean_and_scale(X)
            X = (X - mean) * reciprocal(scale)
        reducer = prepare_reducer(method.reducer, n_clusters, seed)
        try:
            coordinates = fit_reducer(reducer, X, self.sample.truth, names, seed)
        except NoComponentsError:
            coordinates = X[:, :0]
        return coordinates, seed, perf_counter() - start

    def _fit_whole(self, method: Method) -> Partition:
        X = as_table(self.sample)
        start = perf_counter()
        try:
            model = fit_model(method, self.sample, self.seed)
        except NoComponentsError:
            return _one_group(len(X), perf_counter() - start)
        seconds = perf_counter() - start
        clusterer, coordinates = getattr(model, "clusterer_", None), np.asarray(model.transform(X))
        return Partition(model.labels_, _own_coordinates(clusterer, coordinates), seconds)


def as_table(sample: Sample) -> Array | pd.DataFrame:
    """The rows under their column names, if they have any, so that messages can use them."""
    return sample.X if sample.columns is None else pd.DataFrame(sample.X, columns=sample.columns)


def _one_group(n_rows: int, seconds: float, reducer_seconds: float | None = None) -> Partition:
    """The answer when the selection rule keeps no component."""
    return Partition(np.zeros(n_rows, dtype=int), np.empty((n_rows, 0)), seconds, reducer_seconds)


def _own_coordinates(clusterer: Any, given: Array) -> Array:
    """Pursuit and reduced k-means find a subspace as they cluster, and that is the one to judge."""
    # Another package's `transform` may give something else, such as distances to the centres.
    if hasattr(clusterer, "transform") and type(clusterer).__module__.startswith("tandemclust."):
        return apply(clusterer, "transform", given)
    return given


def _n_clusters(method: Method, sample: Sample) -> int | str:
    if method.n_clusters == "true" and sample.truth is not None:
        return len(np.unique(sample.truth[sample.truth >= 0]))
    return method.n_clusters
