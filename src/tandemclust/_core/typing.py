"""Type names shared by the package."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = int | np.random.RandomState | None
# What a user passes as X: an array, a data frame, or a Dask collection of either.
TableLike: TypeAlias = Any
# A checked float64 matrix, in memory or in Dask blocks. Only `blocks` tells the two apart.
Rows: TypeAlias = Any
