"""Mixtures of blocks of columns that are independent within each component."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.density import Mixture, Parameters
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.family import Sums
from tandemclust.mixture.items import Features
from tandemclust.mixture.latent import LatentClasses, LatentFamily
from tandemclust.mixture.monomials import Monomials


@dataclass(frozen=True)
class ProductFeatures:
    """The same rows as the features of their categories and those of their numbers."""

    levels: Features
    numbers: Monomials

    @property
    def centre(self) -> Array:
        return self.numbers.centre

    def __len__(self) -> int:
        return len(self.numbers)


@dataclass(frozen=True)
class Product(Parameters):
    """Latent classes of the categories, times elliptical components of the numbers."""

    levels: LatentClasses
    numbers: Mixture

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.weights[index], self.levels[index], self.numbers[index])


@dataclass(frozen=True)
class ProductFamily:
    """A family of `Product` mixtures, for rows that are given as `ProductFeatures`."""

    levels: LatentFamily
    numbers: Family

    def encoder(self, X: Rows) -> Callable[[Array], ProductFeatures]:
        raise TypeError("A product of mixtures is fitted to features, and not to rows.")

    def log_joint(self, mixtures: Product, features: ProductFeatures) -> tuple[Array, Array]:
        log_joint, distances = self.numbers.log_joint(mixtures.numbers, features.numbers)
        log_joint += self.levels.log_joint(mixtures.levels, features.levels)[0]
        # Both factors hold the weights.
        log_joint -= np.log(mixtures.weights)[..., None]
        return log_joint, distances

    def sums(
        self, features: ProductFeatures, memberships: Array, mixtures: Product | None, work: Array
    ) -> Sums:
        numbers = None if mixtures is None else mixtures.numbers
        return (
            *self.levels.sums(features.levels, memberships, None, None),
            *self.numbers.sums(features.numbers, memberships, numbers, work),
        )

    def m_step(self, sums: Sums, totals: Array, centre: Array, previous: Product | None) -> Product:
        levels, numbers = (None, None) if previous is None else (previous.levels, previous.numbers)
        levels = self.levels.m_step(sums[:1], totals, centre, levels)
        numbers = self.numbers.m_step(sums[1:], totals, centre, numbers)
        return Product(numbers.weights, levels, numbers)
