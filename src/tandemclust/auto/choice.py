"""Rank the candidates for one number of groups, without labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from tandemclust._core.blocks import map_blocks
from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.auto.models import Partition, yardstick
from tandemclust.auto.view import View

# A candidate's vote counts as its rank by merit to this power.
_VOTE_POWER = 3
# With fewer rows, a covariance is loose enough for any partition to be fitted well.
_LEAST_ROWS_A_COLUMN = 6
# Many candidates then overfit alike, so only the very best should have a say.
_FEW_ROWS_VOTE_POWER = 8
_SAME = 0.98


@dataclass(frozen=True)
class Ranking:
    """Each candidate's log-likelihood per row, its ARI with every other, and the votes it won."""

    pool: list[Partition]
    fits: Array
    agreement: Array
    votes: Array


def rank_pool(pool: list[Partition], views: list[View]) -> Ranking:
    """Let the candidates vote for each other by agreement, the well-fitting ones more strongly.

    The best likelihood alone often belongs to a partition that models a tail or a curve, and a
    plain vote to the answer that the simplest routes share.
    """
    agreement = agreements([partition.labels for partition in pool])
    distinct, copies = np.unique((agreement > _SAME).argmax(axis=1), return_inverse=True)
    labelings = [pool[index].labels for index in distinct]

    def best(measure: Callable[[View, list[Array]], Array]) -> Array:
        return np.max([measure(view, labelings) for view in views], axis=0)[copies]

    fits = best(log_likelihoods)
    n_rows, n_columns = views[0].values.shape
    if n_rows >= _LEAST_ROWS_A_COLUMN * n_columns:
        weights = rankdata(2 * rankdata(fits) + rankdata(best(_pillai_traces))) ** _VOTE_POWER
    else:
        weights = rankdata(best(_explained_variances)) ** _FEW_ROWS_VOTE_POWER
    return Ranking(pool, fits, agreement, agreement @ weights / weights.sum())


def agreements(labelings: list[Array]) -> Array:
    """The adjusted Rand index of every two labelings, from one matrix product."""
    members = _members(labelings).astype(np.float32)
    count, n_groups, n_rows = members.shape
    shared = members.reshape(-1, n_rows) @ members.reshape(-1, n_rows).T
    shared = shared.astype(np.float64).reshape(count, n_groups, count, n_groups)
    together = (shared * (shared - 1)).sum(axis=(1, 3))
    own = together.diagonal()
    expected = np.outer(own, own) / (n_rows * (n_rows - 1))
    return (together - expected + 1e-9) / ((own[:, None] + own) / 2 - expected + 1e-9)


def log_likelihoods(view: View, labelings: list[Array]) -> Array:
    """How well each labeling explains the blurred rows under one model, per row."""
    model, jacobian = yardstick(view)
    blurred = model.project(view.blurred)
    means = [map_blocks(model.estimate(labels).log_density, blurred).mean() for labels in labelings]
    return np.array(means) + jacobian


def _pillai_traces(view: View, labelings: list[Array]) -> Array:
    """The sum, over all directions, of the share of the variance that lies between groups."""
    return _between_variances(view.whitened, labelings)


def _explained_variances(view: View, labelings: list[Array]) -> Array:
    """What k-means on the standardised columns maximises."""
    return _between_variances(view.components, labelings)


def _between_variances(centred: Array, labelings: list[Array]) -> Array:
    members = _members(labelings)
    sums = np.array([groups @ centred for groups in members])
    return (squared_norms(sums) / members.sum(axis=2)).sum(axis=1) / len(centred)


def _members(labelings: list[Array]) -> Array:
    labels = np.array(labelings)
    return labels[:, None] == np.arange(labels.max() + 1)[:, None]
