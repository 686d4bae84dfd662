"""Hold BLAS to one thread while a fit multiplies many small matrices."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from tandemclust._core.typing import Rows

_THREADED_FROM = 500
# Some libraries keep one limit for the process and others one for each thread, and only the thread
# that set a limit can lift it. So one caller at a time holds it, and the others leave it alone.
_HOLDER = threading.Lock()


@cache
def _blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread(X: Rows) -> Iterator[None]:
    """A context for work on X, unless X is large both ways.

    Threads gain nothing on small products, and on a busy machine they slow them many times over.
    """
    if min(X.shape) >= _THREADED_FROM or not _HOLDER.acquire(blocking=False):
        yield
        return
    try:
        with _blas_pools().limit(limits=1):
            yield
    finally:
        _HOLDER.release()
