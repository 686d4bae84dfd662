"""The one way to fit recipes: any number of them to one table, each reducer only once."""

import logging
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from tandemclust._core.blocks import in_memory, map_blocks
from tandemclust._core.errors import FitError, InputError
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array, Rows, Seed
from tandemclust.kernels.distinct import check_distinct_rows, count_distinct_rows
from tandemclust.model.components import BorrowedOdds, ComponentDensities
from tandemclust.model.finishing import finish
from tandemclust.model.outliers import Trimming
from tandemclust.model.result import Result
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.preparation import prepare
from tandemclust.preprocessing.steps import Steps, apply_steps
from tandemclust.schema.columns import Column
from tandemclust.schema.dataset import Dataset
from tandemclust.tandem import parts
from tandemclust.tandem.indices import INDICES
from tandemclust.tandem.recipe import Recipe
from tandemclust.tandem.stage import Stage, takes_kinds

logger = logging.getLogger(__name__)

# The number of groups is chosen on at most this many rows, and their spread measured on the next.
_CHOICE_ROWS = 20_000
_SPREAD_ROWS = 100_000


@dataclass(frozen=True)
class Reduction:
    """A fitted reducer, or None; the rows that it gave; and the time that this took."""

    reducer: Any
    stage: Stage
    seconds: float


@dataclass(frozen=True)
class RecipeFit:
    """A recipe fitted to a table. If it chose its number of groups, `others` has the rest.

    `picture` leads from the rows that the clusterer saw to any subspace that it found, and
    `seconds` is the clusterer's time.
    """

    reduction: Reduction
    clusterer: Any
    rung: Rung
    picture: Steps
    seconds: float
    others: dict[int, Rung] = field(default_factory=dict)
    index_scores: dict[int, float] = field(default_factory=dict)
    notes: tuple[Note, ...] = ()


class RecipeFitter:
    """Fits recipes to one table. A recipe's fit is the same whichever others came before it."""

    def __init__(
        self, dataset: Dataset, random_state: Seed, *, known: Any = None, rows: str | None = None
    ) -> None:
        self.dataset, self.seed = dataset, int(check_random_state(random_state).randint(2**31))
        self.prepared = prepare(dataset, rows, self.seed)
        self._all = Stage.first(
            dataset, self.prepared, None if known is None else np.asarray(known)
        )
        self._reductions: dict[Any, Reduction | FitError] = {}

    def fit(self, recipe: Recipe) -> RecipeFit:
        """Fit the recipe, at the number of groups that it gives or that its index chooses."""
        n_groups = recipe.given_count()
        if n_groups is None and parts.count_setting(parts.new_clusterer(recipe.clusterer, 2, 0)):
            return self._choose(recipe)
        return self._fit_at(recipe, n_groups or 2, self._all)

    def labels(self, fit: RecipeFit) -> Rows:
        """The group of every row of the table."""
        return self._map(fit.rung.labels)

    def coordinates(self, fit: RecipeFit, *, own: bool = False) -> Rows:
        """Where the reducer puts every row. With `own`, any subspace of the clusterer follows."""
        steps = (*fit.rung.picture, *(fit.picture if own else ()))
        return self._map(lambda block: apply_steps(steps, block))

    def result(self, recipe: Recipe, fit: RecipeFit, method: str) -> Result:
        """The fit as a whole model, with its outlier rule and its notes."""
        reducer, clusterer, stage = fit.reduction.reducer, fit.clusterer, fit.reduction.stage
        remarks = [note for part in (reducer, clusterer) for note in getattr(part, "notes_", ())]
        trimming = None
        if parts.is_own(clusterer) and (least := clusterer.least_log_density()) is not None:
            own = clusterer.as_rung()
            trimming = Trimming(replace(own, steps=stage.steps + own.steps, picture=()), least)
        return finish(
            self.dataset,
            self.prepared,
            {**fit.others, fit.rung.n_clusters: fit.rung},
            fit.rung.n_clusters,
            method=method,
            asked=recipe.n_clusters != "auto",
            notes=[*fit.notes, *(n if isinstance(n, Note) else Note("part", n) for n in remarks)],
            trimming=trimming,
            index=recipe.index if fit.index_scores else None,
            index_scores=fit.index_scores,
            spectrum=parts.spectrum_of(reducer),
            axes=tuple(stage.names),
            supervised=parts.uses_known_groups(recipe.reducer),
        )

    def _map(self, function: Any) -> Rows:
        steps = self.prepared.steps
        return map_blocks(lambda block: function(apply_steps(steps, block)), self.dataset.values)

    def _fit_at(self, recipe: Recipe, n_groups: int, first: Stage) -> RecipeFit:
        logger.info("Fitting %d groups", n_groups)
        check_distinct_rows(first.rows, n_groups)
        clusterer = parts.new_clusterer(recipe.clusterer, n_groups, self.seed)
        reduction = self._reduce(recipe, n_groups, first, clusterer)
        start = perf_counter()
        rung, picture = _cluster(clusterer, reduction.stage)
        seconds = perf_counter() - start
        shown = steps = reduction.stage.steps
        if reduction.reducer is None and takes_kinds(clusterer, first.columns):
            # Codes of categories, and missing cells, cannot be drawn or measured.
            plain = self._reduce(replace(recipe, standardize=True), n_groups, first, None).stage
            shown, picture = steps + picture if picture else plain.steps, ()
        rung = replace(rung, steps=steps + rung.steps, picture=shown)
        return RecipeFit(reduction, clusterer, rung, picture, seconds)

    def _reduce(self, recipe: Recipe, n_groups: int, first: Stage, clusterer: Any) -> Reduction:
        reducer = recipe.reducer
        key = (
            _identity(reducer),
            n_groups if parts.depends_on_count(reducer) else None,
            type(clusterer) if reducer is None and takes_kinds(clusterer, first.columns) else None,
            recipe.standardize,
            first is self._all,
        )
        if key not in self._reductions:
            fresh = parts.new_reducer(reducer, n_groups, self.seed)
            try:
                self._reductions[key] = self._reduced(fresh, clusterer, recipe, first)
            except FitError as error:
                self._reductions[key] = error
        if isinstance(outcome := self._reductions[key], FitError):
            raise outcome
        return outcome

    def _reduced(self, reducer: Any, clusterer: Any, recipe: Recipe, first: Stage) -> Reduction:
        start, taker = perf_counter(), clusterer if reducer is None else reducer
        stage = first.input_for(taker, self.prepared, recipe.standardize)
        if reducer is not None:
            stage.fit(reducer, tell_known=True)
            given, stage = stage.names, stage.reduced(parts.steps_of(reducer))
            names = parts.axis_names(reducer, given, stage.rows.shape[1])
            stage = replace(stage, columns=tuple(map(Column, names)), named=False)
        return Reduction(reducer, stage, perf_counter() - start)

    def _choose(self, recipe: Recipe) -> RecipeFit:
        """When the reducer depends on k, all partitions are judged in the largest k's space."""
        check_distinct_rows(self._all.rows, 2)
        if self._all.n_rows < 3:
            raise InputError("Choosing the number of groups needs at least 3 rows.")
        first = self._all
        if first.n_rows > _CHOICE_ROWS:
            first = first.thinned(_CHOICE_ROWS)
        most = count_distinct_rows(first.rows, min(recipe.max_clusters, first.n_rows - 1))
        fits, scores, failures = {}, {}, {}
        for n_groups, outcome in self._scored(recipe, max(most, 2), first):
            if isinstance(outcome, ValueError):
                failures[n_groups] = outcome
            else:
                fits[n_groups], scores[n_groups] = outcome
        if not fits.keys() - {1} and (not fits or isinstance(failures[2], InputError)):
            raise failures[2]
        scores = dict(sorted(scores.items()))
        best = max(scores, key=scores.__getitem__)
        notes = tuple(
            Note("count-failed", f"{count} groups failed: {str(error).rstrip('.')}.")
            for count, error in sorted(failures.items())
        )
        if first is not self._all:
            return replace(self._fit_at(recipe, best, self._all), index_scores=scores, notes=notes)
        others = {fit.rung.n_clusters: fit.rung for fit in fits.values()}
        return replace(fits[best], others=others, index_scores=scores, notes=notes)

    def _scored(
        self, recipe: Recipe, most: int, first: Stage
    ) -> Iterator[tuple[int, tuple[RecipeFit, float] | ValueError]]:
        """From the most groups down, each fit with its index. Only BIC is defined for one group."""
        rows, common = first.sample(_CHOICE_ROWS), None
        own_bic = recipe.index == "bic" and not parts.depends_on_count(recipe.reducer)
        for n_groups in range(most, 0 if recipe.index == "bic" else 1, -1):
            try:
                fit = self._fit_at(recipe, n_groups, first)
                common = fit.rung.coordinates(rows) if common is None else common
                if own_bic and hasattr(fit.clusterer, "bic_"):
                    yield n_groups, (fit, float(fit.clusterer.bic_))
                    continue
                labels = fit.rung.labels(rows)
                if n_groups > 1 and labels.min() == labels.max():
                    raise FitError("The clusterer put all the rows in one group.")
                yield n_groups, (fit, float(INDICES[recipe.index](common, labels)))
            except (FitError, InputError) as error:
                yield n_groups, error


def _identity(reducer: Any) -> Any:
    """A key that is equal for two of this package's reducers with the same settings."""
    if parts.is_own(reducer):
        return type(reducer), repr(sorted(reducer.get_params().items()))
    return reducer if isinstance(reducer, Hashable) else object()


def _cluster(clusterer: Any, stage: Stage) -> tuple[Rung, Steps]:
    """Fit the clusterer. Gives its groups, numbered by size, and any subspace that it found."""
    if parts.is_own(clusterer):
        stage.fit(clusterer)
        rung = clusterer.as_rung()
        picture, n_groups = rung.picture, rung.n_clusters
        if not hasattr(clusterer, "predict_proba") and len(rung.groups) == n_groups:
            rung = _with_odds(replace(rung, picture=()), n_groups, stage, rung.steps)
        if stage.weights is None:
            return rung, picture
    else:
        rung, picture = _foreign_rung(clusterer, stage), ()
    labels = in_memory(map_blocks(rung.labels, stage.rows))
    sizes = np.bincount(labels, stage.weights, rung.n_clusters)
    return rung.renumbered(np.argsort(-sizes, kind="stable")), picture


def _foreign_rung(clusterer: Any, stage: Stage) -> Rung:
    """Fit another package's clusterer, and add what it lacks for labelling new rows."""
    if hasattr(clusterer, "predict"):
        stage.fit(clusterer)
        rows = stage.sample(_SPREAD_ROWS)
        found = map_blocks(parts.Foreign(clusterer).labels, rows)
        if found.min() >= 0:
            counted = parts.count_setting(clusterer)
            n_groups = max(found.max() + 1, getattr(*counted) if counted else 0)
            if hasattr(clusterer, "predict_proba"):
                return Rung((), parts.Foreign(clusterer), np.arange(n_groups), ())
            return _with_odds(parts.Foreign(clusterer), n_groups, stage)
    else:
        seen, found = stage.fit(clusterer, "fit_predict")
        rows = in_memory(seen.rows)
    neighbours = parts.nearest_neighbour(rows, np.asarray(found))
    return _with_odds(parts.Foreign(neighbours), len(neighbours.classes_), stage)


def _with_odds(assigner: Any, n_groups: int, stage: Stage, steps: Steps = ()) -> Rung:
    """The assigner's labels, with the probabilities of spherical groups after its `steps`."""
    rows: Array = map_blocks(lambda block: apply_steps(steps, block), stage.sample(_SPREAD_ROWS))
    assigner = replace(assigner, steps=()) if steps else assigner
    odds: ComponentDensities = parts.spheres(rows, map_blocks(assigner.labels, rows), n_groups)
    return Rung(steps, BorrowedOdds(assigner, odds), np.arange(n_groups), ())
