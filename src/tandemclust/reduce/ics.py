"""Invariant coordinate selection."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np

from tandemclust._core.blocks import is_lazy
from tandemclust._core.errors import FitError, InputError
from tandemclust._core.linalg import orient
from tandemclust._core.parts import offer, resolve
from tandemclust._core.settings import check_count
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust._core.whitening import whiten
from tandemclust.reduce.projection import Projection
from tandemclust.reduce.rules import Components, MedianRule, Selection
from tandemclust.scatter import Biweight
from tandemclust.scatter.base import Estimate, Scatter, WhitenedRows, congruent
from tandemclust.schema.validation import check_rows, column_names

# A scatter whose whitened variances span more than this is singular to working precision.
_MAX_CONDITION = 1e13
# A scatter from outside the package gets this many rows of a Dask table, in memory.
_ROWS_FOR_OTHERS = 250_000


class NoComponentsError(FitError):
    """The selection rule found no component worth keeping.

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> X, groups = make_hidden_clusters(200, 3, weights=[1], random_state=0)
    >>> ICS(select="unimodality").fit(X)
    Traceback (most recent call last):
        ...
    tandemclust.reduce.ics.NoComponentsError: ...
    """


class ICS(Projection):
    """The coordinates in which two scatter matrices disagree most (Tyler et al. 2009).

    Finds W with W S1 W' = I and W S2 W' diagonal. Groups and outliers show in the first and last
    components, whatever invertible linear map was applied to the columns.

    Parameters
    ----------
    scatter1 : str or object, default="cov"
        S1: a name such as "mcd(alpha=0.75)", or any object whose `fit(X)` sets `covariance_`.
    scatter2 : str or object, default="cov4"
        S2, in the same way.
    select : str, rule or None, default=None
        The rule that chooses components. None keeps all of them or, given `n_components`,
        applies the median rule.
    n_components : int or None, default=None
        The count for the median, variance and discriminatory rules, and the most that the
        normality and unimodality rules keep. The rank of X caps it.
    random_state : int, RandomState or None, default=None
        The seed of the scatters that have none of their own.

    Attributes
    ----------
    kurtosis_ : ndarray of shape (rank,)
        The diagonal of W S2 W' for all the components, decreasing.
    unmixing_ : ndarray of shape (rank, p)
        All the rows of W.
    selected_ : ndarray of int
        The kept components' numbers from 0, in the rule's order.
    components_ : ndarray of shape (len(selected_), p)
        Their rows of W.
    diagnostics_ : dict
        What the rule measured, as plain values.
    location_ : ndarray of shape (p,)
        The mean, at which all scores are 0.
    notes_ : list of str
        What was left out or worked round, such as a constant column.

    See Also
    --------
    ClusterPursuit : Finds groups among more columns than a pair of scatters can.

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> X, groups = make_hidden_clusters(300, 4, random_state=0)
    >>> ICS("tcov", "cov", n_components=2).fit_transform(X).shape
    (300, 2)
    """

    _prefix = "IC"

    def __init__(
        self,
        scatter1: Any = "cov",
        scatter2: Any = "cov4",
        select: Any = None,
        n_components: int | None = None,
        random_state: Seed = None,
    ) -> None:
        self.scatter1 = scatter1
        self.scatter2 = scatter2
        self.select = select
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the components and choose among them.

        Parameters
        ----------
        X : array or data frame of shape (n, p)
            The rows, in memory or in Dask, with no missing cell.
        y : array of shape (n,) or None, default=None
            Known groups, which only the discriminatory rule uses.

        Returns
        -------
        self
        """
        X = check_rows(self, X, reset=True)
        with one_blas_thread(X):
            return self.fit_checked(X, column_names(self), y)

    def fit_checked(self, X: Rows, names: list[str], y: Any = None) -> Self:
        """`fit` for rows that the caller has checked already."""
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        rule = None if self.select is None else resolve("rule", self.select)
        if not (rule is None or hasattr(rule, "select")):
            raise InputError(f"select must be a rule or its name, such as 'median', not {rule!r}.")
        scatters = self._scatters()
        whitening = whiten(X, principal=False)
        rows = WhitenedRows(X, whitening, names)
        first, self.kurtosis_, directions = self._solve(scatters, rows)
        self.location_ = whitening.location
        unsigned = (whitening.matrix @ directions).T
        self.unmixing_ = orient(unsigned, X, self.location_)
        directions = directions * np.where((self.unmixing_ == unsigned).all(axis=1), 1, -1)
        selection = self._choose(rule, rows, y)
        self.selected_ = np.array(selection.selected, dtype=int)
        self.diagnostics_ = selection.diagnostics
        self.components_ = self.unmixing_[self.selected_]
        self.weights_ = self.components_.T
        # W S1 W' = I makes W S1 the transposed inverse of W.
        self.mixing_ = directions[:, self.selected_].T @ first @ whitening.inverse
        return self

    def unsigned_weights(self, tables: Iterable[Array], names: list[str]) -> Iterator[Array]:
        """For each table, the weights (columns) of all its components, with arbitrary signs.

        For simulations, which need no signs and no selection. It overwrites `notes_`.
        """
        scatters = self._scatters()
        for X in tables:
            rows = WhitenedRows(X, whiten(X, principal=False), names)
            yield rows.whitening.matrix @ self._solve(scatters, rows)[2]

    def _scatters(self) -> list[Any]:
        return [
            offer(resolve("scatter", scatter), random_state=self.random_state)
            for scatter in (self.scatter1, self.scatter2)
        ]

    def _solve(self, scatters: list[Any], rows: WhitenedRows) -> tuple[Array, Array, Array]:
        """The first scatter, the kurtosis and the directions, in whitened coordinates."""
        rows.require_tall("ICS")
        estimates = [_estimate(scatter, rows) for scatter in scatters]
        first, second = (found.scatter_in(rows.whitening) for found in estimates)
        self.notes_ = [
            *rows.whitening.dropped(rows.names),
            *estimates[0].notes,
            *estimates[1].notes,
        ]
        return first, *self._diagonalize(first, second, rows)

    def _diagonalize(self, first: Array, second: Array, rows: WhitenedRows) -> tuple[Array, Array]:
        """The decreasing generalised eigenvalues, and their vectors as columns."""
        if np.array_equal(first, np.eye(len(first))):
            kurtosis, directions = np.linalg.eigh(second)
        else:
            variances, axes = np.linalg.eigh(first)
            self._refuse_singular(self.scatter1, variances, axes, rows)
            sphering = axes / np.sqrt(variances)
            kurtosis, rotation = np.linalg.eigh(congruent(second, sphering))
            directions = sphering @ rotation
        self._refuse_singular(self.scatter2, kurtosis, directions, rows)
        if len(kurtosis) > 1 and kurtosis[-1] - kurtosis[0] < 1e-10 * kurtosis[-1]:
            problem = (
                f"The scatters {self.scatter1} and {self.scatter2} are proportional on this table, "
                "so no direction stands out. Try another pair."
            )
            raise FitError(" ".join([problem, *self.notes_]))
        return kurtosis[::-1].copy(), directions[:, ::-1]

    def _refuse_singular(
        self, scatter: Any, variances: Array, axes: Array, rows: WhitenedRows
    ) -> None:
        if (flat := variances <= variances[-1] / _MAX_CONDITION).any():
            problem = (
                f"The scatter {scatter} has next to no spread along "
                f"{rows.columns_along(axes[:, flat])}. Look there for tied values or for a value "
                "that is millions of times too large, or try another scatter."
            )
            raise FitError(" ".join([problem, *self.notes_]))

    def _choose(self, rule: Any, rows: WhitenedRows, y: Any) -> Selection:
        rank = len(self.kurtosis_)
        if rule is None and self.n_components is None:
            return Selection(list(range(rank)))
        rule = MedianRule() if rule is None else rule
        count = min(self.n_components or max(rank - 1, 1), rank)
        selection = rule.select(Components(self.kurtosis_, count, rows, self.unmixing_, y))
        chosen = list(selection.selected)
        if not chosen:
            raise NoComponentsError(
                f"{rule} kept none of the {rank} components, so these scatters show no groups. "
                "Try the median rule, a pair such as tcov and cov, or cluster pursuit."
            )
        if len(set(chosen) & set(range(rank))) < len(chosen):
            raise InputError(f"{rule} must select distinct numbers below {rank}, not {chosen}.")
        return selection


def _estimate(scatter: Any, rows: WhitenedRows) -> Estimate:
    """Any scatter in whitened coordinates. One that may not be equivariant sees X as it is."""
    if isinstance(scatter, Scatter):
        return scatter.estimate(rows)
    if isinstance(scatter, Biweight):
        scatter.fit_checked(rows.X, rows.names)
    elif hasattr(scatter, "fit"):
        scatter.fit(rows.sample(_ROWS_FOR_OTHERS, seed=0) if is_lazy(rows.X) else rows.X)
    covariance = np.asarray(getattr(scatter, "covariance_", np.nan), dtype=float)
    size = rows.X.shape[1]
    if covariance.shape != (size, size) or not np.isfinite(covariance).all():
        raise InputError(
            f"{scatter!r} is not a scatter: its fit(X) must set covariance_ to a finite "
            f"{size} x {size} matrix."
        )
    notes = tuple(getattr(scatter, "notes_", ()))
    return Estimate(rows.whitening, congruent(covariance, rows.whitening.matrix), notes=notes)
