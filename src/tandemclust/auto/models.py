"""The mixture models that polish a starting partition, and the partitions that they give."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.auto.view import View
from tandemclust.kernels.pursuit_splits import TIED_T
from tandemclust.kernels.starts import pilot_rows
from tandemclust.mixture.density import Form, Mixture
from tandemclust.mixture.em import Family, estimate, refine, run_em
from tandemclust.mixture.shrinkage import Shrunk

_MOST_FREE_COLUMNS = 40
_CLUMP_ROWS = 10
_CLOUD_SHARE = 0.1
_CLOUD_WIDTH = 3
_PILOT_ROWS = 2000


@dataclass(frozen=True)
class Model:
    """A family of mixtures for the centred columns of a view, times `axes`.

    A vector of `axes` scales the columns. Without a family, the model is that of k-means.
    """

    name: str
    view: View
    axes: Array
    family: Family | None

    @cached_property
    def scores(self) -> Array:
        return self.project(self.view.values)

    def n_group_parameters(self, n_rows: float) -> float:
        """The parameters that a group of this size adds in effect; shrunk ones count in part."""
        form = "tied" if self.family is None else self.family.structure.form
        size = self.axes.shape[-1]
        full = size * (size + 1) / 2 * (n_rows / (n_rows + size)) ** 2
        # Picking the rows of a new group overfits by more than its mean alone accounts for.
        return 1 + size + (max(full, size) if form == "full" else size)

    def project(self, values: Array) -> Array:
        return on_axes(values - self.view.whitening.location, self.axes)

    def estimate(self, labels: Array) -> Mixture:
        """The mixture that describes the labelled groups."""
        if self.family is not None:
            return estimate(self.scores, labels, self.family)
        members = labels == np.arange(labels.max() + 1)[:, None]
        centres = members @ self.scores / members.sum(axis=1, keepdims=True)
        variance = squared_norms(self.scores - centres[labels]).sum() / self.scores.size + 1e-6
        weights = np.full(len(centres), 1 / len(centres))
        return Mixture(weights, centres, np.full(centres.shape, variance))

    def polish(self, labels: Array) -> Mixture:
        """EM from the labels. Of many rows, all but the last step use a pilot sample."""
        if self.family is None:
            return self.estimate(labels)
        pilot = pilot_rows(labels, max(_PILOT_ROWS, 20 * self.scores.shape[1]))
        fit = run_em(self.scores[pilot], labels[pilot], self.family, max_iter=40, tol=5e-4)
        return fit.mixture if pilot.all() else refine(self.scores, fit.mixture, self.family)


@dataclass(frozen=True)
class Partition:
    """The searched rows in groups: how the start was found, and the model that polished it."""

    route: str
    model: Model
    mixture: Mixture
    labels: Array

    @property
    def sizes(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.mixture.means))

    @property
    def gathers_outliers(self) -> bool:
        """Whether a group is only a clump of a few rows, or a cloud far wider than the model."""
        if self.sizes.min() < min(_CLUMP_ROWS, len(self.labels) / 100):
            return True
        distances = self.mixture.squared_distances(self.model.scores).min(axis=1)
        small = np.flatnonzero(self.sizes < _CLOUD_SHARE * len(distances))
        wide = _CLOUD_WIDTH**2 * max(np.median(distances), 1.0)
        return any(np.median(distances[self.labels == group]) > wide for group in small)


def on_axes(centred: Array, axes: Array) -> Array:
    """The rows times a matrix of axes, or with each column scaled by a vector of them."""
    return centred * axes if axes.ndim == 1 else centred @ axes


def nearest_centre_model(view: View, scale: Array) -> Model:
    """The model of k-means on the columns divided by `scale`."""
    return Model("the nearest centre", view, 1 / scale, None)


def shared_model(view: View, n_groups: int) -> Model:
    """One covariance for all groups: of all columns, or of the leading components if wide."""
    n_axes = view.whitening.rank if view.tall else view.n_leading(n_groups)
    return _model(view, "tied", view.whitening.matrix[:, :n_axes])


def free_models(view: View, n_groups: int) -> list[Model]:
    """A covariance for each group: diagonal, of all columns, and of the leading components."""
    whitening, leading = view.whitening, view.n_leading(n_groups)
    models = [_model(view, "diagonal", 1 / whitening.scale)]
    if view.tall and whitening.rank <= _MOST_FREE_COLUMNS:
        models.append(_model(view, "full", whitening.matrix))
    if leading < whitening.rank:
        # Scaling by range, unlike standardising, does not inflate a pixel that is seldom lit.
        root = whitening.inverse / view.ranges
        ranged = whitening.matrix @ np.linalg.eigh(root @ root.T)[1][:, -leading:]
        models.append(_model(view, "full", whitening.matrix[:, :leading]))
        models.append(_model(view, "full", ranged, " of the columns scaled by range"))
    return models


def yardstick(view: View) -> tuple[Model, float]:
    """The richest model of all the columns that the rows allow, and its log Jacobian."""
    whitening = view.whitening
    jacobian = view.log_slope - np.log(whitening.scale).sum()
    if not view.tall:
        return _model(view, "diagonal", 1 / whitening.scale), jacobian
    form: Form = "full" if whitening.rank <= _MOST_FREE_COLUMNS else "tied"
    return _model(view, form, whitening.matrix), jacobian - np.log(whitening.spread).sum()


def _model(view: View, form: Form, axes: Array, detail: str = "") -> Model:
    if form == "diagonal":
        name, floor = "variances for each group", view.floor * axes**2 + 1e-6
    else:
        name = "one shared covariance" if form == "tied" else "a covariance for each group"
        floor = (axes.T * view.floor) @ axes + 1e-6 * np.eye(axes.shape[1])
        if axes.shape[1] < view.whitening.rank:
            name += f" in {axes.shape[1]} principal components{detail}"
    return Model(name, view, axes, replace(TIED_T, structure=Shrunk(form, floor), floor=0.0))
