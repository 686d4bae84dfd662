"""Fit several covariance structures to one table, sharing good starts among them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.distance import cdist

from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array
from tandemclust.kernels.starts import are_alike, kmeans_centres, ward_centres
from tandemclust.mixture.density import normalise
from tandemclust.mixture.em import Family, Fit, run_em
from tandemclust.mixture.structures import STRUCTURES, CommonAxes

_WARD_ROWS = 100
# A structure tries this many of the latest optima that others have found.
_POOL = 4
# A run is given up when this many times its last gain would not take it into the lead.
_PATIENCE = 8
_FIRST_NOISE_SHARE = 0.05


@dataclass(eq=False)
class _Start:
    """Responsibilities, (n, k), with their sums kept for every structure of the same form."""

    memberships: Array
    labels: Array
    tried_by: set[str] = field(default_factory=set)

    def resembles(self, other: "_Start") -> bool:
        return are_alike(self.labels, other.labels)


class Sweep:
    """The best fit found so far for each structure, and why a run of it last failed."""

    def __init__(self, rows: Array, n_groups: int, family: Family, max_iter: int, tol: float):
        self.rows = rows
        self.n_groups, self.family, self.max_iter, self.tol = n_groups, family, max_iter, tol
        self.fits: dict[str, Fit] = {}
        self.failures: dict[str, str] = {}
        self._pool: list[_Start] = []

    def run(
        self, names: Sequence[str], views: list[Array], n_init: int, rng: np.random.RandomState
    ) -> None:
        """Each structure tries k-means, the others' optima and its share of the random starts.

        `views` are the rows in the different scalings in which starts are looked for.
        """
        names = [name for name in names if self._has_enough_rows(name)]
        if not names:
            return
        standard: list[_Start] = []
        for view in views:
            start = self._around(kmeans_centres(view, rng, self.n_groups, n_starts=6), view)
            if not any(map(start.resembles, standard)):
                standard.append(start)
        # Common axes are the slowest to fit, so they leave the scouting to the others.
        scouts = [name for name in names if not isinstance(STRUCTURES[name], CommonAxes)] or names
        turns = [scouts[(2 * draw + 1) * len(scouts) // (2 * n_init)] for draw in range(n_init)]
        for name in names:
            fresh = standard if name in scouts or not self._pool else []
            self._try_best(name, [*fresh, *self._pool[-_POOL:]])
            for draw in (draw for draw, scout in enumerate(turns) if scout == name):
                self._try_best(name, [self._random_start(views[draw % len(views)], rng)])
        for name in names:
            self._try_best(name, self._pool[-_POOL:])

    def _has_enough_rows(self, name: str) -> bool:
        n_rows, n_columns = self.rows.shape
        if name.endswith("I"):
            return True
        needed = (n_columns + 1) * self.n_groups if name[1] == "V" else n_columns + self.n_groups
        if n_rows < needed:
            self.failures[name] = f"it needs at least {needed} rows"
        return n_rows >= needed

    def _random_start(self, view: Array, rng: np.random.RandomState) -> _Start:
        """Ward's groups among a few rows, which vary more in size than those of k-means."""
        size = max(min(_WARD_ROWS, 2 * len(view) // 3), 4 * self.n_groups)
        (centres,) = ward_centres(view[rng.permutation(len(view))[:size]], [self.n_groups])
        return self._around(centres, view)

    def _around(self, centres: Array, view: Array) -> _Start:
        distances = cdist(centres, view, "sqeuclidean")
        labels = distances.argmin(axis=0)
        memberships = (labels == np.arange(self.n_groups)[:, None]) * 1.0
        if self.family.noise_log_density is not None:
            nearest = distances.min(axis=0)
            memberships *= nearest <= np.quantile(nearest, 1 - _FIRST_NOISE_SHARE)
        return _Start(memberships.T, labels)

    def _try_best(self, name: str, starts: list[_Start]) -> None:
        """Take one step from each new start, and pursue the best one that does not collapse."""
        family = replace(self.family, structure=replace(STRUCTURES[name], first_steps=2))
        runs = []
        for start in starts:
            if name in start.tried_by:
                continue
            start.tried_by.add(name)
            try:
                runs.append(run_em(self.rows, start.memberships, family, max_iter=1))
            except FitError as error:
                self.failures[name] = str(error)
        for run in sorted(runs, key=lambda run: -round(run.log_likelihood, 6)):
            try:
                return self._pursue(name, run, family)
            except FitError as error:
                self.failures[name] = str(error)
        return None

    def _pursue(self, name: str, run: Fit, family: Family) -> None:
        leader = self.fits[name].log_likelihood if name in self.fits else -np.inf
        while not run.converged and run.n_iter < self.max_iter:
            earlier = run.log_likelihood
            run = run_em(self.rows, run, family, max_iter=1, tol=self.tol)
            if run.log_likelihood + _PATIENCE * (run.log_likelihood - earlier) < leader:
                return
        if run.log_likelihood > leader + self.tol * len(self.rows):
            self.fits[name] = run
            shares = normalise(run.mixture.log_joint(self.rows).T)[0][: self.n_groups]
            start = _Start(shares.T, shares.argmax(axis=0), tried_by={name})
            for old in [old for old in self._pool if old.resembles(start)]:
                start.tried_by |= old.tried_by
                self._pool.remove(old)
            self._pool.append(start)
