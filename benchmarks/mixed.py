"""The default on tables with categories: its quality, its verdict on items, and its speed.

Usage: python benchmarks/mixed.py FOLDER [PART...]

FOLDER holds CSV files with their labels in the column `class`. The parts are `tables`, `kinds`,
`items` and `irrelevant`; the last adds random categories to the numeric tables in FOLDER's parent.
The peers are k-means on indicators and standardised numbers, and StepMix's latent classes.
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_row
from mixed_kinds import CLASSES, GROUPS, NO_CLASSES, frame, irrelevant
from sklearn.cluster import KMeans

from tandemclust import AutoTandem
from tandemclust.metrics import adjusted_rand_score

ROWS = (300, 400, 600, 1000, 2000)
# The default was developed on the seeds below 100.
FIRST_SEED = 100


def default(table, k="auto"):
    return AutoTandem(k, use_categories=True, random_state=0).fit(table)


def default_labels(table, k):
    return default(table, k).labels_


def standardised_numbers(table):
    numbers = table.select_dtypes("number")
    return (numbers - numbers.mean()) / numbers.std()


def one_hot_kmeans(table, k):
    indicators = pd.get_dummies(table.select_dtypes(exclude="number"), dtype=float)
    cells = indicators.join(standardised_numbers(table).fillna(0))
    return KMeans(k, n_init=10, random_state=0).fit_predict(cells)


def stepmix(table, k):
    from stepmix.stepmix import StepMix

    words = table.select_dtypes(exclude="number")
    codes = words.apply(lambda column: pd.factorize(column)[0]).replace(-1, np.nan)
    blocks = {"categorical_nan": codes, "gaussian_diag_nan": standardised_numbers(table)}
    parts = {
        model: {"model": model, "n_columns": block.shape[1]}
        for model, block in blocks.items()
        if block.shape[1]
    }
    cells = np.hstack(list(blocks.values()), dtype=float)
    model = StepMix(k, measurement=parts, n_init=10, random_state=0, verbose=0, progress_bar=0)
    with warnings.catch_warnings(action="ignore"):
        return model.fit(cells).predict(cells)


def score_and_seconds(method, table, truth):
    start = time.process_time()
    labels = method(table, len(np.unique(truth)))
    return adjusted_rand_score(truth, labels), time.process_time() - start


def labelled_tables(folder):
    for path in sorted(folder.glob("*.csv")):
        if "class" in (table := pd.read_csv(path)):
            yield path.stem, table.drop(columns="class"), table["class"]


def print_table(heads, lines):
    """Prints the lines of figures as they come, and then their means."""
    print_row(*heads)
    print_row(*["---"] * len(heads))
    every = []
    for name, figures in lines:
        print_row(name, *(f"{figure:.3f}" for figure in figures))
        every.append(figures)
    print_row("Mean", *(f"{figure:.3f}" for figure in np.mean(every, axis=0)))


def tables(folder):
    def figures(table, truth):
        methods = (default_labels, one_hot_kmeans, stepmix)
        scores, seconds = zip(
            *(score_and_seconds(own, table, truth) for own in methods), strict=True
        )
        return *scores, seconds[0], seconds[2] / seconds[0]

    heads = ("Table", "ARI", "ARI, k-means", "ARI, StepMix", "Seconds", "Speed-up on StepMix")
    print_table(heads, ((name, figures(*rest)) for name, *rest in labelled_tables(folder)))


def generated(kinds, n_rounds):
    for at, (name, make) in enumerate(kinds.items()):
        seeds = enumerate(ROWS * n_rounds, FIRST_SEED)
        yield name, [make(np.random.default_rng([seed, at]), n_rows) for seed, n_rows in seeds]


def kinds(folder):
    def figures(cases):
        methods = (default_labels, one_hot_kmeans)
        return [np.mean([score_and_seconds(own, *case)[0] for case in cases]) for own in methods]

    lines = ((name, figures(cases)) for name, cases in generated(GROUPS, 2))
    print_table(("Kind", "ARI", "ARI, k-means"), lines)


def items(folder):
    def verdicts(cases):
        models = [(default(table), k) for table, k in cases]
        return np.mean([(own.n_clusters_ == k, own.grade_ == "clear") for own, k in models], axis=0)

    heads = ("Kind", "Right number of groups", "Clear")
    classes = ((name, [(X, y.max() + 1) for X, y in own]) for name, own in generated(CLASSES, 3))
    print_table(heads, ((name, verdicts(cases)) for name, cases in classes))
    others = ((name, [(X, 1) for X in own]) for name, own in generated(NO_CLASSES, 2))
    print_table(heads, ((name, verdicts(cases)) for name, cases in others))


def with_irrelevant(folder):
    def figures(table, truth):
        noise = frame(irrelevant(np.random.default_rng(FIRST_SEED), len(table), 8, (2, 9)))
        both = (table, table.join(noise.add_prefix("irrelevant_")))
        return [score_and_seconds(default_labels, own, truth)[0] for own in both]

    lines = ((name, figures(*rest)) for name, *rest in labelled_tables(folder.parent))
    print_table(("Table", "ARI", "ARI with 8 irrelevant categories"), lines)


PARTS = {"tables": tables, "kinds": kinds, "items": items, "irrelevant": with_irrelevant}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
