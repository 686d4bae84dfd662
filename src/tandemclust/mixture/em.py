"""The ways to run EM: from one start, a batch, or a race. Nothing here validates its input."""

from dataclasses import replace
from typing import Any

import numpy as np

from tandemclust._core.blocks import is_lazy
from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.density import Parameters
from tandemclust.mixture.family import ComponentFamily, P
from tandemclust.mixture.fits import Fit, Fits
from tandemclust.mixture.loop import Passes, Rivalry, Run

# The features of more cells than this are made anew, block by block, in each pass.
_HELD_CELLS = 1 << 17
# The tolerances at which `best_of` halves its batch.
_HEATS = (1e-5, 1e-6, 1e-7)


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
        passes = Passes(rows, family, weights, hold=True)
        return Run(passes, starts, n_groups, resume=False).iterate(max_iter, tol)


def race(
    rows: Any,
    starts: Array,
    family: ComponentFamily[P],
    rivalry: Rivalry | None,
    *,
    weights: Array | None = None,
    max_iter: int,
    tol: Array | float,
) -> Fits[P]:
    """`run_batch` with a `tol` for each start, giving up those that fall behind any rivals.

    The rows' log densities are not to be used.
    """
    with np.errstate(all="ignore"):
        run = Run(Passes(rows, family, weights, hold=True), starts, None, resume=False)
        run.use_fixed_products()
        return run.iterate(max_iter, tol, rivalry)


def best_of(
    rows: Any,
    starts: Any,
    family: ComponentFamily[P],
    *,
    weights: Array | None = None,
    max_iter: int = 500,
    tol: float = 1e-5,
) -> Fit[P]:
    """The best fit from a batch of starts. As the tolerance tightens, the worse ones drop out."""
    batch = starts
    spent = np.zeros(len(starts.weights if isinstance(starts, Parameters) else starts), int)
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


def _single_run(X: Rows, start: Any, family: ComponentFamily, weights: Rows | None) -> Run:
    hold = isinstance(X, np.ndarray) and X.size <= _HELD_CELLS and not is_lazy(weights)
    passes = Passes(X, family, weights, hold=hold)
    if isinstance(start, Fit):
        return Run(passes, start.mixture[None], None, resume=True)
    batch = start[None] if isinstance(start, Parameters) else start.T[None]
    return Run(passes, batch, None, resume=False)
