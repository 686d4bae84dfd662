"""The values of a model file as JSON, and back. docs/model-format.md defines the format."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array

# The closed list of what a file can hold. A kind never changes; where its class lives may.
KINDS = {
    "adjustment": "preprocessing.adjustment.Adjustment",
    "arcsinh": "preprocessing.wide.Arcsinh",
    "baseline": "model.result.Baseline",
    "borrowed-odds": "model.components.BorrowedOdds",
    "candidate": "model.diagnostics.Candidate",
    "censoring": "preprocessing.censoring.Censoring",
    "clipping": "preprocessing.steps.Clipping",
    "columns": "preprocessing.steps.ColumnSelection",
    "constant-filling": "preprocessing.filling.ConstantFilling",
    "decision": "model.diagnostics.Decision",
    "evidence": "model.diagnostics.Evidence",
    "factor-filling": "preprocessing.filling.FactorFilling",
    "gaussian-filling": "preprocessing.filling.Filling",
    "group-distances": "model.landmarks.GroupDistances",
    "independent-blocks": "model.components.IndependentBlocks",
    "indicators": "preprocessing.steps.Indicators",
    "interpolation": "model.interpolation.Interpolation",
    "latent-classes": "mixture.latent.LatentClasses",
    "linear": "preprocessing.steps.Linear",
    "logs": "preprocessing.logs.ColumnLogs",
    "mixture": "mixture.density.Mixture",
    "mixture-candidate": "cluster.ranking.MixtureCandidate",
    "observed-cells": "model.observed_cells.ObservedCells",
    "outlier-rule": "model.outliers.OutlierRule",
    "prototypes": "model.components.Prototypes",
    "row-scaling": "preprocessing.rows.RowScaling",
    "rung": "model.rung.Rung",
    "schema": "schema.columns.Schema",
    "spectrum": "model.result.Spectrum",
    "split": "model.diagnostics.Split",
    "trimming": "model.outliers.Trimming",
    "unit-rows": "preprocessing.wide.UnitRows",
}
_DTYPES = frozenset(
    np.dtype(code).newbyteorder("<").str for code in ("?", *np.typecodes["AllInteger"], *"efd")
)


@dataclass(frozen=True)
class EstimatorState:
    """A public estimator by its name, with its settings and its fitted attributes."""

    name: str
    parameters: Mapping[str, Any]
    attributes: Mapping[str, Any]


class Encoder:
    """Turns values into JSON, and gathers the bytes of their arrays, equal ones once."""

    def __init__(self) -> None:
        self._positions: dict[bytes, int] = {}
        self._kinds = {f"tandemclust.{home}": kind for kind, home in KINDS.items()}

    @property
    def arrays(self) -> list[str]:
        return [base64.b64encode(data).decode() for data in self._positions]

    def encode(self, value: Any, path: str, *, exact: bool = False) -> Any:
        """`path` names the value in an error. Only with `exact` do lists and tuples differ."""
        value = value.item() if isinstance(value, np.generic) else value
        match value:
            case Note():
                return {"$note": value.code, "text": str(value)}
            case float() if not math.isfinite(value):
                return {"$float": str(value)}
            case None | int() | float() | str():
                return value
            case np.ndarray():
                return self._array(value, path)
            case list() | tuple():
                items = [self.encode(item, path, exact=exact) for item in value]
                return {"$tuple": items} if exact and isinstance(value, tuple) else items
            case dict():
                return self._dict(value, path, exact)
        return self._object(value, path)

    def _dict(self, value: Mapping[Any, Any], path: str, exact: bool) -> dict[str, Any]:
        items = [self.encode(item, f"{path}.{key}", exact=exact) for key, item in value.items()]
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return dict(zip(value, items, strict=True))
        keys = [self.encode(key, path, exact=True) for key in value]
        return {"$pairs": list(map(list, zip(keys, items, strict=True)))}

    def _array(self, array: Array, path: str) -> dict[str, Any]:
        if array.dtype.kind in "OU" and array.ndim == 1:
            return {"$objects": self.encode(array.tolist(), path)}
        dtype = array.dtype.newbyteorder("<")
        if dtype.str not in _DTYPES:
            raise InputError(f"{path} is an array of {array.dtype}, which cannot be saved.")
        # The layout in memory decides the order of a product's sums, and so its last digit.
        by_column = array.ndim == 2 and abs(array.strides[0]) < abs(array.strides[1])
        order: Any = "F" if by_column else "C"
        data = array.astype(dtype, copy=False).tobytes(order)
        at = self._positions.setdefault(data, len(self._positions))
        return {"$array": at, "dtype": dtype.str, "shape": list(array.shape), "order": order}

    def _object(self, value: Any, path: str) -> dict[str, Any]:
        home = f"{type(value).__module__}.{type(value).__qualname__}"
        if home in self._kinds:
            return {"$kind": self._kinds[home], **self._dict(value.to_dict(), path, False)}
        if isinstance(value, np.random.RandomState):
            return {"$random_state": self.encode(value.get_state(), path, exact=True)}
        if hasattr(value, "get_params"):
            from tandemclust.io.estimators import state_of

            value = state_of(value) or value
        if not isinstance(value, EstimatorState):
            raise InputError(
                f"{path} is a {home}, which cannot be saved: a model file holds only "
                "tandemclust's own parts. Use one of those, or pickle the model."
            )
        return {
            "$estimator": value.name,
            "parameters": self._dict(value.parameters, path, True),
            "attributes": self._dict(value.attributes, path, True),
        }


class Decoder:
    """The inverse of `Encoder`. What it cannot read raises a built-in error, such as KeyError."""

    def __init__(self, arrays: list[str]) -> None:
        self._encoded = arrays
        self._arrays: dict[Any, Array] = {}

    def decode(self, value: Any, *, exact: bool = False) -> Any:
        """Without `exact`, a list becomes a tuple."""
        if isinstance(value, list):
            items = [self.decode(item, exact=exact) for item in value]
            return items if exact else tuple(items)
        if not isinstance(value, dict):
            return value
        if not any(key.startswith("$") for key in value):
            return {key: self.decode(item, exact=exact) for key, item in value.items()}
        match value:
            case {"$note": str(code), "text": str(text)}:
                return Note(code, text)
            case {"$float": str(text)}:
                return float(text)
            case {"$tuple": list(items)}:
                return tuple(self.decode(items, exact=True))
            case {"$pairs": list(pairs)}:
                return dict(self.decode(pairs, exact=exact))
            case {"$objects": list(items)}:
                return np.fromiter(self.decode(items), dtype=object)
        return self._object(value)

    def _object(self, value: dict[str, Any]) -> Any:
        match value:
            case {"$array": int(at), "dtype": str(dtype), "shape": list(shape), "order": order}:
                return self._array(at, dtype, tuple(shape), order)
            case {"$kind": str(kind), **content}:
                if kind not in KINDS:
                    raise ValueError(f"it holds something of the unknown kind {kind!r}")
                module, _, name = KINDS[kind].rpartition(".")
                built = getattr(import_module(f"tandemclust.{module}"), name)
                return built.from_dict(self.decode(content))
            case {"$random_state": state}:
                generator = np.random.RandomState()
                generator.set_state(self.decode(state, exact=True))
                return generator
            case {"$estimator": str(name), "parameters": dict(), "attributes": dict()}:
                from tandemclust.io.estimators import build

                parts = (
                    self.decode(value[key], exact=True) for key in ("parameters", "attributes")
                )
                return build(EstimatorState(name, *parts))
        raise ValueError(f"an entry has only the keys {sorted(value)}")

    def _array(self, at: int, dtype: str, shape: tuple[int, ...], order: Any) -> Array:
        if dtype not in _DTYPES:
            raise ValueError(f"an array has the type {dtype!r}")
        if (key := (at, dtype, shape, order)) not in self._arrays:
            flat = np.frombuffer(base64.b64decode(self._encoded[at], validate=True), dtype=dtype)
            self._arrays[key] = flat.reshape(shape, order=order).copy(order="K")
        return self._arrays[key]
