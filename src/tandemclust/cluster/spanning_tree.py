"""Groups of any shape, from the minimum spanning tree of the rows."""

import numpy as np

from tandemclust._core.blocks import sample_rows
from tandemclust._core.errors import FitError
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.typing import Array, Rows, Seed
from tandemclust.cluster.base import Clusterer
from tandemclust.kernels.tree import genie_hierarchy, spanning_tree
from tandemclust.model.landmarks import choose_landmarks
from tandemclust.model.rung import Rung


class SpanningTreeClustering(Clusterer):
    """Single linkage that keeps the groups' sizes from growing too uneven: the Genie method.

    Groups are merged along the minimum spanning tree, the shortest edge first. While the Gini
    index of their sizes is above a threshold, a smallest group must take part, so that stray rows
    do not end up as groups. Distances are Euclidean, in the units that the columns come in.
    Repeated rows count once. A new row joins the group of its nearest landmark.

    Parameters
    ----------
    n_clusters : int or None, default=None
        The number of groups. None means 2, unless a recipe supplies it.
    gini_threshold : float, default=0.3
        From 0 to 1. Low values favour groups of equal size, and 1 gives single linkage.
    max_rows : int, default=10000
        A larger table is represented by a random sample of this many rows.
    random_state : int, RandomState or None, default=None
        The seed of that sample.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's group. The largest group is 0.
    landmarks_ : Prototypes
        Its `points` are enough of the rows to give each row of the tree its own group.
    landmark_groups_ : ndarray of shape (n_landmarks,)
        The group of each of them.

    See Also
    --------
    AutoTandem : Finds curved groups too, and says whether they are real.
    SpectralReducer : Coordinates in which k-means finds curved groups.

    References
    ----------
    Gagolewski, M., Bartoszuk, M. and Cena, A. (2016). Genie: a new, fast, and outlier-resistant
    hierarchical clustering algorithm. Information Sciences 363, 8-23.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from tandemclust import SpanningTreeClustering
    >>> X, _ = make_circles((200, 100), factor=0.4, noise=0.04, random_state=0)
    >>> model = SpanningTreeClustering(2).fit(X)
    >>> model.predict([[0, 1], [0, 0.4], [0, -1]]).tolist()
    [0, 1, 0]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        gini_threshold: float = 0.3,
        max_rows: int = 10_000,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.gini_threshold = gini_threshold
        self.max_rows = max_rows
        self.random_state = random_state

    def as_rung(self) -> Rung:
        return Rung((), self.landmarks_, self.landmark_groups_, ())

    def _fit(self, rows: Rows, n_groups: int, rng: np.random.RandomState) -> None:
        check_number("gini_threshold", self.gini_threshold, 0, 1)
        size = check_count("max_rows", self.max_rows, least=n_groups)
        # Sorted rows also settle ties between edges the same way in any order of the table.
        sample = np.unique(sample_rows(rows, size, rng), axis=0)
        if len(sample) < n_groups:
            raise FitError(
                f"A sample of {size} rows has only {len(sample)} distinct ones, for {n_groups} "
                "groups. Raise max_rows."
            )
        labels = genie_hierarchy(*spanning_tree(sample), self.gini_threshold).cut(n_groups)
        self.landmarks_, self.landmark_groups_ = choose_landmarks(sample, labels)
        self._label(rows, sample[np.unique(labels, return_index=True)[1]])

    def _assign(self, block: Array) -> Array:
        return self.as_rung().labels(block)

    def _reorder(self, order: Array) -> None:
        self.landmark_groups_ = self.as_rung().renumbered(order).groups
