"""What a source of candidates offers to the search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tandemclust._core.notes import Note
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.table import SearchTable
from tandemclust.auto.valley import Valleys
from tandemclust.model.rung import Rung
from tandemclust.preprocessing.steps import Steps


@dataclass(frozen=True, eq=False)
class Proposal:
    """A partition of the searched rows: how it was started, and the model that finished it.

    `build` makes its predictor, and `valleys` tests that predictor's labels for all of the table's
    `rows`. `columns` are the positions of the prepared columns that it uses, and `markers` finds
    those that tell its groups apart. The outlier rule sees the rows after `outlier_steps`.
    `stability` and `usefulness` replace the search's measures, for a source that those do not suit.
    `label_rows` is a quicker way than the predictor to its labels for the table's `rows`.
    """

    start: str
    model: str
    labels: Array
    build: Callable[[], Rung]
    valleys: Callable[[Array], Valleys]
    columns: Array
    markers: Callable[[Array], tuple[int, ...]] = lambda labels: ()
    notes: tuple[Note, ...] = ()
    outlier_steps: Steps = ()
    stability: Array | None = None
    usefulness: float | None = None
    label_rows: Callable[[], Array] | None = None


class Source:
    """Candidates of one kind for one table.

    What it answers for k groups may depend on the table, the seed and k, but not on which other
    numbers it was asked for: a rung of the ladder is the partition that `n_clusters=k` gives.
    """

    @classmethod
    def for_table(cls, table: SearchTable, effort: float, seed: int) -> Self | None:
        """The source, or None if it does not suit the table."""
        raise NotImplementedError

    def propose(self, n_groups: int, rng: np.random.RandomState) -> list[Proposal]:
        """Candidates for the vote."""
        return []

    def challenge(self, labels: Array, valleys: Valleys, n_groups: int) -> Proposal | None:
        """A partition that is clearly cleaner than the vote's winner, which has these labels."""
        return None

    def review(self, labels: Array, valleys: Valleys) -> Valleys:
        """The valleys of the vote's winner, in the light of what this source knows."""
        return valleys

    def promising(self, least: int, most: int) -> list[int]:
        """Numbers of groups in this range, beyond the ladder, that are worth a trial."""
        return []


class Merits(NamedTuple):
    """For each labeling: what ranks it, its log-likelihood a row, and the error of its lag."""

    scores: Array
    fits: Array
    errors: Array


class Judge(Source):
    """The source that a table is built on, which also judges the candidates of all sources."""

    rungs_needed = staticmethod(policy.rungs_needed)
    decide = staticmethod(policy.decide)

    def merits(self, labelings: Array) -> Merits:
        raise NotImplementedError

    def variance_explained(self, labels: Array) -> float:
        """The share of the variance that lies between the groups of the table's rows."""
        raise NotImplementedError

    def one_group(self) -> Proposal:
        """All the rows together, with a picture of them."""
        raise NotImplementedError
