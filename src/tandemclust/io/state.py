"""An estimator's state as plain JSON values, and back. Only the package's own classes are built."""

import base64
import dataclasses
import math
import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from tandemclust._core.blocks import is_lazy
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array

# A file may name the estimators and dataclasses of every module of the package but these.
_NOT_METHODS = ("__main__", "cli", "datasets", "io", "plots", "report", "study")
# These have an entry for each training row. Predictions need none of them.
_PER_ROW = frozenset({"labels_", "outliers_", "support_", "raw_support_"})
_MOST_ROWS_KEPT = 10_000
_DTYPES = frozenset(
    np.dtype(code).newbyteorder("<").str for code in ("?", *np.typecodes["AllInteger"], *"efd")
)


@cache
def known_classes(package: str) -> dict[str, type]:
    """The closed list of a subpackage's classes, by name. Only that subpackage is imported."""
    top = {found.name for found in pkgutil.iter_modules(import_module("tandemclust").__path__)}
    if package not in top.difference(_NOT_METHODS):
        return {}
    home = import_module(f"tandemclust.{package}")
    inner = pkgutil.iter_modules(getattr(home, "__path__", []))
    # A name holds the subpackage but not the module, so that a class can move between files.
    return {
        f"{package}.{name}": value
        for module in [home, *(import_module(f"{home.__name__}.{found.name}") for found in inner)]
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
        if issubclass(value, BaseEstimator) or dataclasses.is_dataclass(value)
    }


def encode(value: Any, path: str = "model") -> Any:
    """`value` as JSON values. `path` names it in an error."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray):
        return _encode_array(value, path)
    if type(value) in (list, tuple):
        items = [encode(item, f"{path}[{at}]") for at, item in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": items}
    if type(value) is dict:
        return {"dict": [encode([key, item], f"{path}[{key!r}]") for key, item in value.items()]}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(), path)}
    return _encode_object(value, path)


def decode(value: Any) -> Any:
    """The inverse of `encode`. Anything else raises a built-in error, such as KeyError."""
    match value:
        case list():
            return list(map(decode, value))
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(map(decode, items))
        case {"dict": list(pairs)}:
            return dict(map(decode, pairs))
        case {"strings": list(items)}:
            return np.array(items, dtype=object)
        case {"array": str(data), "dtype": str(dtype), "shape": list(shape), "order": order}:
            return _decode_array(data, dtype, shape, order)
        case {"random_state": state}:
            generator = np.random.RandomState()
            generator.set_state(decode(state))
            return generator
        case {"class": str(name), "parameters": dict(parameters), "fitted": dict(fitted)}:
            return _decode_object(name, parameters, fitted)
        case dict():
            raise ValueError(f"an entry has only the keys {sorted(value)}")
    return value


def _encode_array(array: Array, path: str) -> dict[str, Any]:
    if array.dtype.kind in "OU" and array.ndim == 1 and all(isinstance(x, str) for x in array):
        return {"strings": array.tolist()}
    dtype = array.dtype.newbyteorder("<")
    if dtype.str not in _DTYPES:
        raise InputError(f"{path} is an array of {array.dtype}, which cannot be saved.")
    # The layout in memory decides the order of a product's sums, and so its last digit.
    by_column = array.ndim == 2 and abs(array.strides[0]) < abs(array.strides[1])
    order: Any = "F" if by_column else "C"
    data = base64.b64encode(array.astype(dtype, copy=False).tobytes(order)).decode()
    return {"dtype": dtype.str, "shape": list(array.shape), "order": order, "array": data}


def _decode_array(data: str, dtype: str, shape: list[int], order: Any) -> Array:
    if dtype not in _DTYPES:
        raise ValueError(f"an array has the type {dtype!r}")
    flat = np.frombuffer(base64.b64decode(data, validate=True), dtype=dtype)
    return flat.reshape(shape, order=order).copy(order="K")


def _encode_object(value: Any, path: str) -> dict[str, Any]:
    kind = type(value)
    package = kind.__module__.removeprefix("tandemclust.").partition(".")[0]
    name = f"{package}.{kind.__name__}"
    if known_classes(package).get(name) is not kind:
        raise InputError(
            f"{path} is a {kind.__module__}.{kind.__qualname__}, which cannot be saved: a model "
            "file holds only tandemclust's own parts. Use one of those, or pickle the model."
        )
    if isinstance(value, BaseEstimator):
        parameters = value.get_params(deep=False)
        fitted = {
            key: item
            for key, item in vars(value).items()
            if key not in parameters and not _is_long_list_of_rows(key, item)
        }
    else:
        fields = dataclasses.fields(value)
        parameters, fitted = {f.name: getattr(value, f.name) for f in fields if f.init}, {}
    return {
        "class": name,
        "parameters": {key: encode(item, f"{path}.{key}") for key, item in parameters.items()},
        "fitted": {key: encode(item, f"{path}.{key}") for key, item in fitted.items()},
    }


def _is_long_list_of_rows(name: str, value: Any) -> bool:
    return is_lazy(value) or (name in _PER_ROW and np.size(value) > _MOST_ROWS_KEPT)


def _decode_object(name: str, parameters: dict[str, Any], fitted: dict[str, Any]) -> Any:
    if (kind := known_classes(name.partition(".")[0]).get(name)) is None:
        raise ValueError(f"{name!r} is not one of tandemclust's classes")
    built = kind(**{key: decode(item) for key, item in parameters.items()})
    for key, item in fitted.items():
        if key.startswith("__") or callable(getattr(kind, key, None)):
            raise ValueError(f"{key!r} is not a fitted attribute")
        vars(built)[key] = decode(item)
    return built
