"""Reducers, and the rules that choose among invariant coordinates."""

from tandemclust.reduce.famd import FAMD
from tandemclust.reduce.ics import ICS, NoComponentsError
from tandemclust.reduce.outliers import ICSOutliers
from tandemclust.reduce.pca import CorrelationPCA
from tandemclust.reduce.pursuit import ClusterPursuit
from tandemclust.reduce.rows import RowScaler
from tandemclust.reduce.rules import (
    Components,
    DiscriminatoryRule,
    MedianRule,
    NormalityRule,
    Selection,
    VarianceRule,
)
from tandemclust.reduce.spectral import SpectralReducer
from tandemclust.reduce.unimodality import UnimodalityRule

__all__ = [
    "FAMD",
    "ICS",
    "ClusterPursuit",
    "Components",
    "CorrelationPCA",
    "DiscriminatoryRule",
    "ICSOutliers",
    "MedianRule",
    "NoComponentsError",
    "NormalityRule",
    "RowScaler",
    "Selection",
    "SpectralReducer",
    "UnimodalityRule",
    "VarianceRule",
]
