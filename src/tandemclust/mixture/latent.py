"""Latent classes: groups within which the columns are independent (Lazarsfeld and Henry 1968)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import log, pi
from typing import Any, Self

import numpy as np

from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.density import Parameters, normalise
from tandemclust.mixture.family import Sums, check_counts
from tandemclust.mixture.items import Features, Items, Parts
from tandemclust.mixture.monomials import stacked_product

# Keeps a level that a class never shows, or a column that it never fills, from giving log 0.
_TRACE = 1e-9
_FIRST_ORDINAL_STEPS = 5


@dataclass(frozen=True)
class LatentClasses(Parameters):
    """For each class, every level's probability, every count's rate, and each measurement's law.

    The methods take coded rows. A missing cell drops out of its row's likelihood, and a reading
    past a limit has the probability of that tail.
    """

    probabilities: Array
    rates: Array
    means: Array
    variances: Array
    items: Items

    def log_joint(self, block: Array) -> Array:
        return stacked_product(self.coefficients, self.items.features(block).matrix).mT

    def reordered(self, order: Array) -> Self:
        """The same classes in the given order."""
        return self[order]

    def to_dict(self) -> dict[str, Any]:
        return self.arrays() | {"items": self.items.to_dict()}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        content: dict[str, Any] = saved | {"items": Items.from_dict(saved["items"])}
        return cls(**content)

    @cached_property
    def coefficients(self) -> Array:
        """log(weight * density) is these times the features."""
        offsets, precisions = self.means - self.items.centres, 1 / self.variances
        parts = Parts(
            ones=np.log(self.weights)[..., None],
            log_factorials=np.full((*self.weights.shape, 1), -1.0),
            levels=np.log(self.probabilities),
            counted=-self.rates,
            counts=np.log(self.rates),
            measured=(np.log(precisions / (2 * pi)) - offsets**2 * precisions) / 2,
            values=offsets * precisions,
            squares=precisions / -2,
            limits=self._tails[1],
        )
        return np.concatenate(parts, axis=-1)

    def tail_moments(self) -> tuple[Array, Array]:
        """The mean and the variance of each class's readings past each limit."""
        (depths, log_tails), items = self._tails, self.items
        means, variances = (own[..., items.limit_items] for own in (self.means, self.variances))
        hazards = np.exp(-(depths**2 + log(2 * pi)) / 2 - log_tails)
        shift = items.limit_sides * np.sqrt(variances) * hazards
        return means + shift, variances * np.maximum(1 - hazards * (hazards + depths), 0.0)

    @cached_property
    def _tails(self) -> tuple[Array, Array]:
        """How many standard deviations past each limit the means lie, and the tails' logs."""
        items = self.items
        if not len(items.limit_items):
            return self.means[..., :0], self.means[..., :0]
        from scipy.special import log_ndtr  # Slow to import, and seldom needed.

        depths = items.limit_sides * (self.means[..., items.limit_items] - items.limit_cells)
        depths /= np.sqrt(self.variances[..., items.limit_items])
        return depths, log_ndtr(depths)


@dataclass(frozen=True)
class LatentFamily:
    """The family of latent class models of these items.

    Each class is given `prior_rows` more rows that are like the table as a whole; 0 is maximum
    likelihood. With `ordinal`, the classes tilt an ordered column's common distribution up or down
    (the adjacent-category logit model); otherwise its levels are free.
    """

    items: Items
    prior_rows: float = 0.0
    ordinal: bool = False

    def n_parameters(self, n_groups: int) -> int:
        """The number of free parameters of a model with this many classes."""
        items = self.items
        shared = self.ordinal & items.level_is_ordered & (items.level_ranks > 1)
        own = np.count_nonzero(items.level_ranks) - shared.sum() + len(items.count_columns)
        return int(n_groups * (own + 2 * len(items.measured_columns) + 1) - 1 + shared.sum())

    def encoder(self, X: Rows) -> Callable[[Array], Features]:
        return self.items.features

    def log_joint(self, mixtures: LatentClasses, features: Features) -> tuple[Array, None]:
        return stacked_product(mixtures.coefficients, features.matrix), None

    def sums(
        self, features: Features, memberships: Array, mixtures: LatentClasses | None, work: None
    ) -> Sums:
        return (stacked_product(memberships, features.matrix.T).astype(np.float64, copy=False),)

    def m_step(
        self, sums: Sums, totals: Array, centre: Array, previous: LatentClasses | None
    ) -> LatentClasses:
        sizes = sums[0][..., 0]
        check_counts(sizes)
        # EM never leaves a probability of 0, so a start must not give one.
        prior_rows = max(self.prior_rows, 1.0 if previous is None else _TRACE)
        total = sizes.sum(axis=1, keepdims=True)
        typical = sums[0].sum(axis=1, keepdims=True) / total[..., None]
        parts = self.items.split(sums[0] + prior_rows * typical)
        return LatentClasses(
            sizes / total,
            self._probabilities(parts.levels + _TRACE**2, previous),
            (parts.counts + _TRACE**2) / (parts.counted + _TRACE**2),
            *self._gaussians(parts, previous),
            self.items,
        )

    def _probabilities(self, tallies: Array, previous: LatentClasses | None) -> Array:
        totals, ranks = self.items.item_totals, self.items.level_ranks
        sizes = totals(tallies)
        free = tallies / sizes
        if not self.ordinal:
            return free
        tilted = np.ones_like(free) if previous is None else previous.probabilities
        for _ in range(_FIRST_ORDINAL_STEPS if previous is None else 1):
            # Match each level's total, then take a Newton step towards each class's mean rank.
            tilted = tilted * (tallies.sum(axis=1) / (tilted * sizes).sum(axis=1))[:, None]
            tilted /= totals(tilted)
            offsets = ranks - totals(tilted * ranks)
            slopes = totals(free * offsets) / (totals(tilted * offsets**2) + _TRACE)
            tilted *= np.exp(np.clip(slopes, -0.5, 0.5) * offsets)
            tilted = np.maximum(tilted / totals(tilted), _TRACE**3)
        return np.where(self.items.level_is_ordered & (totals(ranks) > 1), tilted, free)

    def _gaussians(self, parts: Parts, previous: LatentClasses | None) -> tuple[Array, Array]:
        items = self.items
        sizes, values, squares = parts.measured + _TRACE**2, parts.values, parts.squares
        if len(items.limit_items):
            means, variances = previous.tail_moments() if previous else (items.limit_cells, 0.0)
            offsets = means - items.centres[items.limit_items]
            owners = items.limit_items[:, None] == np.arange(len(items.centres))
            sizes = sizes + parts.limits @ owners
            values = values + (parts.limits * offsets) @ owners
            squares = squares + (parts.limits * (offsets**2 + variances)) @ owners
        offsets = values / sizes
        # A class of one wild reading must stay wider than the rounding of that reading's square.
        least = np.maximum(items.least_variances, _TRACE * offsets**2)
        variances = np.maximum(squares / sizes - offsets**2, least)
        return offsets + items.centres, variances


def random_starts(
    items: Items,
    features: Features,
    n_groups: int,
    n_starts: int,
    rng: np.random.RandomState,
    weights: Array | None = None,
) -> Array:
    """Responsibilities, (n_starts, k, n): by likeness to random rows, or along random directions.

    Responsibilities drawn row by row would start every class at the table's mean, a saddle.
    """
    parts = items.split(features.matrix.T)
    seen = np.hstack([items.item_totals(parts.levels), parts.counted, parts.measured])
    cells = np.hstack([parts.levels, parts.counts, parts.values])
    weights = np.ones(len(cells)) if weights is None else weights
    sizes = weights @ seen + _TRACE
    cells -= seen * (weights @ cells / sizes)
    cells /= np.sqrt(weights @ cells**2 / sizes) + _TRACE
    # One wild cell must not decide a start.
    np.clip(cells, -3, 3, out=cells)
    directions = rng.standard_normal((n_starts, n_groups, cells.shape[1]))
    seeds = rng.choice(len(cells), directions[::2].shape[:2], p=weights / weights.sum())
    directions[::2] = cells[seeds] + 0.1 * directions[::2]
    scores = stacked_product(directions, cells.T)
    # Among many columns, a row is so like itself that it would start a class of one.
    np.minimum(scores, np.partition(scores, -2)[..., -2:-1], out=scores)
    # Soft starts end higher on rugged tables, and sharp ones find small classes.
    sharpness = np.resize([2.0, 0.25, 0.25, 2.0], n_starts)[:, None, None]
    scores *= sharpness / (np.sqrt(scores**2 @ (weights / weights.sum())) + _TRACE)[..., None]
    return normalise(scores)[0]
