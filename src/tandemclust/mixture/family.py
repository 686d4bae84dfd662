"""What the EM loop asks of a family of components."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from tandemclust._core.errors import FitError
from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.density import Parameters

P = TypeVar("P", bound=Parameters)
# Sufficient statistics: arrays whose first axis is the start, and that add up over row blocks.
Sums = tuple[Array, ...]
LEAST_COUNT = 1e-3


class ComponentFamily(Protocol[P]):
    """A kind of mixture. Every array has the starts along its first axis."""

    def encoder(self, X: Rows) -> Callable[[Array], Any]:
        """A function from a block of X to features, whose sums are about their `centre`."""

    def log_joint(self, mixtures: P, features: Any) -> tuple[Array, Any]:
        """log(weight * density), (B, k, n), and whatever `sums` can reuse of the work."""

    def sums(self, features: Any, memberships: Array, mixtures: P | None, work: Any) -> Sums:
        """The statistics of weighted responsibilities; `mixtures` gave them, unless it is None."""

    def m_step(self, sums: Sums, totals: Array, centre: Array, previous: P | None) -> P:
        """The mixtures that fit best. `totals` is the weight of all rows. May raise `Collapse`."""


class Collapse(FitError):
    """The starts marked in `failed` cannot go on."""

    def __init__(self, reason: str, failed: Array) -> None:
        super().__init__(reason)
        self.failed = failed


def check_counts(counts: Array) -> None:
    """Stop the starts that have an empty component."""
    if not counts.min() > LEAST_COUNT:
        raise Collapse("a component lost all its rows", ~(counts.min(axis=1) > LEAST_COUNT))
