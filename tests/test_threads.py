from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing import get_context

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from tandemclust._threads import one_blas_thread

X = np.zeros((10, 3))


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def nested_work_that_fails():
    with suppress(ZeroDivisionError), one_blas_thread(X):
        with one_blas_thread(X):
            assert counts() <= {1}
        assert counts() <= {1}
        raise ZeroDivisionError


def threads_that_end_in_the_order_they_began():
    first, second = one_blas_thread(X), one_blas_thread(X)
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        other.submit(second.__exit__, None, None, None).result()


@pytest.mark.parametrize("work", [nested_work_that_fails, threads_that_end_in_the_order_they_began])
def test_the_limit_is_lifted_afterwards(work, monkeypatch):
    # This process has one thread from its start, so it could not show a limit that stays.
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        before = process.submit(counts).result()
        process.submit(work).result()
        assert process.submit(counts).result() == before
