"""A table as every method takes it: numbers, and what they mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from tandemclust._core.blocks import is_lazy
from tandemclust._core.notes import Note
from tandemclust._core.typing import Array, Rows, TableLike
from tandemclust.schema.columns import Schema
from tandemclust.schema.roles import SAMPLE_CELLS, columns_to_set_aside, from_polars


@dataclass(frozen=True)
class Dataset:
    """A table's cells as numbers, with the schema that says what they mean.

    `values` is float64, with one column for each of `schema.columns` and NaN for a missing cell:
    a NumPy array, a Dask array or a SciPy CSR array. Rows with the same number in `subjects`
    belong to one subject, and count as one piece of evidence.
    """

    values: Rows
    schema: Schema
    weights: Rows | None = None
    subjects: Array | None = None
    notes: tuple[Note, ...] = ()


def as_dataset(
    X: TableLike,
    *,
    use_categories: bool | str = "auto",
    column_types: Mapping[Any, Any] | None = None,
    sample_weight: Any = None,
    adjust: Any = None,
) -> Dataset:
    """Decide what each column of X is, and code its cells. A `Dataset` passes through."""
    if isinstance(X, Dataset):
        return X
    X = from_polars(X) if hasattr(X, "get_columns") else X
    if hasattr(X, "columns"):
        reasons = columns_to_set_aside(X.head(SAMPLE_CELLS) if is_lazy(X) else X)
        used = Schema.of_measurements(str(name) for name in X.columns if name not in reasons)
        schema = Schema(used.columns, {str(name): why for name, why in reasons.items()})
    else:
        schema = Schema.of_measurements((f"x{j}" for j in range(np.shape(X)[1])), named=False)
    weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
    return Dataset(schema.rows(X), schema, weights)
