"""One rung of the ladder described: its sizes, its profile and a sentence for each group."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tandemclust._core.typing import Array
from tandemclust.model.result import Result
from tandemclust.plots.profile import Profile, profile_of
from tandemclust.plots.sample import RowSample
from tandemclust.report.descriptions import describe_groups

# A description picks its claims from this many columns, the most telling.
_MOST_CONSIDERED = 200


class Purpose(IntEnum):
    """Why a column is in a portrait."""

    DESCRIBING = 0  # As the model saw it.
    UNSCALED = 1  # As given, where the model saw the rows rescaled.
    OTHER = 2  # Not clustered.
    FORMULA = 3  # Computed from others, because it tells groups apart.


@dataclass(frozen=True)
class Portrait:
    """The rows of a sample on one rung, with a `Purpose` for each of the sample's columns."""

    sample: RowSample
    purposes: Array
    profile: Profile

    @classmethod
    def of(cls, sample: RowSample, purposes: Array) -> Self:
        return cls(sample, purposes, profile_of(sample))

    @cached_property
    def shares(self) -> Array:
        """Each group's share of the rows, or of their weight."""
        sample = self.sample
        if (sample.own_weights == 1).all():
            return sample.sizes / sample.sizes.sum()
        return np.bincount(sample.labels, sample.weights, len(sample.sizes)) / sample.weights.sum()

    @cached_property
    def descriptions(self) -> tuple[str, ...]:
        if len(self.sample.sizes) == 1:
            return ("",)
        telling = self.ranked(Purpose.DESCRIBING, Purpose.FORMULA)[:_MOST_CONSIDERED]
        part = self.only_columns(telling)
        return tuple(describe_groups(part.sample, part.profile, part.purposes == Purpose.FORMULA))

    def ranked(self, *purposes: Purpose) -> Array:
        """The positions of the columns with these purposes, the most telling first."""
        return self.profile.ranking[np.isin(self.purposes[self.profile.ranking], purposes)]

    def only_columns(self, chosen: Array) -> Self:
        """The same portrait with these columns, in the table's order."""
        if len(chosen := np.unique(chosen)) == len(self.purposes):
            return self
        sample, profile = self.sample.only_columns(chosen), self.profile.only_columns(chosen)
        return type(self)(sample, self.purposes[chosen], profile)

    def frame(self) -> pd.DataFrame:
        """The profile with a line for each variable, or each of its levels."""
        profile = self.profile
        is_share = profile.statistics == "share"
        worded = np.array([bool(column.levels) for column in profile.columns])[profile.owners]
        lines = np.flatnonzero(
            (self.purposes[profile.owners] != Purpose.FORMULA) & (is_share | ~worded)
        ).tolist()
        names = [*self.sample.group_names, "All rows"] if len(self.shares) > 1 else ["All rows"]
        values = profile.typical[-len(names) :, lines].T
        for place, line in enumerate(lines):
            column = profile.column(line)
            if (column.below or column.above) and not is_share[line]:
                values = values.astype(object, copy=False)
                beyond = np.logical_or(*column.censored(values[place].astype(float)))
                values[place, beyond] = list(map(column.show, values[place, beyond]))
        labels = {
            "variable": [profile.column(line).name for line in lines],
            "level": [profile.level(line) if is_share[line] else "" for line in lines],
            "statistic": profile.statistics[lines].tolist(),
        }
        return pd.concat([pd.DataFrame(labels), pd.DataFrame(values, columns=names)], axis=1)


def with_exact_sizes(sample: RowSample, result: Result, delivered: list[int]) -> RowSample:
    """Put the fit's own counts in place of a sample's estimates, if this is the fitted table.

    That is known by the sizes of the `delivered` groups.
    """
    splits = result.decision.evidence.splits if result.decision else ()
    fitted = {split.n_clusters: list(split.sizes) for split in splits}
    if len(delivered) > 1:
        is_fitted_table = fitted.get(len(delivered)) == delivered
    else:
        is_fitted_table = {sum(sizes) for sizes in fitted.values()} == set(delivered)
    known = (fitted if is_fitted_table else {}) | {len(delivered): delivered}
    if sample.is_whole or len(sample.sizes) not in known:
        return sample
    return replace(sample, sizes=np.array(known[len(sample.sizes)]))
