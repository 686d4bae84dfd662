"""Time AutoTandem beside R's Mclust on real tables of the size that most users have.

python benchmarks/small_tables.py FOLDER [--tables iris wine ...]

FOLDER holds a CSV file for each table, with the known groups in a column named `class`.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_ratio, print_row, time_python
from peers import r_peer
from sklearn.metrics import adjusted_rand_score

from tandemclust import AutoTandem

TABLES = [
    "iris",
    "crabs",
    "wine",
    "seeds",
    "thyroid",
    "penguins",
    "banknote",
    "ecoli",
    "olive_area",
    "hawks",
    "vehicle",
    "vowel",
]
LIMIT = 120


def compare(name, X, truth, n_clusters, counts):
    """Our seconds and Mclust's."""
    ours, labels = time_python(lambda: AutoTandem(n_clusters, random_state=0).fit_predict(X))
    peer = r_peer(X, "mclust", f"Mclust(X, {counts}, verbose = FALSE)", "fit$classification", LIMIT)
    scores = (adjusted_rand_score(truth, found) for found in (labels, peer.result))
    quality = "ARI {:.2f} against {:.2f}".format(*scores)
    print_ratio(name, X.shape, ours, f"Mclust(G = {counts})", peer.seconds, quality)
    return ours, peer.seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", nargs="+", default=TABLES)
    options = parser.parse_args()
    print_row("Table", "Size", "Seconds", "Peer", "Its seconds", "Speed-up", "Quality")
    seconds = {"k given": [], "k unknown": []}
    for name in options.tables:
        table = pd.read_csv(options.folder / f"{name}.csv", keep_default_na=False)
        truth = table.pop("class")
        X, k = table.to_numpy(float), truth.nunique()
        seconds["k given"].append(compare(name, X, truth, k, k))
        seconds["k unknown"].append(compare(name, X, truth, "auto", "1:9"))
    for job, pairs in seconds.items():
        ours, theirs = np.exp(np.log(pairs).mean(axis=0))
        print_ratio(f"Geometric mean, {job}", (), ours, "Mclust", theirs)


if __name__ == "__main__":
    main()
