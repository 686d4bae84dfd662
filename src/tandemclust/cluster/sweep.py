"""Fit several covariance structures to one table, sharing good starts among them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from math import log
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import cdist, pdist

from tandemclust._core.typing import Array
from tandemclust.kernels.starts import kmeans_centres
from tandemclust.mixture.density import Mixture
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.em import race
from tandemclust.mixture.fits import Fit, Fits
from tandemclust.mixture.loop import Rivalry
from tandemclust.mixture.monomials import Form
from tandemclust.mixture.structures import BATCH_ORDER, COMMON_AXES, STRUCTURES, Decomposed

_WARD_ROWS = 100
# In each round, a structure tries this many of the optima that others have found.
_POOLS = (4, 2, 1, 0)
_SCOUTING_STEPS_A_GROUP = 3
# A structure further than this from the best BIC, in log-likelihood a row, is out of the running.
_CONTENDING = 0.05
# It then stops at this many times the tolerance.
_SLACK = 10
_FIRST_NOISE_SHARE = 0.05
# Two partitions are the same start if every group keeps this share of its rows.
_SAME = 0.9
# Up to this n k p², a step's overhead outweighs what a diagonal or tied covariance would save.
_ONE_BATCH_WORK = 300_000
# Above this n k (p² + 100), such a structure is given up.
_DEAR_WORK = 12_000_000
_FORMS = ("tied", "diagonal", "full")
_BATCH_CELLS = 1 << 20


class _Run(NamedTuple):
    """A structure and the responsibilities that it starts from. See `Rivalry` for a trial."""

    name: str
    start: Array
    on_trial: bool


class _Leader(NamedTuple):
    """A structure's best run so far."""

    fits: Fits[Mixture]
    start: int
    tol: float

    @property
    def log_likelihood(self) -> float:
        return self.fits.log_likelihoods[self.start]

    @property
    def responsibilities(self) -> Array:
        return self.fits.responsibilities[self.start]


class Sweep:
    """The best fit found for each structure, and why a run of it last failed."""

    def __init__(
        self, rows: Array, n_groups: int, family: Family, max_iter: int, tol: float, *, by_bic: bool
    ):
        self.rows, self.features = rows, family.encoder(rows)(rows)
        self.n_groups, self.family, self.max_iter, self.tol = n_groups, family, max_iter, tol
        work = len(rows) * n_groups * (rows.shape[1] ** 2 + 100)
        self._by_bic, self._prunes, self._best_bic = by_bic, work > _DEAR_WORK, -np.inf
        self.failures: dict[str, str] = {}
        self._leaders: dict[str, _Leader] = {}
        self._tols: dict[str, float] = {}

    def run(
        self, names: Sequence[str], views: list[Array], n_init: int, rng: np.random.RandomState
    ) -> None:
        """Each structure tries k-means and its share of the random starts, then others' optima.

        `views` are the rows in the different scalings in which starts are looked for.
        """
        names = [name for name in names if self._has_enough_rows(name)]
        if not names:
            return
        standard = [
            self._around(kmeans_centres(view, rng, self.n_groups, 6), view) for view in views
        ]
        standard = [standard[index] for index in _unlike(_likeness(standard), 0)]
        # Common axes are the slowest to fit, so they leave the scouting to the others.
        scouts = [name for name in names if name not in COMMON_AXES] or names
        runs = [_Run(name, start, True) for name in scouts for start in standard]
        for draw in range(n_init):
            scout = scouts[(2 * draw + 1) * len(scouts) // (2 * n_init)]
            runs.append(_Run(scout, self._random_start(views[draw % len(views)], rng), False))
        self._race(runs, scouting=len(names) > 1)
        shared: list[Array] = []
        for size in _POOLS:
            if not (self._leaders and (later := self._next_runs(names, shared, size))):
                break
            self._race(later)
        if not self._leaders:
            # The starts that were given up for one that then collapsed get their chance.
            self._race(runs, rivals=False)

    def _next_runs(self, names: list[str], shared: list[Array], size: int) -> list[_Run]:
        """Unfinished leaders go on, and all try the best optima that are not `shared` yet."""
        optima, n_known = self._optima(), len(shared)
        every = shared + list(optima.values())
        alike, places = _likeness(every), {name: n_known + at for at, name in enumerate(optima)}
        pool = _unlike(alike, n_known)[:size]
        shared += [every[index] for index in pool]
        runs = []
        for name in names:
            given_up = self._prunes and self._is_behind(name)
            others = pool
            if given_up:
                others = [] if n_known else pool[:1]
            others = [at for at in others if name not in places or not alike[places[name]][at]]
            runs += [_Run(name, every[index], True) for index in others]
            if name in optima and not given_up and self._is_unfinished(name):
                runs.append(_Run(name, optima[name], False))
        self._tols = {name: self._tol(name) for name in names}
        for run in runs:
            if not run.on_trial:
                del self._leaders[run.name]
        return runs

    def _is_unfinished(self, name: str) -> bool:
        """Scouting stops early, and so does a run behind a rival, which may collapse after all."""
        fits, start, tol = self._leaders[name]
        settled = fits.converged[start] and tol <= self._tol(name)
        return not settled and fits.n_iter[start] < self.max_iter

    def outcome(self, name: str) -> Fit[Mixture] | str:
        """The structure's fit, with its covariances in their own form, or why it has none."""
        if name not in self._leaders:
            return self.failures[name]
        fits, start, _ = self._leaders[name]
        fit = fits.fit(start)
        covariances, form = fit.mixture.covariances, STRUCTURES[name].form
        if form == "diagonal" and covariances.ndim == 3:
            covariances = covariances.diagonal(axis1=1, axis2=2).copy()
        covariances = covariances[:1] if form == "tied" else covariances
        return replace(fit, mixture=replace(fit.mixture, covariances=covariances))

    def certainty(self, name: str) -> float | None:
        """The sum of the logarithms of each row's largest responsibility, under that fit."""
        if name not in self._leaders:
            return None
        own = self._leaders[name].responsibilities
        return float(np.log(np.maximum(own.max(axis=0), 1 - own.sum(axis=0))).sum())

    def _has_enough_rows(self, name: str) -> bool:
        n_rows, n_columns = self.rows.shape
        if name.endswith("I"):
            return True
        needed = (n_columns + 1) * self.n_groups if name[1] == "V" else n_columns + self.n_groups
        if n_rows < needed:
            self.failures[name] = f"it needs at least {needed} rows"
        return n_rows >= needed

    def _random_start(self, view: Array, rng: np.random.RandomState) -> Array:
        """Ward's groups among a few rows, which vary more in size than those of k-means."""
        size = max(min(_WARD_ROWS, 2 * len(view) // 3), 4 * self.n_groups)
        some = view[rng.permutation(len(view))[:size]]
        # The tree is cut here, because SciPy's checks take longer than growing it.
        groups = {row: [row] for row in range(len(some))}
        merges = ward(pdist(some))[: len(some) - self.n_groups, :2].astype(int).tolist()
        for merged, (left, right) in enumerate(merges, len(some)):
            groups[merged] = groups.pop(left) + groups.pop(right)
        centres = [some.take(own, axis=0).sum(axis=0) / len(own) for own in groups.values()]
        return self._around(np.array(centres), view)

    def _around(self, centres: Array, view: Array) -> Array:
        distances = cdist(centres, view, "sqeuclidean")
        members = distances.argmin(axis=0) == np.arange(self.n_groups)[:, None]
        if self.family.noise_log_density is not None:
            nearest = distances.min(axis=0)
            members &= nearest <= np.quantile(nearest, 1 - _FIRST_NOISE_SHARE)
        return members.astype(np.float64)

    def _optima(self) -> dict[str, Array]:
        """Each structure's best responsibilities, in the order of their BIC."""
        names = sorted(self._leaders, key=lambda name: -round(self._bic(name), 6))
        return {name: self._leaders[name].responsibilities for name in names}

    def _bic(self, name: str) -> float:
        return 2 * self._record(name) - self._penalty(name)

    def _penalty(self, name: str) -> float:
        n_rows, n_columns = self.rows.shape
        return STRUCTURES[name].n_parameters(self.n_groups, n_columns) * log(n_rows)

    def _needed(self, name: str) -> float:
        """The log-likelihood that keeps the structure in the running."""
        if not self._by_bic:
            return -np.inf
        return (self._best_bic + self._penalty(name)) / 2 - _CONTENDING * len(self.rows)

    def _is_behind(self, name: str) -> bool:
        return name in self._leaders and self._record(name) < self._needed(name)

    def _tol(self, name: str) -> float:
        return _SLACK * self.tol if self._is_behind(name) else self.tol

    def _race(self, runs: list[_Run], *, scouting: bool = False, rivals: bool = True) -> None:
        """Run EM from each (structure, responsibilities), in as few batches as pays."""
        n_rows, n_columns = self.rows.shape
        small = n_rows * self.n_groups * n_columns**2 <= _ONE_BATCH_WORK
        forms = {STRUCTURES[run.name].form for run in runs}

        def form_of(run: _Run) -> Form:
            return "full" if small and len(forms) > 1 else STRUCTURES[run.name].form

        size = max(_BATCH_CELLS // (self.n_groups * max(n_rows, n_columns**2)), 1)
        runs = sorted(
            runs, key=lambda run: (_FORMS.index(form_of(run)), BATCH_ORDER.index(run.name))
        )
        for form, group in groupby(runs, form_of):
            waiting = list(group)
            for first in range(0, len(waiting), size):
                self._race_batch(waiting[first : first + size], form, scouting, rivals)

    def _race_batch(self, runs: list[_Run], form: Form, scouting: bool, rivals: bool) -> None:
        names, starts, on_trial = zip(*runs, strict=True)
        family = replace(self.family, structure=Decomposed(names, form, first_steps=2))
        teams = list(map(names.index, names) if rivals else range(len(names)))
        records = list(map(self._record, names))
        if self._prunes:
            records = list(map(max, records, map(self._needed, names)))
        tols = np.array([self._tols.get(name, self.tol) for name in names])
        rivalry = Rivalry(*map(np.array, (teams, records, on_trial)))
        max_iter = min(
            self.max_iter,
            _SCOUTING_STEPS_A_GROUP * self.n_groups if scouting else self.max_iter,
        )
        fits = race(self.features, np.array(starts), family, rivalry, max_iter=max_iter, tol=tols)
        self.failures |= {names[start]: reason for start, reason in fits.failures.items()}
        for start, (name, found) in enumerate(zip(names, fits.log_likelihoods, strict=True)):
            if found > self._record(name) + tols[start] * len(self.rows):
                self._leaders[name] = _Leader(fits, start, tols[start])
                self._best_bic = max(self._best_bic, self._bic(name))

    def _record(self, name: str) -> float:
        return self._leaders[name].log_likelihood if name in self._leaders else -np.inf


def _likeness(starts: list[Array]) -> list[list[bool]]:
    """For each pair of starts, whether they are so close that EM need only run from one."""
    count, (n_groups, n_rows) = len(starts), starts[0].shape
    members = np.array(starts).argmax(axis=1)[:, None] == np.arange(n_groups)[:, None]
    flat = members.reshape(-1, n_rows).astype(np.float32)
    tables = (flat @ flat.T).reshape(count, n_groups, count, n_groups)
    kept_together = (tables.max(axis=3) >= _SAME * tables.sum(axis=3)).all(axis=1)
    return (kept_together & kept_together.T).tolist()


def _unlike(alike: list[list[bool]], n_known: int) -> list[int]:
    """The starts after the first `n_known` that are like no earlier one."""
    chosen = list(range(n_known))
    for index in range(n_known, len(alike)):
        if not any(alike[index][other] for other in chosen):
            chosen.append(index)
    return chosen[n_known:]
