"""Estimators to and from their public names, settings and attributes."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from tandemclust._core.blocks import is_lazy
from tandemclust.io.state import EstimatorState

# A file can name any estimator that one of these exports.
_NAMESPACES = ("tandemclust", "tandemclust.scatter", "tandemclust.reduce", "tandemclust.cluster")
# These have an entry for each training row. Predictions need none of them.
_PER_ROW = frozenset({"labels_", "outliers_", "support_", "raw_support_"})
_MOST_ROWS_KEPT = 10_000
# A whole model gets these from its result, which has its own place in the file.
_FROM_RESULT = frozenset(
    {"result_", "n_clusters_", "notes_", "set_aside_", "n_features_in_", "feature_names_in_"}
)


def state_of(estimator: Any) -> EstimatorState | None:
    """What a file keeps of an estimator; None if it is not one of this package's."""
    name = type(estimator).__name__
    if type(estimator) is not _public_estimator(name):
        return None
    parameters = estimator.get_params(deep=False)
    left_out = parameters.keys() | (_FROM_RESULT if hasattr(estimator, "result_") else set())
    attributes = {key: item for key, item in vars(estimator).items() if key not in left_out}
    return EstimatorState(name, parameters, without_long_rows(attributes))


def without_long_rows(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The attributes that do not make the file grow with a long table."""
    return {
        name: value
        for name, value in attributes.items()
        if not (is_lazy(value) or (name in _PER_ROW and np.size(value) > _MOST_ROWS_KEPT))
    }


def build(state: EstimatorState) -> Any:
    """The estimator that a state describes."""
    if (kind := _public_estimator(state.name)) is None:
        raise ValueError(f"{state.name!r} is not one of tandemclust's estimators")
    estimator = kind(**state.parameters)
    for key, item in state.attributes.items():
        if key.startswith("__") or callable(getattr(kind, key, None)):
            raise ValueError(f"{key!r} is not a fitted attribute")
        vars(estimator)[key] = item
    return estimator


@cache
def _public_estimator(name: str) -> Any:
    for module in map(import_module, _NAMESPACES):
        if name in module.__all__:
            found = getattr(module, name)
            return found if isinstance(found, type) and hasattr(found, "get_params") else None
    return None
