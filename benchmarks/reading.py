"""Time `read_table` beside a bare `pandas.read_csv`, and `csv_text` beside `to_csv`.

python benchmarks/reading.py [--rows 1000000] [--columns 20] [JOB ...]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_ratio, time_python

from tandemclust.io import csv_text, read_table

JOBS = ("numbers", "labelled", "european", "wide", "counts", "writing")
WIDE = (200, 5000)


def sample_file(job, frame):
    """The file's text, and what pandas has to be told to read it."""
    if job == "labelled":
        rows = np.arange(len(frame))
        frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.02)
        frame.insert(0, "id", [f"S{row:07}" for row in rows])
        frame.insert(1, "site", np.array(["north", "south", "east"])[rows % 3])
    text = csv_text(frame, digits=7)
    if job == "european":
        text = "A title\n" + text.translate(str.maketrans(",.", ";,"))
        return text, {"sep": ";", "decimal": ",", "skiprows": 1}
    return text, {}


def time_reading(job, frame):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        text, hints = sample_file(job, frame)
        path.write_text(text)
        del text
        ours, table = time_python(lambda: read_table(path))
        theirs, bare = time_python(lambda: pd.read_csv(path, **hints))
    np.testing.assert_array_equal(table.measurements, bare[frame.columns])
    quality = f"equal values, {ours / theirs:.2f} of its time"
    print_ratio(f"Read CSV ({job})", frame.shape, ours, "pandas.read_csv", theirs, quality)


def time_writing(frame):
    ours, text = time_python(lambda: csv_text(frame, digits=6))
    theirs, bare = time_python(lambda: frame.to_csv(index=False, float_format="%.6g"))
    quality = "equal text" if text.splitlines() == bare.splitlines() else "DIFFERENT TEXT"
    print_ratio("Write CSV", frame.shape, ours, "DataFrame.to_csv", theirs, quality)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=", ".join(JOBS))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=20)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    values = rng.normal(size=(arguments.rows, arguments.columns))
    frame = pd.DataFrame(values).add_prefix("x")
    for job in arguments.jobs:
        if job == "writing":
            time_writing(frame.iloc[:, :4])
        elif job == "wide":
            time_reading(job, pd.DataFrame(rng.normal(size=WIDE)).add_prefix("x"))
        elif job == "counts":
            time_reading(job, pd.DataFrame(rng.poisson(5, size=WIDE)).add_prefix("x"))
        else:
            time_reading(job, frame)


if __name__ == "__main__":
    main()
