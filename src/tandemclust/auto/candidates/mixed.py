"""The candidates for a table with categories, and their judge."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.base import Merits
from tandemclust.auto.candidates.mixed_answers import (
    Answers,
    SelectiveFamily,
    is_categorical,
    principal_components,
)
from tandemclust.auto.candidates.mixed_dependence import ItemTree, shift_gains
from tandemclust.auto.candidates.mixtures import Mixtures, Polished
from tandemclust.auto.candidates.models import Model
from tandemclust.auto.candidates.starts import RANGED, STANDARDISED
from tandemclust.auto.table import SearchTable
from tandemclust.auto.tall import TallTable
from tandemclust.auto.valley import Valleys
from tandemclust.auto.view import View
from tandemclust.kernels.groups import count_groups
from tandemclust.kernels.lloyd import Search
from tandemclust.kernels.starts import kmeans_start, nearest_centres
from tandemclust.kernels.subspace import factorial_means, reduced_means
from tandemclust.mixture.em import run_batch
from tandemclust.mixture.fits import Fits
from tandemclust.mixture.monomials import Form
from tandemclust.mixture.product import ProductFamily, ProductFeatures
from tandemclust.model.components import IndependentBlocks
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.steps import Indicators


class MixedColumns(Mixtures):
    """Each start is polished as latent classes of the categories, times a t mixture of the numbers.

    Valleys and pictures are those of the whole table, with a 0/1 column for each level.
    """

    def __init__(self, table: SearchTable, tall: TallTable, effort: float, seed: int) -> None:
        super().__init__(table, tall, effort, seed)
        used = is_categorical(table, tall)
        self.answers = Answers(table, tall, used)
        self.family, self.tree = SelectiveFamily(self.answers.items), ItemTree(self.answers)
        self.numbers = None if used.all() else Mixtures(table, _part(tall, ~used), effort, seed)

    @classmethod
    def for_table(cls, table: SearchTable, effort: float, seed: int) -> Self | None:
        """Suits a table with a category, or one in which half of the columns have two values."""
        if (tall := table.tall) is None or tall.origins.max() == 0:
            return None
        n_flags = len(np.unique(tall.origins[tall.is_level]))
        if np.isnan(tall.indicators.codes).all() and 2 * n_flags <= tall.origins.max():
            return None
        return cls(table, tall, effort, seed)

    def valleys(self, view: View, labels: Array) -> Valleys:
        """The deeper of those in all the columns and in the numbers, which no level blurs."""
        whole = super().valleys(view, labels)
        if not self.numbers or self.numbers.tall.ties.coarse.all():
            return whole
        own = self.numbers.valleys(self.numbers.tall.views[view.is_logged], labels)
        own = replace(own, column=whole.column)
        return max(whole, own, key=lambda valleys: policy.valley_depth(valleys.depths))

    def promising(self, least: int, most: int) -> list[int]:
        counts = self.starts.promising(least, most, after_pursuit=False)
        return counts + (self.numbers.promising(least, most) if self.numbers else [])

    def merits(self, labelings: Array) -> Merits:
        """Likelihoods under models in which columns may depend within the groups.

        The rank is the mean over the forms of covariance: the richest alone rewards a group for a
        tail or for tied values. The fit is that of one shared covariance, which rewards a valley.
        """
        if self.numbers:
            views = self.numbers.tall.views
            each = np.array([self._mixed_densities(self.numbers, own, labelings) for own in views])
            densities = each[each.mean(axis=(2, 3)).argmax(axis=0), np.arange(len(labelings))]
        else:
            densities = self._fit(None, labelings, 1).log_densities[:, None]
        n_rows, shared = labelings.shape[1], densities[:, 0]
        credits = policy.DEPENDENCE * self.tree.gains(labelings) / n_rows
        fits = shared.mean(axis=1) + credits
        with np.errstate(invalid="ignore"):
            errors = (shared - shared[fits.argmax()]).std(axis=1) / np.sqrt(n_rows)
        return Merits(densities.mean(axis=(1, 2)) + credits, fits, errors)

    def _mixed_densities(self, numbers: Mixtures, view: View, labelings: Array) -> Array:
        """Log densities by labeling, form and row, for the forms that the rows allow."""
        richest = numbers.reference(view).form
        forms: list[Form] = ["tied" if view.tall else richest, "diagonal", richest]
        models = [numbers.model(view, form, view.whitening.rank) for form in dict.fromkeys(forms)]
        densities = [
            self._fit(own, labelings, 1).log_densities + own.log_jacobian for own in models
        ]
        gains = shift_gains(self.answers, view, labelings) / labelings.shape[1]
        return np.stack(densities, axis=1) + policy.DEPENDENCE * gains[:, None, None]

    def _start_labels(self, n_groups: int, rng: np.random.RandomState) -> dict[str, Array]:
        return {
            name: labels
            for name, labels in self._starts(n_groups, rng)
            if count_groups(labels) == n_groups
        }

    def _polished(self, labelings: Array, n_groups: int) -> Iterator[Polished]:
        view, n_steps = self.tall.views[0], 2 * policy.EM_STEPS
        if not self.numbers:
            fits = self._fit(None, labelings, n_steps)
            yield "latent classes", view, fits, partial(self._rung, view, None)
            return
        own = self.numbers.best_view(labelings)
        view = self.tall.views[own.is_logged]
        for model in self.numbers.models(own, n_groups):
            name = f"latent classes, and for the numbers {model.name}"
            yield name, view, self._fit(model, labelings, n_steps), partial(self._rung, view, model)

    def _starts(self, n_groups: int, rng: np.random.RandomState) -> Iterator[tuple[str, Array]]:
        for name in (STANDARDISED, RANGED):
            yield name, kmeans_start(self.starts.scaled(name), rng, n_groups)
        components = self._components[:, : 4 * n_groups]
        yield "k-means on FAMD components", kmeans_start(components[:, :n_groups], rng, n_groups)
        yield "Ward's method", self.starts.ward_labels(n_groups)
        n_axes = min(n_groups - 1, components.shape[1])
        spread = np.linalg.eigh(components.T @ components)
        for name, update in (
            ("Reduced k-means", partial(reduced_means, n_axes)),
            ("Factorial k-means", partial(factorial_means, *spread, n_axes)),
        ):
            centres = Search(components, rng, update).from_seeds(n_groups, 4, 1)
            yield name, nearest_centres(components, centres)
        if self.numbers:
            alone = self.answers.components[:, :n_groups]
            yield "k-means on the categories alone", kmeans_start(alone, rng, n_groups)
            for name, labels in self.numbers.starts.labels(n_groups, rng).items():
                yield f"{name} (numbers alone)", labels

    @cached_property
    def _components(self) -> Array:
        """Those of factor analysis of mixed data."""
        if not self.numbers:
            return self.answers.components
        numbers = self.numbers.starts.scaled(STANDARDISED)
        return principal_components(np.c_[self.answers.scores, numbers - numbers.mean(axis=0)])

    def _fit(self, model: Model | None, labelings: Array, max_iter: int) -> Fits:
        run = partial(run_batch, max_iter=max_iter, tol=policy.EM_TOLERANCE / 2)
        if model is None:
            return run(self.answers.features, labelings, self.family)
        features = ProductFeatures(self.answers.features, model.features)
        return run(features, labelings, ProductFamily(self.family, model.family))

    def _rung(self, view: View, model: Model | None, fits: Fits, start: int) -> Rung:
        labels, fitted = fits.labels[start], fits[start]
        scales = self.starts.scales(STANDARDISED)
        picture = self.predictors.nearest_centre(view, scales, labels).picture
        if model is None or self.numbers is None:
            return self.answers.rung(fitted, picture)
        reference = self.numbers.reference(model.view)
        numbers = self.numbers.predictors.of_mixture(model, fitted.numbers, labels, reference)
        parts = (self.answers.rung(fitted.levels, ()), replace(numbers, picture=()))
        return Rung((), IndependentBlocks(fitted.weights, parts), numbers.groups, picture)


@dataclass(frozen=True, eq=False)
class _Part(TallTable):
    """Some of a table's columns, on the rows that are searched in the whole."""

    whole: TallTable

    @property
    def n_searched(self) -> int:
        return self.whole.n_searched


def _part(tall: TallTable, used: Array) -> TallTable:
    """The table of the `used` columns, among which are all the logged ones."""
    places = np.cumsum(used) - 1
    views = [
        View(
            replace(view.logs, columns=places[view.logs.columns]),
            view.values[:, used],
            view.jittered[:, used],
            view.floor[used],
            view.log_slope,
        )
        for view in tall.views
    ]
    return replace(
        _Part(whole=tall, **{field.name: getattr(tall, field.name) for field in fields(tall)}),
        indicators=Indicators(tall.indicators.sources[used], tall.indicators.codes[used]),
        views=views,
        ties=tall.ties.of(used),
        origins=np.unique(tall.origins[used], return_inverse=True)[1],
    )
