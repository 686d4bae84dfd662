"""The default method, which chooses the route and the number of groups itself."""

import logging
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import check_random_state

from tandemclust._core.blocks import map_blocks, sample_rows
from tandemclust._core.settings import check_count, check_number
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust.auto import wording
from tandemclust.auto.coordinates import coordinate_weights
from tandemclust.auto.incomplete import draw_gaps, far_distance, fit_observed_cells
from tandemclust.auto.models import Partition, on_axes
from tandemclust.auto.search import search
from tandemclust.cluster.base import check_distinct_rows, group_sizes, order_by_size
from tandemclust.mixture.density import normalise
from tandemclust.mixture.em import refine
from tandemclust.model.outliers import fit_outlier_rule
from tandemclust.preprocessing.filling import count_gaps, fit_imputer, has_values
from tandemclust.schema.validation import column_names
from tandemclust.tandem.table_model import TableModel

log = logging.getLogger(__name__)

_SAMPLE_ROWS = 20_000


class AutoTandem(TableModel):
    """Find the groups in a table by several routes, and choose among them without labels.

    Parameters
    ----------
    n_clusters : the number of groups, or "auto" to take it from the evidence; it can then be 1.
    max_clusters : the most groups that "auto" considers.
    effort : multiplies the number of starts in the search for hidden groups.
    random_state : the seed.

    Attributes
    ----------
    labels_, n_clusters_ : the groups, numbered from 0 by decreasing size.
    outliers_ : the rows that fit no group; about 1 in 1,000 rows of Gaussian groups.
    verdict_ : how many groups there are and whether they are real, in plain sentences.
    evidence_ : the figures behind the verdict, as `Evidence`.
    candidates_ : the partitions that were compared, as `Candidate`s, the winner first.
    explanation_ : why the winner won.
    notes_ : sentences on what was filled, left out or logged.
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int = 10,
        effort: float = 1.0,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.effort = effort
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Search on at most 20,000 rows, then finish the estimate and label all of them."""
        rows = self._check_fit(X)
        given = None
        if self.n_clusters != "auto":
            given = check_count('n_clusters, if not "auto",', self.n_clusters)
            check_distinct_rows(rows, given)
        most = check_count("max_clusters", self.max_clusters, least=2)
        check_number("effort", self.effort, 0.01, 1e4)
        with one_blas_thread(rows):
            self._fit(rows, given, most, check_random_state(self.random_state))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the coordinates: axis1, axis2, ..."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array([f"axis{j + 1}" for j in range(self.weights_.shape[1])], dtype=object)

    def _fit(self, rows: Rows, given: int | None, most: int, rng: np.random.RandomState) -> None:
        names, sample = column_names(self), sample_rows(rows, _SAMPLE_ROWS, rng)
        self.imputer_ = fit_imputer(sample, rng, names)
        sample = draw_gaps(sample[has_values(sample)], self.imputer_, rng)
        prepared, finding = search(sample, given, most, self.effort, rng)
        self.n_clusters_, self.columns_ = len(finding.winner.sizes), prepared.columns
        self.evidence_, self.candidates_ = finding.evidence(len(rows)), finding.candidates()
        self.verdict_ = wording.verdict(self.evidence_, self.n_clusters_, given is not None, most)
        self.explanation_ = wording.explanation(finding)
        sizes = self._adopt(finding.winner, rows, sample, rng)
        self.notes_ = count_gaps(rows).sentences()
        self.notes_ += wording.column_notes(names, prepared, self.logs_)
        self.notes_ += wording.empty_group_notes(sizes)

    def _adopt(
        self, winner: Partition, rows: Rows, sample: Array, rng: np.random.RandomState
    ) -> Array:
        """Make the winner the fitted model, apply it to all the rows, and count each group's."""
        log.info("Assigning %s rows", f"{len(rows):,}")
        model = winner.model
        self.logs_, self.location_ = model.view.logs, model.view.whitening.location
        self.axes_, self.mixture_ = model.axes, winner.mixture
        self.weights_ = coordinate_weights(winner)
        if len(rows) > _SAMPLE_ROWS and model.family is not None:
            self.mixture_ = refine(map_blocks(self._scores, rows), winner.mixture, model.family)
        self.observed_cells_ = fit_observed_cells(winner)
        sizes = group_sizes(self._labels, rows, self.n_clusters_)
        order = order_by_size(sizes, self.mixture_.means)
        self.mixture_ = self.mixture_.reordered(order)
        if self.observed_cells_ is not None:
            self.observed_cells_ = self.observed_cells_.reordered(order)
        self.outlier_rule_ = fit_outlier_rule(self._read(sample), self._labels(sample), rng)
        self.labels_ = map_blocks(self._labels, rows)
        self.outliers_ = map_blocks(self._is_outlier, rows)
        return sizes

    def _read(self, block: Array) -> Array:
        every = len(self.columns_) == block.shape[1]
        return self.logs_.apply(block if every else block[:, self.columns_])

    def _centred(self, block: Array) -> Array:
        return self._read(self.imputer_.fill(block)) - self.location_

    def _scores(self, block: Array) -> Array:
        return on_axes(self._centred(block), self.axes_)

    def _coordinates(self, block: Array) -> Array:
        return self._centred(block) @ self.weights_

    def _labels(self, block: Array) -> Array:
        return self._probabilities(block).argmax(axis=1)

    def _probabilities(self, block: Array) -> Array:
        distances = self.mixture_.squared_distances(self._scores(block)).T
        posteriors = normalise(self.mixture_.column_log_joint(distances))[0].T
        if self.observed_cells_ is None:
            return posteriors
        odd = distances.min(axis=0) > far_distance(self.mixture_.means.shape[1])
        if (gaps := np.isnan(block)).any():
            odd |= gaps.any(axis=1)
        if (rows := np.flatnonzero(odd)).size:
            centred = self._read(block[rows]) - self.location_
            centred = self.observed_cells_.without_wild_cells(centred)
            partial = np.isnan(centred).any(axis=1)
            posteriors[rows[partial]] = self.observed_cells_.posteriors(centred[partial])
        return posteriors

    def _is_outlier(self, block: Array) -> Array:
        return self.outlier_rule_.flag(self._read(block))
