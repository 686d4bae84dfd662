"""The minimum covariance determinant estimator."""

import numpy as np
from scipy.special import chdtri
from sklearn.utils import check_random_state

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Seed
from tandemclust.scatter.base import Estimate, Scatter, WhitenedRows
from tandemclust.scatter.mcd_factors import REJECTED_SHARE, consistency_factor, small_sample_factors
from tandemclust.scatter.mcd_search import STARTS, best_subset
from tandemclust.scatter.subsets import squared_distances, subset_moments
from tandemclust.scatter.ties import cholesky_with_floor, fill_flat


class MCD(Scatter):
    """The mean and covariance of the subset of rows whose covariance has the least determinant.

    Parameters
    ----------
    alpha : float, default=0.5
        About the share of rows in the subset, from 0.1 to 1. At 0.5 it is (n + p + 1) / 2 rows.
    reweight : bool, default=False
        Estimate again from all the rows inside the raw estimate's 97.5% ellipsoid.
    small_sample : bool, default=True
        Correct the raw volume, and the size of that ellipsoid, for the number of rows. Without
        this, reweighting rejects far more than 2.5% of a small clean table.
    starts : {"auto", "random", "neighbours", "deterministic"}, default="auto"
        "random" is FAST-MCD (Rousseeuw and Van Driessen 1999). "neighbours" starts from the
        rows around a random row. "auto" does both, and checks against a start from the column
        medians. "deterministic" has the six starts of Hubert, Rousseeuw and Verdonck (2012).
    n_starts : int or None, default=None
        How many starts to draw. None takes 20 a column, and fewer on a large table.
    max_rows : int, default=250_000
        A larger table is represented by a random sample of this many rows.
    random_state : int, RandomState or None, default=None
        The seed of the starts and of that sample.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The mean of the rows in `support_`.
    raw_support_, support_ : ndarray of bool
        Masks of the best subset and of the rows behind `covariance_`. For a table above
        `max_rows`, they are among the sampled rows.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import MCD
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> X[:20] = 1000  # gross errors
    >>> MCD(reweight=True, random_state=0).fit(X).covariance_.diagonal().round(1).tolist()
    [1.1, 3.8]
    """

    def __init__(
        self,
        alpha: float = 0.5,
        reweight: bool = False,
        *,
        small_sample: bool = True,
        starts: str = "auto",
        n_starts: int | None = None,
        max_rows: int = 250_000,
        random_state: Seed = None,
    ) -> None:
        self.alpha = alpha
        self.reweight = reweight
        self.small_sample = small_sample
        self.starts = starts
        self.n_starts = n_starts
        self.max_rows = max_rows
        self.random_state = random_state

    def estimate(self, rows: WhitenedRows) -> Estimate:
        self._check_settings(rows)
        rows = rows.tamed()
        rng = check_random_state(0 if self.starts == "deterministic" else self.random_state)
        X = rows.sample(self.max_rows, rng)
        Z = rows.whitening.apply(X)
        size = subset_size(len(Z), Z.shape[1], self.alpha)
        subset = best_subset(X, Z, size, self.starts, self.n_starts, rng)
        self.support_ = self.raw_support_ = np.bincount(subset, minlength=len(Z)) > 0
        location, scatter = _consistent_moments(Z, subset, size / len(Z))
        volume, reach = 1.0, 1.0
        if self.small_sample:
            volume, reach = small_sample_factors(len(Z), Z.shape[1], size)
        scatter *= volume
        if self.reweight:
            self.support_ = _inside_ellipsoid(Z, location, scatter * reach)
            subset = np.flatnonzero(self.support_)
            location, scatter = _consistent_moments(Z, subset, 1 - REJECTED_SHARE)
        scatter, flat = fill_flat(scatter)
        if not flat.size:
            return Estimate(rows.whitening, scatter, location)
        note = Note(
            "tied-values",
            f"The {len(subset)} rows that the MCD keeps are tied in {rows.columns_along(flat)}, "
            "so it took its spread there from all the rows.",
        )
        return Estimate(rows.whitening, scatter, location, (note,))

    def _check_settings(self, rows: WhitenedRows) -> None:
        check_number("alpha", self.alpha, 0.1, 1)
        if self.starts not in STARTS:
            raise InputError(f"starts must be one of {', '.join(STARTS)}, not {self.starts!r}.")
        if self.n_starts is not None:
            check_count("n_starts", self.n_starts)
        rows.require_tall("MCD")
        check_count("max_rows", self.max_rows, least=rows.shape[1] + 2)


def subset_size(n_rows: int, rank: int, alpha: float) -> int:
    """h, which runs linearly from (n + p + 1) / 2 at alpha = 0.5 to n at alpha = 1."""
    half = (n_rows + rank + 1) // 2
    return max(int(2 * half - n_rows + 2 * (n_rows - half) * alpha), rank + 1)


def _consistent_moments(Z: Array, subset: Array, share: float) -> tuple[Array, Array]:
    means, scatters = subset_moments(Z, subset[None])
    return means[0], scatters[0] * consistency_factor(share, Z.shape[1])


def _inside_ellipsoid(Z: Array, location: Array, scatter: Array) -> Array:
    distances = squared_distances(Z, location[None], cholesky_with_floor(scatter[None]))[0]
    return distances < chdtri(Z.shape[1], REJECTED_SHARE)
