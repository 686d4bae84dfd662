"""The few coordinates in which a table's neighbour graph is built."""

from typing import NamedTuple

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.tall import TallTable
from tandemclust.kernels.planes import densest_plane, dependent_columns
from tandemclust.preprocessing.steps import Linear


class GraphSpace(NamedTuple):
    """A projection of the plain view. Only a graph of jittered rows is evidence of a valley."""

    projection: Linear
    is_jittered: bool


def main_space(tall: TallTable) -> GraphSpace | None:
    """The leading components of the numbers that depend on others: a shape needs two such."""
    view, used = tall.views[0], ~tall.is_level
    if used.sum() > 2:
        dependent = dependent_columns(view.jittered[:, used], policy.ASSOCIATION_LEVEL)
        if dependent.any():
            used[used] = dependent
        elif used.sum() > policy.FEW_DIMENSIONS:
            return None
    projection = _leading_components(view.jittered, used)
    has_spikes = not np.isnan(tall.ties.spikes[used]).all()
    if has_spikes and projection.matrix.shape[1] > policy.FEW_DIMENSIONS:
        # The jitter that hides spikes, such as the zeros of pixels, would drown the neighbours.
        return GraphSpace(_leading_components(view.values, used), is_jittered=False)
    return GraphSpace(projection, is_jittered=True)


def hidden_plane(tall: TallTable) -> GraphSpace | None:
    """The densest plane, if no component is minor, so that variance cannot point to a shape."""
    view = tall.views[0]
    whitening, n_columns = view.whitening, len(tall.origins)
    is_searchable = policy.FEW_DIMENSIONS < n_columns == whitening.rank <= policy.MOST_FREE_COLUMNS
    if not is_searchable or tall.ties.coarse.any() or _n_leading(whitening.spread**2) < n_columns:
        return None
    plane = densest_plane(view.whitened[: tall.n_searched])
    if plane is None:
        return None
    return GraphSpace(Linear(whitening.location, whitening.matrix @ plane), is_jittered=True)


def _n_leading(variances: Array) -> int:
    return max(int((variances > policy.MINOR_VARIANCE * variances.max()).sum()), 2)


def _leading_components(rows: Array, used: Array) -> Linear:
    """The leading principal components of the used columns, each scaled by its range.

    Scaling by the spread would make a column that is nearly constant count as much as any other.
    Where a few components leave only noise, each column is scaled by its noise instead, as in
    factor analysis: that gives a shape its true proportions, however it lies in the columns.
    """
    rows = rows[: policy.GRAPH_ROWS]
    centre, scaling = np.median(rows, axis=0), np.diag(1 / _ranges(rows))[:, used]
    scaled = np.clip((rows - centre) @ scaling, -1, 1)
    scaled -= scaled.mean(axis=0)
    products, weights = scaled.T @ scaled, np.ones(scaled.shape[1])
    variances, axes = np.linalg.eigh(products)
    count = _n_leading(variances)
    if count <= policy.FEW_DIMENSIONS and 2 * count < len(variances):
        for _ in range(3):
            shares = axes[:, :-count] ** 2 + policy.LEAST_VARIANCE
            minor = np.maximum(variances[:-count] / variances[-1], policy.LEAST_VARIANCE)
            weights /= np.sqrt(shares @ minor / shares.sum(axis=1))
            variances, axes = np.linalg.eigh(products * np.outer(weights, weights))
    return Linear(centre, scaling * weights @ axes[:, ::-1][:, :count])


def _ranges(rows: Array) -> Array:
    """The ranges, in which the gap to a few far rows counts as no more than the bulk's width."""
    ordered = np.sort(rows, axis=0)
    bulk = ordered[-1 - len(rows) // 20] - ordered[len(rows) // 20]
    ranges = np.minimum(np.diff(ordered, axis=0), np.where(bulk > 0, bulk, np.inf)).sum(axis=0)
    return np.where(ranges > 0, ranges, 1.0)
