"""The one choice among the candidates for a number of groups, made without labels."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.auto import policy

if TYPE_CHECKING:
    from tandemclust.auto.candidates.base import Judge


@dataclass(frozen=True)
class Vote:
    """For each candidate: its fit, the error of that, its ARI with every other, and its votes."""

    labelings: Array
    fits: Array
    errors: Array
    agreement: Array
    votes: Array

    @property
    def elected(self) -> int:
        return int(self.votes.round(9).argmax())

    @property
    def fittest(self) -> int:
        return int(self.fits.round(9).argmax())

    def differ(self, first: int, second: int) -> bool:
        """Whether two candidates are far apart in all, or in any one group."""
        if self.agreement[first, second] < policy.SAME_START:
            return True
        return overlaps(self.labelings[first], self.labelings[[second]]).min() < policy.STEADY

    def stability(self, winner: int, labels: Array) -> Array:
        """Each group's mean overlap with its best match, in candidates that fit about as well."""
        is_rival = self.fits >= self.fits[winner] - 2 * np.maximum(self.errors, self.errors[winner])
        is_rival[winner] = True
        return overlaps(labels, self.labelings[is_rival])


def vote(labelings: Array, judge: "Judge") -> Vote:
    """Let the candidates vote for each other by agreement, the meritorious ones more strongly.

    The best likelihood alone often belongs to a partition that models a tail or a curve, and a
    plain vote to the answer that the simplest starts share.
    """
    agreement = agreements(labelings)
    distinct, places = _distinct(agreement, 1 - 1e-6)
    scores, fits, errors = (each[places] for each in judge.merits(labelings[distinct]))
    ranks = (scores[:, None] > scores).sum(axis=1) + (scores[:, None] == scores).sum(axis=1) / 2
    weights = (ranks / ranks.max()) ** policy.VOTE_POWER
    return Vote(labelings, fits, errors, agreement, agreement @ weights / weights.sum())


def overlaps(labels: Array, others: Array) -> Array:
    """Each group's mean Jaccard overlap with its best match in each of the other labelings."""
    own, rivals = _members(labels[None])[0], _members(others)
    shared = rivals @ own.T
    either = rivals.sum(axis=2, keepdims=True) + own.sum(axis=1) - shared
    return (shared / np.maximum(either, 1)).max(axis=1).mean(axis=0, dtype=np.float64)


def distinct_labelings(labelings: Array, alike: float) -> tuple[Array, Array]:
    """One of each set of labelings that are alike, and each labeling's place among those.

    Two are alike if every group, however small, shares this much of its rows with one of the
    other's, and that as much with it.
    """
    shared = _shared_rows(labelings)
    larger = np.maximum(shared.sum(axis=3, keepdims=True), shared.sum(axis=1, keepdims=True))
    distinct, places = _distinct((shared / np.maximum(larger, 1)).max(axis=3).min(axis=1), alike)
    return labelings[distinct], places


def agreements(labelings: Array) -> Array:
    """The adjusted Rand index of every two labelings, from one matrix product."""
    shared, n_rows = _shared_rows(labelings), labelings.shape[1]
    together = (shared * (shared - 1)).sum(axis=(1, 3))
    own = together.diagonal()
    expected = np.outer(own, own) / (n_rows * (n_rows - 1))
    return (together - expected + 1e-9) / ((own[:, None] + own) / 2 - expected + 1e-9)


def _shared_rows(labelings: Array) -> Array:
    """At [a, g, b, h], the rows in both group g of labeling a and group h of labeling b."""
    members = _members(labelings)
    flat = members.reshape(-1, members.shape[2])
    return (flat @ flat.T).astype(np.float64).reshape(*members.shape[:2], *members.shape[:2])


def _distinct(agreement: Array, alike: float) -> tuple[Array, Array]:
    return np.unique((agreement >= alike).argmax(axis=1), return_inverse=True)


def _members(labelings: Array) -> Array:
    return (labelings[:, None] == np.arange(labelings.max() + 1)[:, None]).astype(np.float32)
