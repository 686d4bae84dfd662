"""The one EM loop, over sums of row blocks. Nothing here validates its input."""

from dataclasses import dataclass
from math import log
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma

from tandemclust._core.blocks import sum_blocks
from tandemclust._core.errors import FitError
from tandemclust._core.linalg import column_sums
from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.density import Form, Mixture, as_columns, normalise
from tandemclust.mixture.structures import Structure, traces

DF_RANGE = (1.0, 200.0)
_LEAST_COUNT = 1e-3
_NEGLIGIBLE = 1e-12
# Up to this many numbers, one product for all components beats a loop over them.
_SMALL_CELLS = 1 << 16


class Statistics(NamedTuple):
    """Sums over the rows, taken about `centre` and weighted by the responsibilities.

    t components also weight each row by u = (df + p) / (df + d²), except in `counts`.
    """

    centre: Array
    counts: Array
    # (k, p + 1): the sums of the rows, then the sum of the weights.
    sums: Array
    # Sums of squares and products, in the shape that the structure's form asks for.
    products: Array
    noise_count: float
    # The sum of u - log u - 1, which grows with the weight of the tails; 0 unless asked for.
    tails: float
    log_likelihood: float


@dataclass(frozen=True)
class Family:
    """The kind of mixture to fit.

    `floor`, a number or one for each column, is added to every variance. With `stop_at_floor`,
    a component that has next to no spread beyond it in some direction counts as collapsed.
    `df` makes the components t, and is the first guess if `estimate_df`. `noise_log_density`
    adds a uniform component.
    """

    structure: Structure
    floor: Array | float = 1e-10
    stop_at_floor: bool = True
    df: float | None = None
    estimate_df: bool = False
    noise_log_density: float | None = None


@dataclass(frozen=True)
class Fit:
    """Where EM stopped. `statistics` is the E-step at `mixture`."""

    mixture: Mixture
    statistics: Statistics
    n_iter: int
    converged: bool

    @property
    def log_likelihood(self) -> float:
        return float(self.statistics.log_likelihood)


def run_em(
    X: Rows,
    start: Array | Statistics | Mixture | Fit,
    family: Family,
    *,
    max_iter: int = 500,
    tol: float = 1e-5,
) -> Fit:
    """Run EM until the log-likelihood gains less than `tol` a row in one iteration.

    `start` is a vector of labels (-1 leaves a row out of the first M-step), a matrix of
    responsibilities with a row for each row, statistics, a mixture of any structure, or a fit of
    this family to these rows, which is then continued. Raises FitError if a component collapses.
    """
    form = family.structure.form
    mixture, done = None, 0
    if isinstance(start, Fit):
        mixture, statistics, done = start.mixture, start.statistics, start.n_iter
    elif isinstance(start, Mixture):
        statistics = e_step(X, start, form, family.estimate_df)._replace(log_likelihood=-np.inf)
    elif isinstance(start, Statistics):
        statistics = start._replace(log_likelihood=-np.inf)
    else:
        statistics = partition_statistics(X, start, form)
    for step in range(1, max_iter + 1):
        mixture = m_step(statistics, family, mixture)
        earlier = statistics
        if form == "tied" and _weighs_rows_equally(earlier, family, len(X)):
            statistics = _linear_e_step(X, mixture, earlier)
        else:
            statistics = e_step(X, mixture, form, family.estimate_df)
        if statistics.log_likelihood - earlier.log_likelihood < tol * len(X):
            return Fit(mixture, statistics, done + step, converged=True)
    assert mixture is not None
    return Fit(mixture, statistics, done + max_iter, converged=False)


def refine(X: Rows, mixture: Mixture, family: Family) -> Mixture:
    """One EM step in one pass over the rows, to finish a mixture that a sample gave."""
    return m_step(e_step(X, mixture, family.structure.form), family)


def e_step(X: Rows, mixture: Mixture, form: Form, with_tails: bool = False) -> Statistics:
    """The sufficient statistics of X under a mixture, and its log-likelihood."""
    n_groups, n_columns = mixture.means.shape

    def block_sums(block: Array) -> tuple[Any, ...]:
        columns = as_columns(block, mixture.centre)
        squares = columns[:-1] ** 2 if form == "diagonal" else None
        distances = mixture.column_distances(columns, squares)
        shares, log_density = normalise(mixture.column_log_joint(distances))
        counts = shares.sum(axis=1)
        weights, tails = shares[:n_groups], 0.0
        if mixture.df is not None:
            pull = (mixture.df + n_columns) / (mixture.df + distances)
            if with_tails:
                tails = np.vdot(weights, pull - np.log(pull) - 1)
            weights = weights * pull
        return counts, *_moments(columns, weights, form, squares), tails, log_density.sum()

    counts, sums, products, tails, log_likelihood = sum_blocks(block_sums, X)
    noise = counts[-1] if len(counts) > n_groups else 0.0
    return Statistics(
        mixture.centre, counts[:n_groups], sums, products, noise, tails, log_likelihood
    )


def partition_statistics(X: Rows, memberships: Array, form: Form) -> Statistics:
    """The statistics of labels or responsibilities. What they leave out counts as noise."""
    centre = sum_blocks(column_sums, X) / len(X)
    groups = np.arange(memberships.max() + 1)[:, None] if memberships.ndim == 1 else None

    def block_sums(block: Array, members: Array) -> tuple[Array, Array]:
        weights = members.T if groups is None else (members == groups).astype(np.float64)
        return _moments(as_columns(block, centre), weights, form)

    sums, products = sum_blocks(block_sums, X, memberships)
    counts = sums[:, -1]
    return Statistics(centre, counts, sums, products, len(X) - counts.sum(), 0.0, -np.inf)


def m_step(statistics: Statistics, family: Family, previous: Mixture | None = None) -> Mixture:
    """The mixture that fits the statistics best; `previous` warms up iterative structures."""
    counts = statistics.counts
    if not counts.min() > _LEAST_COUNT:
        raise FitError("a component lost all its rows")
    means = statistics.sums[:, :-1] / statistics.sums[:, -1:]
    scatter = _floored_scatter(statistics, means, family)
    noise = 0.0 if family.noise_log_density is None else max(statistics.noise_count, _LEAST_COUNT)
    total = counts.sum() + noise
    df = family.df
    if family.estimate_df and previous is not None:
        df = _estimate_df(statistics.tails / counts.sum(), means.shape[1])
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            earlier = None if previous is None else previous.covariances
            covariances = family.structure.covariances(scatter, counts, earlier)
            mixture = Mixture(
                counts / total,
                means + statistics.centre,
                covariances,
                df,
                float(noise / total),
                family.noise_log_density,
            )
            roots = mixture.roots  # Factoring is what shows a singular matrix.
            if not family.stop_at_floor:
                return mixture
            # The floor's share of the variance, summed over all directions.
            floored = (roots**2 * family.floor).reshape(len(covariances), -1).sum(axis=1)
            if getattr(family.structure, "magnifies", False):
                floored *= traces(covariances) * counts / traces(scatter)
    except (np.linalg.LinAlgError, FloatingPointError) as error:
        raise FitError("a covariance matrix became singular") from error
    if not floored.max() < 0.5:
        raise FitError("a component collapsed onto the variance floor")
    return mixture


def _weighs_rows_equally(statistics: Statistics, family: Family, n_rows: int) -> bool:
    if family.df is not None or family.noise_log_density is not None:
        return False
    totals = (statistics.counts.sum(), statistics.sums[:, -1].sum())
    return all(abs(total - n_rows) < 1e-12 * n_rows for total in totals)


def _linear_e_step(X: Rows, mixture: Mixture, earlier: Statistics) -> Statistics:
    """The E-step for a tied Gaussian mixture, in O(n p k).

    The term of d² that is quadratic in x is the same for all components, and its sum over the
    rows follows from their cross-products, which never change.
    """

    def block_sums(block: Array) -> tuple[Array, float]:
        columns = as_columns(block, mixture.centre)
        shares, log_density = normalise(mixture.column_log_joint(mixture.linear_part @ columns))
        return shares @ columns.T, log_density.sum()

    sums, log_likelihood = sum_blocks(block_sums, X)
    shift = mixture.centre - earlier.centre
    change = shift[:, None] * (sums[:, :-1].sum(axis=0) + len(X) / 2 * shift)
    products = earlier.products - (change + change.T)
    log_likelihood -= np.vdot(mixture.roots @ products, mixture.roots) / 2
    return Statistics(mixture.centre, sums[:, -1], sums, products, 0.0, 0.0, log_likelihood)


def _moments(
    columns: Array, weights: Array, form: Form, squares: Array | None = None
) -> tuple[Array, Array]:
    sums = weights @ columns.T
    centred = columns[:-1]
    if form == "diagonal":
        return sums, weights @ (centred**2 if squares is None else squares).T
    if form == "tied":
        weights = weights.sum(axis=0, keepdims=True)
    if weights.size * len(centred) <= _SMALL_CELLS:
        weighted = np.sqrt(weights)[:, None] * centred
        return sums, weighted @ weighted.mT
    return sums, np.array([_weighted_products(centred, own) for own in weights])


def _weighted_products(centred: Array, weights: Array) -> Array:
    """With many columns most rows belong wholly to one component, and the others skip them."""
    counted = np.flatnonzero(weights > _NEGLIGIBLE)
    if len(counted) < 0.7 * len(weights):
        centred, weights = centred[:, counted], weights[counted]
    weighted = centred * np.sqrt(weights)
    return weighted @ weighted.T


def _floored_scatter(statistics: Statistics, means: Array, family: Family) -> Array:
    """Sums of squares and products about each component's own mean, with the floor added."""
    sums, counts, form = statistics.sums[:, :-1], statistics.counts, family.structure.form
    if form == "diagonal":
        return statistics.products - sums * means + counts[:, None] * family.floor
    if form == "tied":
        scatter, counts = statistics.products - sums.T @ means, counts.sum(keepdims=True)
    else:
        scatter = statistics.products - sums[:, :, None] * means[:, None]
    np.einsum("gjj->gj", scatter)[...] += counts[:, None] * family.floor
    return scatter


def _estimate_df(tails: float, n_columns: int) -> float:
    """Solve the likelihood equation for df, holding the rows' weights u where they are."""

    def slope(df: float) -> float:
        ratio = log(df / (df + n_columns))
        return ratio - digamma(df / 2) + digamma((df + n_columns) / 2) - tails

    low, high = DF_RANGE
    if slope(high) >= 0:
        return high
    return low if slope(low) <= 0 else brentq(slope, low, high, rtol=1e-8)
