"""Hold the numerical libraries to one thread while a fit multiplies many small matrices."""

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

from tandemclust._typing import Rows

_THREADED_FROM = 500


@cache
def _blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class _SharedLimit:
    """BLAS's limit is the whole process's, so the first user sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas_pools().limit(limits=1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_LIMIT = _SharedLimit()


def one_blas_thread(X: Rows) -> AbstractContextManager[None]:
    """A context for work on X, unless X is large both ways.

    Threads gain nothing on small products, and on a busy machine they slow them many times over.
    """
    return nullcontext() if min(X.shape) >= _THREADED_FROM else _LIMIT
