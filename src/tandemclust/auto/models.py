"""The mixture models that polish a starting partition, and the partitions that they give."""

from dataclasses import dataclass

import numpy as np

from tandemclust._linalg import squared_norms
from tandemclust._typing import Array
from tandemclust.auto.view import View
from tandemclust.cluster.density import Form, Mixture
from tandemclust.cluster.em import Family, run_em

_DF = 10.0
_MOST_FREE_COLUMNS = 40


@dataclass(frozen=True)
class Shrunk:
    """Covariances pulled towards the pooled one by `prior` rows, on top of a rounding floor."""

    form: Form
    floor: Array
    prior: float

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        pooled = scatter.sum(axis=0, keepdims=True) / counts.sum()
        if self.form == "tied":
            return pooled + self.floor
        rows = counts.reshape(-1, *[1] * (scatter.ndim - 1))
        return (scatter + self.prior * pooled) / (rows + self.prior) + self.floor


@dataclass(frozen=True)
class Model:
    """A family of mixtures for the centred columns of a view, times `axes`.

    A vector of `axes` scales the columns. Without a family, the model is that of k-means.
    """

    name: str
    view: View
    axes: Array
    scores: Array
    family: Family | None

    def project(self, values: Array) -> Array:
        return project(values - self.view.whitening.location, self.axes)

    def fit(self, labels: Array, max_iter: int = 40) -> Mixture:
        if self.family is not None:
            return run_em(self.scores, labels, self.family, max_iter=max_iter, tol=3e-4).mixture
        members = labels == np.arange(labels.max() + 1)[:, None]
        centres = members @ self.scores / members.sum(axis=1, keepdims=True)
        variance = squared_norms(self.scores - centres[labels]).sum() / self.scores.size + 1e-6
        weights = np.full(len(centres), 1 / len(centres))
        return Mixture(weights, centres, np.full(centres.shape, variance))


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


def project(centred: Array, axes: Array) -> Array:
    return centred * axes if axes.ndim == 1 else centred @ axes


def nearest_centre_model(view: View, scale: Array) -> Model:
    """The model of k-means on the columns divided by `scale`."""
    scores = (view.values - view.whitening.location) / scale
    return Model("the nearest centre", view, 1 / scale, scores, None)


def shared_model(view: View, n_groups: int) -> Model:
    """One covariance for all groups: of all columns, or of the leading components if wide."""
    n_axes = view.whitening.rank if view.tall else view.n_leading(n_groups)
    return _model(view, "tied", n_axes)


def free_models(view: View, n_groups: int) -> list[Model]:
    """A covariance for each group: of all columns if they are few, and of the leading ones."""
    rank, leading = view.whitening.rank, view.n_leading(n_groups)
    counts = {leading, rank} if view.tall and rank <= _MOST_FREE_COLUMNS else {leading}
    return [_model(view, "full", n_axes) for n_axes in sorted(counts)]


def yardstick(view: View) -> tuple[Model, float]:
    """The richest model of all the columns that the rows allow, and its log Jacobian."""
    whitening = view.whitening
    jacobian = view.log_slope - np.log(whitening.scale).sum()
    if not view.tall:
        structure = Shrunk("diagonal", view.floor / whitening.scale**2 + 1e-6, prior=5)
        scores = (view.values - whitening.location) / whitening.scale
        family = Family(structure, floor=0.0, stop_at_floor=False, df=_DF)
        return Model("diagonal covariances", view, 1 / whitening.scale, scores, family), jacobian
    form: Form = "full" if whitening.rank <= _MOST_FREE_COLUMNS else "tied"
    return _model(view, form, whitening.rank), jacobian - np.log(whitening.spread).sum()


def _model(view: View, form: Form, n_axes: int) -> Model:
    axes = view.whitening.matrix[:, :n_axes]
    floor = (axes.T * view.floor) @ axes + 1e-6 * np.eye(n_axes)
    family = Family(Shrunk(form, floor, n_axes + 2), floor=0.0, stop_at_floor=False, df=_DF)
    name = "one shared covariance" if form == "tied" else "a covariance for each group"
    if n_axes < view.whitening.rank:
        name += f" in {n_axes} principal components"
    return Model(name, view, axes, (view.values - view.whitening.location) @ axes, family)
