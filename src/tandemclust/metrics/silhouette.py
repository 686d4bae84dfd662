"""Silhouette widths (Rousseeuw 1987) in bounded memory."""

import numpy as np

from tandemclust._core.blocks import in_memory
from tandemclust._core.errors import InputError
from tandemclust._core.linalg import column_sums
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Seed, TableLike
from tandemclust.metrics.distances import distance_tiles, onward_distances

_LEAST_FROM_A_GROUP = 200
_TILE_ROWS = 64


def silhouette_score(
    X: TableLike, labels: TableLike, *, sample_size: int | None = 10_000, random_state: Seed = 0
) -> float:
    """Compute the mean silhouette width of a partition.

    In a sample, each group gives its share, and at least 200 rows or all that it has. The groups'
    mean widths are then weighted by their true sizes.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows, with no missing cell. Distances between them are Euclidean.
    labels : array-like of shape (n_rows,)
        Each row's group. There must be at least two.
    sample_size : int or None, default=10_000
        The result is exact up to this many rows, and always with None.
    random_state : int, RandomState or None, default=0
        Seeds the sample.

    Returns
    -------
    float
        From -1 to 1; higher is better.

    See Also
    --------
    silhouette_samples : The width of each row.

    Examples
    --------
    >>> from tandemclust.metrics import silhouette_score
    >>> round(silhouette_score([[0], [1], [9], [10]], [0, 0, 1, 1]), 2)
    0.89
    """
    rows, groups = _checked(X, labels)
    sample = _stratified_sample(groups, sample_size, random_state)
    with one_blas_thread(rows):
        widths = _sample_widths(rows, groups, sample)
    means = np.bincount(groups[sample], widths) / np.bincount(groups[sample])
    return float(means @ np.bincount(groups) / len(groups))


def silhouette_samples(
    X: TableLike, labels: TableLike, *, sample_size: int | None = 10_000, random_state: Seed = 0
) -> Array:
    """Compute the silhouette width of every row.

    Beyond `sample_size` rows, each row's distances go to a sample of every group.

    Parameters
    ----------
    X : array-like of shape (n_rows, n_columns)
        The rows, with no missing cell. Distances between them are Euclidean.
    labels : array-like of shape (n_rows,)
        Each row's group. There must be at least two.
    sample_size : int or None, default=10_000
        The result is exact up to this many rows, and always with None.
    random_state : int, RandomState or None, default=0
        Seeds the sample.

    Returns
    -------
    ndarray of shape (n_rows,)
        Near 1 deep inside a group, near 0 between two, and 0 for a row alone in its group.

    See Also
    --------
    silhouette_score : Their mean.

    Examples
    --------
    >>> from tandemclust.metrics import silhouette_samples
    >>> silhouette_samples([[0], [1], [9]], [0, 0, 1]).round(2).tolist()
    [0.89, 0.88, 0.0]
    """
    rows, groups = _checked(X, labels)
    sample = _stratified_sample(groups, sample_size, random_state)
    widths, others = np.empty(len(rows)), np.delete(np.arange(len(rows)), sample)
    with one_blas_thread(rows):
        widths[sample] = _sample_widths(rows, groups, sample)
        if len(others):
            widths[others] = _other_widths(rows, groups, sample, others)
    return widths


def _checked(X: TableLike, labels: TableLike) -> tuple[Array, Array]:
    rows = np.asarray(in_memory(X), dtype=np.float64)
    if rows.ndim != 2 or not np.isfinite(rows).all():
        raise InputError("The silhouette needs a table of numbers, with none missing or infinite.")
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
    from sklearn.utils import check_random_state

    rng = check_random_state(random_state)
    share = size / len(groups)
    return np.concatenate(
        [
            rng.permutation(members)[: max(round(share * len(members)), _LEAST_FROM_A_GROUP)]
            for members in np.split(order, np.cumsum(np.bincount(groups))[:-1])
        ]
    )


def _sample_widths(rows: Array, groups: Array, sample: Array) -> Array:
    """The widths of the rows `sample`, which are in group order, among themselves."""
    if len(sample) < len(rows):
        rows, groups, sample = rows[sample], groups[sample], np.arange(len(sample))
    sizes = np.bincount(groups)
    ends = np.cumsum(sizes)
    distances = onward_distances(rows, sample)
    within, between = np.zeros(len(rows)), np.full(len(rows), np.inf)
    for group, (first, end) in enumerate(zip(ends - sizes, ends, strict=True)):
        # Each later row's sum of distances to this group.
        to_group = np.zeros(len(rows))
        for start in range(first, end, _TILE_ROWS):
            stop = min(start + _TILE_ROWS, end)
            tile = distances(start, stop)
            np.fill_diagonal(tile, 0.0)  # A row's distance to itself comes out as rounding noise.
            to_group[stop:] += column_sums(tile[:, stop - start :])
            sums = np.add.reduceat(tile, np.append(0, ends[group:-1] - start), axis=1)
            within[start:stop] = sums[:, 0] + to_group[start:stop]
            nearest = (sums[:, 1:] / sizes[group + 1 :]).min(axis=1, initial=np.inf)
            between[start:stop] = np.minimum(between[start:stop], nearest)
        between[end:] = np.minimum(between[end:], to_group[end:] / sizes[group])
    n_fellows = np.repeat(sizes - 1, sizes)
    return np.where(n_fellows > 0, _width(within / np.maximum(n_fellows, 1), between), 0.0)


def _other_widths(rows: Array, groups: Array, sample: Array, others: Array) -> Array:
    """The widths of rows outside the sample, from their distances to it."""
    sizes = np.bincount(groups[sample])
    starts, widths = np.cumsum(sizes) - sizes, np.empty(len(others))
    for part, tile in distance_tiles(rows[others], rows[sample]):
        means = np.add.reduceat(tile, starts, axis=1) / sizes
        own = np.arange(len(tile)), groups[others[part]]
        within, means[own] = means[own], np.inf
        widths[part] = _width(within, means.min(axis=1))
    return widths


def _width(within: Array, between: Array) -> Array:
    larger = np.maximum(within, between)
    return np.divide(between - within, larger, out=np.zeros_like(larger), where=larger > 0)
