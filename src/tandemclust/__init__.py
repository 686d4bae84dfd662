"""Find the groups in a table of measurements by tandem clustering."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that `tandemclust --help` does not wait for scikit-learn.
_HOMES = {
    "AutoTandem": "auto.estimator",
    "ClusterPursuit": "reduce",
    "CorrelationPCA": "reduce",
    "FAMD": "reduce",
    "FactorialKMeans": "cluster",
    "FitError": "_core.errors",
    "ICS": "reduce",
    "InputError": "_core.errors",
    "KMeansClustering": "cluster",
    "KMedoids": "cluster",
    "LatentClass": "cluster",
    "MixtureClustering": "cluster",
    "ReducedKMeans": "cluster",
    "RowScaler": "reduce",
    "SpanningTreeClustering": "cluster",
    "SparseKMeans": "cluster",
    "SpectralReducer": "reduce",
    "TandemClustering": "tandem.estimator",
    "TrimmedKMeans": "cluster",
    "load": "io",
    "read_table": "io",
    "save": "io",
}
_SUBPACKAGES = ("cluster", "datasets", "metrics", "plots", "reduce", "report", "scatter", "study")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_SUBPACKAGES]
