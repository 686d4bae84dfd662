"""Partitions of a wide table's components, and the choice among them.

Likelihood and explained variance cannot be compared between views. How well a partition keeps
each row with its nearest neighbours can.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, ward
from scipy.linalg import qr

from tandemclust._core.linalg import reciprocal, unit_rows
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.wide_views import WideView
from tandemclust.auto.replicates import copies
from tandemclust.kernels.graph import neighbour_graph, spectral_coordinates
from tandemclust.kernels.groups import count_groups, group_centres
from tandemclust.kernels.starts import nearest_centres

_FEWEST_COMPONENTS = 6


class Embedding:
    """The first rows in a view's first components, with the tree and the graph that every k shares.

    Each component is divided by the root of its spread, so that no strong factor rules. If
    `spherical`, it is divided by its spread and the rows are put at unit length, which shows
    groups that differ in faint components, such as faces under changing light.
    """

    def __init__(self, view: WideView, n_components: int, spherical: bool, n_rows: int) -> None:
        self.view, self.spherical = view, spherical
        scores = view.scores[:, :n_components]
        self.scale = reciprocal(scores.std(axis=0)) ** (1 if spherical else 0.5)
        self.every_point = unit_rows(scores * self.scale) if spherical else scores * self.scale
        self.points = self.every_point[:n_rows]
        self.graph = neighbour_graph(self.points)
        # The nearest neighbours count most, so a group may be smaller than their number.
        weights = 1 / np.arange(1, self.graph.neighbours.shape[1] + 1)
        self.weights = weights / weights.sum()
        self.tree = ward(self.points)
        self._first_copies = copies(self.points.round(5))[0]
        self._spectra: dict[int, Array] = {}

    def partitions(self, n_groups: int) -> dict[str, Array]:
        """Ward's partition finished by k-means, and the spectral one, where they exist."""
        if n_groups > len(self.points):
            return {}
        count = max(_capacity(n_groups), 2 * _FEWEST_COMPONENTS)
        if count not in self._spectra:
            self._spectra[count] = spectral_coordinates(self.graph.links(self.weights), count)[1]
        spectrum = self._spectra[count][:, :n_groups]
        spectral = _lloyd(unit_rows(spectrum), _pivoted_start(spectrum))
        found = {
            "k-means": _lloyd(self.points, fcluster(self.tree, n_groups, "maxclust") - 1),
            "a cut of the neighbour graph": spectral[self._first_copies],
        }
        return {
            method: labels for method, labels in found.items() if count_groups(labels) == n_groups
        }

    def cohesion(self, labels: Array) -> tuple[float, float]:
        """The purity and the modularity of a partition."""
        sizes = np.bincount(labels)
        kept = (labels[self.graph.neighbours] == labels[:, None]) @ self.weights
        # A small group cannot hold all the neighbours of its rows.
        room = self.weights.cumsum()[
            np.minimum(np.maximum(sizes, policy.LEAST_GROUP) - 2, len(self.weights) - 1)
        ]
        kept, shares = np.bincount(labels, kept) / (sizes * room), sizes / len(labels)
        return float(np.mean((kept - shares) / (1 - shares))), float(shares @ (kept - shares))


@dataclass(frozen=True, eq=False)
class Cut:
    """A partition, and how far beyond chance its groups keep their rows' neighbours.

    `purity` counts each group alike, which tells against a group of strays. `modularity` is
    Newman's, which tells against splitting off one small clump. `merit` adds to it the mean
    purity in both embeddings of the view, since a cut that is clean in just one is often chance.
    """

    embedding: Embedding
    method: str
    labels: Array
    purity: float
    modularity: float
    merit: float

    @property
    def centres(self) -> Array:
        return group_centres(self.embedding.points, self.labels)


def cuts_of(embeddings: list[Embedding], n_groups: int) -> Iterator[Cut]:
    """The partitions of each embedding of one view."""
    for at, embedding in enumerate(embeddings):
        for method, labels in embedding.partitions(n_groups).items():
            purities, modularities = zip(
                *(each.cohesion(labels) for each in embeddings), strict=True
            )
            merit = sum(purities) / len(purities) + policy.BALANCE * modularities[at]
            yield Cut(embedding, method, labels, purities[at], modularities[at], merit)


def dimensions(view: WideView, n_groups: int, spherical: bool) -> int:
    """How many components to use. Whitening lifts the noise in the last, so it takes half."""
    wanted = max(view.rank // 2 if spherical else view.rank, _capacity(n_groups))
    return min(wanted, view.scores.shape[1])


def _capacity(n_groups: int) -> int:
    """At least `n_groups`, in steps so that many k share an embedding."""
    return _FEWEST_COMPONENTS << int((n_groups - 1) // _FEWEST_COMPONENTS).bit_length()


def _pivoted_start(spectrum: Array) -> Array:
    """Groups around the most nearly orthogonal rows (Damle, Minden and Ying 2019)."""
    pivots = qr(spectrum.T, pivoting=True, mode="r", check_finite=False)[1][: spectrum.shape[1]]
    left, _, right = np.linalg.svd(spectrum[pivots].T)
    return np.abs(spectrum @ (left @ right)).argmax(axis=1)


def _lloyd(points: Array, labels: Array) -> Array:
    """A few steps of k-means, which stop short of emptying a group."""
    for _ in range(15):
        centres = group_centres(points, labels)
        nearest = nearest_centres(points, centres)
        if (nearest == labels).all() or not np.bincount(nearest, minlength=len(centres)).all():
            break
        labels = nearest
    return labels.astype(np.intp)
