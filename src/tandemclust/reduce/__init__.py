"""Reducers, and the rules that choose among invariant coordinates."""

from tandemclust.reduce.ics import ICS, NoComponentsError
from tandemclust.reduce.pca import CorrelationPCA
from tandemclust.reduce.rules import (
    Components,
    DiscriminatoryRule,
    MedianRule,
    NormalityRule,
    Selection,
    VarianceRule,
)

__all__ = [
    "ICS",
    "Components",
    "CorrelationPCA",
    "DiscriminatoryRule",
    "MedianRule",
    "NoComponentsError",
    "NormalityRule",
    "Selection",
    "VarianceRule",
]
