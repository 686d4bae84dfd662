"""A bounded sample of clustered rows that keeps the small groups and the outliers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import chdtri

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import first_observed, reciprocal, squared_norms
from tandemclust._core.typing import Array
from tandemclust.metrics.silhouette import silhouette_samples
from tandemclust.schema.columns import Column

_SILHOUETTE_ROWS = 2000
_STRAYS = 2
# A tiny group makes any share look like chance, but one as large as this is worth showing.
_MOST_BY_CHANCE = 0.25
_BY_ROW = (
    "positions", "names", "values", "coded", "coordinates",
    "labels", "outliers", "stands_for", "own_weights",
)  # fmt: skip


@dataclass(frozen=True)
class RowSample:
    """Some rows of a clustered table, or all of them.

    `values` are the cells of `columns`, with NaN for a missing one, and `coded` are the same rows
    as the model takes them. `labels` index `group_names` and `sizes`, which count the whole table.
    Each row `stands_for` some rows of the table, and has a weight of its own.
    """

    columns: tuple[Column, ...]
    axes: tuple[str, ...]
    group_names: tuple[str, ...]
    sizes: Array
    positions: Array
    names: Array
    values: Array
    coded: Array
    coordinates: Array
    labels: Array
    outliers: Array
    stands_for: Array
    own_weights: Array

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def weights(self) -> Array:
        return self.stands_for * self.own_weights

    @property
    def is_whole(self) -> bool:
        """Whether these are all the rows of the table."""
        return bool((self.stands_for == 1).all())

    @property
    def present(self) -> list[int]:
        """The groups that have rows here."""
        return np.flatnonzero(np.bincount(self.labels)).tolist()

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    def subset(self, rows: Array) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _BY_ROW})

    def only_columns(self, chosen: Sequence[int] | Array) -> Self:
        columns = tuple(self.columns[column] for column in chosen)
        return replace(self, columns=columns, values=self.values[:, chosen])

    def without_cells(self) -> Self:
        """The same rows, but light enough to take subsets of however wide the table is."""
        return replace(self.only_columns([]), coded=self.coded[:, :0])

    def with_columns(self, columns: Sequence[Column], values: Sequence[Array]) -> Self:
        """The same rows with further columns."""
        if not columns:
            return self
        joined = np.column_stack([self.values, *values])
        return replace(self, columns=(*self.columns, *columns), values=joined)

    def thinned(self, size: int, keep: Sequence[int] = ()) -> Self:
        """About `size` of the rows at most, with the small groups and the positions in `keep`."""
        if len(self) <= size:
            return self
        kept = np.flatnonzero(np.isin(self.positions, keep))
        rng = np.random.default_rng(0)
        rows, counts = stratified_rows(self.labels, self.outliers, size, rng, keep=kept)
        return replace(self.subset(rows), stands_for=self.stands_for[rows] * counts)

    def ordinary(self) -> Self:
        """Without the outliers, except in a group that has no other rows."""
        keep = self.is_ordinary()
        return self if keep.all() else self.subset(keep)

    def is_ordinary(self) -> Array:
        return ~self.outliers | ~np.isin(self.labels, self.labels[~self.outliers])

    def moments(self, values: Array, *, outliers: bool = True) -> tuple[Array, Array]:
        """The means and variances of the observed `values`: a row a group, then one for all rows.

        They are NaN where there is no value.
        """
        groups = self.labels == np.arange(len(self.sizes))[:, None]
        weights = self.weights if outliers else np.where(self.is_ordinary(), self.weights, 0)
        members = np.vstack([groups * weights, weights])
        missing, origin = np.isnan(values), first_observed(values)
        centred = values - origin
        centred[missing] = 0
        totals = members @ ~missing if missing.any() else members.sum(axis=1, keepdims=True)
        with np.errstate(invalid="ignore", divide="ignore"):
            means = members @ centred / totals
            squares = members @ np.square(centred, out=centred) / totals
        variances, means = np.maximum(squares - means**2, 0), origin + means
        # All that is left of the origin in a mean of zeros is rounding error.
        return np.where(np.abs(means) < 1e-11 * np.abs(origin), 0.0, means), variances

    def explained(self, values: Array) -> Array:
        """The share of each column's variance that lies between the groups, outliers aside."""
        return self.between_share(*self.moments(values, outliers=False))

    def between_share(self, means: Array, variances: Array) -> Array:
        """From `moments`, the share of variance between groups that all weigh the same.

        A stray or two differ from the rest in everything, so they count only if nothing else does.
        """
        sizeable = np.bincount(self.labels, minlength=len(self.sizes)) > _STRAYS
        known = ~np.isnan(means[:-1])
        if np.count_nonzero(sizeable) > 1:
            known &= sizeable[:, None]
        weights = known / np.maximum(known.sum(axis=0), 1)
        offsets = np.where(known, means[:-1] - means[-1], 0)
        between = (weights * (offsets - (weights * offsets).sum(axis=0)) ** 2).sum(axis=0)
        within = (weights * np.where(known, variances[:-1], 0)).sum(axis=0)
        return between * reciprocal(between + within)

    def telling_axes(self, count: int) -> list[int]:
        """The coordinates that show the groups best, each judged by what it adds to the others.

        Where none adds more than chance would, the earliest is taken.
        """
        if len(self.axes) <= count or len(self.present) == 1:
            return list(range(min(count, len(self.axes))))
        sample = self.ordinary()
        rest = sample.coordinates - sample.coordinates.mean(axis=0)
        rest *= reciprocal(np.linalg.norm(rest, axis=0))
        sizes = np.bincount(sample.labels)[sample.present]
        chance = chdtri(len(sizes) - 1, 0.01 / len(self.axes)) * np.mean(1 / sizes) / len(sizes)
        chosen: list[int] = []
        for _ in range(count):
            adds = np.maximum(
                sample.between_share(*sample.moments(rest)), min(chance, _MOST_BY_CHANCE)
            )
            # A coordinate that repeats the chosen ones leaves only rounding error.
            adds[squared_norms(rest.T) <= 1e-12] = 0
            adds[chosen] = -1
            chosen.append(int(adds.argmax()))
            best = rest[:, chosen[-1]]
            rest = rest - np.outer(best, best @ rest) / (best @ best or 1.0)
        return sorted(chosen)

    def silhouettes(self) -> tuple[Self, Array]:
        """A thinner sample without outliers, and each of its rows' silhouette in the coordinates.

        Sampling within groups leaves the mean distance to each group unbiased.
        """
        sample = self.without_cells().ordinary().thinned(_SILHOUETTE_ROWS)
        if len(sample.present) < 2:
            raise InputError("Silhouettes need at least two groups.")
        if len(sample.present) == len(sample):
            return sample, np.zeros(len(sample))
        return sample, silhouette_samples(sample.coordinates, sample.labels)


def stratified_rows(
    labels: Array,
    outliers: Array,
    size: int,
    rng: np.random.Generator,
    even_share: float = 0.5,
    keep: Sequence[int] | Array = (),
) -> tuple[Array, Array]:
    """The positions of at most about `size` rows, and how many rows each stands for.

    `even_share` of the places go equally to the groups and the outliers, and the rest by size.
    The outliers' part is capped, since a crowd of them would hide the groups. The rows in `keep`
    are always taken.
    """
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    strata = np.where(outliers, 1, labels + 2)
    strata[np.asarray(keep, dtype=int)] = 0
    counts = np.bincount(strata, minlength=2)
    even = np.minimum(counts, max(int(even_share * size / np.count_nonzero(counts)), 2))
    even[:2] = counts[0], min(even[1], size // 40 + 2)
    rest = counts - even
    quotas = even + rest * max(size - even.sum(), 0) // max(rest.sum(), 1)
    chosen = [
        rng.choice(np.flatnonzero(strata == stratum), quotas[stratum], replace=False)
        for stratum in np.flatnonzero(counts)
    ]
    rows = np.sort(np.concatenate(chosen))
    return rows, counts[strata[rows]] / quotas[strata[rows]]
