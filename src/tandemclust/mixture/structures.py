"""Covariance structures: the M-steps of Celeux and Govaert (1995).

Each covariance is volume * orientation * shape * orientation'. The three letters of a name say
whether volume, shape and orientation are Equal across components, Variable, or the Identity.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.mixture.density import Form

_TOLERANCE = 1e-10


class Structure(Protocol):
    """What the EM loop needs to know about a covariance structure."""

    @property
    def form(self) -> Form:
        """Which scatter sums `covariances` needs: (k, p), (1, p, p) or (k, p, p)."""

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        """Covariances from the sums of squares and products about each component's mean."""


@dataclass(frozen=True)
class Decomposed:
    """A structure named by its three letters.

    An M-step with no closed form takes up to `first_steps` steps when it has no earlier answer.
    Later it takes one, which raises the likelihood and so leaves EM's fixed points alone.
    """

    name: str
    first_steps: int = 200

    @property
    def magnifies(self) -> bool:
        """Whether a flat scatter is blown up to the common volume, and its floor with it."""
        return self.name.startswith("EV")

    def n_parameters(self, n_groups: int, n_columns: int) -> int:
        """The number of free parameters in all the covariances together."""
        copies = {"I": 0, "E": 1, "V": n_groups}
        sizes = (1, n_columns - 1, n_columns * (n_columns - 1) // 2)
        return sum(copies[letter] * size for letter, size in zip(self.name, sizes, strict=True))

    def _variances(self, squares: Array, counts: Array, previous: Array | None) -> Array:
        """Variances along given axes, (k, p), from the sums of squares along them."""
        volume, shape = self.name[0], self.name[1]
        if shape == "I":
            squares = squares.mean(axis=1, keepdims=True).repeat(squares.shape[1], axis=1)
        if volume == "V":
            if shape == "E":
                return _proportional(squares, counts, previous, self.first_steps)
            return squares / counts[:, None]
        if shape == "V":
            return _equal_volumes(squares, np.log(squares).sum(axis=1), counts)
        return (squares.sum(axis=0, keepdims=True) / counts.sum()).repeat(len(counts), axis=0)


class Diagonal(Decomposed):
    """EII, VII, EEI, VEI, EVI and VVI: the axes are the columns."""

    form: Form = "diagonal"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        return self._variances(scatter, counts, previous)


class Tied(Decomposed):
    """EEE: one covariance for all."""

    form: Form = "tied"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        return scatter / counts.sum()


class Proportional(Decomposed):
    """VEE: multiples of one covariance."""

    form: Form = "full"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        return _proportional(scatter, counts, previous, self.first_steps)


class Free(Decomposed):
    """EVV and VVV: each covariance is a multiple of its own scatter."""

    form: Form = "full"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        if self.name[0] == "E":
            return _equal_volumes(scatter, np.linalg.slogdet(scatter)[1], counts)
        return scatter / counts[:, None, None]


class Rotated(Decomposed):
    """EEV and VEV: one shape, laid along the principal axes of each scatter."""

    form: Form = "full"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        squares, axes = np.linalg.eigh(scatter)
        return (axes * self._variances(squares, counts, previous)[:, None]) @ axes.mT


class CommonAxes(Decomposed):
    """EVE and VVE: common principal components (Flury 1984), turning all pairs of axes at once."""

    form: Form = "full"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        # Earlier covariances commute, so their sum has their axes.
        axes = np.linalg.eigh((scatter if previous is None else previous).sum(axis=0))[1]
        turned = axes.T @ scatter @ axes
        variances = self._variances(turned.diagonal(axis1=1, axis2=2), counts, None)
        for _ in range(self.first_steps if previous is None else 1):
            turn, turned, gain = _turn_axes(turned, 1 / variances)
            axes = axes @ turn
            variances = self._variances(turned.diagonal(axis1=1, axis2=2), counts, None)
            if gain < _TOLERANCE:
                break
        return (axes * variances[:, None]) @ axes.T


def traces(matrices: Array) -> Array:
    """The trace of each matrix, whether it is stored whole or as its diagonal."""
    return matrices.sum(axis=1) if matrices.ndim == 2 else matrices.trace(axis1=1, axis2=2)


def _equal_volumes(scatter: Array, log_determinants: Array, counts: Array) -> Array:
    volumes = np.exp(log_determinants / scatter.shape[1])
    return (scatter.T * (volumes.sum() / counts.sum() / volumes)).T


def _proportional(scatter: Array, counts: Array, previous: Array | None, steps: int) -> Array:
    """Alternate between the shared matrix (or diagonal) and each component's multiple of it."""
    flat = scatter.reshape(len(counts), -1)
    volumes = np.ones(len(counts)) if previous is None else traces(previous)
    for _ in range(steps):
        shared = (1 / volumes @ flat).reshape(scatter.shape[1:]) / counts.sum()
        inverse = 1 / shared if shared.ndim == 1 else np.linalg.inv(shared)
        earlier, volumes = volumes, flat @ inverse.ravel() / (counts * len(shared))
        if previous is not None or np.abs(volumes / earlier - 1).max() < _TOLERANCE:
            break
    return np.multiply.outer(volumes, shared)


def _turn_axes(scatter: Array, precisions: Array) -> tuple[Array, Array, float]:
    """A rotation that lowers the sum of precision * sum of squares, its result and its gain.

    Each pair of axes has a best angle in closed form. All are applied together, through the
    Cayley transform, and halved until the sum falls.
    """
    squares = scatter.diagonal(axis1=1, axis2=2)
    contrasts = precisions[:, :, None] - precisions[:, None]
    slope = (contrasts * scatter).sum(axis=0)
    curvature = (contrasts * (squares[:, None] - squares[:, :, None])).sum(axis=0)
    half_angles = np.triu(np.arctan2(2 * slope, curvature)) / 4
    skew = half_angles - half_angles.T
    identity = np.eye(len(skew))
    before = np.vdot(squares, precisions)
    for _ in range(12):
        turn = 2 * np.linalg.inv(identity - skew) - identity
        turned = turn.T @ scatter @ turn
        gain = 1 - np.vdot(turned.diagonal(axis1=1, axis2=2), precisions) / before
        if gain > -_TOLERANCE:
            return turn, turned, float(gain)
        skew /= 2
    return identity, scatter, 0.0


STRUCTURES: dict[str, Diagonal | Tied | Proportional | CommonAxes | Rotated | Free] = {
    **{name: Diagonal(name) for name in ("EII", "VII", "EEI", "VEI", "EVI", "VVI")},
    "EEE": Tied("EEE"),
    "VEE": Proportional("VEE"),
    **{name: CommonAxes(name) for name in ("EVE", "VVE")},
    **{name: Rotated(name) for name in ("EEV", "VEV")},
    **{name: Free(name) for name in ("EVV", "VVV")},
}
