"""Covariance structures: the M-steps of Celeux and Govaert (1995).

Each covariance is volume * orientation * shape * orientation'. The three letters of a name say
whether volume, shape and orientation are Equal across components, Variable, or the Identity.
Every array has the starts along its first axis and the components along its second.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.mixture.monomials import Form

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
        """Variances along given axes, (B, k, p), from the sums of squares along them."""
        volume, shape = self.name[0], self.name[1]
        if shape == "I":
            squares = squares.mean(axis=2, keepdims=True).repeat(squares.shape[2], axis=2)
        if volume == "V":
            if shape == "E":
                return _proportional(squares, counts, previous, self.first_steps)
            return squares / counts[..., None]
        if shape == "V":
            return _equal_volumes(squares, np.log(squares).sum(axis=2), counts)
        pooled = squares.sum(axis=1) / counts.sum(axis=1, keepdims=True)
        return pooled[:, None].repeat(counts.shape[1], axis=1)


class Diagonal(Decomposed):
    """EII, VII, EEI, VEI, EVI and VVI: the axes are the columns."""

    form: Form = "diagonal"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        return self._variances(scatter, counts, previous)


class Tied(Decomposed):
    """EEE: one covariance for all."""

    form: Form = "tied"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        return scatter / counts.sum(axis=1)[:, None, None, None]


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
        return scatter / counts[..., None, None]


class Rotated(Decomposed):
    """EEV and VEV: one shape, laid along the principal axes of each scatter."""

    form: Form = "full"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        squares, axes = np.linalg.eigh(scatter)
        return (axes * self._variances(squares, counts, previous)[:, :, None]) @ axes.mT


class CommonAxes(Decomposed):
    """EVE and VVE: common principal components (Flury 1984), turning all pairs of axes at once."""

    form: Form = "full"

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        # Earlier covariances commute, so their sum has their axes.
        commuting = scatter if previous is None else previous
        axes = np.linalg.eigh(commuting.sum(axis=1, keepdims=True))[1]
        turned = axes.mT @ scatter @ axes
        variances = self._variances(_diagonals(turned), counts, None)
        for _ in range(self.first_steps if previous is None else 1):
            turn, turned, gain = _turn_axes(turned, 1 / variances)
            axes = axes @ turn
            variances = self._variances(_diagonals(turned), counts, None)
            if not (gain >= _TOLERANCE).any():
                break
        return (axes * variances[:, :, None]) @ axes.mT


def traces(matrices: Array) -> Array:
    """The trace of each matrix, whether it is stored whole or as its diagonal."""
    return (matrices if matrices.ndim == 3 else _diagonals(matrices)).sum(axis=2)


def _diagonals(matrices: Array) -> Array:
    return matrices.diagonal(axis1=-2, axis2=-1)


def _equal_volumes(scatter: Array, log_determinants: Array, counts: Array) -> Array:
    volumes = np.exp(log_determinants / scatter.shape[2]).T
    return (scatter.T * (volumes.sum(axis=0) / counts.sum(axis=1) / volumes)).T


def _proportional(scatter: Array, counts: Array, previous: Array | None, steps: int) -> Array:
    """Alternate between the shared matrix (or diagonal) and each component's multiple of it."""
    flat = scatter.reshape(*counts.shape, -1)
    volumes = np.ones(counts.shape) if previous is None else traces(previous)
    total = counts.sum(axis=1, keepdims=True)
    for _ in range(steps):
        shared = ((1 / (volumes * total))[:, None] @ flat).reshape(-1, 1, *scatter.shape[2:])
        inverse = 1 / shared if shared.ndim == 3 else np.linalg.inv(shared)
        sizes = np.vecdot(flat, inverse.reshape(len(flat), 1, -1))
        earlier, volumes = volumes, sizes / (counts * scatter.shape[2])
        if previous is not None or not (np.abs(volumes / earlier - 1) >= _TOLERANCE).any():
            break
    return (volumes.T * shared.T).T


def _turn_axes(scatter: Array, precisions: Array) -> tuple[Array, Array, Array]:
    """A rotation that lowers the sum of precision * sum of squares, its result and its gain.

    Each pair of axes has a best angle in closed form. All are applied together, through the
    Cayley transform, and halved until the sum falls.
    """
    squares = _diagonals(scatter)
    contrasts = precisions[..., None] - precisions[:, :, None]
    slope = (contrasts * scatter).sum(axis=1, keepdims=True)
    differences = squares[:, :, None] - squares[..., None]
    curvature = (contrasts * differences).sum(axis=1, keepdims=True)
    half_angles = np.triu(np.arctan2(2 * slope, curvature)) / 4
    skew = half_angles - half_angles.mT
    identity = np.eye(skew.shape[-1])
    before = (squares * precisions).sum(axis=(1, 2))
    for shortening in [0.5] * 11 + [0.0, 0.0]:
        turn = 2 * np.linalg.inv(identity - skew) - identity
        turned = turn.mT @ scatter @ turn
        gain = 1 - (_diagonals(turned) * precisions).sum(axis=(1, 2)) / before
        if not (worse := gain < -_TOLERANCE).any():
            break
        skew[worse] *= shortening
    return turn, turned, gain


STRUCTURES: dict[str, Diagonal | Tied | Proportional | CommonAxes | Rotated | Free] = {
    **{name: Diagonal(name) for name in ("EII", "VII", "EEI", "VEI", "EVI", "VVI")},
    "EEE": Tied("EEE"),
    "VEE": Proportional("VEE"),
    **{name: CommonAxes(name) for name in ("EVE", "VVE")},
    **{name: Rotated(name) for name in ("EEV", "VEV")},
    **{name: Free(name) for name in ("EVV", "VVV")},
}
