"""Cluster a Parquet folder under a memory cap, and time AutoTandem on a long table in memory.

    python benchmarks/scale.py --rows 20000000 --work FOLDER

The folder job runs `tandemclust cluster` on all the rows and on a tenth of them, shuffled and then
sorted by group. A run whose resident memory passes the cap is killed. It needs a POSIX system and
about 220 bytes of disk a row, which are freed after each run.
"""

import argparse
import json
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from harness import CPU_CLOCK, print_ratio, print_row, time_python
from sklearn.mixture import GaussianMixture

from tandemclust import AutoTandem
from tandemclust.datasets import make_hidden_clusters
from tandemclust.metrics import adjusted_rand_score

COLUMNS = 20
WEIGHTS = (0.6, 0.395, 0.005)
FILE_ROWS = 200_000
POLL_SECONDS = 0.02


def write_folder(folder, n_rows, *, shuffled, seed):
    """Write the table a file at a time; the mixing is the same for every seed."""
    folder.mkdir()
    ends = np.rint(np.cumsum([0, *WEIGHTS]) * n_rows)
    for number, start in enumerate(range(0, n_rows, FILE_ROWS)):
        stop = min(start + FILE_ROWS, n_rows)
        weights = WEIGHTS if shuffled else np.diff(ends.clip(start, stop))
        X, groups = make_hidden_clusters(
            stop - start, COLUMNS, weights=weights, shuffle=shuffled, random_state=seed + number
        )
        frame = pd.DataFrame(X).add_prefix("x").assign(group=groups)
        frame.to_parquet(folder / f"part{number}.parquet", index=False, use_dictionary=False)


def run_capped(arguments, cap):
    """The seconds and the peak resident bytes of a command, and what stopped it if it failed."""
    start = time.perf_counter()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    command = [sys.executable, "-m", "tandemclust", *map(str, arguments)]
    child = psutil.Process(os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet))
    while not (ended := os.wait4(child.pid, os.WNOHANG))[0]:
        if child.memory_info().rss > cap:
            os.kill(child.pid, signal.SIGKILL)
        time.sleep(POLL_SECONDS)
    _, status, usage = ended
    seconds = usage.ru_utime + usage.ru_stime if CPU_CLOCK else time.perf_counter() - start
    # The kernel's own high-water mark also catches a spike between two polls.
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    if peak > cap:
        return seconds, peak, "over the memory cap"
    return seconds, peak, f"exit status {os.waitstatus_to_exitcode(status)}" if status else None


def small_group_overlap(labels_file):
    """The Jaccard overlap of the smallest group with its best cluster. ARI hardly notices it."""
    pieces = pd.read_csv(labels_file, usecols=["group", "cluster"], chunksize=1_000_000)
    counts = pd.concat(piece.value_counts() for piece in pieces).groupby(["group", "cluster"]).sum()
    table = counts.unstack(fill_value=0)
    shared = table.loc[np.argmin(WEIGHTS)]
    return (shared / (table.sum() + shared.sum() - shared)).max()


def cluster_folder(n_rows, shuffled, options):
    """The seconds, and the cells on memory and quality; None for the seconds of a failed run."""
    with tempfile.TemporaryDirectory(dir=options.work) as work:
        parts, out = Path(work, "parts"), Path(work, "out")
        write_folder(parts, n_rows, shuffled=shuffled, seed=options.seed)
        count = [] if options.choose_k else ["-k", len(WEIGHTS)]
        arguments = ["cluster", parts, *count, "--truth", "group", "--out", out]
        seconds, peak, failure = run_capped(arguments, options.cap * 1e6)
        if failure:
            return None, [f"{peak / 1e6:.0f}", f"failed: {failure}", "", ""]
        summary = json.loads((out / "summary.json").read_text())
        quality = [f"{summary['ari']:.4f}", f"{small_group_overlap(out / 'labels.csv'):.4f}"]
        return seconds, [f"{peak / 1e6:.0f}", summary["n_clusters"], *quality]


def folder(options):
    print_row("Size", "Order", "Seconds", "Growth", "Peak MB", "Groups", "ARI", "Smallest group")
    print_row(*["---"] * 8)
    passed = True
    for order in options.orders:
        earlier = None
        for n_rows in (options.rows // 10, options.rows):
            seconds, cells = cluster_folder(n_rows, order == "shuffled", options)
            growth = f"{seconds / earlier:.1f}x" if seconds and earlier else ""
            print_row(f"{n_rows} x {COLUMNS}", order, f"{seconds or np.nan:.1f}", growth, *cells)
            earlier, passed = seconds, passed and seconds is not None
    return passed


def memory(options):
    print_row("Job", "Size", "Seconds", "Peer", "Its seconds", "Speed-up", "Quality")
    print_row(*["---"] * 7)
    X, groups = make_hidden_clusters(
        options.memory_rows, COLUMNS, weights=WEIGHTS, random_state=options.seed
    )
    models = AutoTandem(3, random_state=0), GaussianMixture(3, n_init=3, random_state=0)
    (ours, own), (theirs, other) = (time_python(lambda m=m: m.fit_predict(X)) for m in models)
    quality = " against ".join(f"{adjusted_rand_score(groups, y):.4f}" for y in (own, other))
    print_ratio("AutoTandem", X.shape, ours, "GaussianMixture, 3 starts", theirs, f"ARI {quality}")
    return True


def main():
    jobs, orders = {"folder": folder, "memory": memory}, ["shuffled", "sorted"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", nargs="+", choices=jobs, default=list(jobs))
    parser.add_argument("--rows", type=int, default=20_000_000, help="in the folder")
    parser.add_argument("--work", type=Path, help="an existing folder for the temporary files")
    parser.add_argument("--cap", type=float, default=2000, help="megabytes of resident memory")
    parser.add_argument("--orders", nargs="+", choices=orders, default=orders)
    parser.add_argument("--choose-k", action="store_true", help="do not give the command -k 3")
    parser.add_argument("--memory-rows", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    passed = True
    for name in options.jobs:
        passed &= jobs[name](options)
        print()
    sys.exit(not passed)


if __name__ == "__main__":
    main()
