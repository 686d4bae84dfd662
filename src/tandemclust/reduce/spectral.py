"""Coordinates from the graph of nearest neighbours, in which curved groups become compact."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from tandemclust._core.blocks import sample_rows
from tandemclust._core.errors import InputError
from tandemclust._core.linalg import unit_rows
from tandemclust._core.settings import check_count
from tandemclust._core.typing import Rows, Seed, TableLike
from tandemclust.kernels.graph import neighbour_graph, spectral_coordinates
from tandemclust.kernels.merging import density_links
from tandemclust.model.interpolation import Interpolation
from tandemclust.preprocessing.steps import Steps
from tandemclust.schema.validation import answer_rows, check_rows

_INTERPOLATED_FROM = 5


class SpectralReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The leading eigenvectors of the neighbour graph, with each row scaled to unit length.

    k-means on k of these coordinates is spectral clustering into k groups. Links weaken with their
    length relative to the local spacing, and in sparse places, so that noise does not join two
    groups. Distances are Euclidean, in the units that the columns come in. Repeated rows count
    once. A new row gets a weighted mean of the coordinates of the five nearest fitted rows.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of coordinates. None means `n_clusters`.
    n_clusters : int or None, default=None
        The number of groups that the coordinates should show. None means 2, unless a recipe
        supplies it.
    n_neighbors : int, default=15
        How many nearest rows each row is linked to.
    max_rows : int, default=5000
        A larger table is represented by a random sample of this many rows.
    random_state : int, RandomState or None, default=None
        The seed of that sample.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_components,)
        Those of the random walk on the graph, largest first. Each group that is well apart from
        the rest gives one that is close to 1.
    interpolation_ : Interpolation
        The fitted rows, as `points`, and their coordinates, as `values`.

    See Also
    --------
    AutoTandem : Finds curved groups too, and says whether they are real.
    SpanningTreeClustering : Curved groups without a reduction.

    References
    ----------
    Ng, A. Y., Jordan, M. I. and Weiss, Y. (2001). On spectral clustering: analysis and an
    algorithm. Advances in Neural Information Processing Systems 14.

    Zelnik-Manor, L. and Perona, P. (2004). Self-tuning spectral clustering. Advances in Neural
    Information Processing Systems 17.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> from tandemclust import SpectralReducer
    >>> X, _ = make_circles((200, 100), factor=0.4, noise=0.04, random_state=0)
    >>> SpectralReducer(2).fit(X).transform([[0, 1], [0, 0.4], [0, -1]]).round().tolist()
    [[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        n_clusters: int | None = None,
        n_neighbors: int = 15,
        max_rows: int = 5000,
        random_state: Seed = None,
    ) -> None:
        self.n_components = n_components
        self.n_clusters = n_clusters
        self.n_neighbors = n_neighbors
        self.max_rows = max_rows
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Find the coordinates. `y` is ignored."""
        rows = check_rows(self, X, reset=True)
        asked = "n_clusters" if self.n_components is None else "n_components"
        count = 2 if getattr(self, asked) is None else check_count(asked, getattr(self, asked))
        size = check_count("max_rows", self.max_rows, least=2)
        sample = np.unique(sample_rows(rows, size, check_random_state(self.random_state)), axis=0)
        if len(sample) < max(count, 2):
            raise InputError(
                f"{count} coordinates need at least {max(count, 2)} distinct rows, but there are "
                f"{len(sample)} among the n_samples={min(len(rows), size)} that were fitted."
            )
        graph = neighbour_graph(sample, check_count("n_neighbors", self.n_neighbors))
        self.eigenvalues_, vectors = spectral_coordinates(density_links(graph), count)
        self.interpolation_ = Interpolation(sample, unit_rows(vectors), _INTERPOLATED_FROM)
        return self

    def transform(self, X: TableLike) -> Rows:
        """The coordinates of each row; lazy if X is."""
        check_is_fitted(self)
        return answer_rows(self, self.interpolation_.apply, X, columns=self.get_feature_names_out())

    def as_steps(self) -> Steps:
        """The fitted map as steps that need no scikit-learn, for a recipe's model."""
        return (self.interpolation_,)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)
