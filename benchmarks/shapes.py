"""The default on groups that bend, beside Genie and HDBSCAN.

Usage: python benchmarks/shapes.py FOLDER

FOLDER holds .npz files with a table `X` and its `labels`: one row for each accepted labelling, in
which 0 is noise. As in Gagolewski's benchmark suite, noise is left out and the best labelling
counts. Genie is this package's `SpanningTreeClustering`, and HDBSCAN is scikit-learn's with a least
size of 1% of the rows. The rotation goes into 10 columns, and adds noise of 2% of the spread.
"""

import sys
from pathlib import Path

import numpy as np
from harness import print_row
from sklearn.cluster import HDBSCAN

from tandemclust import AutoTandem, SpanningTreeClustering
from tandemclust.metrics import adjusted_rand_score

N_COLUMNS, NOISE = 10, 0.02


def score(labelings, found):
    return max(adjusted_rand_score(truth[truth > 0], found[truth > 0]) for truth in labelings)


def rotated(X, rng):
    axes = np.linalg.qr(rng.normal(size=(N_COLUMNS, N_COLUMNS)))[0][: X.shape[1]]
    centred = X - X.mean(axis=0)
    return centred @ axes + rng.normal(0, NOISE * centred.std(), (len(X), N_COLUMNS))


def measure(X, labelings, rng):
    """The cells that describe the verdict, and the scores."""
    k = int(labelings[0].max())
    given = [
        AutoTandem(k, random_state=0).fit_predict(X),
        AutoTandem(k, random_state=0).fit_predict(rotated(X, rng)),
        SpanningTreeClustering(k, random_state=0).fit_predict(X),
    ]
    model = AutoTandem(random_state=0).fit(X)
    unknown = [
        model.labels_,
        model.predict(X, n_clusters=model.suggested_k_),
        HDBSCAN(max(len(X) // 100, 5), copy=True).fit_predict(X),
    ]
    scores = [score(labelings[labelings.max(axis=1) == k], found) for found in given]
    return (k, model.n_clusters_, model.grade_), scores + [score(labelings, f) for f in unknown]


def main(folder):
    heads = (
        *("Table", "Rows", "k", "Found", "Grade", "ARI, k given", "Rotated", "Genie"),
        *("ARI, k unknown", "At the suggested k", "HDBSCAN"),
    )
    print_row(*heads)
    print_row(*["---"] * len(heads))
    all_scores, rng = [], np.random.default_rng(0)
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as table:
            X, labelings = table["X"].astype(float), table["labels"].astype(int)
        cells, scores = measure(X, labelings, rng)
        print_row(path.stem, len(X), *cells, *(f"{each:.2f}" for each in scores))
        all_scores.append(scores)
    print_row("Mean", *[""] * 4, *(f"{each:.3f}" for each in np.mean(all_scores, axis=0)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
