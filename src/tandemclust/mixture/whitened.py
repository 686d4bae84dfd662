"""Quick EM for the many short runs of a search, on rows of about unit variance."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.em import race, run_batch
from tandemclust.mixture.fits import Fits
from tandemclust.mixture.monomials import Monomials

# Single precision serves while no component is this many times narrower than all the rows.
_MOST_NARROWING = 50
# From this many columns, the rows' cross-products are most of the cost of a step.
_MANY_COLUMNS = 40


class WhitenedFeatures:
    """Centred rows that are whitened, or standardised if the covariances are diagonal."""

    def __init__(self, rows: Array) -> None:
        self.rows, self._rough = rows, Monomials(rows, dtype=np.float32)

    def fit(self, labelings: Array, family: Family, max_iter: int, tol: float) -> Fits:
        """EM for t components from each labeling, in double precision only where that is needed."""
        fits = self._fit(self._rough, labelings, family, max_iter, tol)
        narrowing = (np.abs(mixtures.roots).max() for _, mixtures, *_ in fits.parts)
        if fits.failures or not max(narrowing) < _MOST_NARROWING:
            return self._fit(self.exact, labelings, family, max_iter, tol)
        return fits

    def _fit(
        self, features: Monomials, starts: Array, family: Family, max_iter: int, tol: float
    ) -> Fits:
        if family.structure.form == "tied" and self.rows.shape[1] > _MANY_COLUMNS and max_iter > 2:
            # With many columns a row's t weight hardly changes, so it is held for most steps.
            assert family.df is not None
            weights = 1 / (family.df + squared_norms(self.rows))
            gaussian = replace(family, df=None)
            near = race(
                features,
                starts,
                gaussian,
                None,
                weights=weights / weights.mean(),
                max_iter=max_iter,
                tol=tol,
            )
            if not near.failures:
                is_whole = [len(np.unique(own)) > starts.max() for own in near.labels]
                starts, max_iter = np.where(np.c_[is_whole], near.labels, starts), 2
        return run_batch(features, starts, family, max_iter=max_iter, tol=tol)

    @cached_property
    def exact(self) -> Monomials:
        """The rows in double precision."""
        return Monomials(self.rows)
