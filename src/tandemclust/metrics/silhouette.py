"""Silhouette widths (Rousseeuw 1987) in bounded memory."""

import numpy as np
from sklearn.utils import check_array, check_random_state

from tandemclust._blocks import in_memory
from tandemclust._errors import InputError
from tandemclust._threads import one_blas_thread
from tandemclust._typing import Array, Seed, TableLike
from tandemclust.metrics.distances import distance_tiles

_LEAST_FROM_A_GROUP = 200


def silhouette_score(
    X: TableLike, labels: TableLike, *, sample_size: int | None = 10_000, random_state: Seed = 0
) -> float:
    """The mean silhouette width: exact up to `sample_size` rows, or always if that is None.

    Beyond it, each group gives its share of the sample, and at least 200 rows or all that it has.
    The groups' mean widths are then weighted by their true sizes.
    """
    rows, groups = _checked(X, labels)
    sample = _stratified_sample(groups, sample_size, random_state)
    with one_blas_thread(rows):
        widths = _widths(rows[sample], groups[sample], np.arange(len(sample)))
    means = np.bincount(groups[sample], widths) / np.bincount(groups[sample])
    return float(means @ np.bincount(groups) / len(groups))


def silhouette_samples(
    X: TableLike, labels: TableLike, *, sample_size: int | None = 10_000, random_state: Seed = 0
) -> Array:
    """The width of every row. Beyond `sample_size` rows, distances go to a stratified sample."""
    rows, groups = _checked(X, labels)
    with one_blas_thread(rows):
        return _widths(rows, groups, _stratified_sample(groups, sample_size, random_state))


def _checked(X: TableLike, labels: TableLike) -> tuple[Array, Array]:
    rows = check_array(in_memory(X), dtype=np.float64)
    names, groups = np.unique(np.asarray(labels), return_inverse=True)
    if groups.shape != (len(rows),):
        raise InputError(f"There are {len(rows)} rows but {groups.size} labels.")
    if len(names) < 2:
        raise InputError("The silhouette needs at least 2 groups.")
    return rows, groups


def _stratified_sample(groups: Array, size: int | None, random_state: Seed) -> Array:
    """Row numbers, group by group."""
    order = np.argsort(groups, kind="stable")
    if size is None or len(groups) <= size:
        return order
    rng = check_random_state(random_state)
    share = size / len(groups)
    return np.concatenate(
        [
            rng.permutation(members)[: max(round(share * len(members)), _LEAST_FROM_A_GROUP)]
            for members in np.split(order, np.cumsum(np.bincount(groups))[:-1])
        ]
    )


def _widths(rows: Array, groups: Array, targets: Array) -> Array:
    """The width of each row, from its distances to the rows `targets`, which are in group order."""
    sizes = np.bincount(groups[targets])
    starts = np.cumsum(sizes) - sizes
    place = np.full(len(rows), -1)
    place[targets] = np.arange(len(targets))
    within, between = np.empty((2, len(rows)))
    in_order = np.array_equal(targets, np.arange(len(rows)))
    for part, tile in distance_tiles(rows, rows if in_order else rows[targets]):
        own, every, is_target = groups[part], np.arange(len(tile)), place[part] >= 0
        # A row's distance to itself comes out as rounding noise.
        tile[is_target, place[part][is_target]] = 0.0
        sums = np.add.reduceat(tile, starts, axis=1)
        within[part] = sums[every, own] / np.maximum(sizes[own] - is_target, 1)
        sums[every, own] = np.inf
        between[part] = (sums / sizes).min(axis=1)
    larger = np.maximum(within, between)
    defined = (sizes[groups] > 1) & (larger > 0)
    return np.divide(between - within, larger, out=np.zeros(len(rows)), where=defined)
