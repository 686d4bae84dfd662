"""Clusterers: k-means and its variants, medoids and mixtures."""

from tandemclust.cluster.kmeans import KMeansClustering, TrimmedKMeans
from tandemclust.cluster.latent_class import LatentClass
from tandemclust.cluster.medoids import KMedoids
from tandemclust.cluster.mixture import MixtureClustering
from tandemclust.cluster.ranking import MixtureCandidate
from tandemclust.cluster.spanning_tree import SpanningTreeClustering
from tandemclust.cluster.sparse import SparseKMeans
from tandemclust.cluster.subspace import FactorialKMeans, ReducedKMeans

__all__ = [
    "FactorialKMeans",
    "KMeansClustering",
    "KMedoids",
    "LatentClass",
    "MixtureCandidate",
    "MixtureClustering",
    "ReducedKMeans",
    "SpanningTreeClustering",
    "SparseKMeans",
    "TrimmedKMeans",
]
