"""Time the default over a grid of sizes and kinds of table, to show any cliff.

python benchmarks/sizes.py [NAME ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import clock, print_row
from scipy import sparse

from tandemclust import AutoTandem, save
from tandemclust.metrics import adjusted_rand_score

SHAPES = [(100, 10), (1000, 10), (10_000, 10), (1_000_000, 10), (2000, 40), (2000, 200)]
WIDE_SHAPES = [(3000, 900), (3000, 3000), (100, 10_000), (100, 100_000)]


def numbers(rng, n_rows, n_columns, k=3, missing=0.0):
    """Groups about 10 standard deviations apart, or more if wide, in columns of unlike scales."""
    truth = rng.integers(k, size=n_rows)
    centres = rng.normal(size=(k, n_columns)) * 7 / np.sqrt(min(n_columns, 300))
    X = (centres[truth] + rng.normal(size=(n_rows, n_columns))) * rng.lognormal(size=n_columns)
    X[rng.random(X.shape) < missing] = np.nan
    return X, truth


def categories(rng, n_rows, n_categories, n_levels):
    """Four numbers, and categories in which half of the cells tell the group."""
    X, truth = numbers(rng, n_rows, 4)
    codes = rng.integers(n_levels, size=(n_categories, n_rows))
    codes = np.where(rng.random(codes.shape) < 0.5, codes // 3 * 3 + truth, codes)
    words = {f"c{at}": pd.Categorical([f"L{code}q" for code in c]) for at, c in enumerate(codes)}
    return pd.DataFrame(X).add_prefix("x").assign(**words), truth


def documents(rng, n_rows, n_words, length=50):
    """Counts of words by Zipf's law, of which 30% are the group's own."""
    truth, shape = rng.integers(3, size=n_rows), (n_rows, length)
    own = rng.zipf(1.3, shape) % n_words * 3 + truth[:, None]
    words = np.where(rng.random(shape) < 0.3, own, rng.zipf(1.1, shape)) % n_words
    cells = np.repeat(np.arange(n_rows), length), words.ravel()
    return sparse.csr_array((np.ones(words.size), cells), (n_rows, n_words)), truth


TABLES = {
    **{f"{n}x{p}": (numbers, n, p) for n, p in SHAPES + WIDE_SHAPES},
    "30-groups": (numbers, 3000, 40, 30),
    "missing": (numbers, 10_000, 10, 3, 0.3),
    "3-levels": (categories, 10_000, 10, 3),
    "30-levels": (categories, 10_000, 10, 30),
    "sparse": (documents, 20_000, 50_000),
}


def timed_fit(X, n_clusters):
    start = clock()
    model = AutoTandem(n_clusters, random_state=0).fit(X)
    return clock() - start, model


def main(names):
    print_row("Table", "Size", "Seconds, k given", "k unknown", "Model MB", "k found", "ARI")
    timed_fit(numbers(np.random.default_rng(0), 100, 10)[0], 3)  # Pays for the imports.
    for name in names:
        make, *settings = TABLES[name]
        X, truth = make(np.random.default_rng(1), *settings)
        given, _ = timed_fit(X, int(truth.max()) + 1)
        unknown, model = timed_fit(X, "auto")
        with tempfile.TemporaryDirectory() as folder:
            save(model, path := Path(folder, "model.json"))
            megabytes = path.stat().st_size / 1e6
        figures = (f"{figure:.2f}" for figure in (given, unknown, megabytes))
        score = f"{adjusted_rand_score(truth, model.labels_):.2f}"
        print_row(name, " x ".join(map(str, X.shape)), *figures, model.n_clusters_, score)


if __name__ == "__main__":
    main(sys.argv[1:] or TABLES)
