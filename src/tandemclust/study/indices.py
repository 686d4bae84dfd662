"""The indices by which a study can score a partition."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import entr

from tandemclust import metrics
from tandemclust._core.typing import Array
from tandemclust.metrics.agreement import adjusted_rand_of_labels
from tandemclust.study.fitting import Fitter, Partition
from tandemclust.study.methods import Method
from tandemclust.study.sources import Sample

_RESAMPLED_SHARE = 0.8
_Measure = Callable[[Array, Array], float]


@dataclass
class MethodRun:
    """One method's partition of one sample."""

    method: Method
    sample: Sample
    seed: int
    partition: Partition

    @cached_property
    def resampled(self) -> tuple[Array, Array]:
        """The labels of some of the rows, and those from a fit to them alone with the same k."""
        labels = self.partition.labels
        order = np.random.default_rng(self.seed).permutation(len(labels))
        rows = np.sort(order[: round(_RESAMPLED_SHARE * len(labels))])
        method = replace(self.method, n_clusters=len(self.partition.sizes))
        return labels[rows], Fitter(self.sample.take(rows), self.seed).fit(method).labels


def reordered_truth(truth: Array) -> Array:
    """The labels as if the groups' blocks of rows had the sizes of the next group along.

    Groups of 500, 300 and 200 rows, sorted, get labels in blocks of 300, 200 and 500. The ARIs in
    the tables of Trybulska (2022) appear to be scored against these.
    """
    sizes = np.unique(truth, return_counts=True)[1]
    labels = np.empty_like(truth)
    labels[np.argsort(truth, kind="stable")] = np.repeat(np.arange(len(sizes)), np.roll(sizes, -1))
    return labels


def _against_truth(measure: _Measure, run: MethodRun) -> float | None:
    truth = run.sample.truth
    if truth is None:
        return None
    return measure(truth[truth >= 0], run.partition.labels[truth >= 0])


def _reordered_ari(truth: Array, labels: Array) -> float:
    return adjusted_rand_of_labels(reordered_truth(truth), labels)


def _against_refit(measure: _Measure, run: MethodRun) -> float | None:
    return measure(*run.resampled) if len(run.partition.sizes) > 1 else None


def _in_coordinates(measure: _Measure, run: MethodRun) -> float | None:
    partition = run.partition
    if not 1 < len(partition.sizes) < len(partition.labels):
        return None
    return measure(partition.coordinates, partition.labels)


def _balance(run: MethodRun) -> float:
    sizes = run.partition.sizes
    return entr(sizes / sizes.sum()).sum() / np.log(len(sizes)) if len(sizes) > 1 else 0.0


def _largest_share(run: MethodRun) -> float:
    return run.partition.sizes.max() / len(run.partition.labels)


# Each gives None where it is not defined.
INDICES: dict[str, Callable[[MethodRun], float | None]] = {
    "ari": partial(_against_truth, adjusted_rand_of_labels),
    "rand": partial(_against_truth, metrics.rand_score),
    "ari-reordered": partial(_against_truth, _reordered_ari),
    "ari-resampled": partial(_against_refit, adjusted_rand_of_labels),
    "rand-resampled": partial(_against_refit, metrics.rand_score),
    "silhouette": partial(_in_coordinates, metrics.silhouette_score),
    "calinski-harabasz": partial(_in_coordinates, metrics.calinski_harabasz_score),
    "davies-bouldin": partial(_in_coordinates, metrics.davies_bouldin_score),
    "balance": _balance,
    "largest-share": _largest_share,
}


def column_of(index: str) -> str:
    """An index's column in the results."""
    return index.replace("-", "_")
