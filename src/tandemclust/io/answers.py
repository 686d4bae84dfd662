"""What a model says of each row: the columns that it adds to labels.csv."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from tandemclust._core.blocks import map_blocks
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.io.table import Table
from tandemclust.model.result import Result


class RowAnswers(NamedTuple):
    """The `groups` of a table's rows with what belongs to them, and the rows' `coordinates`."""

    groups: pd.DataFrame
    coordinates: pd.DataFrame


@dataclass(frozen=True)
class Labeller:
    """RowAnswers from the rung with `n_clusters` groups, or from the delivered one.

    The model's `group_names` go with the partition that has as many groups.
    """

    result: Result
    n_clusters: int | None = None

    @property
    def n_segments(self) -> int | None:
        """The size of the segmentation that stands in where no groups were found."""
        decision = self.result.decision
        if decision is None or self.n_clusters is not None:
            return None
        if decision.grade != "none" and self.result.model.n_clusters > 1:
            return None
        count = decision.suggested_k
        return count if count > 1 and count in self.result.model.rungs else None

    @property
    def described(self) -> str:
        """The column that divides the rows: "segment" if there is one group, or else "cluster"."""
        return "segment" if self.n_segments and self.result.model.n_clusters == 1 else "cluster"

    @property
    def n_described(self) -> int:
        """How many values that column takes."""
        return self.n_segments or self.result.model.rung(self.n_clusters).n_clusters

    @property
    def names(self) -> tuple[str, ...]:
        """Their names, if they have any."""
        names = self.result.model.group_names
        return names if len(names) == self.n_described else ()

    def __call__(self, table: Table) -> RowAnswers:
        axes = self.result.axis_names(self.n_clusters)
        values, index = table.dataset.values, table.measurements.index
        found = map_blocks(self._of_block, values) if len(values) else np.empty((0, 4 + len(axes)))
        groups: dict[str, Any] = {
            "cluster": found[:, 0].astype(int),
            "confidence": found[:, 1],
            "outlier": found[:, 2].astype(bool),
        }
        if self.n_segments:
            groups["segment"] = found[:, 3].astype(int)
        if self.names:
            names = np.array(self.names, dtype=object)
            groups[f"{self.described}_name"] = names[groups[self.described]]
        return RowAnswers(pd.DataFrame(groups, index), pd.DataFrame(found[:, 4:], index, axes))

    def _of_block(self, block: Array) -> Array:
        model = self.result.model
        rows, rung = model.prepared(block), model.rung(self.n_clusters)
        probabilities = rung.probabilities(rows)
        labels = probabilities.argmax(axis=1)
        segments = model.rung(self.n_segments).labels(rows) if self.n_segments else labels
        flags = model.outlier_rule.flag(rows)
        return np.column_stack(
            [labels, probabilities.max(axis=1), flags, segments, rung.coordinates(rows)]
        )


def answers_of_clusterer(clusterer: Any, table: Table) -> RowAnswers:
    """Those of a single part that was saved from Python, such as a `KMeansClustering`."""
    X, index = table.measurements, table.measurements.index
    if not hasattr(clusterer, "feature_names_in_"):
        X = X.to_numpy()
        if X.shape[1] != clusterer.n_features_in_:
            raise InputError(
                f"The model was fitted on {clusterer.n_features_in_} unnamed columns, "
                f"but the table has {X.shape[1]} of measurements."
            )
    groups = pd.DataFrame({"cluster": np.asarray(clusterer.predict(X))}, index)
    if hasattr(clusterer, "predict_proba"):
        groups["confidence"] = np.asarray(clusterer.predict_proba(X)).max(axis=1)
    if hasattr(clusterer, "predict_outliers"):
        groups["outlier"] = np.asarray(clusterer.predict_outliers(X), dtype=bool)
    if not hasattr(clusterer, "transform"):
        return RowAnswers(groups, groups[[]])
    axes = clusterer.get_feature_names_out()
    return RowAnswers(groups, pd.DataFrame(np.asarray(clusterer.transform(X)), index, axes))
