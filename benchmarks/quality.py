"""How often the default method finds the groups, and how often it invents them.

python benchmarks/quality.py thesis hard follow-up many one-population [--runs 10] [--seed 0]
python benchmarks/quality.py artefacts obvious overlapping [--runs 10]
python benchmarks/quality.py frontier [--runs 4]
python benchmarks/quality.py tables --data FOLDER [--runs 3] [--mclust]

FOLDER holds CSV tables whose last column, `class`, has the known groups.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_row, time_r
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from table_kinds import OBVIOUS_GROUPS, ONE_POPULATION
from table_kinds import overlapping as make_overlapping

from tandemclust import AutoTandem
from tandemclust.datasets import make_hidden_clusters

# As wide as the directions that hold the groups, so that PCA gets no hint of where they are.
NO_HINT = {"mixing": "dense", "noise_variance": 14}
HARD = {
    "Two equal groups, p = 50": {"n_features": 50, "weights": [1, 1], **NO_HINT},
    "Five equal groups, p = 100": {"n_features": 100, "weights": [1] * 5, **NO_HINT},
    "t(5) noise, p = 30": {"n_features": 30, "noise": "t"},
    "Skewed noise, p = 30": {"n_features": 30, "noise": "skewed"},
    "Unequal covariances, p = 30": {"n_features": 30, "unequal_covariances": True},
    "5% outliers, p = 30": {"n_features": 30, "outlier_share": 0.05},
    "Separation 5, p = 50": {"n_features": 50, "separation": 5},
    "Three equal groups, p = 100": {"n_features": 100, "weights": [1] * 3, **NO_HINT},
    "50/30/20, p = 150": {"n_features": 150, **NO_HINT},
}
FOLLOW_UP_WEIGHTS = [
    *([50, 50], [70, 30], [80, 20], [90, 10], [95, 5]),
    *([1, 1, 1], [20, 50, 30], [10, 80, 10], [1] * 5, [10, 10, 20, 20, 40]),
]
LATTICES = [(8, 1), (4, 2), (3, 3), (2, 2, 2), (4, 4), (6, 5)]
POPULATION_SHAPES = [
    *((100, 2), (100, 10), (100, 100), (300, 5), (300, 30)),
    *((1000, 2), (1000, 20), (1000, 100), (5000, 10), (5000, 100)),
]
KIND_ROWS = [100, 200, 300, 500, 1000]
FRONTIER_WEIGHTS = {"50/50": [1, 1], "thirds": [1, 1, 1], "50/30/20": [5, 3, 2]}
FRONTIER_COLUMNS = {300: [30, 45, 60, 90], 600: [45, 65, 90, 130], 1000: [75, 110, 160, 220]}


def run(design, seed, given):
    """The ARI on the inliers, and the number of groups found."""
    X, truth = make_hidden_clusters(**design, random_state=seed)
    model = AutoTandem(truth.max() + 1 if given else "auto", random_state=seed).fit(X)
    return adjusted_rand_score(truth[truth >= 0], model.labels_[truth >= 0]), model.n_clusters_


def runs(options, design, given):
    first = options.seed + 1000 * next(options.cells)
    seeds = range(first, first + options.runs)
    return np.array(options.parallel(delayed(run)(design, seed, given) for seed in seeds)).T


def given_and_unknown(options, name, design):
    scores, found = runs(options, design, True)[0], runs(options, design, False)[1]
    right = np.sum(found == len(design.get("weights", "abc")))
    print_row(name, f"{scores.mean():.3f}", f"{scores.min():.3f}", f"{right} of {len(found)}")


def thesis(options):
    print_row("Thesis design", "Mean ARI", "Least", "k found")
    for mixing, weights, variance, p in product(
        ("toeplitz", "dense"), ([50, 30, 20], [50, 40, 10]), (8, 1), (10, 50, 100)
    ):
        design = {"n_features": p, "weights": weights, "noise_variance": variance, "mixing": mixing}
        given_and_unknown(options, f"{mixing}, {weights}, variance {variance}, p = {p}", design)


def hard(options):
    print_row("Design", "Mean ARI", "Least", "k found")
    for name, design in HARD.items():
        given_and_unknown(options, name, design)


def follow_up(options):
    print_row("Weights", "Mean ARI, no outliers", "2%", "5%")
    for weights in FOLLOW_UP_WEIGHTS:
        design = {"weights": weights, "separation": 10, "mixing": "none"}
        scores = [runs(options, design | {"outlier_share": s}, True)[0] for s in (0, 0.02, 0.05)]
        print_row(weights, *(f"{score.mean():.3f}" for score in scores))


def count_lattice(shape, n_noise, seed):
    """The number of groups found among 60 rows at each point of a lattice of spacing 7."""
    centres = 7.0 * np.pad(list(np.ndindex(*shape)), ((0, 0), (0, n_noise)))
    X = make_blobs(60 * len(centres), centers=centres, random_state=seed)[0]
    X = X @ np.random.default_rng(seed).normal(size=(X.shape[1], X.shape[1]))
    return AutoTandem(random_state=seed).fit(X).n_clusters_


def many(options):
    print_row("Lattice", "k found", "With 3 columns of noise")
    for shape in LATTICES:
        cells = []
        for n_noise in (0, 3):
            seeds = range(options.seed, options.seed + options.runs)
            found = options.parallel(delayed(count_lattice)(shape, n_noise, s) for s in seeds)
            cells.append(f"{found.count(np.prod(shape))} of {len(found)}")
        print_row(" x ".join(map(str, shape)), *cells)


def one_population(options):
    print_row("Population", *(f"{n} x {p}" for n, p in POPULATION_SHAPES), "Runs with groups")
    for noise in ("gaussian", "t", "uniform", "lognormal"):
        counts = []
        for (n, p), mixing in product(POPULATION_SHAPES, ("none", "dense")):
            design = {"n_samples": n, "n_features": p, "weights": [1], "mixing": mixing}
            counts.append(np.sum(runs(options, design | {"noise": noise}, False)[1] > 1))
        total = f"{sum(counts)} of {len(counts) * options.runs}"
        print_row(noise, *np.reshape(counts, (-1, 2)).sum(axis=1), total)


def frontier(options):
    """With k unknown: how often the groups are found, none are reported, or wrong ones are."""
    print_row("Groups", "n", "p", "Found", "No groups", "Some of the groups", "Invented")
    for (name, weights), (n, counts) in product(FRONTIER_WEIGHTS.items(), FRONTIER_COLUMNS.items()):
        for p in counts:
            design = {"n_samples": n, "n_features": p, "weights": weights, **NO_HINT}
            scores, found = runs(options, design, False)
            some, invented = (scores >= 0.3) & (scores < 0.9), (found > 1) & (scores < 0.3)
            outcomes = [np.sum(mask) for mask in (scores >= 0.9, found == 1, some, invented)]
            print_row(name, n, p, *outcomes)


def fit_kind(make, seed):
    """The default's model for a generated table, its ARI, and the true number of groups."""
    made = make(np.random.default_rng(seed), KIND_ROWS[seed % len(KIND_ROWS)])
    X, truth = made if isinstance(made, tuple) else (made, np.zeros(len(made), int))
    model, scored = AutoTandem(random_state=seed).fit(X), truth >= 0
    score = adjusted_rand_score(truth[scored], model.labels_[scored])
    return model.n_clusters_, model.grade_, score, truth.max() + 1


def count_kinds(options, kinds, **tests):
    """For each kind of table, the runs that pass each test of what `fit_kind` gives."""
    print_row("Kind", *tests)
    totals = np.zeros(len(tests), int)
    for name, make in kinds.items():
        first = options.seed + 1000 * next(options.cells)
        fits = options.parallel(delayed(fit_kind)(make, first + at) for at in range(options.runs))
        counts = [sum(bool(test(*fit)) for fit in fits) for test in tests.values()]
        totals += counts
        print_row(name, *counts)
    print_row(f"Of {len(kinds) * options.runs}", *totals)


def artefacts(options):
    tests = {"Clear": lambda k, grade, *_: grade == "clear", "Any groups": lambda k, *_: k > 1}
    count_kinds(options, ONE_POPULATION, **tests)


def obvious(options):
    # Latent classes overlap, so even their true model misplaces some rows.
    count_kinds(options, OBVIOUS_GROUPS, Right=lambda k, _, score, true: k == true and score > 0.7)


def score_table(X, truth, seeds, mclust):
    k = truth.max() + 1
    models = [AutoTandem(random_state=seed).fit(X) for seed in seeds]
    labelings = {
        "k given": [AutoTandem(k, random_state=seed).fit_predict(X) for seed in seeds],
        "suggested k": [model.predict(X, n_clusters=model.suggested_k_) for model in models],
        "scaled k-means": [KMeans(k, n_init=20, random_state=0).fit_predict(scale(X))],
    }
    for name, counts in (("Mclust(G = k)", k), ("Mclust(G = 1:9)", "1:9")) * mclust:
        call = f"Mclust(X, {counts}, verbose = FALSE)"
        labelings[name] = [time_r(X, "mclust", call, "fit$classification")[1] or [0] * len(X)]
    borderline = [model.grade_ == "borderline" for model in models]
    firm = {model.n_clusters_ for model in models if model.grade_ != "borderline"}
    return {
        name: np.mean([adjusted_rand_score(truth, labels) for labels in found])
        for name, found in labelings.items()
    } | {
        "borderline": np.mean(borderline),
        "seeds agree": len({model.n_clusters_ for model in models}) == 1,
        "or are borderline": len(firm) <= 1,
    }


def print_scores(options, named_tables, seeds):
    jobs = (delayed(score_table)(*table, seeds, options.mclust) for table in named_tables.values())
    scores = pd.DataFrame(options.parallel(jobs), index=list(named_tables), dtype=float)
    scores.loc["Mean"] = scores.mean()
    print_row("Table", *scores)
    for name, row in scores.iterrows():
        print_row(name, *(f"{value:.3f}" for value in row))


def tables(options):
    found = {}
    for path in sorted(options.data.glob("*.csv")):
        if "class" in (table := pd.read_csv(path, keep_default_na=False)):
            truth = table.pop("class").factorize()[0]
            found[path.stem] = table.to_numpy(float), truth
    print_scores(options, found, range(options.seed, options.seed + options.runs))


def overlapping(options):
    seeds = range(options.seed, options.seed + options.runs)
    made = {
        seed: make_overlapping(np.random.default_rng(seed), KIND_ROWS[1 + seed % 3])
        for seed in seeds
    }
    print_scores(options, made, [options.seed])


def main():
    parts = (thesis, hard, follow_up, many, one_population, frontier, tables)
    parts += (artefacts, obvious, overlapping)
    by_name = {part.__name__.replace("_", "-"): part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="+", choices=by_name)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--mclust", action="store_true", help="also run R's Mclust on the tables")
    options = parser.parse_args()
    options.parallel, options.cells = Parallel(options.jobs), iter(range(10**6))
    for name in options.parts:
        by_name[name](options)


if __name__ == "__main__":
    main()
