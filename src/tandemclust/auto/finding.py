"""What the search found, and what that is evidence of."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tandemclust.auto.choice import Ranking
from tandemclust.auto.models import Partition
from tandemclust.model.diagnostics import Candidate, Evidence, Split

# One gap of this many standard errors shows that there are groups. The largest gap that the
# whole search finds in one uniform or lognormal population seldom reaches it.
GAP_FOR_GROUPS = 2.5
# Once groups are known to exist, each neighbouring pair needs only this much to count as two.
GAP_FOR_PAIR = 1.5
# Groups that fit no better than fewer do, such as a clump in a tail, need this much.
GAP_WITHOUT_FIT = 4.0
OVERWHELMING_GAP = 6.0


class Gaps(NamedTuple):
    """The least and the greatest gap between neighbouring groups, in standard errors."""

    narrowest: float
    widest: float


@dataclass(frozen=True, eq=False)
class Choice:
    """The winner among the candidates for one number of groups."""

    ranking: Ranking
    index: int
    gaps: Gaps

    @property
    def winner(self) -> Partition:
        return self.ranking.pool[self.index]

    @property
    def n_groups(self) -> int:
        return len(self.winner.sizes)

    @property
    def fit(self) -> float:
        return float(self.ranking.fits[self.index])

    @property
    def outvoted(self) -> bool:
        """Whether the winner owes its place to its gaps, and not to the vote."""
        return bool(self.index != self.ranking.votes.argmax())

    @property
    def decisive(self) -> bool:
        """Whether the groups are so far apart that further routes have nothing to add."""
        if self.gaps.narrowest < OVERWHELMING_GAP:
            return False
        posteriors = self.winner.mixture.posteriors(self.winner.model.scores)
        return bool(posteriors.max(axis=1).mean() > 0.99)


@dataclass(frozen=True)
class Finding:
    """The winner, its `choice` unless it is one group, and the choice for each k examined."""

    winner: Partition
    choice: Choice | None
    examined: list[Choice]
    supported: list[Choice]

    @property
    def groups_exist(self) -> bool:
        return show_groups(self.examined)

    @property
    def n_supported(self) -> int:
        """The most groups that the gaps bear out."""
        return max((choice.n_groups for choice in self.supported), default=1)

    def candidates(self) -> list[Candidate]:
        """The winner, then the others by their votes."""
        if self.choice is None:
            return [Candidate(self.winner.route, self.winner.model.name, 1, 1.0, 1.0)]
        ranking, best = self.choice.ranking, self.choice.index
        order = sorted(range(len(ranking.pool)), key=lambda i: (i != best, -ranking.votes[i]))
        return [
            Candidate(
                ranking.pool[index].route,
                ranking.pool[index].model.name,
                self.choice.n_groups,
                float(ranking.votes[index]),
                float(ranking.agreement[index, best]),
            )
            for index in order
        ]

    def evidence(self, n_rows: int) -> Evidence:
        needed = GAP_FOR_PAIR if self.groups_exist else GAP_FOR_GROUPS
        splits = tuple(_split(choice, choice in self.supported, n_rows) for choice in self.examined)
        if self.choice is not None:
            return Evidence(splits, needed, self.choice in self.supported, None)
        best = max(splits, key=lambda split: split.gap, default=None)
        return Evidence(splits, needed, not self.groups_exist, best)


def show_groups(choices: list[Choice]) -> bool:
    """Whether any one gap is wide enough to show that there is more than one population."""
    return any(choice.gaps.widest >= GAP_FOR_GROUPS for choice in choices)


def _split(choice: Choice, supported: bool, n_rows: int) -> Split:
    ends = np.rint(np.sort(choice.winner.sizes)[::-1].cumsum() * n_rows / len(choice.winner.labels))
    return Split(
        choice.n_groups,
        tuple(np.diff(ends, prepend=0).astype(int).tolist()),
        choice.winner.route,
        choice.fit,
        choice.gaps.narrowest,
        supported,
    )
