"""Fit the ellipsoids of the outlier rule."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, chdtri, fdtri

from tandemclust._core.linalg import scale_from, squared_norms
from tandemclust._core.typing import Array
from tandemclust.model.outliers import OutlierRule, squared_distances
from tandemclust.preprocessing.sampling import thinned
from tandemclust.preprocessing.steps import Steps
from tandemclust.schema.columns import Column

OUTLIER_RATE = 0.001
_ROWS_A_GROUP = 2000
_ROWS_A_WIDE_GROUP = 300
# A wider table gets diagonal covariances, and one wider still is judged on some of its columns.
_MOST_FULL_COLUMNS = 200
_MOST_COLUMNS = 2000
# A column's unit is its spread within the groups, but at least this share of its whole variance.
_LEAST_WITHIN = 0.01
_MOST_HALVINGS = 4
_LEAST_PIECE = 40
# A group below both of these holds strays that a clusterer has spent a group on.
_LEAST_GROUP = 4
_LEAST_SHARE = 0.05
# The fit starts from this share of the rows, so that outliers do not hide each other.
_CORE_SHARE = 0.85
_CORE_STEPS = 3
_MAX_STEPS = 12
_INNER_QUANTILES = np.array([0.1, 0.6])
_TAIL_FREEDOMS = np.geomspace(200, 4, 24)


class _Shape(NamedTuple):
    mean: Array
    precision: Array
    cutoffs: Array


def fit_outlier_rule(
    X: Array,
    labels: Array,
    steps: Steps = (),
    columns: Sequence[Column] = (),
    *,
    bent: bool = False,
) -> OutlierRule:
    """The rule that flags at most about 1 in 1,000 rows of Gaussian groups.

    X holds complete rows, as `steps` give them, and `columns` says what kind each column is. A
    group with enough rows has its own covariance. The others have a multiple of the pooled one,
    which is diagonal when the table is too wide for more. The cut-off widens for a group whose core
    shows heavy tails. `bent` groups are covered by several ellipsoids each.
    """
    judged = _judged_columns(X, columns)
    if not (n_columns := len(judged)):
        return OutlierRule(steps, judged, np.zeros(0), *np.zeros((3, 0, 0)))
    X = X if n_columns == X.shape[1] else X[:, judged]
    members = [np.flatnonzero(labels == group) for group in np.flatnonzero(np.bincount(labels))]
    least = min(_LEAST_GROUP, _LEAST_SHARE * len(X))
    members = [rows for rows in members if len(rows) >= least]
    if sum(map(len, members)) < _CORE_SHARE * len(X):  # Too many for strays: k is just large.
        members = [np.arange(len(X))]
    most = _ROWS_A_GROUP if n_columns <= _MOST_FULL_COLUMNS else _ROWS_A_WIDE_GROUP
    groups = [thinned(X[rows], most) for rows in members]
    together = np.concatenate(groups)
    centre = together.mean(axis=0)
    within = sum(len(rows) * rows.var(axis=0) for rows in groups) / len(together)
    scale = scale_from(centre, np.maximum(within, _LEAST_WITHIN * (together - centre).var(axis=0)))
    scale = np.where(scale > 0, scale, 1e-6 * (1 + np.abs(centre)))
    groups = [rows / scale for rows in groups]
    # No answer on a scale is an error, however rare it is in its group.
    is_rating = np.array([bool(columns) and columns[at].kind == "ordered" for at in judged])
    floor = np.where(is_rating, (np.ptp(together, axis=0) / scale / 2) ** 2, 0.0)

    enough = 3 * n_columns + 20 if n_columns <= _MOST_FULL_COLUMNS else np.inf
    if bent:
        groups = [piece for rows in groups for piece in _pieces(rows, enough, _MOST_HALVINGS)]
    large = [len(rows) >= enough for rows in groups]
    pooled = [] if all(large) else _fit_shapes(groups, floor)
    shapes = [
        _fit_shapes([rows], floor)[0] if large[group] else pooled[group]
        for group, rows in enumerate(groups)
    ]
    means, precisions, cutoffs = map(np.array, zip(*shapes, strict=True))
    return OutlierRule(steps, judged, scale, means, precisions, cutoffs)


def _judged_columns(X: Array, columns: Sequence[Column]) -> Array:
    """The columns in which a cell can be far out; of very many, those that vary most."""
    judged = np.arange(X.shape[1])
    if columns:
        judged = judged[[column.kind not in ("binary", "category") for column in columns]]
    if len(judged) > _MOST_COLUMNS:
        judged = np.sort(judged[np.argsort(-X.var(axis=0)[judged], kind="stable")[:_MOST_COLUMNS]])
    return judged


def _pieces(rows: Array, least: float, halvings: int) -> list[Array]:
    """The rows, halved again and again across their longest axis."""
    if not halvings or len(rows) < 2 * max(least, _LEAST_PIECE):
        return [rows]
    centred = rows - rows.mean(axis=0)
    order = np.argsort(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1])
    halves = np.array_split(rows[order], 2)
    return [piece for half in halves for piece in _pieces(half, least, halvings - 1)]


def _fit_shapes(groups: list[Array], floor: Array | float) -> list[_Shape]:
    """Fit one shape to a core of rows, then take back every row that it does not reject."""
    rows, sizes = np.concatenate(groups), np.array([len(group) for group in groups])
    n_rows, n_columns = rows.shape
    labels = np.repeat(np.arange(len(groups)), sizes)
    members = labels == np.arange(len(groups))[:, None]
    few_rows = _CORE_SHARE * n_rows - len(groups) < 1.25 * n_columns + 5
    diagonal = few_rows or n_columns > _MOST_FULL_COLUMNS
    # Trimming narrows the fit a little, and the diagonal cut-off is only an approximation.
    rate = OUTLIER_RATE / (10 if diagonal else 2)
    floor = np.maximum(floor, _variance_floor(groups))
    kept = np.ones(n_rows, dtype=bool)
    for step in range(_MAX_STEPS):
        counts = np.maximum((members & kept).sum(axis=1), 1)
        means = (members & kept) @ rows / counts[:, None]
        residuals = rows - means[labels]
        freedom = max(counts.sum() - len(groups), 1)
        precision = _precision(residuals[kept], freedom, floor, diagonal)
        distances = squared_distances(residuals, precision)
        spreads = _relative_spreads(distances, members)
        distances /= spreads[labels]
        if diagonal:
            cutoff = _matched_cutoff(distances[kept], rate) * (freedom + 2) / max(freedom - 2, 1)
            cutoffs = cutoff * (counts + 1) / np.maximum(counts - 1, 1)
            inner = cutoffs
        else:
            cutoffs = _prediction_cutoff(n_columns, freedom, rate) * (1 + 1 / counts)
            # A row that took part in the fit pulls it closer, and so has a lower cut-off.
            spare = max(freedom - n_columns, 1) / 2
            inner = freedom * betaincinv(n_columns / 2, spare, 1 - rate) * (1 - 1 / counts)
        if step < _CORE_STEPS:
            kept = distances <= np.sort(distances)[int(_CORE_SHARE * n_rows)]
            continue
        earlier, kept = kept, distances <= np.where(kept, inner[labels], cutoffs[labels])
        if np.array_equal(earlier, kept):
            break
    if not diagonal:
        # Each kept row's distance from a fit that leaves it out, as the other rows have.
        left_out = distances * freedom / np.maximum(freedom - distances * kept, 1.0)
        dimensions = distances[kept].sum() / freedom
        cutoffs = np.maximum(cutoffs, _heavy_tailed_cutoff(left_out, dimensions, rate))
    fewer_cells = chdtri(np.maximum(np.arange(n_columns + 1), 1), rate) / chdtri(n_columns, rate)
    return [
        _Shape(mean, precision, cutoff * fewer_cells)
        for mean, cutoff in zip(means, np.maximum(cutoffs * spreads, 1.0), strict=True)
    ]


def _variance_floor(groups: list[Array]) -> Array:
    """Where most of a group ties, its core may have no spread: allow it the usual one, 1."""
    ordered = [np.sort(rows.T) for rows in groups]
    halves = [(row[:, len(row.T) // 2 :], row[:, : (len(row.T) + 1) // 2]) for row in ordered]
    tied = sum((upper == lower).any(axis=1) * len(upper.T) for upper, lower in halves)
    return np.asarray(tied) / sum(len(upper.T) for upper, _ in halves)


def _precision(residuals: Array, freedom: int, floor: Array, diagonal: bool) -> Array:
    variances = squared_norms(residuals.T) / freedom
    added = floor + 1e-11 * variances + 1e-30
    if diagonal:
        return 1 / (variances + added)
    return np.linalg.inv(residuals.T @ residuals / freedom + np.diag(added))


def _relative_spreads(distances: Array, members: Array) -> Array:
    """How much wider than the pooled shape each group is; never narrower."""
    if len(members) == 1 or not (typical := np.median(distances)) > 0:
        return np.ones(len(members))
    return np.maximum([np.median(distances[rows]) / typical for rows in members], 1.0)


def _prediction_cutoff(n_columns: int, freedom: int, rate: float) -> float:
    """Hotelling's limit for a new row, when the covariance is estimated."""
    spare = max(freedom - n_columns, 0) + 1
    return n_columns * freedom / spare * fdtri(n_columns, spare, 1 - rate)


def _heavy_tailed_cutoff(distances: Array, dimensions: float, rate: float) -> float:
    """The limit for a t distribution, if the inner rows are clearly too spread for a Gaussian.

    Heavy tails show in the inner quantiles of d² too, which outliers hardly move.
    """
    low, high = np.sort(distances)[(_INNER_QUANTILES * len(distances)).astype(int)]
    if not (low > 0 and dimensions > 0.5):
        return 0.0
    narrowest = np.ptp(np.log(fdtri(dimensions, _TAIL_FREEDOMS[0], _INNER_QUANTILES)))
    # Two standard errors of the width are put down to chance.
    width = np.log(high / low) - 2.4 * narrowest / np.sqrt(len(distances))
    if not width > narrowest:
        return 0.0
    lows, highs = fdtri(dimensions, _TAIL_FREEDOMS, _INNER_QUANTILES[:, None])
    heaviest = np.count_nonzero(np.log(highs / lows)[1:] <= width)
    return high / highs[heaviest] * fdtri(dimensions, _TAIL_FREEDOMS[heaviest], 1 - rate)


def _matched_cutoff(distances: Array, rate: float) -> float:
    """The limit of the shifted, scaled chi-square with these distances' first three moments.

    Where a few factors drive many columns, the tail is far longer than the variance suggests.
    """
    mean, variance = distances.mean(), distances.var()
    if not variance > 1e-12 * mean**2:
        return 2 * mean
    skewness = max(np.mean((distances - mean) ** 3) / variance**1.5, 1e-6)
    degrees = min(2 * mean**2 / variance, max(8 / skewness**2, 1.0))
    return mean + (chdtri(degrees, rate) - degrees) * np.sqrt(variance / (2 * degrees))
