"""The mixture models that polish a start, each on its own axes of a view."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.view import View
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.fits import Fits
from tandemclust.mixture.monomials import Form, Monomials
from tandemclust.mixture.shrinkage import Shrunk
from tandemclust.mixture.whitened import WhitenedFeatures
from tandemclust.preprocessing.steps import Linear

_NAMES = {
    "diagonal": "variances for each group",
    "tied": "one shared covariance",
    "full": "a covariance for each group",
}


@dataclass(frozen=True, eq=False)
class Model:
    """t components with covariances of one form, on the first `n_rows` rows of a view.

    Full and tied covariances work in the first `n_axes` principal components.
    """

    view: View
    form: Form
    n_axes: int
    n_rows: int

    @property
    def name(self) -> str:
        some = self.form != "diagonal" and self.n_axes < self.view.whitening.rank
        detail = f" in {self.n_axes} principal components" if some else ""
        return _NAMES[self.form] + detail + (" of the logs" if self.view.is_logged else "")

    @cached_property
    def projection(self) -> Linear:
        whitening = self.view.whitening
        if self.form == "diagonal":
            return Linear(whitening.location, 1 / whitening.scale)
        every = self.n_axes == whitening.rank
        return Linear(
            whitening.location, whitening.matrix if every else whitening.matrix[:, : self.n_axes]
        )

    @cached_property
    def family(self) -> Family:
        axes, floor = self.projection.matrix, self.view.floor
        if self.form == "diagonal":
            floor = floor * axes**2 + policy.LEAST_VARIANCE
        else:
            floor = (axes.T * floor) @ axes + policy.LEAST_VARIANCE * np.eye(self.n_axes)
        return Family(Shrunk(self.form, floor), 0.0, stop_at_floor=False, df=policy.TAIL_FREEDOM)

    @cached_property
    def log_jacobian(self) -> float:
        """What makes the log-likelihoods of models of all the columns comparable."""
        whitening = self.view.whitening
        turned = 0.0 if self.form == "diagonal" else np.log(whitening.spread).sum()
        # Each logged column has an origin of its own, which costs what a parameter does.
        price = len(self.view.logs.columns) / self.n_rows
        return float(self.view.log_slope - price - np.log(whitening.scale).sum() - turned)

    @cached_property
    def rows(self) -> WhitenedFeatures:
        return WhitenedFeatures(self.projection.apply(self.view.values[: self.n_rows]))

    @property
    def features(self) -> Monomials:
        return self.rows.exact

    def n_group_parameters(self, n_rows: Array) -> Array:
        """The parameters that a group of this size adds in effect; shrunk ones count in part."""
        size = self.n_axes
        full = size * (size + 1) / 2 * (n_rows / (n_rows + size)) ** 2
        # Picking the rows of a new group overfits by more than its mean alone accounts for.
        return 1 + size + np.maximum(np.where(self.form == "full", full, 0), size)

    def fit(self, labelings: Array, max_iter: int) -> Fits:
        """EM from each labeling."""
        return self.rows.fit(labelings, self.family, max_iter, policy.EM_TOLERANCE)
