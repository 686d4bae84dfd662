"""Covariance structures: the M-steps of Celeux and Govaert (1995).

Each covariance is volume * orientation * shape * orientation'. The three letters of a name say
whether volume, shape and orientation are Equal across components, Variable, or the Identity.
Every array has the starts along its first axis and the components along its second.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import compress
from typing import Any, NamedTuple, Protocol

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.mixture.monomials import Form

_TOLERANCE = 1e-12
# A batch lists its structures in this order, so that those with a step in common are neighbours.
_ON_COLUMNS = ("EII", "VII", "EEI", "VEI", "EVI", "VVI")
_ON_OWN_AXES = ("EEV", "VEV")
COMMON_AXES = ("EVE", "VVE")
_POOLED = ("EEE", "VEE")
_FREE = ("EVV", "VVV")
BATCH_ORDER = (*_ON_COLUMNS, *_ON_OWN_AXES, *COMMON_AXES, *_POOLED, *_FREE)


class Structure(Protocol):
    """What the EM loop needs to know about a covariance structure."""

    @property
    def form(self) -> Form:
        """Which scatter sums `covariances` needs: (k, p), (1, p, p) or (k, p, p) for each start."""

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        """Covariances from the sums of squares and products about each component's mean."""


class _Letters(NamedTuple):
    """Masks of the starts, shaped to go with (B, k, p), and the runs that share a step."""

    equal_volumes: Array
    spherical: Array
    equal_shapes: Array
    magnified: Array
    iterative: bool
    own_axes: slice | None
    common_axes: slice | None
    on_axes: slice | None
    pooled: slice | None
    free: slice | None


@dataclass(frozen=True)
class Decomposed:
    """Structures named by three letters: one for all starts, or one each in `BATCH_ORDER`.

    An M-step with no closed form takes up to `first_steps` steps when it has no earlier answer.
    Later it takes one, which raises the likelihood and so leaves EM's fixed points alone.
    """

    names: tuple[str, ...]
    form: Form
    first_steps: int = 200

    def of_starts(self, kept: Array) -> "Decomposed":
        """The structures of the starts in a mask."""
        if len(self.names) == 1:
            return self
        return replace(self, names=tuple(compress(self.names, kept.tolist())))

    def n_parameters(self, n_groups: int, n_columns: int) -> int:
        """The number of free parameters in all the covariances of the first start."""
        copies = {"I": 0, "E": 1, "V": n_groups}
        sizes = (1, n_columns - 1, n_columns * (n_columns - 1) // 2)
        return sum(copies[letter] * size for letter, size in zip(self.names[0], sizes, strict=True))

    def magnification(self, covariances: Array, scatter: Array, counts: Array) -> Array | float:
        """How far a flat scatter was blown up to the common volume, and its floor with it."""
        if not (magnified := _letters(self.names).magnified).any():
            return 1.0
        return np.where(magnified, _traces(covariances) * counts / _traces(scatter), 1.0)

    def covariances(self, scatter: Array, counts: Array, previous: Array | None) -> Array:
        if self.form == "tied":
            return scatter / counts.sum(axis=1)[:, None, None, None]
        letters, counts = _letters(self.names), counts[..., None]
        n_steps = self.first_steps if previous is None and letters.iterative else 1
        if self.form == "diagonal":
            return _settled(
                lambda last: _variances(letters, scatter, counts, last), previous, counts, n_steps
            )
        covariances = np.empty_like(scatter)
        for run, step in (
            (letters.on_axes, _on_axes),
            (letters.pooled, _pooled),
            (letters.free, _free),
        ):
            if run:
                earlier = None if previous is None else previous[run]
                own = _letters(self.names[run])
                covariances[run] = step(own, scatter[run], counts[run], earlier, n_steps)
        return covariances


@lru_cache(maxsize=256)
def _letters(names: tuple[str, ...]) -> _Letters:
    def run_of(kind: tuple[str, ...]) -> slice | None:
        places = [place for place, name in enumerate(names) if name in kind]
        if len(places) == len(names):
            return slice(None)
        return slice(places[0], places[-1] + 1) if places else None

    flags = [
        (volume == "E", shape == "I", shape == "E", volume + shape == "EV")
        for volume, shape, _ in map(tuple, names)
    ]
    equal_volumes, spherical, equal_shapes, magnified = np.array(flags).T[..., None, None]
    iterative = any(name.startswith("VE") or name in COMMON_AXES for name in names)
    kinds = (_ON_OWN_AXES, COMMON_AXES, _ON_COLUMNS + _ON_OWN_AXES + COMMON_AXES, _POOLED, _FREE)
    return _Letters(
        equal_volumes, spherical, equal_shapes, magnified[..., 0], iterative, *map(run_of, kinds)
    )


def _settled(step: Callable[[Any], Array], start: Array | None, counts: Array, most: int) -> Array:
    """Repeat a step that gives variances, (B, k, p), until the likelihood stops rising."""
    variances, loss = step(start), np.inf
    for _ in range(most - 1):
        earlier, loss = loss, (counts * np.log(variances)).sum(axis=(1, 2))
        if not (earlier - loss > _TOLERANCE * counts.sum(axis=(1, 2))).any():
            break
        variances = step(variances)
    return variances


def _volumes(letters: _Letters, sizes: Array, counts: Array) -> Array:
    """The best multiples of shapes of equal determinant, given trace(scatter / shape) / p."""
    pooled = sizes.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    return np.where(letters.equal_volumes, pooled, sizes / counts)


def _variances(letters: _Letters, squares: Array, counts: Array, previous: Array | None) -> Array:
    """Variances along given axes, (B, k, p), from the sums of squares along them."""
    n_columns = squares.shape[2]
    relative = squares if previous is None else squares / previous.sum(axis=2, keepdims=True)
    shapes = np.where(letters.equal_shapes, relative.sum(axis=1, keepdims=True), squares)
    shapes = np.where(letters.spherical, 1.0, shapes)
    shapes /= np.exp(np.log(shapes).sum(axis=2, keepdims=True) / n_columns)
    sizes = (squares / shapes).sum(axis=2, keepdims=True) / n_columns
    return shapes * _volumes(letters, sizes, counts)


def _on_axes(
    letters: _Letters, scatter: Array, counts: Array, previous: Array | None, n_steps: int
) -> Array:
    """Variances along the columns, each scatter's principal axes, or common ones (Flury 1984)."""
    own, common = letters.own_axes, letters.common_axes
    squares, axes = _diagonals(scatter).copy(), np.empty_like(scatter)
    axes[...] = _identity(scatter.shape[-1])
    variances = None if previous is None else _diagonals(previous).copy()
    if own:
        squares[own], axes[own] = np.linalg.eigh(scatter[own])
    if common:
        # Earlier covariances commute, so their sum has their axes.
        commuting = (scatter if previous is None else previous)[common]
        shared = np.linalg.eigh(commuting.sum(axis=1, keepdims=True))[1]
        turned = shared.mT @ scatter[common] @ shared
        if variances is not None:
            variances[common] = _diagonals(shared.mT @ commuting @ shared)

    def step(last: Array | None) -> Array:
        nonlocal shared, turned
        if common:
            if last is not None:
                turn, turned = _turn_axes(turned, 1 / last[common])
                shared = shared @ turn
            squares[common], axes[common] = _diagonals(turned), shared
        return _variances(letters, squares, counts, last)

    variances = _settled(step, variances, counts, n_steps)
    return (axes * variances[:, :, None]) @ axes.mT


def _pooled(
    letters: _Letters, scatter: Array, counts: Array, previous: Array | None, n_steps: int
) -> Array:
    """EEE and VEE: alternate between the shared matrix and each component's multiple of it."""
    flat, size = scatter.reshape(*scatter.shape[:2], -1), scatter.shape[-1]
    volumes = np.ones_like(counts) if previous is None else _traces(previous)[..., None]
    total = counts.sum(axis=1, keepdims=True)
    for remaining in reversed(range(n_steps)):
        shared = ((1 / (volumes * total)).mT @ flat).reshape(-1, 1, size, size)
        sizes = flat @ np.linalg.inv(shared).reshape(len(flat), -1, 1) / size
        earlier, volumes = volumes, _volumes(letters, sizes, counts)
        if not (remaining and (np.abs(volumes / earlier - 1) > 1e-10).any()):
            break
    return volumes[..., None] * shared


def _free(
    letters: _Letters, scatter: Array, counts: Array, previous: Array | None, n_steps: int
) -> Array:
    """EVV and VVV: each covariance is a multiple of its own scatter."""
    if not letters.equal_volumes.any():
        return scatter / counts[..., None]
    sizes = np.exp(np.linalg.slogdet(scatter)[1] / scatter.shape[-1])[..., None]
    return scatter * (_volumes(letters, sizes, counts) / sizes)[..., None]


def _turn_axes(scatter: Array, precisions: Array) -> tuple[Array, Array]:
    """A rotation that lowers the sum of precision * sum of squares, and the turned scatter.

    Each pair of axes has a best angle in closed form. All are applied together, through the
    Cayley transform, and halved until the sum falls.
    """
    squares, identity = _diagonals(scatter), _identity(scatter.shape[-1])
    contrasts = precisions[..., None] - precisions[:, :, None]
    slope = (contrasts * scatter).sum(axis=1, keepdims=True)
    differences = squares[:, :, None] - squares[..., None]
    curvature = (contrasts * differences).sum(axis=1, keepdims=True)
    half_angles = np.arctan2(2 * slope, curvature) * _upper_quarters(len(identity))
    skew = half_angles - half_angles.mT
    limit = (squares * precisions).sum(axis=(1, 2)) * (1 + 1e-10)
    for shortening in [0.5] * 11 + [0.0, 0.0]:
        turn = 2 * np.linalg.inv(identity - skew) - identity
        turned = turn.mT @ scatter @ turn
        if not (worse := (_diagonals(turned) * precisions).sum(axis=(1, 2)) > limit).any():
            break
        skew[worse] *= shortening
    return turn, turned


_identity = cache(np.eye)


@cache
def _upper_quarters(size: int) -> Array:
    return np.triu(np.full((size, size), 0.25), 1)


def _traces(matrices: Array) -> Array:
    """The trace of each matrix, whether it is stored whole or as its diagonal."""
    return (matrices if matrices.ndim == 3 else _diagonals(matrices)).sum(axis=2)


def _diagonals(matrices: Array) -> Array:
    return matrices.diagonal(0, -2, -1)


# From the simplest to the richest.
STRUCTURES = {
    **{name: Decomposed((name,), "diagonal") for name in _ON_COLUMNS},
    "EEE": Decomposed(("EEE",), "tied"),
    **{name: Decomposed((name,), "full") for name in ("VEE", *COMMON_AXES, *_ON_OWN_AXES, *_FREE)},
}
