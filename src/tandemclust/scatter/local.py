"""LCOV, the average shape of the neighbourhoods of the rows."""

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import squared_norms
from tandemclust._core.notes import Note
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Seed
from tandemclust.scatter.base import Estimate, Scatter, WhitenedRows
from tandemclust.scatter.subsets import batches, smallest, subset_moments
from tandemclust.scatter.ties import cholesky_with_floor, fill_flat, log_determinants


class LCov(Scatter):
    """The mean of the standardised covariances of each row's nearest neighbours.

    Parameters
    ----------
    proportion : float, default=0.1
        The share of rows in a neighbourhood, which holds p + 1 rows at least.
    standardize : {"unit", "det", "none"}, default="unit"
        "unit" gives each term determinant 1. "det" divides it by its determinant, as the R
        packages do, so that the tightest neighbourhoods dominate. "none" leaves it.
    max_rows : int, default=10_000
        A larger table is represented by a random sample of this many rows.
    random_state : int, RandomState or None, default=None
        The seed of that sample.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import LCov
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> LCov().fit(X).covariance_.diagonal().round(1).tolist()
    [0.5, 2.0]
    """

    def __init__(
        self,
        proportion: float = 0.1,
        standardize: str = "unit",
        *,
        max_rows: int = 10_000,
        random_state: Seed = None,
    ) -> None:
        self.proportion = proportion
        self.standardize = standardize
        self.max_rows = max_rows
        self.random_state = random_state

    def estimate(self, rows: WhitenedRows) -> Estimate:
        whitening, rank = rows.whitening, rows.shape[1]
        powers = {"unit": 1 / rank, "det": 1.0, "none": 0.0}
        if self.standardize not in powers:
            raise InputError(f"standardize must be unit, det or none, not {self.standardize!r}.")
        check_number("proportion", self.proportion, 0, 1)
        rows.require_tall("LCov")
        check_count("max_rows", self.max_rows, least=rank + 2)
        Z = whitening.apply(rows.sample(self.max_rows, self.random_state))
        asked = round(self.proportion * len(Z))
        power = powers[self.standardize]
        scatter, log_factor, n_flat = local_scatter(Z, max(asked, rank + 1), power)
        # The determinants are defined in the units of X. Their size can pass the range of floats.
        log_volume = np.log([*whitening.spread, *whitening.scale[whitening.scale > 0]]).sum()
        scatter *= np.exp(np.clip(log_factor - 2 * power * log_volume, -250, 250))
        notes = []
        if asked <= rank:
            notes.append(
                Note(
                    "neighbourhoods-widened",
                    f"LCov's neighbourhoods were widened from {asked} to {rank + 1} rows.",
                )
            )
        if n_flat:
            notes.append(
                Note(
                    "singular-neighbourhoods",
                    f"{n_flat} of LCov's {len(Z)} neighbourhoods were singular and filled in.",
                )
            )
        return Estimate(whitening, scatter, notes=tuple(notes))


def local_scatter(Z: Array, size: int, power: float) -> tuple[Array, float, int]:
    """The mean of L / det(L)^power over the covariances L of neighbourhoods of `size` rows.

    Returns a matrix, the logarithm of the factor that it lacks, and the number of singular L.
    """
    n_rows, rank = Z.shape
    total, log_factor, n_flat = np.zeros((rank, rank)), -np.inf, 0
    half_radii = squared_norms(Z) / 2
    for centres in batches(Z, max(n_rows, size * rank)):
        _, scatters = subset_moments(Z, smallest(half_radii - centres @ Z.T, size))
        factors = cholesky_with_floor(scatters)
        log_dets = log_determinants(factors)
        # A small pivot is only a hint, but it spares the other terms an eigendecomposition.
        for suspect in np.flatnonzero(np.einsum("sjj->sj", factors).min(axis=1) < 1e-4):
            scatters[suspect], flat = fill_flat(scatters[suspect])
            log_dets[suspect] = np.linalg.slogdet(scatters[suspect])[1]
            n_flat += bool(flat.size)
        log_weights = -power * log_dets
        largest = max(log_factor, log_weights.max())
        total *= np.exp(log_factor - largest)
        total += (np.exp(log_weights - largest) @ scatters.reshape(-1, rank**2)).reshape(rank, -1)
        log_factor = largest
    return total / n_rows, log_factor, n_flat
