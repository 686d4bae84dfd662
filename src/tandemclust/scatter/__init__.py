"""Scatter matrices: `fit(X)` sets `covariance_`, and `location_` where there is one."""

from tandemclust.scatter.biweight import Biweight
from tandemclust.scatter.local import LCov
from tandemclust.scatter.m_estimators import StudentT
from tandemclust.scatter.mcd import MCD
from tandemclust.scatter.moments import Cov, Cov4, CovAxis, CovW, SCov, UCov
from tandemclust.scatter.pairwise import TCov

__all__ = [
    "MCD",
    "Biweight",
    "Cov",
    "Cov4",
    "CovAxis",
    "CovW",
    "LCov",
    "SCov",
    "StudentT",
    "TCov",
    "UCov",
]
