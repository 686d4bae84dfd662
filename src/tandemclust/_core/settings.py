"""Refusals of an estimator's numeric settings."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from tandemclust._core.errors import InputError


def check_count(name: str, value: Any, least: int = 1) -> int:
    """A setting that must be a whole number."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def check_number(name: str, value: Any, low: float, high: float = np.inf) -> None:
    """Refuse a setting that is not a finite number from `low` to `high`."""
    number: Any = value if isinstance(value, Real) else np.nan
    if not (low <= number <= high and np.isfinite(number)):
        limits = f"from {low:g} to {high:g}" if high < np.inf else f"of at least {low:g}"
        raise InputError(f"{name} must be a number {limits}, not {value!r}.")
