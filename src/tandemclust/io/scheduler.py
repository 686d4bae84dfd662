"""Choose where Dask computes."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from tandemclust._core.errors import InputError
from tandemclust.io.options import how_to_install

_CONNECT_SECONDS = 10
_LOCAL_TASK_BYTES = 1_200_000_000


def require_dask(purpose: str, package: str = "dask") -> None:
    if not (find_spec(package) and find_spec("pyarrow")):
        raise InputError(f"{purpose} needs Dask. {how_to_install('dask')}")


@contextmanager
def connect(address: str | None) -> Iterator[None]:
    """Compute on the cluster at this address. Without one, Dask uses this machine's threads."""
    if address is None:
        yield
        return
    require_dask("--scheduler", "distributed")
    import dask
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            raise InputError(f"The Dask scheduler at {address} has no workers.")
        with dask.config.set(num_workers=threads):
            yield


@contextmanager
def local_threads(task_bytes: int) -> Iterator[None]:
    """Compute on one thread a core, or on fewer if their tasks would fill too much memory."""
    import dask

    affordable = min(count_threads(), max(1, _LOCAL_TASK_BYTES // task_bytes))
    with dask.config.set(num_workers=dask.config.get("num_workers", None) or affordable):
        yield


def count_threads() -> int:
    """How many tasks Dask runs at once, as `connect` or `local_threads` has recorded it."""
    import dask
    import joblib

    return dask.config.get("num_workers", None) or joblib.cpu_count()
