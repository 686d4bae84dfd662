"""The routes to a starting partition, and the pool of candidates that they are polished into."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.spatial.distance import cdist

from tandemclust._blocks import sample_rows
from tandemclust._errors import FitError
from tandemclust._typing import Array
from tandemclust.auto.models import (
    Model,
    Partition,
    free_models,
    nearest_centre_model,
    shared_model,
)
from tandemclust.auto.view import View
from tandemclust.cluster.em import Fit
from tandemclust.cluster.lloyd import Search
from tandemclust.reduce.ics import ICS
from tandemclust.reduce.pca import CorrelationPCA
from tandemclust.reduce.pursuit_splits import grow_partitions

# Above this many columns, scatter matrices are mostly noise and pairwise correlations are slow.
_MOST_SCATTER_COLUMNS = 30
_KMEANS_ROWS = 2000
_WARD_ROWS = 1000


class Routes:
    """The candidates from one view. Pursuit keeps its splits from one k to the next."""

    def __init__(self, view: View, rng: np.random.RandomState, effort: float) -> None:
        self.view, self.rng, self.effort = view, rng, effort
        self._pursued: list[Fit] = []

    def quick_pool(self, n_groups: int) -> list[Partition]:
        """The three routes that settle most tables, polished with one shared covariance."""
        starts = self._starts(self._quick_routes(), n_groups)
        return [
            *self._polished(starts, [shared_model(self.view, n_groups)]),
            *self._polished(starts[:1], [self._standardised]),
        ]

    def full_pool(self, n_groups: int) -> list[Partition]:
        """Every route that suits the shape of the table, polished with every model."""
        starts = self._starts(self._quick_routes() | self._further_routes(), n_groups)
        ranged = nearest_centre_model(self.view, np.ptp(self.view.values, axis=0))
        ranged_start = self._starts(
            {"k-means on columns scaled by range": partial(self._kmeans, ranged.scores)}, n_groups
        )
        models = [shared_model(self.view, n_groups), *free_models(self.view, n_groups)]
        return [
            *self._polished(starts + ranged_start, models),
            *self._polished(starts[:1], [self._standardised]),
            *self._polished(ranged_start, [ranged]),
        ]

    def _quick_routes(self) -> dict[str, Callable[[int], Array]]:
        whitened = self.view.whitened
        routes: dict[str, Callable[[int], Array]] = {
            "k-means with no reduction": partial(self._kmeans, self._standardised.scores),
            "PCA": lambda k: self._kmeans(whitened[:, :k], k),
        }
        return routes | ({"pursuit": self._pursuit} if self.view.tall else {})

    def _further_routes(self) -> dict[str, Callable[[int], Array]]:
        routes: dict[str, Callable[[int], Array]] = {
            "Ward's method": self._ward,
            "pursuit after PCA": self._leading_pursuit,
        }
        if self.view.values.shape[1] <= _MOST_SCATTER_COLUMNS:
            routes["biweight PCA"] = self._biweight_pca
            if self.view.tall:
                for scatter in ("tcov", "lcov", "mcd"):
                    routes[f"ICS {scatter.upper()}-COV"] = partial(self._ics, scatter)
        return routes

    def _starts(
        self, routes: dict[str, Callable[[int], Array]], n_groups: int
    ) -> list[tuple[str, Array]]:
        """The labels from each route that works on this table."""
        logged = " on logged columns" if len(self.view.logs.columns) else ""
        starts = []
        for name, route in routes.items():
            with suppress(FitError):
                labels = route(n_groups)
                if len(np.unique(labels)) == n_groups:
                    starts.append((name + logged, labels))
        return starts

    def _polished(
        self, starts: list[tuple[str, Array]], models: list[Model]
    ) -> Iterator[Partition]:
        for model in models:
            for route, labels in starts:
                with suppress(FitError):
                    mixture = model.fit(labels)
                    yield Partition(route, model, mixture, mixture.labels(model.scores))

    @cached_property
    def _standardised(self) -> Model:
        return nearest_centre_model(self.view, self.view.values.std(axis=0))

    def _kmeans(self, scores: Array, n_groups: int) -> Array:
        search = Search(sample_rows(scores, _KMEANS_ROWS, self.rng), self.rng)
        centres = search.from_seeds(n_groups, n_starts=16, n_finalists=3)
        return cdist(scores, centres, "sqeuclidean").argmin(axis=1)

    def _ward(self, n_groups: int) -> Array:
        scores = self.view.whitened * self.view.whitening.spread
        some = sample_rows(np.arange(len(scores)), _WARD_ROWS, self.rng)
        labels = np.full(len(scores), -1)
        labels[some] = fcluster(ward(scores[some]), n_groups, "maxclust") - 1
        centres = [scores[labels == group].mean(axis=0) for group in range(labels.max() + 1)]
        return np.where(labels < 0, cdist(scores, centres).argmin(axis=1), labels)

    def _biweight_pca(self, n_groups: int) -> Array:
        count = min(n_groups, self.view.whitening.rank)
        reducer = CorrelationPCA("biweight", n_components=count, random_state=self.rng)
        return self._reduced(reducer, n_groups)

    def _ics(self, scatter: str, n_groups: int) -> Array:
        reducer = ICS(scatter, "cov", "median", n_groups - 1, random_state=self.rng)
        return self._reduced(reducer, n_groups)

    def _reduced(self, reducer: ICS | CorrelationPCA, n_groups: int) -> Array:
        reducer.set_output(transform="default")
        reducer.fit(sample_rows(self.view.blurred, _WARD_ROWS, self.rng))
        return self._kmeans(reducer.transform(self.view.blurred), n_groups)

    @cached_property
    def _splits(self) -> Iterator[Fit]:
        whitening = self.view.whitening
        # Real groups often show in one column, in one component, or in what the other columns
        # leave unexplained of a column, so the search also starts from each of those.
        hints = np.vstack([whitening.inverse.T, np.eye(whitening.rank), whitening.matrix])
        return grow_partitions(self.view.whitened, self.rng, self.effort, hints)

    def _pursuit(self, n_groups: int) -> Array:
        return _pursue(self._splits, self._pursued, self.view.whitened, n_groups)

    def _leading_pursuit(self, n_groups: int) -> Array:
        leading = self.view.whitened[:, : self.view.n_leading(n_groups)]
        if self.view.tall and leading.shape[1] == self.view.whitening.rank:
            raise FitError("PCA would reduce nothing")
        return _pursue(grow_partitions(leading, self.rng, self.effort), [], leading, n_groups)


def _pursue(splits: Iterator[Fit], found: list[Fit], rows: Array, n_groups: int) -> Array:
    while len(found) < n_groups - 1:
        if (fit := next(splits, None)) is None:
            raise FitError("no group is left to split")
        found.append(fit)
    return found[n_groups - 2].mixture.labels(rows)
