"""What the default method tells about its choice, as plain data. None of it predicts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from tandemclust._core.stored import Stored

if TYPE_CHECKING:
    import pandas as pd

Grade = Literal["clear", "borderline", "none"]


@dataclass(frozen=True)
class Candidate(Stored):
    """One partition that was considered.

    `route` says how its start was found and `model` how it was polished. `score` is its mean ARI
    with all the candidates, the well-fitting ones counting more. `agreement` is its ARI with the
    winner.
    """

    route: str
    model: str
    n_clusters: int
    score: float
    agreement: float


@dataclass(frozen=True)
class Split(Stored):
    """The evidence for one rung of the ladder.

    `sizes` count all the rows of the table, by group. `gap` is the depth of the valley between the
    least separated two groups, in standard errors, and `supported` says whether the groups are
    real. `score` is the log-likelihood per row, or in a wide table the share of nearest neighbours
    that the groups keep, beyond chance. `stability` has, for each group, its mean Jaccard overlap
    with its best match in the candidates that fit about as well. `variance_explained` is the share
    of the standardised columns' variance that lies between the groups. A model of format version 1
    has neither.
    """

    n_clusters: int
    sizes: tuple[int, ...]
    route: str
    score: float
    gap: float
    supported: bool
    stability: tuple[float, ...] = ()
    variance_explained: float | None = None


@dataclass(frozen=True)
class Evidence(Stored):
    """Whether the groups are real.

    `splits` has one entry for each rung of the ladder, and `gap_needed` is the one threshold for
    a valley. `supported` is false when the data do not bear out the number of groups that was
    delivered. `rejected` is the best split when the answer is one group.
    """

    splits: tuple[Split, ...]
    gap_needed: float
    supported: bool
    rejected: Split | None

    def ladder(self) -> "pd.DataFrame":
        """A row for each rung, indexed by k. `stability` is that of its least stable group."""
        import pandas as pd

        splits = self.splits
        columns = {
            "k": [split.n_clusters for split in splits],
            "sizes": [split.sizes for split in splits],
            "evidence": [split.gap for split in splits],
            "supported": [split.supported for split in splits],
            "stability": [min(split.stability, default=None) for split in splits],
            "variance_explained": [split.variance_explained for split in splits],
            "start": [split.route for split in splits],
        }
        return pd.DataFrame(columns, columns["k"])


@dataclass(frozen=True)
class Decision(Stored):
    """How many groups there are, how sure that is, and why.

    `suggested_k` is the delivered number if that is above 1, and else the most useful
    segmentation. `rival_k` is the other reading of a borderline grade. `reason` is a code for the
    rule that decided; `headline` says the outcome in a few words and `verdict` in sentences.
    `explanation` says why the first of `candidates` won. `markers` are the columns that tell the
    groups of a wide table apart, the best first.
    """

    grade: Grade
    suggested_k: int
    rival_k: int | None
    reason: str
    headline: str
    verdict: str
    evidence: Evidence
    candidates: tuple[Candidate, ...]
    explanation: str
    markers: tuple[str, ...] = ()
