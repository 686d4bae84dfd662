"""The maximum likelihood location and scatter of a multivariate t distribution."""

from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from tandemclust._core.blocks import map_blocks, sum_blocks
from tandemclust._core.errors import FitError
from tandemclust._core.linalg import squared_norms
from tandemclust._core.settings import check_number
from tandemclust._core.typing import Array
from tandemclust.scatter.base import Estimate, Scatter, WhitenedRows
from tandemclust.scatter.ties import FLAT

_TOLERANCE = 1e-10
_MAX_STEPS = 2000


class StudentT(Scatter):
    """The M-estimator with weights (df + p) / (df + d²); `df=1` is the Cauchy estimator, MLC.

    Each step divides by the sum of the weights and not by n, which reaches the same fixed point
    sooner (Kent, Tyler and Vardi 1994).

    Parameters
    ----------
    df : float, default=3.0
        The degrees of freedom. Fewer give far rows less weight.

    Attributes
    ----------
    covariance_ : ndarray of shape (p, p)
        The scatter matrix.
    location_ : ndarray of shape (p,)
        The weighted mean.
    n_iter_ : int
        The number of passes over the rows.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    Examples
    --------
    >>> import numpy as np
    >>> from tandemclust.scatter import StudentT
    >>> X = np.random.default_rng(0).normal(scale=[1, 2], size=(2000, 2))
    >>> X[:20] = 1000  # gross errors
    >>> StudentT().fit(X).covariance_.diagonal().round(1).tolist()
    [0.7, 2.8]
    """

    def __init__(self, df: float = 3.0) -> None:
        self.df = df

    def estimate(self, rows: WhitenedRows) -> Estimate:
        check_number("df", self.df, 0.01)
        rows.require_tall("StudentT")
        rows = rows.tamed()
        Z, rank = rows.whitening.apply(rows.X), rows.shape[1]
        # With a 1 put before each row, one triangular matrix holds both location and scatter.
        Z = map_blocks(lambda block: np.column_stack([np.ones(len(block)), block]), Z)
        sphering = identity = np.eye(rank + 1)
        for step in range(1, _MAX_STEPS + 1):
            products = sum_blocks(partial(_weighted_products, sphering, self.df), Z)
            change, singular = dpotrf(products / products[0, 0], lower=True)
            if singular or sphering.diagonal().max() ** 2 > 1 / FLAT:
                break
            sphering = dtrtri(change, lower=True)[0] @ sphering
            if np.abs(change - identity).max() < _TOLERANCE:
                self.n_iter_ = step
                root = dtrtri(sphering, lower=True)[0][1:]
                return Estimate(rows.whitening, root[:, 1:] @ root[:, 1:].T, root[:, 0])
        shrinking = rows.columns_along(np.linalg.svd(sphering[1:, 1:])[2][:1].T)
        raise FitError(
            f"The t scatter with df={self.df:g} shrinks to nothing, as too many rows are tied in "
            f"{shrinking}. Try a larger df, or leave out such columns."
        )


def _weighted_products(sphering: Array, df: float, block: Array) -> Array:
    scores = sphering @ block.T
    scores *= 1 / np.sqrt(df - 1 + squared_norms(scores.T))
    return scores @ scores.T
