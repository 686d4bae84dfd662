"""Time the scatters, ICS and PCA beside their nearest peers.

python benchmarks/scatters.py                       # every job at its own sizes
python benchmarks/scatters.py mcd tcov --sizes 1000x10 --peers robustbase ICSpyLab
python benchmarks/scatters.py --sizes 3000x40 --clusters 30 --peers    # ours alone

A peer is stopped after --limit seconds, or later if that is needed to show the job's target.
"""

import argparse
import warnings
from dataclasses import dataclass
from functools import partial

import icspylab
import numpy as np
from harness import clock, peak_megabytes, print_row, time_python
from peers import limit_for, print_comparison, python_peer, r_peer
from scipy.linalg import eigh
from scipy.stats import chi2
from sklearn.covariance import EmpiricalCovariance, MinCovDet
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tandemclust import ICS, CorrelationPCA, FitError, scatter
from tandemclust.datasets import make_hidden_clusters
from tandemclust.reduce import ICSOutliers
from tandemclust.scatter.biweight import repair_correlation

MEDIUM = ("1000x10", "1000x100", "10000x20")
TALL = (*MEDIUM, "200000x20")


@dataclass
class Job:
    """Our estimator, its peers by name, and `judge(X, fitted, peer's value)` for the quality."""

    ours: object
    peers: dict
    judge: object
    sizes: tuple = TALL
    weights: tuple = (0.5, 0.3, 0.2)
    target: float = 2


def in_python(function):
    def timed(X, limit):
        function(X[:100, :5].copy())  # Leaves a peer's compilation out of its time.
        return python_peer(lambda: function(X), limit)

    return timed


def in_r(packages, call, value="fit"):
    return lambda X, limit: r_peer(X, packages, call, value, limit)


def difference(ours, theirs):
    return f"differ by {np.abs(ours - np.asarray(theirs)).max() / np.abs(ours).max():.0e}"


def same(attribute):
    return lambda X, fitted, theirs: difference(getattr(fitted, attribute), theirs)


def same_shape(X, fitted, theirs):
    return difference(*(S / np.trace(S) for S in (fitted.covariance_, np.asarray(theirs))))


def same_correlation(X, fitted, theirs):
    """The peer leaves an indefinite matrix as it is, so it gets our repair first."""
    return difference(fitted.correlation_, repair_correlation(np.asarray(theirs))[0])


def log_determinants(X, fitted, subset):
    ours, theirs = (np.linalg.slogdet(np.cov(X[rows].T))[1] for rows in (fitted.support_, subset))
    return f"log det {ours:.5f} against {theirs:.5f}"


def moment_job(ours, name):
    peer = in_python(lambda X: getattr(icspylab, name)(X).scatter)
    # The peer holds an n x n array, so the tallest table is left out.
    return Job(ours, {"ICSpyLab": peer}, same("covariance_"), MEDIUM)


def selection_job(rule, criterion):
    def peer(X):
        return len(icspylab.ICS(algorithm="QR", method_select=criterion).fit(X).components_)

    def counts(X, fitted, theirs):
        return f"{len(fitted.selected_)} components against {theirs}"

    # With these groups and sizes, every rule finds something to keep.
    sizes, weights = ("1000x10", "10000x20"), (0.5, 0.4, 0.1)
    return Job(ICS(select=rule), {"ICSpyLab": in_python(peer)}, counts, sizes, weights)


def scikit_learn_mcd(X):
    share = (scatter.mcd.subset_size(*X.shape, 0.5) + 0.5) / len(X)
    return MinCovDet(support_fraction=share, random_state=0).fit(X).raw_support_


def scikit_learn_pca(count, X):
    variances = make_pipeline(StandardScaler(), PCA(count)).fit(X)[-1].explained_variance_
    return variances[:3] * (len(X) - 1) / len(X)


def icspylab_kurtosis(X):
    return icspylab.ICS(S1="cov", S2="cov4", algorithm="QR").fit(X).kurtosis_


def flagged(X, fitted, theirs):
    return f"flags {fitted.outliers_.mean():.1%} of rows against {theirs:.1%}"


def envelope_share(X):
    return (MinCovDet(random_state=0).fit(X).dist_ > chi2.isf(0.01, X.shape[1])).mean()


LOCALSHAPE = "localshape(X, proportion = max(0.1, (ncol(X) + 1) / nrow(X)), mscatter = 'cov')"
BIWT = "biwt.cor(t(X), r = 0.4, median = TRUE, full.init = TRUE)"
SCOV = (
    "cov.wt(X, exp(-0.1 * mahalanobis(X, colMeans(X), cov(X))), center = colMeans(X), "
    "method = 'ML')$cov"
)
JOBS = {
    "ics": Job(ICS(), {"ICSpyLab QR": in_python(icspylab_kurtosis)}, same("kurtosis_")),
    "mcd": Job(
        scatter.MCD(random_state=0),
        {
            "robustbase": in_r("robustbase", "covMcd(X)", "fit$best - 1"),
            "scikit-learn": in_python(scikit_learn_mcd),
        },
        log_determinants,
        target=10,
    ),
    "deterministic-mcd": Job(
        scatter.MCD(starts="deterministic"),
        {"robustbase": in_r("robustbase", "covMcd(X, nsamp = 'deterministic')", "fit$best - 1")},
        log_determinants,
    ),
    "biweight": Job(
        scatter.Biweight(),
        {"biwt": in_r("biwt", BIWT)},
        same_correlation,
        ("250x75",),
        target=50,
    ),
    "tcov": Job(
        scatter.TCov(beta=2),
        {"ICSpyLab": in_python(lambda X: icspylab.tcov(X, beta=2).scatter)},
        same_shape,
        MEDIUM,
        target=20,
    ),
    "lcov": Job(
        scatter.LCov(standardize="det", random_state=0),
        {"fpc": in_r("fpc", LOCALSHAPE)},
        same_shape,
        MEDIUM,
        target=20,
    ),
    "t": Job(
        scatter.StudentT(df=1),
        {"ICS::tM": in_r("ICS", "tM(X, df = 1)", "fit$V")},
        same("covariance_"),
        MEDIUM,
    ),
    "cov": Job(
        scatter.Cov(),
        {"scikit-learn": in_python(lambda X: EmpiricalCovariance().fit(X).covariance_)},
        same_shape,
    ),
    "cov4": moment_job(scatter.Cov4(), "cov4"),
    "covw": moment_job(scatter.CovW(), "covW"),
    "covaxis": moment_job(scatter.CovAxis(), "covAxis"),
    "scov": Job(scatter.SCov(), {"R's cov.wt": in_r("stats", SCOV)}, same("covariance_")),
    "ucov": Job(
        scatter.UCov(),
        {"R's cov.wt": in_r("stats", f"solve(solve({SCOV}) - 0.2 * solve(cov(X)))")},
        same("covariance_"),
    ),
    "median-rule": selection_job("median", "median"),
    "normality-rule": selection_job("normality(stepped=true)", "normal"),
    "unimodality-rule": selection_job("unimodality", "unimodal"),
    "outliers": Job(
        ICSOutliers(random_state=0),
        {"scikit-learn": in_python(envelope_share)},
        flagged,
        MEDIUM,
        (1,),
    ),
    "biweight-pca": Job(
        CorrelationPCA("biweight"),
        {"biwt": in_r("biwt", f"eigen({BIWT})", "fit$vectors %*% (fit$values * t(fit$vectors))")},
        same_correlation,
        ("1000x10",),
    ),
    "pca": Job(
        CorrelationPCA(n_components=3),
        {
            "scikit-learn": in_python(partial(scikit_learn_pca, 3)),
            "scikit-learn, all eigenvalues": in_python(partial(scikit_learn_pca, None)),
        },
        same("explained_variance_"),
        (*TALL, "200x5000"),
    ),
}


def run(name, shape, options):
    job, peers = JOBS[name], options.peers
    weights = np.linspace(5, 2, options.clusters) if options.clusters else job.weights
    X, _ = make_hidden_clusters(*shape, weights=weights, mixing=options.mixing, random_state=0)
    fit = partial(job.ours.fit, X)
    size, start = " x ".join(map(str, shape)), clock()
    try:
        seconds, fitted = time_python(fit)
    except FitError as error:
        print_row(name, size, f"{clock() - start:.3g}", "", "", "", f"Refused: {error}")
        return
    memory = f"{peak_megabytes(fit):.0f} MB"
    chosen = {peer: time for peer, time in job.peers.items() if peers is None or peer in peers}
    if not chosen:
        print_row(name, size, f"{seconds:.3g}", "", "", "", memory)
    for peer, time_peer in chosen.items():
        timed = time_peer(X, limit_for(seconds, job.target, options.limit))
        quality = "not compared" if timed.result is None else job.judge(X, fitted, timed.result)
        print_comparison(name, shape, seconds, peer, timed, f"{quality}; {memory}")


def print_sampling_errors(n_columns):
    """The most that two samples of a long table disagree on the variance in any direction."""
    X, _ = make_hidden_clusters(1_000_000, n_columns, mixing="none", random_state=0)
    for kind in (scatter.TCov, scatter.LCov, scatter.MCD, scatter.Biweight):
        one, other = (kind(random_state=seed).fit(X).covariance_ for seed in (0, 1))
        ratios = eigh(one, other, eigvals_only=True)
        print_row(kind.__name__, n_columns, f"{np.abs(np.log(ratios)).max():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--sizes", nargs="+", metavar="ROWSxCOLUMNS")
    parser.add_argument("--peers", nargs="*", help="only these peers; none if left empty")
    parser.add_argument("--mixing", default="toeplitz", help="none gives well-conditioned data")
    parser.add_argument("--clusters", type=int, help="in place of each job's own groups")
    parser.add_argument("--limit", type=float, default=6, help="seconds allowed to a peer")
    parser.add_argument("--sampling", action="store_true", help="measure the sampling error")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"unknown jobs: {', '.join(sorted(unknown))}")
    warnings.simplefilter("ignore")
    if arguments.sampling:
        for n_columns in (10, 30):
            print_sampling_errors(n_columns)
        return
    print_row("Job", "Size", "Seconds", "Peer", "Seconds", "Speed-up", "Quality; extra memory")
    print_row(*["---"] * 7)
    for name in arguments.jobs or JOBS:
        for size in arguments.sizes or JOBS[name].sizes:
            run(name, tuple(map(int, size.split("x"))), arguments)


if __name__ == "__main__":
    main()
