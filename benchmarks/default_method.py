"""Time AutoTandem and ClusterPursuit beside R's Mclust and scikit-learn's GaussianMixture.

python benchmarks/default_method.py --sizes 1000x50 1000x100 10000x20 --clusters 3
"""

import argparse

from harness import print_ratio, print_row, time_python
from peers import limit_for, print_comparison, r_peer
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from tandemclust import AutoTandem, ClusterPursuit
from tandemclust.datasets import make_hidden_clusters


def compare(X, truth, models, counts, least_limit):
    timings = [time_python(lambda model=model: model.fit_predict(X)) for model in models.values()]
    limit = limit_for(max(seconds for seconds, _ in timings), 2, least_limit)
    peer = r_peer(X, "mclust", f"Mclust(X, {counts}, verbose = FALSE)", "fit$classification", limit)
    theirs = f" against {adjusted_rand_score(truth, peer.result):.2f}" if peer.result else ""
    for job, (seconds, labels) in zip(models, timings, strict=True):
        quality = f"ARI {adjusted_rand_score(truth, labels):.2f}{theirs}"
        print_comparison(job, X.shape, seconds, f"Mclust(G = {counts})", peer, quality)
    return timings[0]


def compare_with_one_mixture(X, truth, k, seconds, labels):
    form = "full" if len(X) > X.shape[1] else "diag"
    peer = GaussianMixture(k, covariance_type=form, n_init=3, random_state=0)
    theirs, other = time_python(lambda: peer.fit_predict(X))
    quality = " against ".join(f"{adjusted_rand_score(truth, y):.2f}" for y in (labels, other))
    print_ratio(
        "AutoTandem, k given", X.shape, seconds, "GaussianMixture", theirs, f"ARI {quality}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", nargs="+", default=["1000x50", "1000x100", "10000x20"])
    parser.add_argument("--clusters", type=int, default=3)
    parser.add_argument("--limit", type=float, default=15, help="seconds before Mclust is stopped")
    options = parser.parse_args()
    k = options.clusters
    print_row("Job", "Size", "Seconds", "Peer", "Its seconds", "Speed-up", "Quality")
    for size in options.sizes:
        n_rows, n_columns = map(int, size.split("x"))
        weights = (5, 3, 2) if k == 3 else [1] * k
        # A wide table hides nothing behind correlations: there are too few rows to undo them.
        design = {"mixing": "orthogonal", "separation": 24} if n_columns > n_rows else {}
        X, truth = make_hidden_clusters(
            n_rows, n_columns, weights=weights, **design, random_state=7
        )
        given = {"AutoTandem, k given": AutoTandem(k, random_state=0)}
        if n_rows > n_columns:
            given["ClusterPursuit"] = ClusterPursuit(k, random_state=0)
        compare_with_one_mixture(X, truth, k, *compare(X, truth, given, k, options.limit))
        most = max(9, k)
        unknown = {"AutoTandem, k unknown": AutoTandem(max_clusters=most + 1, random_state=0)}
        compare(X, truth, unknown, f"1:{most}", options.limit)


if __name__ == "__main__":
    main()
