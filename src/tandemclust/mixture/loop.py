"""The one EM loop: a batch of starts side by side, on weighted rows, for any family."""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from tandemclust._core.blocks import sum_blocks
from tandemclust._core.typing import Array
from tandemclust.mixture.density import Parameters, normalise
from tandemclust.mixture.elliptical import Family, TiedGaussians
from tandemclust.mixture.family import Collapse, ComponentFamily, Sums
from tandemclust.mixture.fits import Fits

# In a race, a start is given up when this many times its last gain would not make it the leader.
_PATIENCE = 8
_SINGULAR = "a covariance matrix became singular"


class Rivalry(NamedTuple):
    """Starts with the same number in `teams` compete, with each other and with their `records`.

    Of a team's starts that are `on_trial`, only the best after one step goes on.
    """

    teams: Array
    records: Array
    on_trial: Array

    def hopeful(self, starts: Array, log_likelihoods: Array, gains: Array, first: bool) -> Array:
        """Which of the starts can still take the lead. The records are brought up to date."""
        teams = self.teams[starts]
        np.fmax.at(self.records, teams, log_likelihoods)
        if not first:
            return log_likelihoods + _PATIENCE * gains >= self.records[teams]
        best, on_trial = np.full(len(self.records), -np.inf), self.on_trial[starts]
        np.fmax.at(best, teams[on_trial], log_likelihoods[on_trial])
        return ~on_trial | (log_likelihoods >= best[teams])


class _Expectation(NamedTuple):
    """An E-step. Rows that are not held in memory leave the last two without entries."""

    sums: Sums
    log_likelihoods: Array
    responsibilities: Array
    log_densities: Array


class Passes:
    """Passes over weighted rows: over their features if those are held, else block by block."""

    def __init__(self, X: Any, family: ComponentFamily, weights: Any, *, hold: bool) -> None:
        self.family, self.weights = family, weights
        self.features, self.X = X, None
        if not hasattr(X, "centre"):
            self.encode = family.encoder(X)
            self.features = self.encode(X if hold else np.empty((0, X.shape[1])))
            self.X = None if hold else X
        self.totals = np.asarray(len(X) if weights is None else weights.sum(axis=-1), float)

    def total(self, function: Callable[..., Any], *aligned: Any) -> Any:
        """The sum of function(features, *aligned, weights); the rows are on the last axes."""
        if self.X is None:
            return function(self.features, *aligned, self.weights)
        encode = self.encode

        def of_block(block: Array, *others: Any) -> Any:
            return function(encode(block), *map(_turned, others))

        return sum_blocks(of_block, self.X, *map(_turned, (*aligned, self.weights)))

    def first_sums(self, starts: Array, n_groups: int) -> Sums:
        family = self.family

        def block_sums(features: Any, members: Array, weights: Array | None) -> Sums:
            if members.ndim == 2:
                members = (members[:, None] == np.arange(n_groups)[:, None]).astype(np.float64)
            return family.sums(features, _weighted(members, weights), None, None)

        return self.total(block_sums, starts)

    def expect(self, mixtures: Parameters, *, with_sums: bool = True) -> _Expectation:
        family, n_groups, held = self.family, mixtures.weights.shape[1], self.X is None

        def block_step(features: Any, weights: Array | None) -> tuple[Any, ...]:
            log_joint, work = family.log_joint(mixtures, features)
            responsibilities, log_densities = normalise(log_joint)
            responsibilities = responsibilities[:, :n_groups]
            sums: Sums = ()
            if with_sums:
                sums = family.sums(features, _weighted(responsibilities, weights), mixtures, work)
            terms = log_densities if weights is None else log_densities * weights
            log_likelihoods = terms.sum(axis=1, dtype=np.float64)
            if held:
                return sums, log_likelihoods, responsibilities, log_densities
            return sums, log_likelihoods, *[np.empty((len(terms), 0))] * 2

        return _Expectation(*self.total(block_step))


class Run:
    """The starts that are still going, and the record of those that have stopped."""

    def __init__(self, passes: Passes, starts: Any, n_groups: int | None, resume: bool) -> None:
        self.passes = passes
        self.mixtures: Any = None
        if isinstance(starts, Parameters):
            self.sums, log_likelihoods, *_ = passes.expect(starts)
            n_starts, n_groups = starts.weights.shape
        else:
            n_groups = starts.shape[1] if starts.ndim == 3 else n_groups or int(starts.max()) + 1
            self.sums, n_starts = passes.first_sums(starts, n_groups), len(starts)
        self.log_likelihoods = np.full(n_starts, -np.inf)
        if resume:
            self.mixtures, self.log_likelihoods = starts, log_likelihoods
        self.going, self.totals = np.arange(n_starts), passes.totals + np.zeros(n_starts)
        self.fits: Fits = Fits(n_starts, n_groups, len(passes.features))

    def iterate(self, max_iter: int, tol: Array | float, rivalry: Rivalry | None = None) -> Fits:
        least_gains = tol * self.totals
        for step in range(1, max_iter + 1):
            if not self.maximise():
                break
            last = step == max_iter
            expectation = self.passes.expect(self.mixtures, with_sums=not last)
            gains = expectation.log_likelihoods - self.log_likelihoods
            self.sums, self.log_likelihoods = expectation[:2]
            rising = gains >= least_gains[self.going]
            going = rising
            if rivalry is not None:
                going = rising & rivalry.hopeful(self.going, self.log_likelihoods, gains, step == 1)
            if last or not going.all():
                self._record(expectation, ~going | last, ~rising, step)
                if last or not going.any():
                    break
                self._keep(going)
        return self.fits

    def maximise(self) -> bool:
        """One M-step of the starts that survive it. False if none does."""
        while len(self.going):
            try:
                self.mixtures = self._m_step()
            except Collapse as collapse:
                reason, failed = str(collapse), collapse.failed
            except np.linalg.LinAlgError:
                reason, failed = _SINGULAR, self._singular()
            else:
                return True
            self.fits.failures.update(dict.fromkeys(self.going[failed].tolist(), reason))
            self._keep(~failed)
        return False

    def _m_step(self) -> Any:
        centre = self.passes.features.centre
        return self.passes.family.m_step(self.sums, self.totals, centre, self.mixtures)

    def _singular(self) -> Array:
        """NumPy does not say which matrix of a batch it could not factor."""
        failed = np.zeros(len(self.going), bool)
        for start, only in enumerate(np.eye(len(failed), dtype=bool)):
            alone = copy(self)
            alone.passes = copy(self.passes)
            alone._keep(only)
            try:
                alone._m_step()
            except (Collapse, np.linalg.LinAlgError):
                failed[start] = True
        return failed if failed.any() else ~failed

    def use_fixed_products(self) -> None:
        """Take the quick steps of a tied Gaussian mixture, if every row counts in full."""
        family = self.passes.family
        if not isinstance(family, Family) or family.structure.form != "tied":
            return
        counted = np.array([self.sums[0], self.sums[1][..., -1]]).sum(axis=2)
        plain = family.df is None and family.noise_log_density is None
        rounding = 1e4 * np.finfo(self.passes.features.columns.dtype).eps
        if plain and (np.abs(counted / self.totals - 1) < rounding).all():
            self.passes.family = TiedGaussians(family, self.sums[2][0, 0] / self.totals[0])

    def _record(self, expectation: _Expectation, done: Array, settled: Array, step: int) -> None:
        fits, broken = self.fits, ~np.isfinite(self.log_likelihoods)
        if broken.any():
            fits.failures.update(dict.fromkeys(self.going[broken].tolist(), _SINGULAR))
            done = done & ~broken
        if not done.any():
            return
        chosen = slice(None) if done.all() else done
        starts = self.going[chosen]
        fits.log_likelihoods[starts] = self.log_likelihoods[chosen]
        fits.n_iter[starts], fits.converged[starts] = step, settled[chosen]
        rows = expectation.responsibilities[chosen], expectation.log_densities[chosen]
        fits.parts.append((starts, self.mixtures[chosen], *rows))

    def _keep(self, kept: Array) -> None:
        self.going, self.totals = self.going[kept], self.totals[kept]
        self.log_likelihoods = self.log_likelihoods[kept]
        self.sums = tuple(own[kept] for own in self.sums)
        if self.mixtures is not None:
            self.mixtures = self.mixtures[kept]
        if isinstance(self.passes.family, Family):
            self.passes.family = self.passes.family.of_starts(kept)
        if self.passes.weights is not None and self.passes.weights.ndim == 2:
            self.passes.weights = self.passes.weights[kept]


def _weighted(responsibilities: Array, weights: Array | None) -> Array:
    if weights is None:
        return responsibilities
    return np.multiply(responsibilities, weights[..., None, :], dtype=responsibilities.dtype)


def _turned(rows: Any) -> Any:
    return None if rows is None else rows.T
