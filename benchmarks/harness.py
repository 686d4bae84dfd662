"""Time a job beside its peer in the same run, and print the ratio."""

import json
import os
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

# On a busy machine, run with one thread and BENCHMARK_CLOCK=cpu.
CPU_CLOCK = os.environ.get("BENCHMARK_CLOCK") == "cpu"
clock = time.process_time if CPU_CLOCK else time.perf_counter
# A job is repeated until this many seconds are spent, and its fastest run counts.
BUDGET = 0.3


def time_python(job):
    """The seconds that `job()` takes, and its result."""
    times = []
    while sum(times) < BUDGET and len(times) < 50:
        start = clock()
        result = job()
        times.append(clock() - start)
    return min(times), result


def time_r(X, packages, call, value="NULL", limit=600):
    """The seconds that the R `call` takes on the matrix X, and `value` taken from its `fit`.

    R's start-up is not counted. A call that is stopped at `limit` seconds gives (limit, None).
    """
    now = "sum(proc.time()[1:2])" if CPU_CLOCK else "as.numeric(Sys.time())"
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "X.bin")
        np.asarray(X, dtype=float).T.tofile(path)
        script = f"""
            for (name in strsplit("{packages}", " ")[[1]])
                suppressMessages(library(name, character.only = TRUE))
            X <- matrix(readBin("{path}", "double", {X.size}), {len(X)})
            set.seed(1); times <- c()
            while (sum(times) < {BUDGET} && length(times) < 50) {{
                start <- {now}; fit <- {call}; times <- c(times, {now} - start)
            }}
            cat("\\n", jsonlite::toJSON(list(min(times), {value}), auto_unbox = TRUE,
                                        digits = NA, null = "null"))
        """
        command = [os.environ.get("RSCRIPT", "Rscript"), "-"]
        try:
            run = subprocess.run(
                command, input=script, text=True, stdout=subprocess.PIPE, check=True, timeout=limit
            )
        except subprocess.TimeoutExpired:
            return limit, None
    return tuple(json.loads(run.stdout.splitlines()[-1]))


def peak_megabytes(job):
    """The most memory that `job()` holds at once, beyond its input."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def print_row(*cells):
    """One row of a Markdown table."""
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_ratio(job, shape, ours, peer, theirs, quality=""):
    """One row: job, shape, our seconds, the peer and its seconds, the speed-up, the quality."""
    size = " x ".join(map(str, shape))
    print_row(job, size, f"{ours:.3g}", peer, f"{theirs:.3g}", f"{theirs / ours:.1f}x", quality)
