"""The columns that can show no groups: those fixed by others, and coarse ones that stand alone."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import chdtrc

from tandemclust._core.linalg import EPS, reciprocal
from tandemclust._core.typing import Array
from tandemclust._core.whitening import whiten
from tandemclust.auto import policy
from tandemclust.auto.jitter import Ties
from tandemclust.auto.replicates import count_distinct


def constant(X: Array) -> Array:
    """A mask of the columns that vary by no more than the rounding of their numbers."""
    return np.ptp(X, axis=0) <= 8 * EPS * np.abs(X[0])


def origins(X: Array, sources: Array) -> Array:
    """The `sources` of the columns, with one number for all the dummies of one category."""
    marks = X.max(axis=0) == X
    is_flag = (marks | (X.min(axis=0) == X)).all(axis=0) & (np.bincount(sources)[sources] == 1)
    flags, found = np.flatnonzero(is_flag), sources.copy()
    if len(flags) < 2 or (is_flag.all() and (marks.sum(axis=1) <= 1).all()):
        return found
    together = marks[:, flags].T.astype(float) @ marks[:, flags]
    expected = np.outer(together.diagonal(), together.diagonal()) / len(X)
    sets = connected_components((together == 0) & (expected >= policy.LEAST_GROUP))[1]
    for members in (flags[sets == each] for each in np.flatnonzero(np.bincount(sets) > 1)):
        if marks[:, members].sum(axis=1).max() == 1:
            found[members] = sources[members[0]]
    return found


def fixed_by_others(X: Array, judged: Array) -> Array:
    """A mask of the `judged` columns that are a copy, sum, product or ratio of the others."""
    fixed, columns = np.zeros(X.shape[1], bool), np.flatnonzero(judged)
    if len(columns) > 1:
        n_distinct = count_distinct(X)
        whitening = whiten(X[:, columns], principal=False)
        # With no more distinct rows than columns, dependence says nothing.
        fixed[columns] = ~whitening.independent_columns(n_distinct - 1)
        columns = columns[~fixed[columns]]
        fixed[columns] = _products(X[:, columns])
    return fixed


def _products(X: Array) -> Array:
    """A mask of the columns that are a product or ratio of others, but for their rounding."""
    found = np.zeros(X.shape[1], bool)
    columns = np.flatnonzero((X.min(axis=0) >= 0) & (np.count_nonzero(X, axis=0) > len(X) / 2))
    X = X[:, columns][(X[:, columns] > 0).all(axis=1)]
    if len(columns) < 2 or len(X) < policy.ROWS_A_COLUMN * len(columns):
        return found
    gaps = np.diff(np.sort(X, axis=0), axis=0)
    steps = np.min(gaps, axis=0, where=gaps > 0, initial=np.inf)
    kept = np.isfinite(steps)
    while kept.sum() > 1:
        logs, plain = (_Relation(each) for each in (np.log(X[:, kept]), X[:, kept]))
        rounding = np.mean((steps[kept] / X[:, kept] / logs.scale) ** 2, axis=0) @ logs.weights**2
        if logs.residual > min(rounding + 1e-12, policy.UNEXPLAINED, plain.residual / 4):
            break
        result = np.flatnonzero(kept)[np.abs(logs.weights).round(6).argmax()]
        found[columns[result]], kept[result] = True, False
    return found


class _Relation:
    """The combination of the standardised columns that varies least, and its variance."""

    def __init__(self, X: Array) -> None:
        self.scale = X.std(axis=0)
        scores = (X - X.mean(axis=0)) * reciprocal(self.scale)
        variances, axes = np.linalg.eigh(scores.T @ scores / len(X))
        self.residual, self.weights = abs(variances[0]), axes[:, 0]


def lone_coarse_columns(X: Array, ties: Ties, origins: Array) -> Array:
    """A mask of the coarse columns that go with no other column, if two others are left.

    Indicators of one category share a number in `origins`, and are judged together.
    """
    if not ties.coarse.any() or len(np.unique(origins)) == 1:
        return np.zeros(X.shape[1], bool)
    scores = (X - X.mean(axis=0)) / X.std(axis=0)
    # A level can also go with the spread of a measurement, or with the middle one of three groups.
    bends = np.abs(scores[:, ties.levels > 2])
    bends = (bends - bends.mean(axis=0)) * reciprocal(bends.std(axis=0))
    scores, sources = np.c_[scores, bends], np.r_[origins, origins[ties.levels > 2]]
    names, judged = np.unique(sources), np.unique(origins[ties.coarse])
    members, own = (sources == names[:, None]) * 1.0, np.searchsorted(names, judged)
    squares = members[own] @ (scores.T @ scores) ** 2 @ members.T / len(X)
    freedom = np.outer(members[own].sum(axis=1), members.sum(axis=1))
    others = judged[:, None] != names
    one_by_one = np.min(chdtrc(freedom, squares), axis=1, where=others, initial=1) * len(names)
    # A few rows can show no link, and take few values by their number alone.
    is_repeated = ties.levels * policy.LEAST_REAL_GROUP <= len(X)
    is_lone = (is_repeated | ~np.isnan(ties.spikes)) & np.isin(
        origins, judged[one_by_one > policy.ASSOCIATION_LEVEL]
    )
    return is_lone if len(np.unique(origins[~is_lone])) > 1 else np.zeros(X.shape[1], bool)
