"""What `AutoTandem` tells about its choice, as plain data."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Candidate:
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
class Split:
    """The evidence for one number of groups.

    `gap` is the dip in density between the least separated two groups, in standard errors and
    measured on rows that did not choose the direction. `supported` says whether it is enough.
    `score` is the log-likelihood per row. Where a sample was searched, `sizes` are scaled up.
    """

    n_clusters: int
    sizes: tuple[int, ...]
    route: str
    score: float
    gap: float
    supported: bool


@dataclass(frozen=True)
class Evidence:
    """Whether the groups are real.

    `splits` has one entry for each number of groups above 1 that was examined, and `gap_needed`
    is the bar that each had to pass. `supported` is false when the number of groups was given
    and the data do not bear it out. `rejected` is the best split when the answer is one group.
    """

    splits: tuple[Split, ...]
    gap_needed: float
    supported: bool
    rejected: Split | None
