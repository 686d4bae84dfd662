"""Indices of a partition's quality, and of the agreement between two."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the report does not wait for scikit-learn.
_HOMES = {
    "adjusted_rand_score": "sklearn.metrics",
    "calinski_harabasz_score": "sklearn.metrics",
    "cluster_stability": f"{__name__}.stability",
    "davies_bouldin_score": "sklearn.metrics",
    "rand_score": "sklearn.metrics",
    "silhouette_samples": f"{__name__}.silhouette",
    "silhouette_score": f"{__name__}.silhouette",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
