"""Steps for tables of many columns in one unit."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.linalg import unit_rows
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array


@dataclass(frozen=True)
class Arcsinh(Stored):
    """arcsinh(x / unit) of every cell: like a logarithm, but defined at and below zero."""

    unit: float

    def apply(self, block: Array) -> Array:
        return np.arcsinh(block / self.unit)


@dataclass(frozen=True)
class UnitRows(Stored):
    """Each row at unit length, less its own mean if `centred`. A row of zeros stays one."""

    centred: bool

    def apply(self, block: Array) -> Array:
        if self.centred:
            # Measured from one of its own cells, a constant row is exactly zero.
            block = block - block[:, :1]
            block -= block.mean(axis=1, keepdims=True)
        return unit_rows(block)
