"""Draw the pictures in the README and docs.

python benchmarks/figures.py hidden-groups docs/images/hidden-groups.png
python benchmarks/quality.py frontier > cells.md
python benchmarks/figures.py frontier docs/images/frontier.png < cells.md
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from tandemclust import AutoTandem, CorrelationPCA, TandemClustering
from tandemclust.datasets import make_hidden_clusters

COLOURS = np.array(["#0072b2", "#e69f00", "#009e73"])


def hidden_groups():
    X, truth = make_hidden_clusters(1000, 100, noise_variance=8, random_state=0)
    models = {
        "PCA, then k-means": TandemClustering(3, CorrelationPCA(n_components=2), random_state=0),
        "AutoTandem, not told k": AutoTandem(random_state=0),
    }
    figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    for panel, (name, model) in zip(panels, models.items(), strict=True):
        panel.scatter(*model.fit_transform(X).T, c=COLOURS[truth], s=7, linewidths=0)
        ari = adjusted_rand_score(truth, model.labels_)
        panel.set(title=f"{name}: ARI {abs(ari):.2f}", xticks=[], yticks=[])
    return figure


def frontier():
    cells = pd.read_csv(sys.stdin, sep=r"\s*\|\s*", engine="python").dropna(axis=1, how="all")
    cells["share"] = cells["Found"] / cells.iloc[:, 3:].sum(axis=1)
    figure, panels = plt.subplots(1, 3, figsize=(9, 2.9), sharey=True, layout="constrained")
    for panel, (name, design) in zip(panels, cells.groupby("Groups", sort=False), strict=True):
        for colour, (n_rows, line) in zip(COLOURS, design.groupby("n"), strict=True):
            panel.plot(line["p"], line["share"], "o-", color=colour, label=f"{n_rows:,} rows")
        panel.set(title=name, xlabel="Columns")
    panels[0].set(ylabel="Share of runs that find the groups")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


if __name__ == "__main__":
    {"hidden-groups": hidden_groups, "frontier": frontier}[sys.argv[1]]().savefig(sys.argv[2])
