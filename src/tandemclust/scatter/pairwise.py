"""TCOV, a scatter of the differences between nearby rows."""

import warnings

import numpy as np

from tandemclust._core.errors import FitError
from tandemclust._core.linalg import squared_norms
from tandemclust._core.notes import Note
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Seed
from tandemclust.scatter.base import Estimate, Scatter, WhitenedRows

_TEXTBOOK_BETA = 2.0
_TILE_ROWS, _TILE_COLUMNS = 64, 512


class TCov(Scatter):
    """Σ w (x_i - x_j)(x_i - x_j)' / Σ w over pairs, with w = exp(-beta d² / 2).

    d is the Mahalanobis distance between the two rows. Close pairs mostly share a group, so this
    estimates the shape within groups (Caussinus and Ruiz-Gazen).

    Parameters
    ----------
    beta : float or "auto", default="auto"
        A number gives exactly that estimator, with a warning if its weight falls on fewer pairs
        than twice the number of columns. "auto" is 2, lowered until enough pairs count.
    max_rows : int, default=10_000
        A larger table is represented by a random sample of this many rows.
    random_state : int, RandomState or None, default=None
        The seed of that sample.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    beta_ : float
        The value used.
    effective_pairs_ : float
        (Σ w d²)² / Σ (w d²)², the number of pairs that the estimate rests on.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import TCov
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> X[:1000, 0] += 20  # two groups, which raise the first variance to 101
    >>> TCov().fit(X).covariance_.diagonal().round(1).tolist()
    [10.0, 1.6]
    """

    def __init__(
        self, beta: float | str = "auto", *, max_rows: int = 10_000, random_state: Seed = None
    ) -> None:
        self.beta = beta
        self.max_rows = max_rows
        self.random_state = random_state

    def estimate(self, rows: WhitenedRows) -> Estimate:
        rows.require_tall("TCov")
        check_count("max_rows", self.max_rows, least=rows.shape[1] + 2)
        Z = rows.whitening.apply(rows.sample(self.max_rows, self.random_state))
        n_rows, rank = Z.shape
        adaptive = self.beta == "auto"
        if not adaptive:
            check_number("beta", self.beta, 1e-6)
        self.beta_ = adapted_beta(n_rows, rank) if adaptive else float(self.beta)
        scatter, self.effective_pairs_ = pairwise_scatter(Z, self.beta_)
        too_few = min(2 * rank, n_rows / 2)
        while adaptive and self.effective_pairs_ < too_few and self.beta_ > 1e-3:
            self.beta_ /= 2
            scatter, self.effective_pairs_ = pairwise_scatter(Z, self.beta_)
        if self.effective_pairs_ >= too_few:
            return Estimate(rows.whitening, scatter)
        collapse = Note(
            "few-pairs",
            f"With beta={self.beta_:g}, TCov's weight falls on about {self.effective_pairs_:.0f} "
            f"pairs of distinct rows, too few for {rank} columns. "
            "Try beta='auto', a smaller beta or fewer columns.",
        )
        if not self.effective_pairs_:
            raise FitError(collapse)
        warnings.warn(collapse, stacklevel=3)
        return Estimate(rows.whitening, scatter, notes=(collapse,))


def adapted_beta(n_rows: int, rank: int) -> float:
    """The largest beta up to 2 that leaves Gaussian rows max(n, 20 p) effective pairs.

    Their share of all pairs is ((1 + 4 beta) / (1 + 2 beta)²)^(p / 2).
    """
    share = min(max(n_rows, 20 * rank) / (n_rows * (n_rows - 1) / 2), 0.5)
    root = np.sqrt(1 - share ** (2 / rank))
    return float(min(root / (2 * (1 - root)), _TEXTBOOK_BETA))


def pairwise_scatter(Z: Array, beta: float) -> tuple[Array, float]:
    """TCOV of whitened rows and its effective number of pairs, 0 if no digit of it is right.

    The sum over pairs is Z'(D - W)Z for the weights W and their row sums D, taken tile by tile.
    """
    n_rows, rank = Z.shape
    radii, ones = squared_norms(Z), np.ones(n_rows)
    # One matrix product of these gives -beta d² / 2.
    left = beta * np.column_stack([Z, -radii / 2, ones])
    right = np.column_stack([Z, ones, -radii / 2])
    pulled, degrees, squares = np.zeros_like(right), np.zeros(n_rows), 0.0
    upper = np.triu(np.ones((_TILE_ROWS, _TILE_ROWS)), 1)
    for top in range(0, n_rows, _TILE_ROWS):
        down = slice(top, top + _TILE_ROWS)
        for first in range(top, n_rows, _TILE_COLUMNS):
            across = slice(first, first + _TILE_COLUMNS)
            exponents = left[down] @ right[across].T
            weights = np.exp(exponents)
            height = len(weights)
            if first == top:
                weights[:, :height] *= upper[:height, :height]
            pulled[down] += weights @ right[across]
            degrees[across] += ones[:height] @ weights
            exponents *= weights
            squares += np.vdot(exponents, exponents)
    degrees += pulled[:, rank]
    cross = Z.T @ pulled[:, :rank]
    products = (Z.T * degrees) @ Z - cross - cross.T
    if not (squares > 0 and np.trace(products) > 1e-10 * (degrees @ radii)):
        return products, 0.0
    return products / (degrees.sum() / 2), float((beta / 2 * np.trace(products)) ** 2 / squares)
