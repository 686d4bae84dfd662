"""The maximum likelihood location and scatter of a multivariate t distribution."""

from functools import partial

import numpy as np

from tandemclust._blocks import sum_blocks
from tandemclust._errors import FitError
from tandemclust._linalg import squared_norms
from tandemclust._typing import Array
from tandemclust.scatter.base import Estimate, Scatter, WhitenedRows, check_number
from tandemclust.scatter.ties import FLAT

_TOLERANCE = 1e-10
_MAX_STEPS = 2000


class StudentT(Scatter):
    """The M-estimator with weights (df + p) / (df + d²); `df=1` is the Cauchy estimator, MLC.

    Each step divides by the sum of the weights and not by n, which reaches the same fixed point
    sooner (Kent, Tyler and Vardi 1994). `n_iter_` counts the passes over the rows.
    """

    def __init__(self, df: float = 3.0) -> None:
        self.df = df

    def estimate(self, rows: WhitenedRows) -> Estimate:
        check_number("df", self.df, 0.01)
        rows.require_tall("StudentT")
        rows = rows.tamed()
        Z, rank = rows.whitening.apply(rows.X), rows.shape[1]
        location, root, identity = np.zeros(rank), np.eye(rank), np.eye(rank)
        for step in range(1, _MAX_STEPS + 1):
            sums = partial(_weighted_sums, location, np.linalg.inv(root), self.df)
            total, first, second = sum_blocks(sums, Z)
            # Both are measured in the current estimate, so they tend to 0 and the identity.
            shift = first / total
            change = second / total - np.outer(shift, shift)
            location = location + shift @ root
            root = np.linalg.cholesky(change).T @ root
            if root.diagonal().min() ** 2 < FLAT:
                break
            if max(np.abs(shift).max(), np.abs(change - identity).max()) < _TOLERANCE:
                self.n_iter_ = step
                return Estimate(rows.whitening, root.T @ root, location)
        shrinking = rows.columns_along(np.linalg.svd(root)[2][-1:].T)
        raise FitError(
            f"The t scatter with df={self.df:g} shrinks to nothing, as too many rows are tied in "
            f"{shrinking}. Try a larger df, or leave out such columns."
        )


def _weighted_sums(
    location: Array, inverse_root: Array, df: float, block: Array
) -> tuple[float, Array, Array]:
    scores = (block - location) @ inverse_root
    root_weights = (df + squared_norms(scores)) ** -0.5
    scores *= root_weights[:, None]
    return root_weights @ root_weights, root_weights @ scores, scores.T @ scores
