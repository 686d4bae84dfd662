"""Where EM stopped: for one start, and for a batch of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array
from tandemclust.mixture.family import P


@dataclass(frozen=True)
class Fit(Generic[P]):
    """Where EM stopped."""

    mixture: P
    log_likelihood: float
    n_iter: int
    converged: bool


class Fits(Generic[P]):
    """Where each of B starts stopped. `fits[b]` is one's mixture, or raises its FitError.

    A start marked in `failed` has the log-likelihood -inf, and its other entries mean nothing.
    """

    def __init__(self, n_starts: int, n_groups: int, n_rows: int) -> None:
        self.log_likelihoods = np.full(n_starts, -np.inf)
        self.n_iter = np.zeros(n_starts, int)
        self.converged = np.zeros(n_starts, bool)
        self.failures: dict[int, str] = {}
        self._shape = (n_starts, n_groups, n_rows)
        # Starts that stopped together: their numbers, mixtures, responsibilities and densities.
        self.parts: list[tuple[Array, P, Array, Array]] = []

    def __len__(self) -> int:
        return len(self.n_iter)

    def __getitem__(self, start: int) -> P:
        if (start := range(len(self))[start]) in self.failures:
            raise FitError(self.failures[start])
        starts, mixtures, *_ = next(part for part in self.parts if start in part[0])
        return mixtures[starts.searchsorted(start)]

    def fit(self, start: int) -> Fit[P]:
        progress = int(self.n_iter[start]), bool(self.converged[start])
        return Fit(self[start], float(self.log_likelihoods[start]), *progress)

    @property
    def failed(self) -> Array:
        return self.n_iter == 0

    @cached_property
    def mixtures(self) -> P:
        """The parameters of all starts, stacked. A failed start holds a copy of another's."""
        model = self[int(self.failed.argmin())]
        stacked = {}
        for name, array in self.parts[0][1].arrays().items():
            pieces = [getattr(part[1], name) for part in self.parts]
            stacked[name] = self._gathered(pieces, (len(self), *array.shape[1:]), array[0])
        return replace(model, **stacked)

    @cached_property
    def responsibilities(self) -> Array:
        """(B, k, n). They leave out what belongs to a noise component."""
        return self._gathered([part[2] for part in self.parts], self._shape, 0.0)

    @cached_property
    def log_densities(self) -> Array:
        """Each row's log density, whatever its weight, (B, n)."""
        return self._gathered([part[3] for part in self.parts], self._shape[::2], -np.inf)

    @cached_property
    def labels(self) -> Array:
        """Each row's most probable component, (B, n)."""
        return self.responsibilities.argmax(axis=1)

    def _gathered(self, pieces: list[Array], shape: tuple[int, ...], fill: Any) -> Array:
        if pieces and len(pieces[0]) == len(self):
            return pieces[0]
        whole = np.full(shape, fill, pieces[0].dtype if pieces else None)
        for part, piece in zip(self.parts, pieces, strict=True):
            whole[part[0]] = piece
        return whole
