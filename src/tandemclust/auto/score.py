"""How much a partition gains on one population, in a way that any two partitions can share."""

import numpy as np
from scipy.special import entr

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust._core.whitening import whiten
from tandemclust.auto import policy
from tandemclust.auto.jitter import find_ties, spike_spreads
from tandemclust.kernels.groups import memberships


def partition_gain(rows: Array, labels: Array) -> float:
    """The log-likelihood a row that the labels gain with one shared covariance, by Akaike's rule.

    Naming a row's group has a price, so cutting one Gaussian in two loses.
    """
    members = memberships(labels)
    if len(members) == 1:
        return 0.0
    ties = find_ties(rows)
    spreads = np.hypot(ties.steps / np.sqrt(12), spike_spreads(rows, ties.spikes))
    rows = rows + spreads * np.random.RandomState(0).standard_normal(rows.shape)
    try:
        scores = whiten(rows).apply(rows)[:, : max(len(rows) // policy.LEAST_GROUP, 1)]
    except InputError:
        return 0.0
    shares = members.mean(axis=1)
    between = np.linalg.svd(
        members @ scores / np.sqrt(shares)[:, None] / len(rows), compute_uv=False
    )
    price = entr(shares).sum() + (len(shares) - 1) * (scores.shape[1] + 1) / len(rows)
    return float(-np.log1p(-(between**2)).sum() / 2 - price)
