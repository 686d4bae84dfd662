"""Propose many groups at once, where adding them one at a time would show nothing on the way.

Half of a row or a grid of groups looks like one flat population, with no gap at its own scale.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import entr

from tandemclust._core.blocks import sample_rows
from tandemclust._core.typing import Array
from tandemclust.auto.models import Partition
from tandemclust.auto.view import View
from tandemclust.kernels.pursuit_directions import LEAST_GROUP_ROWS
from tandemclust.kernels.starts import PAIRWISE_ROWS, nearest_centres, ward_centres

_JUDGED_ROWS = 2000
_TREE_ROWS_A_GROUP = 30
# In log-likelihood a row. Groups 4 standard deviations apart gain 0.14 on a flat population.
_LEAST_GAIN = 0.1


class Leaps:
    """Cuts of Ward's trees that explain the rows better than any partition seen so far."""

    def __init__(self, most: int, rng: np.random.RandomState) -> None:
        self.most, self.rng = min(most, PAIRWISE_ROWS // LEAST_GROUP_ROWS), rng
        self._bar, self._seen = -np.inf, list[View]()

    def beyond(self, partition: Partition, least: int) -> Array | None:
        """Labels for at least `least` groups, if there is a case for leaving the partition."""
        view = partition.model.view
        counts = range(least, self.most + 1)
        if not counts:
            return None
        rows = view.whitened if view.tall else view.whitened[:, : view.n_leading(self.most)]
        judged = sample_rows(np.arange(len(rows)), _JUDGED_ROWS, self.rng)
        merit_of = _judge(rows[judged])
        self._bar = max(self._bar, merit_of(partition.labels[judged]))
        size = min(_TREE_ROWS_A_GROUP * self.most, PAIRWISE_ROWS)
        cuts = []
        for space in self._spaces(view, rows, partition.labels):
            some = space[judged]
            for centres in ward_centres(sample_rows(space, size, self.rng), counts):
                cuts.append((merit_of(nearest_centres(some, centres)), space, centres))
        merit, space, centres = max(cuts, key=lambda cut: cut[0])
        if merit < self._bar + _LEAST_GAIN or len(centres) not in counts:
            return None
        self._bar = merit
        return nearest_centres(space, centres)

    def _spaces(self, view: View, rows: Array, labels: Array) -> Iterator[Array]:
        """The directions that the labels part, which shed noise; once a view, all directions."""
        if labels.any():
            _, spread, axes = np.linalg.svd(_weighted_means(rows, labels)[0], full_matrices=False)
            yield rows @ (axes.T * spread**2)
        if not any(view is other for other in self._seen):
            self._seen.append(view)
            yield rows
            yield view.components


def _judge(rows: Array) -> Callable[[Array], float]:
    """From labels to their log-likelihood a row with one covariance, less BIC's penalty."""
    n_rows, n_columns = rows.shape
    total = rows.T @ rows / n_rows

    def merit(labels: Array) -> float:
        means, shares = _weighted_means(rows, labels)
        within = total - means.T @ means + 1e-9 * np.eye(n_columns)
        penalty = len(shares) * (n_columns + 1) * np.log(n_rows) / n_rows
        return float(-(np.linalg.slogdet(within)[1] + penalty) / 2 - entr(shares).sum())

    return merit


def _weighted_means(rows: Array, labels: Array) -> tuple[Array, Array]:
    """M with M'M the covariance between the groups, and each group's share of the rows."""
    members = labels == np.unique(labels)[:, None]
    shares = members.mean(axis=1)
    return members @ rows / (len(rows) * np.sqrt(shares))[:, None], shares
