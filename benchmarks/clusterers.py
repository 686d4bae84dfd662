"""Time the clusterers, the indices and TandemClustering beside their nearest peers.

    python benchmarks/clusterers.py --jobs kmeans sweep --sizes 1000x10 200x5000 --clusters 30

Each row ends with the two objectives and our extra memory. The R peers need mclust, tclust and
cluster. A peer is stopped after --limit seconds, or later if that is needed to show the target.
"""

import argparse
import warnings

import numpy as np
from harness import peak_megabytes, print_ratio, print_row, time_python
from peers import limit_for, print_comparison, python_peer, r_peer
from sklearn import metrics as their_metrics
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

from tandemclust import FitError, TandemClustering, metrics
from tandemclust.cluster import (
    FactorialKMeans,
    KMeansClustering,
    KMedoids,
    MixtureClustering,
    ReducedKMeans,
    TrimmedKMeans,
)
from tandemclust.datasets import make_hidden_clusters
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.em import run_em
from tandemclust.mixture.structures import STRUCTURES
from tandemclust.preprocessing.filling import fit_filling

STARTS = 30
ITERATIONS = 20


def compare(name, X, job, peer, time_peer, measure):
    """Print a row. `job` returns our objective; `time_peer(our seconds)` times the peer's."""
    seconds, ours = time_python(job)
    timed = time_peer(seconds)
    theirs = "" if timed.result is None else f" against {timed.result:.8g}"
    quality = f"{measure} {ours:.8g}{theirs}; {peak_megabytes(job):.0f} MB"
    print_comparison(name, X.shape, seconds, peer, timed, quality)


def in_python(job, limit):
    return lambda ours: python_peer(job, limit_for(ours, 2, limit))


def in_r(X, packages, call, value, limit, target=2):
    return lambda ours: r_peer(X, packages, call, value, limit_for(ours, target, limit))


def inertia(model, X):
    return lambda: model.set_params(random_state=0).fit(X).inertia_


def kmeans(X, labels, k, limit):
    peer = in_python(inertia(KMeans(k, n_init=10), X), limit)
    compare("k-means", X, inertia(KMeansClustering(k), X), "KMeans, 10 starts", peer, "loss")


def subspace_kmeans(model, name, X, k, limit):
    peer = in_python(inertia(KMeans(k, n_init=STARTS), scale(X) * np.sqrt(1 - 1 / len(X))), limit)
    compare(name, X, inertia(model, X), f"KMeans, {STARTS} starts", peer, "loss")


def reduced(X, labels, k, limit):
    subspace_kmeans(ReducedKMeans(k, n_init=STARTS), "Reduced k-means", X, k, limit)


def factorial(X, labels, k, limit):
    subspace_kmeans(FactorialKMeans(k, n_init=STARTS), "Factorial k-means", X, k, limit)


def trimmed(X, labels, k, limit):
    loss = "sum((X[fit$cluster > 0, ] - t(fit$centers)[fit$cluster, ])^2)"
    peer = in_r(X, "tclust", f"tkmeans(X, {k}, alpha = 0.05)", loss, limit)
    compare("Trimmed k-means", X, inertia(TrimmedKMeans(k), X), "tclust::tkmeans", peer, "loss")


def medoids(X, labels, k, limit):
    peer = in_r(X, "cluster", f"pam(X, {k})", "fit$objective[[2]] * nrow(X)", limit)
    compare("k-medoids", X, inertia(KMedoids(k), X), "cluster::pam", peer, "distance")


def sweep(X, labels, k, limit):
    peer = in_r(X, "mclust", f"Mclust(X, G = {k}, verbose = FALSE)", "fit$bic", limit, target=5)
    model = MixtureClustering(k, random_state=0)
    compare("14 structures", X, lambda: model.fit(X).bic_, "Mclust", peer, "BIC")


def em(X, labels, k, limit):
    """A fixed number of iterations from one partition, less the cost of setting up."""
    scattered = np.random.default_rng(0).integers(k, size=len(X))
    # Many diagonal components die from a random start, and their cost does not depend on it.
    compact = KMeans(k, n_init=1, random_state=0).fit_predict(X)
    wide = X.shape[1] * k > len(X) / 2
    for name, theirs in {"VVV": "full", "EEE": "tied", "VVI": "diag"}.items():
        if wide and name != "VVI":
            continue
        family = Family(STRUCTURES[name], 1e-6, stop_at_floor=False)

        def ours(count, family=family, start=compact if name == "VVI" else scattered):
            return run_em(X, start, family, max_iter=count, tol=-np.inf)

        def peer(count, theirs=theirs):
            settings = {"init_params": "random", "tol": 0, "max_iter": count, "random_state": 0}
            return GaussianMixture(k, covariance_type=theirs, **settings).fit(X)

        own, other = (
            (time_python(lambda f=f: f(ITERATIONS + 1))[0] - time_python(lambda f=f: f(1))[0])
            / ITERATIONS
            for f in (ours, peer)
        )
        print_ratio(f"One EM iteration, {name}", X.shape, own, f"GaussianMixture, {theirs}", other)


def silhouette(X, labels, k, limit):
    # The peer is quadratic, so it gets a sample of the size that ours takes.
    size = 10_000 if len(X) > 10_000 else None
    peer = in_python(lambda: their_metrics.silhouette_score(X, labels, sample_size=size), limit)
    compare("Silhouette", X, lambda: metrics.silhouette_score(X, labels), "sklearn", peer, "width")


def fill(X, labels, k, limit):
    gaps = np.random.default_rng(0).random(X.shape) < 0.02
    holed = np.where(gaps, np.nan, X)

    def error(filled):
        return np.sqrt(np.mean(((filled - X) / X.std(axis=0))[gaps] ** 2))

    def ours():
        return error(fit_filling(holed).apply(holed))

    # On a wide table the peer takes hours unless it is limited to a few predictors.
    imputer = IterativeImputer(n_nearest_features=None if X.shape[1] <= 100 else 10, max_iter=3)
    peer = in_python(lambda: error(imputer.fit_transform(holed)), limit)
    compare("Filling 2% of cells", X, ours, "IterativeImputer, 3 rounds", peer, "error")


def tandem(X, labels, k, limit):
    ours = TandemClustering(k, f"pca(n_components={k - 1})", random_state=0)
    theirs = make_pipeline(StandardScaler(), PCA(k - 1), KMeans(k, n_init=10, random_state=0))

    def agreement(model):
        return lambda: metrics.adjusted_rand_score(labels, model.fit_predict(X))

    peer = in_python(agreement(theirs), limit)
    compare("PCA, k-means and outliers", X, agreement(ours), "Pipeline, no outliers", peer, "ARI")

    def with_outliers():
        IsolationForest(random_state=0).fit_predict(X)
        return agreement(theirs)()

    peer = in_python(with_outliers, limit)
    compare("The same", X, agreement(ours), "Pipeline and IsolationForest", peer, "ARI")


JOBS = {
    job.__name__: job
    for job in (kmeans, reduced, factorial, trimmed, medoids, em, sweep, silhouette, fill, tandem)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", default=["1000x10", "1000x100", "10000x20"])
    parser.add_argument("--clusters", type=int, default=3)
    parser.add_argument("--mixing", default="toeplitz", help="as in make_hidden_clusters")
    parser.add_argument("--limit", type=float, default=6, help="seconds allowed to a peer")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    k = options.clusters
    print_row("Job", "Size", "Seconds", "Peer", "Its seconds", "Speed-up", "Quality")
    print_row(*["---"] * 7)
    for size in options.sizes:
        X, labels = make_hidden_clusters(
            *map(int, size.split("x")),
            weights=np.linspace(5, 2, k),
            mixing=options.mixing,
            random_state=options.seed,
        )
        for name in options.jobs:
            try:
                JOBS[name](X, labels, k, options.limit)
            except FitError as error:
                print_row(name, size, "", "", "", "", error)


if __name__ == "__main__":
    main()
