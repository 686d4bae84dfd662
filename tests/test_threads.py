import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
from threadpoolctl import threadpool_info

from tandemclust._core.threads import one_blas_thread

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


def test_the_limit_is_lifted_afterwards():
    # This process has one thread from its start, so it could not show a limit that stays.
    two = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    run = subprocess.run(
        [sys.executable, __file__],
        env=os.environ | two,
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )
    before, *later = run.stdout.splitlines()
    assert later == [before, before]


if __name__ == "__main__":
    print(counts())
    for work in (threads_that_end_in_the_order_they_began, nested_work_that_fails):
        work()
        print(counts())
