"""A bounded sample of clustered rows that keeps the small groups and the outliers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import chdtri

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal, squared_norms
from tandemclust._core.typing import Array
from tandemclust.metrics import silhouette_samples

_SILHOUETTE_ROWS = 2000
# A tiny group makes any share look like chance, but one as large as this is worth showing.
_MOST_BY_CHANCE = 0.25


@dataclass(frozen=True)
class Sample:
    """Some rows of a clustered table, with their gaps filled.

    `labels` index `group_names` and `sizes`, which count the whole table. Each row stands for
    `weights` rows of it.
    """

    columns: tuple[str, ...]
    axes: tuple[str, ...]
    group_names: tuple[str, ...]
    sizes: Array
    names: Array
    values: Array
    coordinates: Array
    labels: Array
    outliers: Array
    weights: Array

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def present(self) -> list[int]:
        """The groups that have rows here."""
        return np.unique(self.labels).tolist()

    def subset(self, rows: Array) -> "Sample":
        by_row = ("names", "values", "coordinates", "labels", "outliers", "weights")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    def with_column(self, name: str, values: Array) -> "Sample":
        """The same rows with one new column in place of their own."""
        return replace(self, columns=(name,), values=values[:, None])

    def only_columns(self, chosen: Array) -> "Sample":
        names = tuple(self.columns[column] for column in chosen)
        return replace(self, columns=names, values=self.values[:, chosen])

    def thinned(self, size: int) -> "Sample":
        """About `size` of the rows at most, again keeping the small groups."""
        rows, weights = stratified_rows(self.labels, self.outliers, size, np.random.default_rng(0))
        return replace(self.subset(rows), weights=self.weights[rows] * weights)

    def ordinary(self) -> "Sample":
        """Without the outliers, except in a group that has no other rows."""
        keep = ~self.outliers | ~np.isin(self.labels, self.labels[~self.outliers])
        return self if keep.all() else self.subset(keep)

    def by_group(self, statistic: Any) -> Array:
        """`statistic(values, axis=0)` with one row for each group that is present."""
        return np.array([statistic(self.values[self.labels == g], axis=0) for g in self.present])

    def typical(self) -> Array:
        """Each group's medians, or its means in a column where one value fills a fifth of the rows.

        The median of a 0/1 column would turn 49% against 51% into 0 against 1.
        """
        ordered, run = np.sort(self.values, axis=0), max(len(self) // 5, 1)
        tied = (ordered[run:] == ordered[:-run]).any(axis=0)
        return np.where(tied, self.by_group(np.mean), self.by_group(np.median))

    def variances(self) -> tuple[Array, Array]:
        """Each column's variance between the groups and within them, weighed equally."""
        return self.by_group(np.mean).var(axis=0), self.by_group(np.var).mean(axis=0)

    def explained(self) -> Array:
        """The share of each column's variance that lies between the groups."""
        between, within = self.variances()
        return between * reciprocal(between + within) * (np.ptp(self.values, axis=0) > 0)

    def telling_axes(self, count: int) -> list[int]:
        """The coordinates that show the groups best, each judged by what it adds to the others.

        Where none adds more than chance would, the earliest is taken.
        """
        if len(self.axes) <= count or len(self.present) == 1:
            return list(range(min(count, len(self.axes))))
        sample = self.ordinary()
        rest = sample.coordinates - sample.coordinates.mean(axis=0)
        rest *= reciprocal(np.linalg.norm(rest, axis=0))
        sizes = np.unique(sample.labels, return_counts=True)[1]
        chance = chdtri(len(sizes) - 1, 0.01 / len(self.axes)) * np.mean(1 / sizes) / len(sizes)
        chosen: list[int] = []
        for _ in range(count):
            # A coordinate that repeats the chosen ones leaves only rounding error.
            adds = np.maximum(
                replace(sample, values=rest).explained(), min(chance, _MOST_BY_CHANCE)
            )
            adds *= squared_norms(rest.T) > 1e-12
            adds[chosen] = -1
            chosen.append(int(adds.argmax()))
            best = rest[:, chosen[-1]]
            rest = rest - np.outer(best, best @ rest) / (best @ best or 1.0)
        return sorted(chosen)

    def silhouettes(self) -> tuple["Sample", Array]:
        """A thinner sample without outliers, and each of its rows' silhouette in the coordinates.

        Sampling within groups leaves the mean distance to each group unbiased.
        """
        sample = self.ordinary().thinned(_SILHOUETTE_ROWS)
        if len(sample.present) < 2:
            raise InputError("Silhouettes need at least two groups.")
        if len(sample.present) == len(sample):
            return sample, np.zeros(len(sample))
        return sample, silhouette_samples(sample.coordinates, sample.labels)


def stratified_rows(
    labels: Array, outliers: Array, size: int, rng: np.random.Generator, even_share: float = 0.5
) -> tuple[Array, Array]:
    """The positions of at most about `size` rows, and how many rows each stands for.

    `even_share` of the places go equally to the groups and the outliers, and the rest by size.
    The outliers' part is capped, since a crowd of them would hide the groups.
    """
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    strata = np.where(outliers, 0, labels + 1)
    counts = np.bincount(strata)
    even = np.minimum(counts, max(int(even_share * size / np.count_nonzero(counts)), 2))
    even[0] = min(even[0], size // 40 + 2)
    rest = counts - even
    quotas = even + rest * max(size - even.sum(), 0) // max(rest.sum(), 1)
    chosen = [
        rng.choice(np.flatnonzero(strata == stratum), quotas[stratum], replace=False)
        for stratum in np.flatnonzero(counts)
    ]
    rows = np.sort(np.concatenate(chosen))
    return rows, counts[strata[rows]] / quotas[strata[rows]]
