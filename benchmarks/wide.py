"""The default on wide tables: its quality, its verdict on shuffled columns, and its speed.

Usage: python benchmarks/wide.py FOLDER

FOLDER holds .npz files with a table `X` and its labels `y`. The peer is R's sparcl, given the true
number of groups and one bound, half the root of the number of columns.
"""

import sys
from pathlib import Path

import numpy as np
from harness import print_row, time_python
from peers import r_peer

from tandemclust import AutoTandem
from tandemclust.metrics import adjusted_rand_score

PEER_SECONDS = 60


def measure(X, truth):
    """The two scores and the two speed-ups, and the cells that describe the table's verdicts."""
    k = len(np.unique(truth))
    given_seconds, given = time_python(lambda: AutoTandem(k, random_state=0).fit(X))
    seconds, model = time_python(lambda: AutoTandem(random_state=0).fit(X))
    suggested = model.predict(X, n_clusters=model.suggested_k_)
    shuffled = AutoTandem(random_state=0).fit(np.random.default_rng(0).permuted(X, axis=0))
    call = f"KMeansSparseCluster(X, {k}, wbounds = sqrt(ncol(X)) / 2, silent = TRUE)"
    peer = r_peer(X, "sparcl", call, "as.vector(fit[[1]]$Cs)", PEER_SECONDS)
    peer_score = np.nan if peer.result is None else adjusted_rand_score(truth, peer.result)
    scores = [adjusted_rand_score(truth, labels) for labels in (given.labels_, suggested)]
    ratios = (peer.seconds or np.nan) / np.array([given_seconds, seconds])
    cells = (k, model.suggested_k_, model.grade_, shuffled.grade_, f"{seconds:.2f}")
    return [*scores, peer_score], ratios, cells


def print_figures(name, shape, cells, scores, ratios):
    print_row(name, shape, *cells, *(f"{s:.2f}" for s in scores), *(f"{r:.1f}x" for r in ratios))


def main(folder):
    heads = (
        *("Table", "Size", "k", "Suggested k", "Grade", "Grade if shuffled", "Seconds"),
        *("ARI, k given", "ARI, suggested k", "ARI, sparcl"),
        *("Speed-up, k given", "Speed-up, whole ladder"),
    )
    print_row(*heads)
    print_row(*["---"] * len(heads))
    all_scores, all_ratios = [], []
    for path in sorted(folder.glob("*.npz")):
        with np.load(path) as table:
            X, truth = table["X"].astype(float), table["y"]
        scores, ratios, cells = measure(X, truth)
        print_figures(path.stem, " x ".join(map(str, X.shape)), cells, scores, ratios)
        all_scores.append(scores)
        all_ratios.append(ratios)
    geometric = np.exp(np.nanmean(np.log(all_ratios), axis=0))
    print_figures("Mean", "", [""] * 5, np.nanmean(all_scores, axis=0), geometric)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
