"""Time the commands, start-up included, beside the scripts that a user would write instead.

python benchmarks/commands.py [--tables wine small tall wide many] [--work FOLDER] [COMMAND ...]

`compare` takes minutes on the tall and many-group tables, and runs there only if it is named.
On wine the default command runs beside an R script with Mclust (RSCRIPT names the program), and
the fastest of a few runs counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CPU_CLOCK, print_ratio
from sklearn.metrics import adjusted_rand_score

from tandemclust.datasets import load_table
from tandemclust.io import csv_text

# Rows, columns and groups.
TABLES = {
    "small": (300, 6, 3),
    "tall": (500_000, 15, 4),
    "wide": (200, 5000, 3),
    "many": (3000, 40, 30),
}

READ = """
import pickle, sys
import pandas as pd
table = pd.read_csv("t.csv")
X, k = table.drop(columns=["id", "kind"]), int(sys.argv[1])
"""
MODELS = """
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
shape = "full" if len(X) > X.shape[1] else "diag"
mixture = GaussianMixture(k, n_init=3, covariance_type=shape, random_state=0)
"""
FIT = """
model = make_pipeline(StandardScaler(), mixture).fit(X)
with open("peer.pickle", "wb") as file:
    pickle.dump(model, file)
"""
LOAD = """
with open("peer.pickle", "rb") as file:
    model = pickle.load(file)
"""
LABEL = """
chances = model.predict_proba(X)
labels = table[["id", "kind"]].assign(cluster=chances.argmax(1), confidence=chances.max(1))
labels.to_csv("peer.csv", index=False)
"""
# 16 fits for the 17 of `compare`, with scikit-learn's reductions in place of ours.
COMPARE = """
from sklearn import cluster, decomposition as d, metrics as m
Z, q, rows = StandardScaler().fit_transform(X), k - 1, []
reducers = [d.PCA(q), d.PCA(q, whiten=True), d.PCA(0.7), d.PCA(0.9), d.TruncatedSVD(q),
            d.FastICA(q), d.FactorAnalysis(q)]
for S in [Z, *(reducer.set_params(random_state=0).fit_transform(Z) for reducer in reducers)]:
    for model in (cluster.KMeans(k, n_init=10, random_state=0), mixture):
        labels = model.fit_predict(S)
        rows.append([m.adjusted_rand_score(table["kind"], labels),
                     m.silhouette_score(S, labels, sample_size=5000, random_state=0),
                     m.calinski_harabasz_score(S, labels), m.davies_bouldin_score(S, labels)])
pd.DataFrame(rows, columns=["ari", "silhouette", "ch", "db"]).to_csv("peer.csv")
"""
# Each job's arguments, the file with its result, and its peer's name and script.
CLUSTER = "cluster t.csv -k {k} --truth kind --out out"
FITTING = ("labels.csv", "GaussianMixture script", READ + MODELS + FIT + LABEL)
JOBS = {
    "cluster --no-report": (f"{CLUSTER} --no-report", *FITTING),
    "cluster": (CLUSTER, *FITTING),
    "predict": (
        "predict out t.csv --out out/new",
        "new/labels.csv",
        "unpickling script",
        READ + LOAD + LABEL,
    ),
    "compare": (
        "compare t.csv -k {k} --truth kind --out out",
        "comparison.csv",
        "16 scikit-learn fits",
        READ + MODELS + COMPARE,
    ),
}
MCLUST = """
suppressMessages(library(mclust))
table <- read.csv("t.csv")
fit <- Mclust(table[!names(table) %in% c("id", "kind")], verbose = FALSE)
write.csv(data.frame(kind = table$kind, cluster = fit$classification), "peer.csv")
"""
WINE_RUNS = 3


def write_table(path, n_rows, n_columns, k):
    """Groups about 10 standard deviations apart, or more if wide, in columns of unlike scales."""
    rng = np.random.default_rng(0)
    kind = rng.integers(k, size=n_rows)
    centres = rng.normal(size=(k, n_columns)) * 7 / np.sqrt(min(n_columns, 500))
    X = (centres[kind] + rng.normal(size=(n_rows, n_columns))) * rng.lognormal(size=n_columns)
    names = pd.DataFrame({"id": [f"S{row:07}" for row in range(n_rows)], "kind": kind})
    path.write_text(csv_text(names.join(pd.DataFrame(X).add_prefix("x")), digits=6))


def seconds(folder, *arguments, program=sys.executable):
    def now():
        return sum(os.times()[2:4]) if CPU_CLOCK else time.perf_counter()

    start = now()
    subprocess.run([program, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return now() - start


def ari(path):
    """That of a file of labels, or the best in a comparison."""
    found = pd.read_csv(path)
    return found["ari"].max() if "ari" in found else adjusted_rand_score(found.kind, found.cluster)


def time_table(folder, name, commands):
    n_rows, n_columns, k = TABLES[name]
    folder.mkdir(parents=True, exist_ok=True)
    write_table(folder / "t.csv", n_rows, n_columns, k)
    commands = commands or ["cluster", "predict", *["compare"] * (name in ("small", "wide"))]
    peers = {}
    for job, (line, result, peer, script) in JOBS.items():
        if job.split()[0] in commands:
            ours = seconds(folder, "-m", "tandemclust", *line.format(k=k).split())
            if peer not in peers:
                peers[peer] = seconds(folder, "-W", "ignore", "-c", script, str(k))
            quality = f"ARI {ari(folder / 'out' / result):.3f} and {ari(folder / 'peer.csv'):.3f}"
            print_ratio(f"{job}, k = {k}", (n_rows, n_columns), ours, peer, peers[peer], quality)


def time_wine(folder):
    """The size of table that most users have, on which start-up is most of the time."""

    def fastest(*arguments, **program):
        return min(seconds(folder, *arguments, **program) for _ in range(WINE_RUNS))

    def report(job, ours, result, peer, theirs):
        quality = f"ARI {ari(folder / result):.3f} and {ari(folder / 'peer.csv'):.3f}"
        print_ratio(job, (178, 13), ours, peer, theirs, quality)

    folder.mkdir(parents=True, exist_ok=True)
    wine = load_table("wine").rename(columns={"class": "kind"})
    wine.assign(id=[f"W{row}" for row in wine.index]).to_csv(folder / "t.csv", index=False)
    (folder / "peer.R").write_text(MCLUST)
    ours = fastest("-m", "tandemclust", "cluster", "t.csv", "--truth", "kind", "--out", "out")
    theirs = fastest("peer.R", program=os.environ.get("RSCRIPT", "Rscript"))
    report("cluster, wine", ours, "out/labels.csv", "R script with Mclust", theirs)
    seconds(folder, "-c", FITTING[-1], "3")
    line, result, peer, script = JOBS["predict"]
    ours, theirs = fastest("-m", "tandemclust", *line.split()), fastest("-c", script, "3")
    report("predict, wine", ours, f"out/{result}", peer, theirs)


def main():
    names = ["wine", *TABLES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help="cluster, predict (after it) or compare")
    parser.add_argument("--tables", nargs="+", default=names, choices=names)
    parser.add_argument("--work", type=Path, help="keep the files in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.tables:
            folder = Path(arguments.work or scratch, name)
            if name == "wine":
                time_wine(folder)
            else:
                time_table(folder, name, arguments.commands)


if __name__ == "__main__":
    main()
