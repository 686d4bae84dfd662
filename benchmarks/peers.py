"""Time a peer that may be very slow or may fail, and print its row either way."""

import signal
import subprocess
from typing import Any, NamedTuple

from harness import print_ratio, print_row, time_python, time_r

# R's start-up and reading of the table, which its limit must not count.
_R_START_SECONDS = 2
# R's clock counts whole milliseconds, so a quicker call than this is timed in a loop.
_R_LEAST_SECONDS = 0.01
_R_REPEATS = 50


class Timed(NamedTuple):
    """A peer's seconds and result. With no result it was stopped; with no seconds, it failed."""

    seconds: float | None
    result: Any = None


class _Stopped(BaseException):
    """Not an Exception, so that no handler inside a peer swallows it."""


def python_peer(job, limit):
    """Time `job()`, stopping a call that passes `limit` seconds."""

    def stop(number, frame):
        raise _Stopped

    def limited():
        signal.setitimer(signal.ITIMER_REAL, limit)
        return job()

    signal.signal(signal.SIGALRM, stop)
    try:
        return Timed(*time_python(limited))
    except _Stopped:
        return Timed(limit)
    except ValueError:
        return Timed(None)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def r_peer(X, packages, call, value, limit):
    """Time an R call, stopping it after `limit` seconds."""
    try:
        seconds, result = time_r(X, packages, call, value, limit + _R_START_SECONDS)
    except subprocess.CalledProcessError:
        return Timed(None)
    if result is None:
        return Timed(limit if seconds >= limit else None)
    if seconds < _R_LEAST_SECONDS:
        repeated = f"for (i in 1:{_R_REPEATS}) {call}"
        seconds = time_r(X, packages, repeated)[0] / _R_REPEATS
    return Timed(seconds, result)


def limit_for(ours, target, least):
    """Long enough for a stopped peer to show that it is `target` times slower."""
    return max(least, 1.2 * target * ours)


def print_comparison(job, shape, ours, peer, timed, quality):
    """One row, in which the time and the ratio of a stopped peer are lower bounds."""
    if timed.result is not None:
        print_ratio(job, shape, ours, peer, timed.seconds, quality)
        return
    cells = ("failed", "")
    if timed.seconds:
        cells = (f"over {timed.seconds:.3g}", f"over {int(10 * timed.seconds / ours) / 10}x")
    print_row(job, " x ".join(map(str, shape)), f"{ours:.3g}", peer, *cells, quality)
