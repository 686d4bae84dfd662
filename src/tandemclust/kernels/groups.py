"""Tallies of rows by their labels, which count from 0."""

import numpy as np

from tandemclust._core.typing import Array, Rows


def memberships(labels: Array) -> Array:
    """A mask of each group's rows, (k, n), for the groups that have any."""
    return labels == np.flatnonzero(np.bincount(labels))[:, None]


def count_groups(labels: Array) -> int:
    """The number of groups that have any rows."""
    return int(np.count_nonzero(np.bincount(labels)))


def group_centres(rows: Array, labels: Array) -> Array:
    """Each group's mean, and 0 for a group without rows."""
    sizes = np.bincount(labels)
    return (labels == np.arange(len(sizes))[:, None]) @ rows / np.maximum(sizes, 1)[:, None]


def between_squares(rows: Rows, labels: Array) -> Array:
    """Each column's sum of squares between the groups. The rows may be sparse."""
    members = memberships(labels)
    contrasts = members - members.mean(axis=1, keepdims=True)
    return (1 / members.sum(axis=1)) @ (contrasts @ rows) ** 2


def cross_counts(
    first: Array, second: Array, shape: tuple[int, int], weights: Array | None = None
) -> Array:
    """The rows, or their weight, with each pair of labels."""
    return np.bincount(first * shape[1] + second, weights, shape[0] * shape[1]).reshape(shape)
