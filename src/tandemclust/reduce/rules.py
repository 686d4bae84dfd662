"""Rules that choose among invariant coordinates. A rule is any object with `select`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator

from tandemclust._core.blocks import in_memory, sample_rows
from tandemclust._core.errors import FitError, InputError
from tandemclust._core.settings import check_number
from tandemclust._core.typing import Array
from tandemclust.reduce.normality import TESTS
from tandemclust.scatter.base import WhitenedRows

_SCORED_ROWS = 100_000


@dataclass(frozen=True)
class Components:
    """What `ICS` gives a rule's `select` to look at.

    Attributes
    ----------
    kurtosis : ndarray of shape (rank,)
        The components' generalised kurtosis, decreasing.
    count : int
        How many components are wanted.
    scores : ndarray of shape (n, rank)
        The coordinates of a fixed sample of at most 100,000 rows, worked out on demand.
    labels : ndarray of shape (n,)
        The known groups y of those rows.

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> X, groups = make_hidden_clusters(300, 4, random_state=0)
    >>> from tandemclust.reduce import Selection
    >>> class Leading:
    ...     def select(self, components):
    ...         return Selection(list(range(components.count)))
    >>> ICS(select=Leading(), n_components=3).fit(X).selected_.tolist()
    [0, 1, 2]
    """

    kurtosis: Array
    count: int
    _rows: WhitenedRows
    _unmixing: Array
    _y: Any = None

    @cached_property
    def scores(self) -> Array:
        X = self._rows.sample(_SCORED_ROWS, seed=0)
        return (X - self._rows.whitening.location) @ self._unmixing.T

    @cached_property
    def labels(self) -> Array:
        y = np.ravel(in_memory(self._y))
        if len(y) != self._rows.shape[0]:
            raise InputError("This rule needs a known group for every row: call fit(X, y).")
        return sample_rows(y, _SCORED_ROWS, np.random.RandomState(0))


@dataclass(frozen=True)
class Selection:
    """What a rule's `select` returns.

    Parameters
    ----------
    selected : list of int
        The components to keep, numbered from 0.
    diagnostics : dict, default={}
        What the rule measured, as plain values. It becomes `ICS.diagnostics_`.

    Examples
    --------
    >>> from tandemclust.reduce import Selection
    >>> Selection([0, 3], {"reason": "the two ends"}).selected
    [0, 3]
    """

    selected: list[int]
    diagnostics: dict[str, Any] = field(default_factory=dict)


class MedianRule(BaseEstimator):
    """Keep the components whose kurtosis is furthest from the median kurtosis.

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> from tandemclust.reduce import MedianRule
    >>> X, groups = make_hidden_clusters(300, 4, random_state=0)
    >>> ics = ICS("tcov", "cov", MedianRule(), n_components=2).fit(X)
    >>> ics.selected_.tolist()
    [0, 3]
    """

    def select(self, components: Components) -> Selection:
        median = np.median(components.kurtosis)
        distances = np.abs(components.kurtosis - median)
        # The two middle values tie, and rounding error must not decide between them.
        order = np.argsort(-(distances / median).round(9), kind="stable")
        diagnostics = {"median": float(median), "distances": distances.tolist()}
        return Selection(order[: components.count].tolist(), diagnostics)


class VarianceRule(BaseEstimator):
    """Drop the run of consecutive components whose kurtosis varies least, and keep the rest.

    A run of fewer than two has no variance, so the median rule decides then.

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> from tandemclust.reduce import VarianceRule
    >>> X, groups = make_hidden_clusters(300, 4, random_state=0)
    >>> ics = ICS("tcov", "cov", VarianceRule(), n_components=2).fit(X)
    >>> ics.selected_.tolist()
    [0, 1]
    """

    def select(self, components: Components) -> Selection:
        rank = len(components.kurtosis)
        width = rank - components.count
        if width < 2:
            return MedianRule().select(components)
        variances = sliding_window_view(components.kurtosis, width).var(axis=1, ddof=1)
        first = int(variances.argmin())
        selected = [*range(first), *range(first + width, rank)]
        return Selection(selected, {"window_variances": variances.tolist()})


class NormalityRule(BaseEstimator):
    """Walk inwards from both ends, taking the less normal end while its p-value is below `level`.

    Parameters
    ----------
    test : {"agostino", "anscombe", "jarque", "bonett", "shapiro"}, default="agostino"
        The test of normality. The first looks at skewness and the second at kurtosis.
    level : float, default=0.05
        The significance level.
    stepped : bool, default=False
        Divide the level by the number of the step, as R's ICSClust does. The default keeps it
        fixed, as Trybulska (2022) does.

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> from tandemclust.reduce import NormalityRule
    >>> X, groups = make_hidden_clusters(300, 4, random_state=0)
    >>> ics = ICS("tcov", "cov", NormalityRule("shapiro"), n_components=2).fit(X)
    >>> ics.selected_.tolist()
    [0, 1]
    """

    def __init__(self, test: str = "agostino", level: float = 0.05, stepped: bool = False) -> None:
        self.test = test
        self.level = level
        self.stepped = stepped

    def select(self, components: Components) -> Selection:
        if self.test not in TESTS:
            raise InputError(f"test must be one of {', '.join(TESTS)}, not {self.test!r}.")
        check_number("level", self.level, 0, 1)
        if len(components.scores) < 8:
            raise FitError("A test of normality needs 8 rows at least. Try the median rule.")
        statistics, p_values = TESTS[self.test](components.scores)
        selected: list[int] = []
        left = list(range(len(p_values)))
        for step in range(1, components.count + 1):
            end = 0 if p_values[left[0]] < p_values[left[-1]] else -1
            if not p_values[left[end]] < self.level / (step if self.stepped else 1):
                break
            selected.append(left.pop(end))
        diagnostics = {"statistics": statistics.tolist(), "p_values": p_values.tolist()}
        return Selection(selected, diagnostics)


class DiscriminatoryRule(BaseEstimator):
    """Keep the first and last components that best separate the known groups y, by Wilks's η².

    Examples
    --------
    >>> from tandemclust import ICS
    >>> from tandemclust.datasets import make_hidden_clusters
    >>> from tandemclust.reduce import DiscriminatoryRule
    >>> X, groups = make_hidden_clusters(300, 4, random_state=0)
    >>> ics = ICS("tcov", "cov", DiscriminatoryRule(), n_components=2).fit(X, groups)
    >>> ics.selected_.tolist()
    [0, 1]
    """

    def select(self, components: Components) -> Selection:
        groups = np.unique(components.labels, return_inverse=True)[1]
        sizes = np.bincount(groups)
        if len(sizes) < 2:
            raise InputError("The discriminatory rule needs two groups at least in y.")
        scores = components.scores - components.scores.mean(axis=0)
        sums = np.array([np.bincount(groups, column) for column in scores.T])
        total = scores.T @ scores
        within = total - (sums / sizes) @ sums.T
        count, rank = components.count, len(total)
        candidates = [[*range(j), *range(rank - count + j, rank)] for j in range(count, -1, -1)]
        log_wilks = [
            np.linalg.slogdet(within[np.ix_(kept, kept)])[1]
            - np.linalg.slogdet(total[np.ix_(kept, kept)])[1]
            for kept in candidates
        ]
        eta2 = 1 - np.exp(np.array(log_wilks) / min(count, len(sizes) - 1))
        diagnostics = {"candidates": candidates, "eta2": eta2.tolist()}
        return Selection(candidates[eta2.argmax()], diagnostics)
