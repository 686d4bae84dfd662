"""pandas, polars and Dask frames, as pandas frames or as parts that are."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tandemclust._core.blocks import is_lazy
from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array, Rows, TableLike

T = TypeVar("T")

# A column's role is judged on this many of its cells.
SAMPLE_CELLS = 1000
_SHUFFLE = re.compile("(?i)shuffle|p2p|join")


def is_frame(X: TableLike) -> bool:
    """Whether X has named columns."""
    return hasattr(type(X), "columns")


def is_lazy_frame(X: TableLike) -> bool:
    """Whether X is a Dask data frame."""
    return is_lazy(X) and is_frame(X)


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's type is one of numbers, which true and false are not."""
    return column.dtype.kind in "fiu"


def numeric_columns(frame: pd.DataFrame) -> Array:
    """`holds_numbers` for each column."""
    return np.array([dtype.kind in "fiu" for dtype in frame.dtypes.tolist()], dtype=bool)


def as_text(cell: Any) -> str:
    """A cell as a spreadsheet shows it."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time() and not cell.tzinfo:
        return cell.date().isoformat()
    return str(cell)


def tidy_name(name: object) -> str:
    """A column name without the differences that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").split())


def as_pandas(X: TableLike) -> TableLike:
    """A polars frame or an Arrow table as a pandas frame. Others pass through."""
    if hasattr(X, "iloc"):
        return X
    if hasattr(X, "get_columns"):
        return from_polars(X)
    if hasattr(X, "collect"):
        raise InputError("X is a polars LazyFrame: pass X.collect().")
    return X.to_pandas(integer_object_nulls=True)


def from_polars(frame: Any) -> pd.DataFrame:
    """A polars frame as a pandas one. polars's own conversion needs pyarrow."""
    return pd.DataFrame({column.name: _polars_cells(column) for column in frame.get_columns()})


def _polars_cells(column: Any) -> Any:
    dtype = column.dtype
    kind = dtype.base_type().__name__
    if dtype.is_nested() or kind == "Null":
        return pd.Series(column.to_list(), dtype=object)
    if kind == "Enum":
        return pd.Categorical(column.to_numpy(), dtype.categories.to_list(), ordered=True)
    if kind == "Categorical":
        return pd.Categorical(column.to_numpy())
    # NumPy has no such types, and as floats long identifiers would lose digits.
    if dtype.is_decimal() or kind.endswith("Int128"):
        return pd.Series(column.to_list(), dtype=object).map(str, na_action="ignore")
    if dtype.is_integer() and column.null_count():
        return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    return column.to_numpy()


def text_names(frame: TableLike) -> list[str]:
    """The names of the columns, of whatever type, as text."""
    names = [name if type(name) is str else as_text(name) for name in frame.columns.tolist()]
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are named {names[pd.Index(names).duplicated().argmax()]}.")
    return names


def renamed(frame: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The frame under these names, with no copy of its cells."""
    if frame.columns.tolist() == names:
        return frame
    frame = frame.copy(deep=False)
    frame.columns = pd.Index(names, dtype=object)
    return frame


def parts_of(frame: TableLike, names: list[str]) -> list[Any]:
    """The frame under these names: itself, or a delayed frame for each of its partitions."""
    return each(
        lambda part: renamed(part, names), frame.to_delayed() if is_lazy(frame) else [frame]
    )


def in_a_fixed_order(parts: list[Any], names: list[str]) -> list[Any]:
    """The delayed parts, with their rows sorted by these columns if they come out of a shuffle.

    A shuffle gives another order on each pass, so a row chosen in one pass would be another in
    the next, and would have another's weight.
    """
    if not any(_SHUFFLE.search(str(key)) for key in parts[0].dask):
        return parts
    hashed = partial(pd.util.hash_pandas_object, index=False)
    return each(lambda part: part.take(np.argsort(hashed(part[names]).to_numpy())), parts)


def each(function: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    """`function` of each part, delayed if the parts are."""
    if is_lazy(parts[0]):
        import dask

        function = dask.delayed(function, pure=False)
    return [function(part) for part in parts]


def gather(function: Callable[[Any], T], parts: Sequence[Any]) -> list[T]:
    """`function` of each part, computed in one pass."""
    results = each(function, parts)
    if not is_lazy(parts[0]):
        return results
    import dask

    return list(dask.compute(*results))


def stacked(blocks: list[Any], lengths: Sequence[float], *width: int) -> Rows:
    """The one block, or the delayed ones as a Dask array."""
    if not is_lazy(blocks[0]):
        return blocks[0]
    import dask.array as da

    shapes = ((length, *width) for length in lengths)
    return da.concatenate(
        [da.from_delayed(*pair, dtype=np.float64) for pair in zip(blocks, shapes, strict=True)]
    )


def first_rows(parts: Sequence[Any]) -> pd.DataFrame:
    """Enough rows to judge each column by, wherever its values begin."""
    if not is_lazy(parts[0]):
        return parts[0]
    head = gather(leading_rows, parts[:1])[0]
    if len(parts) > 1 and (len(head) < SAMPLE_CELLS or not head.count().all()):
        heads = [head, *gather(leading_rows, parts[1:])]
        head = leading_rows(joined(heads))
    return head


def leading_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that hold the first filled cells of each column."""
    wanted = np.arange(len(frame)) < SAMPLE_CELLS
    for at in np.flatnonzero(frame.iloc[:SAMPLE_CELLS].count().to_numpy() < SAMPLE_CELLS):
        wanted[np.flatnonzero(frame.iloc[:, at].notna())[:SAMPLE_CELLS]] = True
    return frame[wanted]


def joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all the frames. A column's type comes from those in which it has values."""
    columns = frames[0].columns
    filled = [frame.loc[:, frame.count().to_numpy() > 0] for frame in frames if len(frame)]
    rows = pd.concat(filled or frames[:1]).reindex(columns=columns)
    # pandas forgets that a column is categorical if its parts differ in their categories.
    labelled = [name for name, dtype in frames[0].dtypes.items() if dtype == "category"]
    return rows.astype(dict.fromkeys(labelled, "category"))
