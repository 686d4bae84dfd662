"""The one EM loop: a batch of starts side by side, on weighted rows, for any family.

Nothing here validates its input.
"""

from collections.abc import Callable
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
    "best_of",
    "estimate",
    "refine",
    "run_batch",
    "run_em",
]

# The features of more cells than this are made anew, block by block, in each pass.
_HELD_CELLS = 1 << 17
_HEATS = (1e-5, 1e-6, 1e-7)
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

    def iterate(self, max_iter: int, tol: float) -> Fits:
        for step in range(1, max_iter + 1):
            if not self.maximise():
                break
            last = step == max_iter
            expectation = self.passes.expect(self.mixtures, with_sums=not last)
            gains = expectation.log_likelihoods - self.log_likelihoods
            self.sums, self.log_likelihoods = expectation[:2]
            rising = gains >= tol * self.totals
            if last or not rising.all():
                self._record(expectation, ~rising | last, ~rising, step)
                if last or not rising.any():
                    break
                self._keep(rising)
        return self.fits

    def maximise(self) -> bool:
        """One M-step of the starts that survive it. False if none does."""
        while len(self.going):
            try:
                self.mixtures = self._m_step(self.sums, self.totals, self.mixtures)
            except Collapse as collapse:
                reason, failed = str(collapse), collapse.failed
            except np.linalg.LinAlgError:
                reason, failed = _SINGULAR, self._singular()
            else:
                return True
            self.fits.failures.update(dict.fromkeys(self.going[failed].tolist(), reason))
            self._keep(~failed)
        return False

    def _m_step(self, sums: Sums, totals: Array, previous: Any) -> Any:
        return self.passes.family.m_step(sums, totals, self.passes.features.centre, previous)

    def _singular(self) -> Array:
        """NumPy does not say which matrix of a batch it could not factor."""
        failed = np.zeros(len(self.going), bool)
        for start in np.arange(len(failed))[:, None]:
            previous = None if self.mixtures is None else self.mixtures[start]
            try:
                self._m_step(tuple(own[start] for own in self.sums), self.totals[start], previous)
            except (Collapse, np.linalg.LinAlgError):
                failed[start] = True
        return failed if failed.any() else ~failed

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
        if max_iter > 2 and isinstance(family, Family) and _products_are_fixed(run, family):
            run.passes.family = TiedGaussians(family, run.sums[2][0, 0] / run.totals[0])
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


def _products_are_fixed(run: _Run, family: Family) -> bool:
    """Whether every row counts in full towards one covariance, in this step and all later ones."""
    if family.structure.form != "tied" or (family.df, family.noise_log_density) != (None, None):
        return False
    counted = (run.sums[0].sum(), run.sums[1][..., -1].sum())
    return all(abs(count / run.totals[0] - 1) < 1e-12 for count in counted)


def _weighted(responsibilities: Array, weights: Array | None) -> Array:
    if weights is None:
        return responsibilities
    return np.multiply(responsibilities, weights[..., None, :], dtype=responsibilities.dtype)
