"""From a partition of a tall table to the `Rung` that places any row in it."""

from dataclasses import replace
from functools import cache

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.linalg import squared_norms
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.models import Model
from tandemclust.auto.table import SearchTable
from tandemclust.auto.tall import TallTable
from tandemclust.auto.view import View
from tandemclust.kernels.discriminant import discriminant_axes
from tandemclust.kernels.groups import group_centres
from tandemclust.kernels.starts import nearest_centres
from tandemclust.mixture.density import Mixture
from tandemclust.mixture.em import run_em
from tandemclust.mixture.fits import Fits
from tandemclust.model.components import Prototypes
from tandemclust.model.observed_cells import ObservedCells
from tandemclust.model.rung import Rung, one_group
from tandemclust.preprocessing.steps import ColumnSelection, Linear, Steps, apply_steps


class Predictors:
    """The steps from prepared rows to a view, and the rungs that go on from there."""

    def __init__(self, table: SearchTable, tall: TallTable) -> None:
        self.table, self.tall = table, tall
        self.columns = np.unique(tall.indicators.sources)
        self._has_more_rows = len(table.sample) > tall.n_searched + tall.n_left_out
        self.log_notes, self.outlier_steps = cache(self._log_notes), cache(self._outlier_steps)

    def steps(self, view: View) -> Steps:
        """From prepared rows to the view's values."""
        return (*self.table.prepared.filling, *self._reading(view))

    def one_group(self, view: View) -> Rung:
        return one_group(self.picture(view, np.zeros((len(view.floor), 0))))

    def nearest_centre(self, view: View, scales: Array, labels: Array) -> Rung:
        scaling = Linear(view.whitening.location, 1 / scales)
        rows = scaling.apply(view.values[: len(labels)])
        centres, shares = group_centres(rows, labels), np.bincount(labels) / len(labels)
        variance = squared_norms(rows - centres[labels]).sum() / rows.size + policy.LEAST_VARIANCE
        if self._has_more_rows:
            centres = self._finished_centres((*self.steps(view), scaling), centres)
        spheres = Mixture(shares, centres, np.full(centres.shape, variance))
        picture = self.picture(view, discriminant_axes(spheres) / scales[:, None])
        groups = np.arange(len(centres))
        return Rung((*self.steps(view), scaling), Prototypes(centres, variance), groups, picture)

    def mixture(self, model: Model, fits: Fits, start: int, reference: Model) -> Rung:
        """The polished start, finished on the whole sample, copies and all."""
        mixture = fits[start]
        if self._has_more_rows:
            mixture = self._finished(model, mixture)
        return self.of_mixture(model, mixture, fits.labels[start], reference)

    def of_mixture(self, model: Model, mixture: Mixture, labels: Array, reference: Model) -> Rung:
        """The rung of a mixture as it is, which gave the searched rows these labels."""
        view, projection = model.view, model.projection
        axes, turn = projection.matrix, discriminant_axes(mixture)
        weights = axes[:, None] * turn if axes.ndim == 1 else axes @ turn
        if model.form == "tied" and model.n_axes > policy.MOST_FREE_COLUMNS:
            # All other directions are alike for every group, so the file need not hold them.
            projection, means = Linear(projection.location, weights), mixture.means @ turn
            df = policy.TAIL_FREEDOM + model.n_axes - means.shape[1]
            mixture = Mixture(mixture.weights, means, np.ones(means.shape), df)
        return Rung(
            (*self.steps(view), projection),
            mixture,
            np.arange(len(mixture.means)),
            self.picture(view, weights),
            self._observed_cells(reference, labels),
        )

    def picture(self, view: View, weights: Array) -> Steps:
        """The coordinates with these weights on the view's columns, each leaning to the right.

        With fewer than two, the leading principal components of what they leave over make up the
        number, so that there is always a picture.
        """
        whitening, count = view.whitening, weights.shape[1]
        if count < 2:
            spanned = np.c_[whitening.inverse @ weights, np.eye(whitening.rank, 2)]
            weights = np.c_[weights, whitening.matrix @ np.linalg.qr(spanned)[0][:, count:2]]
        scores = view.centred @ weights
        leans_left = scores.mean(axis=0) < np.median(scores, axis=0)
        return (
            *self.steps(view),
            Linear(whitening.location, np.where(leans_left, -weights, weights)),
        )

    def _finished(self, model: Model, mixture: Mixture) -> Mixture:
        rows = apply_steps((*self.steps(model.view), model.projection), self.table.sample)
        try:
            return run_em(rows, mixture, model.family, max_iter=2).mixture
        except FitError:
            return mixture

    def _finished_centres(self, steps: Steps, centres: Array) -> Array:
        rows = apply_steps(steps, self.table.sample)
        members = nearest_centres(rows, centres) == np.arange(len(centres))[:, None]
        counts = members.sum(axis=1, keepdims=True)
        return np.where(counts > 0, members @ rows / np.maximum(counts, 1), centres)

    def _observed_cells(self, model: Model, labels: Array) -> ObservedCells | None:
        """None where one cell matters so little that filling it is enough."""
        whitening = model.view.whitening
        if (
            not model.view.tall
            or not whitening.rank == len(whitening.scale) <= policy.MOST_CONDITIONED_COLUMNS
        ):
            return None
        fits = model.fit(labels[None], max_iter=1)
        if fits.failed[0] or len(fits[0].means) <= labels.max():
            return None
        mixture, scaling = fits[0], Linear(whitening.location, 1 / whitening.scale)
        roots = mixture.roots @ (whitening.matrix.T * whitening.scale)
        means = mixture.means @ whitening.inverse / whitening.scale
        return ObservedCells(
            (*self._reading(model.view), scaling), mixture.weights, means, roots.mT @ roots
        )

    def _reading(self, view: View) -> Steps:
        choice = self.tall.indicators.simplified()
        return (choice, view.logs) if view.is_logged else (choice,)

    def _logged(self, view: View) -> Array:
        return self.tall.indicators.sources[view.logs.columns]

    def _outlier_steps(self, view: View) -> Steps:
        logs = replace(view.logs, columns=np.searchsorted(self.columns, self._logged(view)))
        return (ColumnSelection(self.columns), logs)

    def _log_notes(self, view: View) -> tuple[Note, ...]:
        names = self.table.prepared.names
        logged = name_columns(names, np.isin(np.arange(len(names)), self._logged(view)))
        text = f"Read on a log scale, from an origin below the least value: {logged}."
        return (Note("logged", text),) if logged else ()
