"""One recipe: reduce the table, then cluster its coordinates."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import check_random_state

from tandemclust._core.blocks import in_memory, keep_rows, map_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.linalg import mean_and_scale, reciprocal
from tandemclust._core.parts import resolve
from tandemclust._core.settings import check_count
from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows, Seed, TableLike
from tandemclust.cluster.base import check_distinct_rows, count_distinct_rows
from tandemclust.model.outliers import fit_outlier_rule
from tandemclust.preprocessing.filling import count_gaps, fit_imputer, has_values
from tandemclust.schema.validation import column_names
from tandemclust.tandem.choose_k import INDICES, Recipe, Steps, score_counts
from tandemclust.tandem.steps import apply, count_setting, seeded_sample
from tandemclust.tandem.table_model import TableModel

# The number of groups is chosen on at most this many rows, and outliers are modelled on the next.
_CHOICE_ROWS = 20_000
_OUTLIER_ROWS = 100_000


class TandemClustering(TableModel):
    """Fill any gaps, reduce the table and cluster the coordinates, exactly as told.

    Parameters
    ----------
    n_clusters : the number of groups, or "auto" to choose it from 2 to `max_clusters`.
    reducer : a transformer, its name, or None. It is given k if it leaves `n_clusters` at None,
        and an ICS that leaves `n_components` at None is given k - 1.
    clusterer : a clusterer or its name. Its own count of groups is replaced by `n_clusters`.
    index : what "auto" maximises: "calinski-harabasz", "silhouette" or "bic".
    standardize : whether to give each column mean 0 and variance 1 before the reducer.
    random_state : the seed, also for each step that has none of its own.

    Attributes
    ----------
    labels_, n_clusters_ : the groups, numbered from 0 by decreasing size.
    outliers_ : the rows that fit no group; at most about 1 in 1,000 rows of Gaussian groups.
    reducer_, clusterer_ : the fitted steps.
    index_scores_ : the index for each number of groups tried; empty if the number was given.
    notes_ : sentences on what was filled, left out or failed.
    """

    mean_: Array | None
    scale_: Array | None

    def __init__(
        self,
        n_clusters: int | str = 2,
        reducer: Any = None,
        clusterer: Any = "kmeans",
        *,
        index: str = "calinski-harabasz",
        max_clusters: int = 10,
        standardize: bool = False,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.reducer = reducer
        self.clusterer = clusterer
        self.index = index
        self.max_clusters = max_clusters
        self.standardize = standardize
        self.random_state = random_state

    def fit(self, X: TableLike, y: Any = None) -> Self:
        """Fit the recipe. `y` goes to the reducer, for one that needs labels."""
        if self.index not in INDICES:
            raise InputError(f"index must be one of {', '.join(INDICES)}, not {self.index!r}.")
        rows = self._check_fit(X)
        with one_blas_thread(rows):
            self._fit(rows, None if y is None else np.asarray(y))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the coordinates."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        if self.reducer_ is None:
            return names
        if hasattr(self.reducer_, "get_feature_names_out"):
            return np.asarray(self.reducer_.get_feature_names_out(names), dtype=object)
        return np.array([f"component{j + 1}" for j in range(self.n_components_)], dtype=object)

    def _fit(self, rows: Rows, y: Array | None) -> None:
        rng = check_random_state(self.random_state)
        seed = int(rng.randint(2**31))
        self.imputer_ = fit_imputer(rows, rng, column_names(self))
        gaps = count_gaps(rows)
        self.notes_, filled = gaps.sentences(), rows
        if gaps.empty_rows:
            # They would all sit at the mean, and could pass for a group.
            filled = keep_rows(has_values, rows)
            y = None if y is None else y[in_memory(map_blocks(has_values, rows))]
        if gaps.cells:
            filled = map_blocks(self.imputer_.fill, filled)
        self.mean_, self.scale_ = mean_and_scale(filled) if self.standardize else (None, None)
        prepared = map_blocks(self._scaled, filled) if self.standardize else filled

        names = getattr(self, "feature_names_in_", None)
        steps = self._fit_steps(Recipe(self.reducer, self.clusterer, names, seed), prepared, y)
        self.reducer_, self.clusterer_ = steps.reducer, steps.clusterer
        self.grouping_, self.n_components_ = steps.grouping, steps.scores.shape[1]
        self.n_clusters_ = len(steps.grouping.order)
        for step in (self.reducer_, self.clusterer_):
            self.notes_ += [note for note in getattr(step, "notes_", []) if note not in self.notes_]

        labels = map_blocks(self.grouping_.labels, steps.scores)
        self.labels_ = labels if len(filled) == len(rows) else map_blocks(self._labels, rows)
        sample = seeded_sample(filled, _OUTLIER_ROWS, seed)
        labels = labels if sample is filled else map_blocks(self._labels, sample)
        self.outlier_rule_ = fit_outlier_rule(sample, labels, rng)
        self.outliers_ = map_blocks(self._is_outlier, rows)

    def _fit_steps(self, recipe: Recipe, X: Rows, y: Array | None) -> Steps:
        self.index_scores_: dict[int, float] = {}
        counted = count_setting(resolve("clusterer", self.clusterer)) is not None
        if self.n_clusters != "auto":
            n_groups = check_count('n_clusters, if not "auto",', self.n_clusters)
            check_distinct_rows(X, n_groups)
            return recipe.fit(X, y, n_groups)
        check_distinct_rows(X, 2)
        if not counted:
            return recipe.fit(X, y, 2)
        if len(X) < 3:
            raise InputError("Choosing the number of groups needs at least 3 rows.")
        sample = seeded_sample(X, _CHOICE_ROWS, recipe.seed)
        known = None if y is None else seeded_sample(y, _CHOICE_ROWS, recipe.seed)
        most = min(check_count("max_clusters", self.max_clusters, least=2), len(sample) - 1)
        most = max(count_distinct_rows(sample, most), 2)
        fits, self.index_scores_, failures = score_counts(recipe, sample, known, most, self.index)
        self.notes_ += failures
        n_groups = max(self.index_scores_, key=self.index_scores_.__getitem__)
        return fits[n_groups] if sample is X else recipe.fit(X, y, n_groups)

    def _scaled(self, block: Array) -> Array:
        if self.mean_ is None or self.scale_ is None:
            return block
        return (block - self.mean_) * reciprocal(self.scale_)

    def _coordinates(self, block: Array) -> Array:
        prepared = self._scaled(self.imputer_.fill(block))
        return prepared if self.reducer_ is None else apply(self.reducer_, "transform", prepared)

    def _labels(self, block: Array) -> Array:
        return self.grouping_.labels(self._coordinates(block))

    def _probabilities(self, block: Array) -> Array:
        return self.grouping_.probabilities(self._coordinates(block))

    def _is_outlier(self, block: Array) -> Array:
        flags = self.outlier_rule_.flag(block)
        if getattr(self.clusterer_, "sets_rows_aside", False):
            flags |= apply(self.clusterer_, "predict_outliers", self._coordinates(block))
        return flags
