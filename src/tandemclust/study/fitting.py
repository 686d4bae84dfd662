"""Fit a study's methods to one sample."""

from dataclasses import dataclass, replace
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto.estimator import AutoTandem
from tandemclust.reduce import NoComponentsError
from tandemclust.study.methods import AUTO, Method
from tandemclust.study.sources import Sample
from tandemclust.tandem.estimator import TandemClustering
from tandemclust.tandem.fitting import RecipeFitter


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
    method = _with_count(method, sample)
    if method.clusterer == AUTO:
        model = AutoTandem(method.n_clusters, max_clusters=method.max_clusters, random_state=seed)
        return model.fit(sample.dataset)
    model = TandemClustering(**method.settings(), random_state=seed)
    return model.fit(sample.dataset, sample.truth)


@dataclass
class Fitter:
    """Gives the labels of `fit_model`, but fits a reducer once for all its clusterers."""

    sample: Sample
    seed: int

    def fit(self, method: Method) -> Partition:
        method = _with_count(method, self.sample)
        if method.clusterer == AUTO:
            start = perf_counter()
            model = fit_model(method, self.sample, self.seed)
            seconds = perf_counter() - start
            return Partition(model.labels_, model.transform(self.sample.dataset), seconds)
        recipes, start = self._recipes, perf_counter()
        try:
            fit = recipes.fit(method)
        except NoComponentsError:
            n_rows, seconds = len(self.sample.X), perf_counter() - start
            return Partition(np.zeros(n_rows, dtype=int), np.empty((n_rows, 0)), seconds, seconds)
        seconds, shared = perf_counter() - start, None
        if method.n_clusters != "auto":
            shared = fit.reduction.seconds
            seconds = shared + fit.seconds
        # Pursuit and reduced k-means find a subspace as they cluster, and that is the one to judge.
        return Partition(recipes.labels(fit), recipes.coordinates(fit, own=True), seconds, shared)

    @cached_property
    def _recipes(self) -> RecipeFitter:
        return RecipeFitter(self.sample.dataset, self.seed, known=self.sample.truth)


def _with_count(method: Method, sample: Sample) -> Method:
    if method.n_clusters == "true" and sample.truth is not None:
        return replace(method, n_clusters=len(np.unique(sample.truth[sample.truth >= 0])))
    return method
