"""A tested partition for each number of groups."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from tandemclust._core.blocks import map_blocks
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates import JUDGES, SOURCES
from tandemclust.auto.candidates.base import Proposal, Source
from tandemclust.auto.choice import Vote, vote
from tandemclust.auto.table import SearchTable
from tandemclust.auto.valley import Valleys
from tandemclust.model.rung import Rung

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Trial:
    """A proposal's predictor, its labels for the table's rows, and the valleys between those."""

    proposal: Proposal
    rung: Rung
    labels: Array
    valleys: Valleys

    @property
    def depth(self) -> float:
        return policy.valley_depth(self.valleys.depths)


@dataclass(frozen=True, eq=False)
class Winner:
    """The trial that won for one number of groups, and its place in the `pool` that voted."""

    trial: Trial
    pool: list[Proposal]
    vote: Vote
    place: int
    reason: str
    stability: Array
    reading: policy.Reading


class Ladder:
    """Fits any rung on demand. A rung does not depend on which others were fitted."""

    def __init__(self, table: SearchTable, effort: float, seed: int) -> None:
        self.table, self.seed = table, seed
        judges = (kind.for_table(table, effort, seed) for kind in JUDGES)
        self.judge = next(filter(None, judges))
        others = (kind.for_table(table, effort, seed) for kind in SOURCES)
        self.sources: list[Source] = [self.judge, *filter(None, others)]
        self._winners: dict[int, Winner | None] = {}

    def rung(self, n_groups: int) -> Winner | None:
        """The winner for this many groups, or None if no candidate could form them."""
        if n_groups not in self._winners:
            log.info("Looking for %d groups", n_groups)
            self._winners[n_groups] = self._choose(n_groups)
        return self._winners[n_groups]

    def climb(self, most: int) -> list[Winner]:
        """The rungs from 2 up, for as long as more groups pay, and to `most` at the highest."""
        most = min(most, max(self.table.n_searched // policy.LEAST_GROUP, 2))
        winners: list[Winner] = []
        top, has_looked_ahead = min(policy.LADDER, most), False
        while len(winners) + 1 < top and (winner := self.rung(len(winners) + 2)):
            winners.append(winner)
            top = min(max(top, self.judge.rungs_needed([each.reading for each in winners])), most)
            if len(winners) + 1 == top < most and not has_looked_ahead:
                top, has_looked_ahead = max(top, self._look_ahead(top + 1, most)), True
        return winners

    def _look_ahead(self, least: int, most: int) -> int:
        """The largest promising number of groups that has valleys, or 0."""
        counts = {count for source in self.sources for count in source.promising(least, most)}
        winners = map(self.rung, sorted(counts, reverse=True))
        return next((w.reading.n_clusters for w in winners if w and w.reading.has_valleys), 0)

    def _choose(self, n_groups: int) -> Winner | None:
        rng = np.random.RandomState([self.seed, n_groups])
        pool = [each for source in self.sources for each in source.propose(n_groups, rng)]
        smallest = np.array([np.bincount(each.labels, minlength=n_groups).min() for each in pool])
        if not smallest.any():
            return None
        least = policy.LEAST_GROUP if smallest.max() >= policy.LEAST_GROUP else 1
        pool = [each for each, size in zip(pool, smallest, strict=True) if size >= least]
        outcome = vote(np.array([each.labels for each in pool]), self.judge)
        place, reason = outcome.elected, "vote"
        trial = self._reviewed(pool[place])
        for other in _rivals(outcome, trial):
            rival = self._reviewed(pool[other])
            if policy.is_clearly_deeper(rival.depth, trial.depth):
                trial, place, reason = rival, other, "valleys"
        for source in self.sources:
            if challenger := source.challenge(trial.labels, trial.valleys, n_groups):
                cleaner = self._tried(challenger)
                # Groups that fit apart do not give way to a cut that has no valleys either.
                if cleaner.depth < policy.VALLEY <= trial.valleys.reach:
                    continue
                pool = [*pool, challenger]
                outcome = vote(np.array([each.labels for each in pool]), self.judge)
                # The same groups with a tidier boundary keep the evidence that they had.
                if trial.depth > cleaner.depth and not outcome.differ(place, len(pool) - 1):
                    cleaner = replace(cleaner, valleys=trial.valleys)
                trial, place, reason = cleaner, len(pool) - 1, "cleaner"
        stability = trial.proposal.stability
        if stability is None:
            stability = outcome.stability(place, trial.proposal.labels)
        reading = policy.Reading(
            n_groups,
            trial.depth,
            trial.valleys.reach,
            float(trial.valleys.depths.max(initial=0)),
            float(stability.min()),
            int(np.bincount(trial.labels, minlength=n_groups).min()),
            float(outcome.fits[place]),
            self.judge.variance_explained(trial.labels),
            trial.proposal.usefulness,
            trial.valleys.column is not None and self.table.tall is None,
        )
        return Winner(trial, pool, outcome, place, reason, stability, reading)

    def _tried(self, proposal: Proposal) -> Trial:
        rung = proposal.build()
        labels = (
            proposal.label_rows()
            if proposal.label_rows
            else map_blocks(rung.labels, self.table.rows)
        )
        sizes = np.bincount(labels, minlength=rung.n_clusters)
        if sizes.min() < 2:
            return Trial(proposal, rung, labels, Valleys(np.zeros((0, 2), int), np.zeros(0)))
        valleys = proposal.valleys(labels)
        # A few rows in a clump are strays, however deep their valley.
        is_stray = sizes < policy.least_real_group(len(labels))
        depths = np.where(
            is_stray[valleys.pairs].any(axis=1), np.minimum(valleys.depths, 0), valleys.depths
        )
        credits = 0.0 if is_stray.any() else valleys.credits
        return Trial(proposal, rung, labels, replace(valleys, depths=depths, credits=credits))

    def _reviewed(self, proposal: Proposal) -> Trial:
        trial = self._tried(proposal)
        for source in self.sources if len(trial.valleys.pairs) else ():
            trial = replace(trial, valleys=source.review(trial.labels, trial.valleys))
        return trial


def _rivals(outcome: Vote, elected: Trial) -> list[int]:
    """The candidates that can win by their valleys, against the vote.

    Hidden groups are found by one start alone, which fits best but is outvoted. And the vote can
    spend a group on scattered rows, which fits well but merges two real ones.
    """
    rivals = {outcome.fittest}
    if elected.depth < policy.VALLEY and policy.is_minor(np.bincount(elected.labels)).any():
        is_even = [not policy.is_minor(np.bincount(own)).any() for own in outcome.labelings]
        if any(is_even):
            rivals.add(int(np.where(is_even, outcome.fits, -np.inf).argmax()))
    return sorted(at for at in rivals if outcome.differ(outcome.elected, at))
