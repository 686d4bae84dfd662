"""The study runner: what it adds to the time of the fits, and what a second worker gains.

    python benchmarks/study_runner.py [overhead] [workers] [--replicates N]

Both jobs run the thesis's own methods on the wall clock, so the machine must be quiet.
"""

import argparse
import tempfile
import time

from harness import print_row

from tandemclust.study import run_study

JOBS = ("overhead", "workers")


def timed_run(replicates, jobs):
    """The seconds from reading the study to writing its page, and the results."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        found = run_study(
            "thesis", folder, replicates=replicates, jobs=jobs, skip=["Pursuit", "Default"]
        )
        return time.perf_counter() - start, found.results


def seconds_in_fits(results):
    """A reducer's time is in the row of each of its clusterers, but was spent once."""
    shared = results.groupby(["case", "n_features", "method", "replicate"])["reducer_seconds"]
    return (results["seconds"] - results["reducer_seconds"]).sum() + shared.first().sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", metavar="|".join(JOBS), default=JOBS)
    parser.add_argument("--replicates", type=int, default=5)
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"there is no job named {min(unknown)}")

    print_row("Job", "Fits", "Seconds", "Compared with", "Seconds", "Result")
    print_row(*["---"] * 6)
    one, results = timed_run(arguments.replicates, jobs=1)
    count = len(results)
    if "overhead" in arguments.jobs:
        fits = seconds_in_fits(results)
        added = f"{one / fits - 1:.1%} added"
        print_row("One worker", count, f"{one:.1f}", "the fits alone", f"{fits:.1f}", added)
    if "workers" in arguments.jobs:
        two, again = timed_run(arguments.replicates, jobs=2)
        same = "the same" if again["ari"].equals(results["ari"]) else "DIFFERENT"
        gain = f"{one / two:.2f}x, {same} results"
        print_row("Two workers", count, f"{two:.1f}", "one worker", f"{one:.1f}", gain)


if __name__ == "__main__":
    main()
