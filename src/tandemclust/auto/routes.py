"""The routes to a starting partition, and the pool of candidates that they are polished into."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from tandemclust._core.blocks import sample_rows
from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array
from tandemclust.auto.models import (
    Model,
    Partition,
    free_models,
    nearest_centre_model,
    shared_model,
)
from tandemclust.auto.view import View
from tandemclust.kernels.pursuit_splits import grow_partitions
from tandemclust.kernels.starts import (
    PAIRWISE_ROWS,
    are_alike,
    graph_start,
    kmeans_start,
    ward_start,
)
from tandemclust.mixture.density import Mixture
from tandemclust.reduce.ics import ICS
from tandemclust.reduce.pca import CorrelationPCA

# Above this many columns, scatter matrices are mostly noise and pairwise correlations are slow.
_MOST_SCATTER_COLUMNS = 30
_STANDARDISED = "k-means with no reduction"
_TREE = "a cut of Ward's tree"
_RANGED = "k-means on columns scaled by range"

Route = Callable[[int], Array]


class Routes:
    """The candidates from one view. Pursuit keeps its splits from one k to the next."""

    def __init__(self, view: View, rng: np.random.RandomState, effort: float) -> None:
        self.view, self.rng, self.effort = view, rng, effort
        self._standardised = nearest_centre_model(view, view.values.std(axis=0))
        self._ranged = nearest_centre_model(view, view.ranges)
        self._pursued: dict[int, Array] = {}
        self._adopted: dict[int, Array] = {}

    def quick_pool(self, n_groups: int) -> list[Partition]:
        """The three routes that settle most tables, polished with one shared covariance."""
        starts = _run(self._quick_routes(n_groups), n_groups)
        return self._pool(starts, [shared_model(self.view, n_groups)])

    def full_pool(self, n_groups: int) -> list[Partition]:
        """Every route that suits the shape of the table, polished with every model."""
        starts = _run(self._quick_routes(n_groups) | self._further_routes(), n_groups)
        models = [shared_model(self.view, n_groups), *free_models(self.view, n_groups)]
        return self._pool(starts, models)

    def leap_pool(self, labels: Array) -> list[Partition]:
        """The labels of a leap beside k-means, without the pursuit of every number below."""
        n_groups = labels.max() + 1
        starts = _run({_TREE: lambda _: labels, **self._kmeans_routes()}, n_groups)
        return self._pool(starts, [shared_model(self.view, n_groups)])

    def resume(self, labels: Array) -> None:
        """Go on from these groups: they join their pool, and pursuit splits them further."""
        self._adopted[labels.max() + 1] = labels
        self._splits = grow_partitions(self.view.whitened, self.rng, self.effort, start=labels)

    def _quick_routes(self, n_groups: int) -> dict[str, Route]:
        routes = self._kmeans_routes()
        if n_groups in self._adopted:
            return {_TREE: self._adopted.__getitem__, **routes}
        return routes | ({"pursuit": self._pursuit} if self.view.tall else {})

    def _kmeans_routes(self) -> dict[str, Route]:
        return {
            _STANDARDISED: partial(kmeans_start, self._standardised.scores, self.rng),
            "whitened PCA": lambda k: kmeans_start(self.view.whitened[:, :k], self.rng, k),
        }

    def _further_routes(self) -> dict[str, Route]:
        view, rng = self.view, self.rng
        routes: dict[str, Route] = {
            _RANGED: partial(kmeans_start, self._ranged.scores, rng),
            "Ward's method": partial(ward_start, view.components, rng),
            "the graph of neighbours": partial(graph_start, self._ranged.scores, rng),
        }
        if not view.tall:
            routes["pursuit after PCA"] = self._leading_pursuit
        if view.values.shape[1] <= _MOST_SCATTER_COLUMNS:
            routes["biweight PCA"] = self._biweight_pca
            for scatter in ("tcov", "mcd") * view.tall:
                routes[f"ICS {scatter.upper()}-COV"] = partial(self._ics, scatter)
        return routes

    def _pool(self, starts: dict[str, Array], models: list[Model]) -> list[Partition]:
        """Each start under each model, and the k-means starts as they are."""
        pool = [partition for model in models for partition in _polished(starts, model)]
        for route, model in ((_STANDARDISED, self._standardised), (_RANGED, self._ranged)):
            if route in starts:
                pool += _polished({route: starts[route]}, model)
        if len(self.view.logs.columns):
            return [replace(each, route=f"{each.route} after taking logs") for each in pool]
        return pool

    def _biweight_pca(self, n_groups: int) -> Array:
        count = min(n_groups, self.view.whitening.rank)
        reducer = CorrelationPCA("biweight", n_components=count, random_state=self.rng)
        return self._reduced(reducer, n_groups)

    def _ics(self, scatter: str, n_groups: int) -> Array:
        reducer = ICS(scatter, "cov", "median", n_groups - 1, random_state=self.rng)
        return self._reduced(reducer, n_groups)

    def _reduced(self, reducer: ICS | CorrelationPCA, n_groups: int) -> Array:
        reducer.set_output(transform="default")
        reducer.fit(sample_rows(self.view.blurred, PAIRWISE_ROWS, self.rng))
        return kmeans_start(reducer.transform(self.view.blurred), self.rng, n_groups)

    @cached_property
    def _splits(self) -> Iterator[Mixture]:
        whitening = self.view.whitening
        # Real groups often show in one column, in one component, or in what the other columns
        # leave unexplained of a column, so the search also starts from each of those.
        hints = np.vstack([whitening.inverse.T, np.eye(whitening.rank), whitening.matrix])
        # The columns' units could overflow the search's float32. Powers of two rescale exactly.
        hints = np.ldexp(hints, -np.frexp(np.abs(hints).max(axis=1, keepdims=True))[1])
        return grow_partitions(self.view.whitened, self.rng, self.effort, hints)

    def _pursuit(self, n_groups: int) -> Array:
        return _pursue(self._splits, self._pursued, self.view.whitened, n_groups)

    def _leading_pursuit(self, n_groups: int) -> Array:
        leading = self.view.whitened[:, : self.view.n_leading(n_groups)]
        return _pursue(grow_partitions(leading, self.rng, self.effort), {}, leading, n_groups)


def _run(routes: dict[str, Route], n_groups: int) -> dict[str, Array]:
    """The labels from each route that works on this table."""
    starts = {}
    for name, route in routes.items():
        with suppress(FitError):
            labels = route(n_groups)
            if np.count_nonzero(np.bincount(labels)) == n_groups:
                starts[name] = labels
    return starts


def _polished(starts: dict[str, Array], model: Model) -> Iterator[Partition]:
    """A partition for each start. Starts that are alike share one run of EM."""
    done: list[tuple[Array, Partition]] = []
    for route, labels in starts.items():
        if earlier := next((found for start, found in done if are_alike(start, labels)), None):
            yield replace(earlier, route=route)
            continue
        with suppress(FitError):
            mixture = model.polish(labels)
            done.append((labels, Partition(route, model, mixture, mixture.labels(model.scores))))
            yield done[-1][1]


def _pursue(
    splits: Iterator[Mixture], found: dict[int, Array], rows: Array, n_groups: int
) -> Array:
    while n_groups not in found:
        if (mixture := next(splits, None)) is None:
            raise FitError("no group is left to split")
        found[len(mixture.means)] = mixture.labels(rows)
    return found[n_groups]
