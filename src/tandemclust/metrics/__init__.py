"""Indices of a partition's quality, and of the agreement between two."""

from sklearn.metrics import (
    adjusted_rand_score,
    calinski_harabasz_score,
    davies_bouldin_score,
    rand_score,
)

from tandemclust.metrics.silhouette import silhouette_samples, silhouette_score
from tandemclust.metrics.stability import cluster_stability

__all__ = [
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "cluster_stability",
    "davies_bouldin_score",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
]
