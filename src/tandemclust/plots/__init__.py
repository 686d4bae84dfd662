"""The report's figures, for notebooks. Every function returns a plotly figure."""

from tandemclust.plots.choices import (
    cumulative_variance,
    evidence,
    index_against_k,
    kurtosis_scree,
)
from tandemclust.plots.scatterplots import groups, pairs
from tandemclust.plots.separation import profiles, silhouettes, strips

__all__ = [
    "cumulative_variance",
    "evidence",
    "groups",
    "index_against_k",
    "kurtosis_scree",
    "pairs",
    "profiles",
    "silhouettes",
    "strips",
]
