"""The valley test on a tall table, with its tied values, blocks and single columns."""

from dataclasses import replace

import numpy as np

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.tall import TallTable
from tandemclust.auto.valley import Space, Valleys, line_valleys
from tandemclust.auto.view import View
from tandemclust.kernels.groups import between_squares, group_centres


def tall_valleys(table: TallTable, view: View, labels: Array) -> Valleys:
    """The valleys between the groups of the table's rows, less what a search gains by chance."""
    whitening = view.whitening
    n_axes = whitening.rank if view.tall else view.n_leading(labels.max() + 1)
    axes = whitening.matrix[:, :n_axes]
    space = Space(view.centred @ axes, whitening.spread[:n_axes] ** 2)
    if view.floor.any():
        space = replace(
            space, axes=axes, floor=view.floor, blur=_blurs(table, view), origins=table.origins
        )
    valleys = line_valleys(space, labels)
    depths = valleys.depths - _stray_penalties(space.rows, labels)[valleys.pairs].max(axis=1)
    depths = np.maximum(depths, np.minimum(valleys.depths, 0))
    depths = np.maximum(depths, _block_depths(table.blocks, labels)[valleys.pairs].max(axis=1))
    return Valleys(valleys.pairs, depths, _single_column(table, view, labels))


def _blurs(table: TallTable, view: View) -> Array:
    """A coarse column's levels show nothing by themselves, unless it is the only column."""
    blurs = np.sqrt(view.floor)
    if len(blurs) == 1:
        return np.where(table.ties.steps > 0, blurs, view.values.std() / policy.COARSE_LEVELS)
    return np.where(
        table.ties.coarse, np.maximum(blurs, view.values.std(axis=0)), blurs * np.sqrt(3)
    )


def _stray_penalties(rows: Array, labels: Array) -> Array:
    """What each group loses for being small and far wider than the largest, as strays are.

    If it is wider than its distance from the others, its rows went off in all directions, as
    typing errors do, and it loses everything.
    """
    sizes = np.bincount(labels)
    penalties = np.zeros(len(sizes))
    if not (is_minor := policy.is_minor(sizes)).any():
        return penalties
    means = group_centres(rows, labels)
    residuals = rows - means[labels]
    variances = np.bincount(labels, squared_norms(residuals)) / sizes
    is_wide = is_minor & (variances > policy.CLOUD_WIDTH**2 * variances[sizes.argmax()])
    if is_wide.any():
        core = residuals[~is_wide[labels]]
        products = core.T @ core / len(core) + policy.LEAST_VARIANCE * np.eye(rows.shape[1])
        whitener = np.linalg.inv(np.linalg.cholesky(products)).T
        for group in np.flatnonzero(is_wide):
            radius = np.median(squared_norms(residuals[labels == group] @ whitener))
            distance = squared_norms((means[~is_wide] - means[group]) @ whitener).min()
            penalties[group] = np.inf if radius > distance else policy.VALLEY + policy.FIRST_VALLEY
    return penalties


def _block_depths(blocks: Array, labels: Array) -> Array:
    """A group that is one block of identical rows stands apart, by the root of its size."""
    depths, sizes = np.full(labels.max() + 1, -np.inf), np.bincount(labels)
    for block in np.unique(blocks[blocks >= 0]):
        group, size = labels[blocks == block][0], np.count_nonzero(blocks == block)
        if size >= policy.SAME_START * sizes[group]:
            depths[group] = np.sqrt(2 * size)
    return depths


def _single_column(table: TallTable, view: View, labels: Array) -> int | None:
    """The column that holds nearly all of the variance between the groups, if there is one."""
    if table.origins.max() == 0:
        return None
    shares = between_squares(view.centred, labels) / view.values.var(axis=0) / len(labels)
    best = shares.argmax()
    others = shares[table.origins != table.origins[best]].max()
    alone = shares[best] > 0.5 and others < (1 - policy.SAME_START) * shares[best]
    return int(table.indicators.sources[best]) if alone else None
