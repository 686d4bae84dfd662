"""The family of Gaussian and t components: its sufficient statistics and its M-step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import log

import numpy as np

from tandemclust._core.blocks import in_memory
from tandemclust._core.linalg import central_point
from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.density import Mixture, for_each_row
from tandemclust.mixture.family import LEAST_COUNT, Collapse, Sums, check_counts
from tandemclust.mixture.monomials import Monomials
from tandemclust.mixture.structures import Decomposed, Structure

DF_RANGE = (1.0, 200.0)
_CENTRE_ROWS = 32


@dataclass(frozen=True)
class Family:
    """The kind of Gaussian or t mixture to fit.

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

    def encoder(self, X: Rows) -> Callable[[Array], Monomials]:
        # Sums lose accuracy far from their origin, and an outlier would drag a mean there.
        some = in_memory(X[:: len(X) // _CENTRE_ROWS + 1])
        return partial(Monomials, centre=central_point(some, _CENTRE_ROWS))

    def of_starts(self, kept: Array) -> "Family":
        """The family of the starts in a mask, which may each have a structure of their own."""
        if isinstance(self.structure, Decomposed) and len(self.structure.names) > 1:
            return replace(self, structure=self.structure.of_starts(kept))
        return self

    def log_joint(self, mixtures: Mixture, features: Monomials) -> tuple[Array, Array]:
        distances = features.squared_distances(mixtures.means, mixtures.roots)
        return mixtures.column_log_joint(distances), distances

    def sums(
        self, features: Monomials, memberships: Array, mixtures: Mixture | None, work: Array
    ) -> Sums:
        """Counts, sums and products about the centre, and tails.

        t components weight each row by u = (df + p) / (df + d²), except in the counts. The tails
        are the sum of u - log u - 1.
        """
        counts = memberships.sum(axis=2).astype(np.float64, copy=False)
        tails = np.zeros(len(counts))
        if mixtures is not None and mixtures.df is not None:
            df = for_each_row(mixtures.df)
            scales = np.divide(df + len(features.centre), np.add(work, df, out=work), out=work)
            if self.estimate_df:
                tails = np.vecdot(memberships, scales - np.log(scales) - 1).sum(axis=1)
            memberships = np.multiply(scales, memberships, out=scales)
        products = features.products(memberships, self.structure.form)
        return counts, features.sums(memberships), products, tails

    def m_step(self, sums: Sums, totals: Array, centre: Array, previous: Mixture | None) -> Mixture:
        counts, moments, products, tails = sums
        check_counts(counts)
        means = moments[..., :-1] / moments[..., -1:]
        scatter = self._floored_scatter(counts, moments[..., :-1], products, means)
        earlier = None if previous is None else previous.covariances
        covariances = self.structure.covariances(scatter, counts, earlier)
        total = counts.sum(axis=1)
        df: Array | float | None = self.df
        if self.estimate_df and previous is not None:
            df = np.array([_estimate_df(own, means.shape[2]) for own in tails / total])
        elif self.estimate_df:
            df = np.full(len(counts), self.df)
        noise: Array | float = 0.0
        if self.noise_log_density is not None:
            noise = np.maximum(totals - total, LEAST_COUNT)
            total = total + noise
            noise = noise / total
        mixtures = Mixture(
            counts / total[:, None], means + centre, covariances, df, noise, self.noise_log_density
        )
        self._check_spread(mixtures, scatter, counts)
        return mixtures

    def _floored_scatter(self, counts: Array, sums: Array, products: Array, means: Array) -> Array:
        """Sums of squares and products about each component's own mean, with the floor added."""
        form = self.structure.form
        if form == "diagonal":
            return products - sums * means + counts[..., None] * self.floor
        if form == "tied":
            scatter = products - (sums.mT @ means)[:, None]
            counts = counts.sum(axis=1, keepdims=True)
        else:
            scatter = products - sums[..., None] * means[:, :, None]
        np.einsum("bgjj->bgj", scatter)[...] += counts[..., None] * self.floor
        return scatter

    def _check_spread(self, mixtures: Mixture, scatter: Array, counts: Array) -> None:
        roots = mixtures.roots  # Factoring is what shows a singular matrix.
        if not self.stop_at_floor:
            return
        # The floor's share of the variance, summed over all directions.
        floored = (roots**2 * self.floor).reshape(*roots.shape[:2], -1).sum(axis=2)
        if isinstance(self.structure, Decomposed):
            floored *= self.structure.magnification(mixtures.covariances, scatter, counts)
        if not floored.max() < 0.5:
            failed = ~(floored.max(axis=1) < 0.5)
            raise Collapse("a component collapsed onto the variance floor", failed)


class TiedGaussians:
    """A tied Gaussian family whose steps after the first are O(n p k), for one set of rows.

    The term of d² that is quadratic in x is the same for all components, and its sum over the rows
    follows from their cross-products, which never change. So each row gets the mean of that term:
    the log-likelihood is right, but a single row's density is not.
    """

    def __init__(self, family: Family, mean_products: Array) -> None:
        self.family, self.mean_products, self.encoder = family, mean_products, family.encoder
        self._quadratic = np.zeros(1)

    def log_joint(self, mixtures: Mixture, features: Monomials) -> tuple[Array, None]:
        distances = features.linear_terms(mixtures.means, mixtures.roots) + self._quadratic
        return mixtures.column_log_joint(distances), None

    def sums(
        self, features: Monomials, memberships: Array, mixtures: Mixture | None, work: None
    ) -> Sums:
        moments = features.sums(memberships)
        return moments[..., -1], moments

    def m_step(self, sums: Sums, totals: Array, centre: Array, previous: Mixture | None) -> Mixture:
        products = totals[:, None, None, None] * self.mean_products
        mixtures = self.family.m_step((*sums[:2], products, totals), totals, centre, previous)
        terms = np.vecdot(mixtures.roots @ self.mean_products, mixtures.roots)
        self._quadratic = terms.sum(axis=2, keepdims=True)
        return mixtures


def _estimate_df(tails: float, n_columns: int) -> float:
    """Solve the likelihood equation for df, holding the rows' weights u where they are."""
    # Both are slow to import, and the default method needs neither.
    from scipy.optimize import brentq
    from scipy.special import digamma

    def slope(df: float) -> float:
        ratio = log(df / (df + n_columns))
        return ratio - digamma(df / 2) + digamma((df + n_columns) / 2) - tails

    low, high = DF_RANGE
    if slope(high) >= 0:
        return high
    return brentq(slope, low, high, rtol=1e-8) if slope(low) > 0 else low
