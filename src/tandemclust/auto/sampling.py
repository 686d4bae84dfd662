"""A sample of the rows that does not depend on their order, the columns' order or their units.

Rows are sorted by a key that is computed from their standardised cells, and taken at even steps
of their cumulative weight. A row of whole-number weight is thus the same as that many copies.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from tandemclust._core.blocks import in_memory, map_blocks, sum_blocks
from tandemclust._core.linalg import reciprocal, squared_norms
from tandemclust._core.typing import Array, Rows
from tandemclust.auto import policy
from tandemclust.preprocessing.sampling import are_whole


def canonical_positions(
    values: Rows, weights: Array | None, size: int, recode: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """About `size` row numbers, which weights can repeat, and which of them are remote rows.

    Remote rows lie beyond all others, with a wide gap between. They are always in the sample.
    The rows are judged by the cells that `recode` makes of them.
    """
    n_rows = values.shape[0]
    if weights is None and n_rows <= min(size, policy.SEARCHED_ROWS):
        return np.arange(n_rows), np.zeros(n_rows, bool)
    if (step := -(-n_rows // policy.MOST_ORDERED_ROWS)) > 1:
        spaced = values[::step], None if weights is None else weights[::step]
        taken, is_remote = canonical_positions(*spaced, size, recode)
        return step * taken, is_remote
    if weights is not None and are_whole(weights) and weights.sum() <= size:
        copies = np.repeat(np.arange(n_rows), weights.astype(np.intp))
        taken, is_remote = canonical_positions(values[copies], None, size, recode)
        return copies[taken], is_remote
    keys, radii = _keys_and_radii(values, weights, recode)
    order = np.argsort(keys)
    if weights is None:
        size = min(size, n_rows)
        taken = order[((np.arange(size) + 0.5) * (n_rows / size)).astype(np.intp)]
    else:
        totals, radii = np.cumsum(weights[order]), np.where(weights > 0, radii, 0)
        counted = totals[-1] if are_whole(weights) else np.count_nonzero(weights)
        size = min(size, int(counted))
        taken = order[np.searchsorted(totals, (np.arange(size) + 0.5) * (totals[-1] / size))]
    remote = _remote_rows(radii)
    taken = np.r_[np.setdiff1d(remote, taken), taken]
    return taken, np.isin(taken, remote)


def canonical_order(rows: Array | sparse.csr_array) -> tuple[Array, Array]:
    """An order of the rows and one of the columns that follow from the cells alone."""
    if sparse.issparse(rows):
        waves = _sparse_waves(rows)
    else:
        scores = standardiser(rows)(rows)
        waves = _wave(scores * skew_signs(scores))
    columns = np.argsort(np.sin(waves.sum(axis=1)) @ waves, kind="stable")
    keys = waves @ np.sin(1.0 + np.argsort(columns))
    return np.argsort(keys, kind="stable"), columns


def sparse_if_mostly_zero(table: Rows) -> Rows:
    """The cells decide how a table is treated, and not the form that it was stored in."""
    is_sparse = sparse.issparse(table)
    if 2 * np.count_nonzero(table.data if is_sparse else table) < np.prod(table.shape):
        return sparse.csr_array(table)
    return table.toarray() if is_sparse else table


def skew_signs(scores: Array, is_upright: Array | bool = True) -> Array:
    """-1 for each standardised column that leans left, so that it is alike however it is coded.

    A symmetric column gets 1 if it `is_upright`.
    """
    skews = np.einsum("ij,ij->j", scores**2, scores) / len(scores)
    return np.where(np.where(np.abs(skews) > 1e-9, skews > 0, is_upright), 1.0, -1.0)


def _sparse_waves(rows: sparse.csr_array) -> sparse.csr_array:
    waves = rows.copy()
    waves.data = _wave(rows.data / np.nanmax(np.abs(rows.data), initial=1e-300))
    waves.data[np.isnan(waves.data)] = 0.0
    return waves


def _wave(scores: Array) -> Array:
    """A function without symmetries, so that different rows get different sums."""
    return scores + np.sqrt(np.abs(scores - np.exp(-1)))


def standardiser(
    values: Rows, weights: Array | None = None, recode: Callable[[Array], Array] = np.asarray
) -> Callable[[Array], Array]:
    """From a block to its standardised cells, with 0 for a missing one."""
    origin = np.nan_to_num(recode(in_memory(values[:1]))[0])

    def moments(block: Array, own: Array | None) -> Array:
        centred = recode(block) - origin
        missing = np.isnan(centred)
        centred[missing] = 0.0
        squares = squared_norms(centred.T) if own is None else own @ centred**2
        own = np.ones(len(block)) if own is None else own
        return np.array([own.sum() - own @ missing, own @ centred, squares])

    counts, sums, squares = sum_blocks(moments, values, weights)
    shift = sums * reciprocal(counts)
    scale = np.sqrt(np.maximum(squares * reciprocal(counts) - shift**2, 0))
    return partial(_standardised, recode, origin + shift, reciprocal(scale))


def _standardised(
    recode: Callable[[Array], Array], mean: Array, weight: Array, block: Array
) -> Array:
    scores = (recode(block) - mean) * weight
    scores[np.isnan(scores)] = 0.0
    return scores


def _keys_and_radii(
    values: Rows, weights: Array | None, recode: Callable[[Array], Array]
) -> tuple[Array, Array]:
    """Each row's key, and its Mahalanobis distance if the columns are few enough for one."""
    if sparse.issparse(values):
        return _sparse_waves(values).sum(axis=1), np.zeros(values.shape[0])
    standardised, n_columns = standardiser(values, weights, recode), values.shape[1]
    whitener = np.zeros((n_columns, 1))
    if n_columns <= policy.MOST_TALL_COLUMNS:
        products = sum_blocks(lambda block: (z := standardised(block)).T @ z, values)
        variances, axes = np.linalg.eigh(products / len(values))
        whitener = axes / np.sqrt(np.maximum(variances, 0) + 1e-9)

    def measure(block: Array) -> Array:
        scores = standardised(block)
        return np.c_[_wave(scores) @ np.ones(n_columns), np.sqrt(squared_norms(scores @ whitener))]

    measured = map_blocks(measure, values)
    keys, radii = in_memory(measured).T
    return keys, radii


def _remote_rows(radii: Array) -> Array:
    """The farthest rows, if the step down to the rest is longer than any smooth tail makes it.

    In a smooth tail the i-th step in log radius is about 1 / i of the drop to the 3i-th row.
    """
    most = min(policy.LEAST_REAL_GROUP * len(radii) // policy.SEARCHED_ROWS, len(radii) // 3 - 1)
    if most < policy.LEAST_GROUP:
        return np.zeros(0, np.intp)
    farthest = np.argpartition(-radii, 3 * most)[: 3 * most + 1]
    farthest = farthest[np.argsort(-radii[farthest])]
    logs, counts = np.log(radii[farthest] + 1e-300), np.arange(policy.LEAST_GROUP, most + 1)
    steps = logs[counts - 1] - logs[counts]
    count = counts[steps > np.maximum(logs[counts] - logs[3 * counts], 1e-9)].max(initial=0)
    return farthest[: count : max(count // (2 * policy.LEAST_REAL_GROUP), 1)]
