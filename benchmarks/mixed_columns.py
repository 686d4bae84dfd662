"""Time LatentClass beside StepMix, and FAMD beside prince, on generated tables with categories.

    python benchmarks/mixed_columns.py --sizes 500x10 5000x20 --classes 4 --starts 10

Both sides get the same data frame; StepMix gets it coded as numbers, which is not timed.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
import prince
from harness import print_ratio, print_row, time_python
from stepmix import StepMix

from tandemclust import FAMD, LatentClass

LEVELS = np.array(["ash", "beech", "cedar", "elm"])


def make_table(n_rows, n_items, n_classes, n_numbers, rng):
    """Overlapping classes of unequal sizes, in categories of four levels and in measurements."""
    classes = rng.choice(n_classes, n_rows, p=rng.dirichlet(np.full(n_classes, 5)))
    ends = rng.dirichlet(np.ones(len(LEVELS)), (n_classes, n_items)).cumsum(axis=2)
    codes = (rng.random((n_rows, n_items, 1)) > ends[classes, :, :-1]).sum(axis=2)
    numbers = rng.normal(rng.normal(size=(n_classes, n_numbers))[classes])
    words = pd.DataFrame(LEVELS[codes]).add_prefix("item")
    return words.join(pd.DataFrame(numbers).add_prefix("size")), codes, numbers


def latent_classes(shape, options, rng, *, mixed):
    n_numbers = shape[1] // 3 if mixed else 0
    n_items = shape[1] - n_numbers
    table, codes, numbers = make_table(shape[0], n_items, options.classes, n_numbers, rng)
    coded, measurement = np.c_[codes, numbers], "categorical"
    if mixed:
        missing = rng.random(shape) < 0.05
        table, coded = table.mask(missing), np.where(missing, np.nan, coded)
        measurement = {
            "items": {"model": "categorical_nan", "n_columns": n_items},
            "numbers": {"model": "continuous_nan", "n_columns": n_numbers},
        }
    settings = {"n_init": options.starts, "random_state": 0}
    ours, model = time_python(lambda: LatentClass(options.classes, **settings).fit(table))
    peer = StepMix(options.classes, measurement=measurement, progress_bar=0, **settings)
    theirs, _ = time_python(lambda: peer.fit(coded))
    quality = f"log L {model.log_likelihood_:.2f} against {peer.score(coded) * len(coded):.2f}"
    job = "Latent classes, mixed and incomplete" if mixed else "Latent classes"
    print_ratio(job, shape, ours, "StepMix", theirs, quality)


def components(shape, options, rng, *, mixed):
    n_numbers = shape[1] // 3 if mixed else 0
    table = make_table(shape[0], shape[1] - n_numbers, options.classes, n_numbers, rng)[0]
    kind = prince.FAMD if mixed else prince.MCA
    ours, scores = time_python(lambda: FAMD(3).fit_transform(table))
    theirs, _ = time_python(lambda: kind(n_components=3, random_state=0).fit_transform(table))
    exact = kind(n_components=3, engine="scipy").fit_transform(table).to_numpy()
    quality = f"coordinates differ by {np.abs(np.abs(scores) - np.abs(exact)).max():.0e}"
    print_ratio(kind.__name__, shape, ours, "prince", theirs, quality)


JOBS = {"latent": latent_classes, "famd": components}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", default=["500x10", "5000x20"])
    parser.add_argument("--classes", type=int, default=4)
    parser.add_argument("--starts", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(options.seed)
    print_row("Job", "Size", "Seconds", "Peer", "Its seconds", "Speed-up", "Quality")
    print_row(*["---"] * 7)
    for size in options.sizes:
        for name in options.jobs:
            for mixed in (False, True):
                JOBS[name](tuple(map(int, size.split("x"))), options, rng, mixed=mixed)


if __name__ == "__main__":
    main()
