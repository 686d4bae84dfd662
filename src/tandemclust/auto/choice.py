"""Rank the candidates for one number of groups, without labels."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from tandemclust._typing import Array
from tandemclust.auto.models import Partition, yardstick
from tandemclust.auto.view import View

# A candidate's vote counts as its rank by fit, from 0 to 1, to this power.
_VOTE_POWER = 4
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
    n_groups = len(pool[0].sizes)
    agreement = agreements(np.array([partition.labels for partition in pool]), n_groups)
    distinct, copies = np.unique((agreement > _SAME).argmax(axis=1), return_inverse=True)
    labelings = [pool[index].labels for index in distinct]
    fits = np.max([log_likelihoods(view, labelings) for view in views], axis=0)[copies]
    separations = np.max([_separations(view, labelings) for view in views], axis=0)[copies]
    weights = rankdata(rankdata(fits) + rankdata(separations)) ** _VOTE_POWER
    return Ranking(pool, fits, agreement, agreement @ weights / weights.sum())


def agreements(labelings: Array, n_groups: int) -> Array:
    """The adjusted Rand index of every two labelings, from one matrix product."""
    count, n_rows = labelings.shape
    members = (labelings[:, None] == np.arange(n_groups)[:, None]).astype(np.float32)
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
    means = [model.fit(labels, max_iter=1).log_density(blurred).mean() for labels in labelings]
    return np.array(means) + jacobian


def _separations(view: View, labelings: list[Array]) -> Array:
    """Pillai's trace: the sum, over all directions, of the share of variance between groups."""
    n_groups = labelings[0].max() + 1
    Z = view.whitened if view.tall else view.whitened[:, : view.n_leading(n_groups)]
    members = np.array(labelings)[:, None] == np.arange(n_groups)[:, None]
    return (((members @ Z) ** 2).sum(axis=2) / members.sum(axis=2)).sum(axis=1) / len(Z)
