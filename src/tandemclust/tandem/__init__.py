"""One recipe: reduce the table, then cluster its coordinates."""

from tandemclust.tandem.estimator import TandemClustering

__all__ = ["TandemClustering"]
