"""Work on blocks of rows: the one place that knows NumPy from Dask and SciPy."""

import io
import pickle
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from tandemclust._core.threads import one_blas_thread
from tandemclust._core.typing import Array, Rows

T = TypeVar("T")

# A block and a few temporaries of its size stay in the processor's cache.
_BLOCK_CELLS = 1 << 16
_MIN_BLOCK_ROWS = 1024
# However wide the table, a block takes at most 32 MB, and a dense sample of a sparse one 256 MB.
_MAX_BLOCK_CELLS = 1 << 22
_MAX_SAMPLE_CELLS = 1 << 25


def is_lazy(X: Any) -> bool:
    """Whether X is a Dask collection, found without importing Dask."""
    return hasattr(X, "__dask_graph__")


def is_sparse(X: Any) -> bool:
    """Whether X is a SciPy sparse array or matrix, found without importing SciPy."""
    return hasattr(X, "tocsr")


def as_lazy_rows(X: Any, *, count_rows: bool) -> Rows:
    """A Dask array or data frame as a float64 Dask array whose blocks hold whole rows."""
    rows = X.astype(np.float64)
    if hasattr(rows, "to_dask_array"):
        return rows.to_dask_array(lengths=count_rows or None)
    if count_rows and np.isnan(rows.shape[0]):
        rows = rows.copy().compute_chunk_sizes()
    return rows.rechunk({1: -1})


def row_slices(n_rows: int, row_cells: int) -> Iterator[slice]:
    """Cache-sized runs of rows, for work that holds `row_cells` numbers a row."""
    row_cells = max(row_cells, 1)
    step = max(min(_MIN_BLOCK_ROWS, _MAX_BLOCK_CELLS // row_cells), _BLOCK_CELLS // row_cells, 1)
    return (slice(start, start + step) for start in range(0, max(n_rows, 1), step))


def add(left: Any, right: Any) -> Any:
    """The sum of two arrays, or of two tuples of them."""
    if isinstance(left, tuple):
        return tuple(map(add, left, right))
    return left + right


def sum_blocks(
    function: Callable[..., T], X: Rows, *aligned: Rows | None, combine: Callable[[T, T], T] = add
) -> T:
    """Combine `function(block, *aligned_blocks)` over all row blocks, always in row order.

    An aligned argument that is None, as weights often are, is None for every block.
    """
    if not is_lazy(X):
        pieces = (
            function(_dense(X[rows]), *(None if by is None else _dense(by[rows]) for by in aligned))
            for rows in row_slices(*X.shape)
        )
        return reduce(combine, pieces)

    import dask
    import dask.array as da

    function = snapshot(function)
    filled = np.flatnonzero(X.chunks[0]) if len(X) else [0]

    def chunks_of(rows: Rows | None) -> Any:
        if rows is None:
            return [None] * len(filled)
        return da.asarray(rows).rechunk({0: X.chunks[0]}).to_delayed().ravel()[filled]

    chunks = zip(X.to_delayed().ravel()[filled], *map(chunks_of, aligned), strict=True)

    @dask.delayed
    def sum_chunk(*chunk: Array) -> T:
        # A worker process is outside the limit that the fit has set.
        with one_blas_thread(chunk[0]):
            return sum_blocks(function, *chunk, combine=combine)

    return reduce(combine, dask.compute(*(sum_chunk(*chunk) for chunk in chunks)))


def map_blocks(function: Callable[[Array], Array], X: Rows) -> Rows:
    """Stack `function(block)`, which has one entry or row for each row. Lazy if X is."""
    if not is_lazy(X):
        with one_blas_thread(X):
            pieces = [function(_dense(X[rows])) for rows in row_slices(*X.shape)]
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)

    function = snapshot(function)
    example = function(np.ones((1, X.shape[1])))
    return X.map_blocks(
        lambda chunk: map_blocks(function, chunk) if len(chunk) else example[:0],
        meta=example[:0],
        chunks=(X.chunks[0], *example.shape[1:]),
        drop_axis=1 if example.ndim == 1 else None,
    )


def in_memory(X: Rows) -> Array:
    """X as a NumPy array."""
    return X.compute() if is_lazy(X) else _dense(X)


def sample_positions(n_rows: int, size: int, rng: np.random.RandomState) -> Array:
    """At most `size` random row numbers, in order."""
    if n_rows <= size:
        return np.arange(n_rows)
    # Unlike RandomState.choice, Generator.choice does not permute all the row numbers.
    generator = np.random.default_rng(rng.randint(2**31))
    return np.sort(generator.choice(n_rows, size, replace=False))


def sample_rows(X: Rows, size: int, rng: np.random.RandomState) -> Array:
    """At most `size` random rows in their order; the same ones however X is split up.

    The sample is dense, so a wide sparse table gives fewer rows. `X[sample_positions(...)]`
    stays sparse.
    """
    if is_sparse(X):
        size = min(size, _MAX_SAMPLE_CELLS // X.shape[1])
    return in_memory(X if X.shape[0] <= size else X[sample_positions(X.shape[0], size, rng)])


class PickledWithoutLazyRows:
    """An estimator whose pickle leaves out lazy results, which hold the training table's graph."""

    def __getstate__(self) -> dict[str, Any]:
        state: Any = super().__getstate__()
        return {name: value for name, value in state.items() if not is_lazy(value)}


def _dense(block: Any) -> Array:
    return block.toarray() if is_sparse(block) else block


def snapshot(function: Callable[..., T]) -> Callable[..., T]:
    """A copy of the function and of any estimator that it reads, less that one's lazy results.

    A later fit then cannot change a result that is still to be computed, and no task carries
    the graph of the training table to the workers.
    """
    import cloudpickle  # Dask depends on it.

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            return (type(None), ()) if is_lazy(type(value)) else super().reducer_override(value)

    Pickler(stream := io.BytesIO()).dump(function)
    return pickle.loads(stream.getvalue())
