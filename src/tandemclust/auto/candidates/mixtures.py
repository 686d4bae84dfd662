"""Mixtures of t components, and k-means: the candidates for every tall table, and their judge."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Self

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.base import Judge, Merits, Proposal
from tandemclust.auto.candidates.models import Model
from tandemclust.auto.candidates.predictors import Predictors
from tandemclust.auto.candidates.starts import RANGED, STANDARDISED, Starts
from tandemclust.auto.choice import distinct_labelings
from tandemclust.auto.table import SearchTable
from tandemclust.auto.tall import TallTable
from tandemclust.auto.tall_valleys import tall_valleys
from tandemclust.auto.valley import Valleys
from tandemclust.auto.view import View
from tandemclust.kernels.groups import between_squares
from tandemclust.mixture.fits import Fits
from tandemclust.mixture.monomials import Form
from tandemclust.model.rung import Rung

# A model's name and view, its fit from each start, and what makes the rung of one of those.
Polished = tuple[str, View, Fits, Callable[[Fits, int], Rung]]


class Mixtures(Judge):
    """Each start is polished under each model, in the view that fits the starts best."""

    def __init__(self, table: SearchTable, tall: TallTable, effort: float, seed: int) -> None:
        self.tall, self.predictors = tall, Predictors(table, tall)
        self.model = cache(partial(Model, n_rows=table.n_searched))
        self._as_one_group = cache(self._one_group_densities)
        self._together = np.zeros((1, table.n_searched), np.intp)
        self._loose = tall.blocks[: table.n_searched] < 0
        self.starts = Starts(tall, self.best_view(self._together, policy.LOG_MARGIN), effort, seed)

    @classmethod
    def for_table(cls, table: SearchTable, effort: float, seed: int) -> Self | None:
        return None if table.tall is None else cls(table, table.tall, effort, seed)

    def propose(self, n_groups: int, rng: np.random.RandomState) -> list[Proposal]:
        starts, pool = self._start_labels(n_groups, rng), []
        for name in filter(starts.__contains__, (RANGED, STANDARDISED)):
            view, scales = self.starts.view, self.starts.scales(name)
            build = partial(self.predictors.nearest_centre, view, scales, starts[name])
            pool.append(self.proposal(name, "the nearest centre", view, starts[name], build))
        if not starts:
            return []
        labelings, places = distinct_labelings(np.array(list(starts.values())), policy.SAME_START)
        for model, view, fits, rung_of in self._polished(labelings, n_groups):
            for name, place in zip(starts, places, strict=True):
                if not fits.failed[place]:
                    build = partial(rung_of, fits, place)
                    pool.append(self.proposal(name, model, view, fits.labels[place], build))
        return pool[::-1]

    def _start_labels(self, n_groups: int, rng: np.random.RandomState) -> dict[str, Array]:
        return self.starts.labels(n_groups, rng)

    def _polished(self, labelings: Array, n_groups: int) -> Iterator[Polished]:
        for model in self.models(view := self.best_view(labelings), n_groups):
            rung_of = partial(self.predictors.mixture, model, reference=self.reference(view))
            yield model.name, view, model.fit(labelings, policy.EM_STEPS), rung_of

    def promising(self, least: int, most: int) -> list[int]:
        return self.starts.promising(least, most)

    def merits(self, labelings: Array) -> Merits:
        """Ranks by likelihood under one model, or else by the variance explained.

        With few rows a column any partition fits well, and on short scales the likelihood rewards
        the answers at one end of a single scale.
        """
        n_labelings, n_rows = labelings.shape
        by_view = np.array([self._log_densities(view, labelings) for view in self.tall.views])
        densities = by_view[by_view.mean(axis=2).argmax(axis=0), np.arange(n_labelings)]
        fits = densities.mean(axis=1)
        with np.errstate(invalid="ignore"):
            errors = (densities - densities[fits.argmax()]).std(axis=1) / np.sqrt(n_rows)
        has_few_rows = n_rows < policy.ROWS_A_COLUMN_FOR_LIKELIHOOD * len(self.tall.origins)
        if not (has_few_rows or self.tall.is_item.mean() > 0.5):
            return Merits(fits, fits, errors)
        explained = [self._explained(self.starts.view, labels) for labels in labelings]
        return Merits(np.array(explained), fits, errors)

    def variance_explained(self, labels: Array) -> float:
        return self._explained(self.tall.views[0], labels)

    def one_group(self) -> Proposal:
        view = self.starts.view
        build = partial(self.predictors.one_group, view)
        return self.proposal("no split", "one population", view, self._together[0], build)

    def proposal(
        self, start: str, model: str, view: View, labels: Array, build: Callable[[], Rung]
    ) -> Proposal:
        """A partition whose valleys are tested along straight lines in the view."""
        return Proposal(
            start,
            model,
            labels,
            build,
            partial(self.valleys, view),
            self.predictors.columns,
            notes=self.predictors.log_notes(view),
            outlier_steps=self.predictors.outlier_steps(view),
        )

    def reference(self, view: View) -> Model:
        """The richest model of all the columns that the rows allow."""
        rank = view.whitening.rank
        form: Form = "full" if rank <= policy.MOST_FREE_COLUMNS else "tied"
        return self.model(view, form if view.tall else "diagonal", rank)

    def valleys(self, view: View, labels: Array) -> Valleys:
        """The straight valleys, of which those in doubt are weighed with their pair's fit."""
        valleys = tall_valleys(self.tall, view, labels)
        if not len(doubtful := policy.doubtful_pairs(valleys.depths)):
            return valleys
        changes = np.zeros(len(valleys.depths))
        gains = self._gains(view, labels[: self._together.size], valleys.pairs[doubtful])
        changes[doubtful] = policy.fit_credits(gains, valleys.depths.max())
        depths = valleys.depths + np.minimum(changes, 0)
        # Answers on a short scale are never Gaussian, and always fit better in pieces.
        credits = 0.0 if self.tall.ties.coarse.mean() > 0.5 else np.maximum(changes, 0)
        return replace(valleys, depths=depths, credits=credits)

    def _gains(self, view: View, labels: Array, pairs: Array) -> Array:
        """The log-likelihood that each pair's rows gain by being apart, for each parameter."""
        first, second = np.sort(pairs).T[:, :, None]
        merged = np.where(labels == second, first, labels - (labels > second))
        apart, together = (self._log_densities(view, each) for each in (labels[None], merged))
        in_pair = (merged == first) & self._loose
        with np.errstate(invalid="ignore"):
            gains = np.nan_to_num(
                np.sum(apart - together, axis=1, where=in_pair), posinf=0, neginf=0
            )
        sizes = np.maximum(in_pair.sum(axis=1), 1)
        gains *= np.minimum(policy.PAIR_ROWS / sizes, 1)
        # The search could have cut any of the other groups instead.
        gains -= 2 * np.log(labels.max())
        # Slices of one Gaussian fit badly two at a time, but no better than the whole all together.
        whole = self._as_one_group(view)
        overall = (apart - whole - self.reference(view).log_jacobian)[0, self._loose].sum()
        gains = np.minimum(gains, overall / labels.max())
        return gains / self.reference(view).n_group_parameters(sizes / 2)

    def models(self, view: View, n_groups: int) -> list[Model]:
        rank, leading = view.whitening.rank, view.n_leading(n_groups)
        forms: list[tuple[Form, int]] = [("diagonal", rank)]
        # Many groups leave each too few rows for a covariance of its own, but in a few columns.
        is_free = n_groups <= policy.LADDER or rank <= policy.FEW_DIMENSIONS
        if is_free and leading < rank:
            forms.append(("full", leading))
        if is_free and view.tall and rank <= policy.MOST_FREE_COLUMNS:
            forms.append(("full", rank))
        forms.append(("tied", rank if view.tall else leading))
        return [self.model(view, *form) for form in forms]

    def best_view(self, labelings: Array, margin: float = 0.0) -> View:
        """The logged view if it fits better, by this margin a row for each logged column."""
        plain, logged = self.tall.views[0], self.tall.views[-1]
        if plain is logged:
            return plain
        # The density of a block of identical rows is arbitrary.
        first, second = (
            self._log_densities(view, labelings)[:, self._loose].mean(axis=1).max()
            for view in (plain, logged)
        )
        return logged if second > first + margin * len(logged.logs.columns) else plain

    def _one_group_densities(self, view: View) -> Array:
        return self.reference(view).fit(self._together, max_iter=3).log_densities

    def _log_densities(self, view: View, labelings: Array) -> Array:
        model = self.reference(view)
        return model.fit(labelings, max_iter=1).log_densities + model.log_jacobian

    def _explained(self, view: View, labels: Array) -> float:
        scaled = view.centred[: len(labels)] / view.whitening.scale
        scaled -= scaled.mean(axis=0)
        return float(between_squares(scaled, labels).sum() / np.vdot(scaled, scaled))
