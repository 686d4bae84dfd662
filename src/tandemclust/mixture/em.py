"""The one EM loop: a batch of starts side by side, on weighted rows, for any family.

Nothing here validates its input.
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, NamedTuple

import numpy as np

from tandemclust._core.blocks import is_lazy, sum_blocks
from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.density import Parameters, normalise
from tandemclust.mixture.elliptical import Family, TiedGaussians
from tandemclust.mixture.family import Collapse, ComponentFamily, P, Sums
from tandemclust.mixture.monomials import Monomials

__all__ = [
    "Family",
    "Fit",
    "Fits",
    "Monomials",
    "Rivalry",
    "best_of",
    "estimate",
    "race",
    "refine",
    "run_batch",
    "run_em",
]

# The features of more cells than this are made anew, block by block, in each pass.
_HELD_CELLS = 1 << 17
_HEATS = (1e-5, 1e-6, 1e-7)
# In a race, a start is given up when this many times its last gain would not make it the leader.
_PATIENCE = 8
_SINGULAR = "a covariance matrix became singular"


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
        self._parts: list[tuple[Array, P, Array, Array]] = []

    def __len__(self) -> int:
        return len(self.n_iter)

    def __getitem__(self, start: int) -> P:
        if (start := range(len(self))[start]) in self.failures:
            raise FitError(self.failures[start])
        starts, mixtures, *_ = next(part for part in self._parts if start in part[0])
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
        for name, array in self._parts[0][1].arrays().items():
            pieces = [getattr(part[1], name) for part in self._parts]
            stacked[name] = self._gathered(pieces, (len(self), *array.shape[1:]), array[0])
        return replace(model, **stacked)

    @cached_property
    def responsibilities(self) -> Array:
        """(B, k, n). They leave out what belongs to a noise component."""
        return self._gathered([part[2] for part in self._parts], self._shape, 0.0)

    @cached_property
    def log_densities(self) -> Array:
        """Each row's log density, whatever its weight, (B, n)."""
        return self._gathered([part[3] for part in self._parts], self._shape[::2], -np.inf)

    @cached_property
    def labels(self) -> Array:
        """Each row's most probable component, (B, n)."""
        return self.responsibilities.argmax(axis=1)

    def _gathered(self, pieces: list[Array], shape: tuple[int, ...], fill: Any) -> Array:
        if pieces and len(pieces[0]) == len(self):
            return pieces[0]
        whole = np.full(shape, fill, pieces[0].dtype if pieces else None)
        for part, piece in zip(self._parts, pieces, strict=True):
            whole[part[0]] = piece
        return whole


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


class _Passes:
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
        encode, absent = self.encode, [None] * (self.weights is None)
        aligned = aligned if absent else (*aligned, self.weights)
        return sum_blocks(
            lambda block, *others: function(encode(block), *(own.T for own in others), *absent),
            self.X,
            *(own.T for own in aligned),
        )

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


class _Run:
    """The starts that are still going, and the record of those that have stopped."""

    def __init__(self, passes: _Passes, starts: Any, n_groups: int | None, resume: bool) -> None:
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

    def iterate(self, max_iter: int, tol: float, rivalry: Rivalry | None = None) -> Fits:
        for step in range(1, max_iter + 1):
            if not self.maximise():
                break
            last = step == max_iter
            expectation = self.passes.expect(self.mixtures, with_sums=not last)
            gains = expectation.log_likelihoods - self.log_likelihoods
            self.sums, self.log_likelihoods = expectation[:2]
            rising = gains >= tol * self.totals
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
        if plain and (np.abs(counted / self.totals - 1) < 1e-12).all():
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
        fits._parts.append((starts, self.mixtures[chosen], *rows))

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


def run_batch(
    rows: Any,
    starts: Array | P,
    family: ComponentFamily[P],
    *,
    weights: Array | None = None,
    n_groups: int | None = None,
    max_iter: int = 500,
    tol: float = 1e-5,
) -> Fits[P]:
    """Run EM from B starts at once, each until it gains less than `tol` a row in one iteration.

    `rows` is an array in memory, or its features (`Monomials` for Gaussian and t components) if
    several calls share them. `starts` is labels (B, n), where -1 leaves a row out of the first
    M-step; responsibilities (B, k, n); or a batch of mixtures. `weights` is (n,) or (B, n).
    """
    with np.errstate(all="ignore"):
        passes = _Passes(rows, family, weights, hold=True)
        return _Run(passes, starts, n_groups, resume=False).iterate(max_iter, tol)


def race(
    rows: Any,
    starts: Array,
    family: ComponentFamily[P],
    rivalry: Rivalry,
    *,
    max_iter: int,
    tol: float,
) -> Fits[P]:
    """`run_batch`, giving up the starts that fall behind their rivals. No row densities."""
    with np.errstate(all="ignore"):
        run = _Run(_Passes(rows, family, None, hold=True), starts, None, resume=False)
        run.use_fixed_products()
        return run.iterate(max_iter, tol, rivalry)


def best_of(
    rows: Any,
    starts: Array,
    family: ComponentFamily[P],
    *,
    weights: Array | None = None,
    max_iter: int = 500,
    tol: float = 1e-5,
) -> Fit[P]:
    """The best fit from a batch of starts. As the tolerance tightens, the worse ones drop out."""
    batch: Any = starts
    spent = np.zeros(len(starts), int)
    for loose in _HEATS:
        if loose <= tol or len(spent) == 1:
            break
        fits = run_batch(rows, batch, family, weights=weights, max_iter=max_iter, tol=loose)
        n_kept = min(-(-len(fits) // 2), np.count_nonzero(~fits.failed))
        kept = np.argsort(-fits.log_likelihoods.round(6), kind="stable")[:n_kept]
        batch, spent = fits.mixtures[kept], (spent + fits.n_iter)[kept]
    fits = run_batch(rows, batch, family, weights=weights, max_iter=max_iter, tol=tol)
    fits.n_iter += spent
    return fits.fit(int(fits.log_likelihoods.round(6).argmax()))


def run_em(
    X: Rows,
    start: Array | P | Fit[P],
    family: ComponentFamily[P],
    *,
    weights: Rows | None = None,
    max_iter: int = 500,
    tol: float = 1e-5,
) -> Fit[P]:
    """Run EM from one start, on rows of any number, in memory or in Dask blocks.

    `start` is labels (n,), responsibilities (n, k), a mixture of any structure, or a fit of this
    family to these rows, which is then continued. Raises FitError if a component collapses.
    """
    with np.errstate(all="ignore"):
        run = _single_run(X, start, family, weights)
        run.use_fixed_products()
        fit = run.iterate(max_iter, tol).fit(0)
    return replace(fit, n_iter=start.n_iter + fit.n_iter) if isinstance(start, Fit) else fit


def estimate(
    X: Rows, start: Array | P, family: ComponentFamily[P], weights: Rows | None = None
) -> P:
    """One M-step in one pass: from labels, responsibilities (n, k), or those of a mixture."""
    with np.errstate(all="ignore"):
        run = _single_run(X, start, family, weights)
        if not run.maximise():
            raise FitError(run.fits.failures[0])
    return run.mixtures[0]


refine = estimate


def _single_run(X: Rows, start: Any, family: ComponentFamily, weights: Rows | None) -> _Run:
    hold = isinstance(X, np.ndarray) and X.size <= _HELD_CELLS and not is_lazy(weights)
    passes = _Passes(X, family, weights, hold=hold)
    if isinstance(start, Fit):
        return _Run(passes, start.mixture[None], None, resume=True)
    batch = start[None] if isinstance(start, Parameters) else start.T[None]
    return _Run(passes, batch, None, resume=False)


def _weighted(responsibilities: Array, weights: Array | None) -> Array:
    if weights is None:
        return responsibilities
    return np.multiply(responsibilities, weights[..., None, :], dtype=responsibilities.dtype)
