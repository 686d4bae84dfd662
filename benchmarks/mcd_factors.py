"""Fit the MCD's small-sample factors to simulated Gaussian tables, or check them on new ones.

python benchmarks/mcd_factors.py fit      # a minute; prints the coefficients
python benchmarks/mcd_factors.py check
"""

import sys

import numpy as np
from harness import print_row
from scipy.special import chdtri

from tandemclust.scatter.mcd import MCD, subset_size
from tandemclust.scatter.mcd_factors import REJECTED_SHARE, consistency_factor, small_sample_terms
from tandemclust.scatter.mcd_search import best_subset

DESIGNS = 400
ROWS_A_DESIGN = 2000


def designs(rng):
    """Rows, columns and subset size, with 1 to 60 columns and alpha from 0.1 to 1."""
    for _ in range(DESIGNS):
        p = round(np.exp(rng.uniform(-0.3, np.log(60))))
        n = p + 4 + round((p + 4) * np.exp(rng.uniform(np.log(0.3), np.log(min(60, 900 / p)))))
        h = subset_size(n, p, rng.uniform(0.1, 1))
        if p + 2 <= h < n:
            yield n, p, h


def shortfalls(n, p, h, rng):
    """The logs of the factors that the raw scatter's volume and the cut-off need."""
    volumes, distances = [], []
    for _ in range(np.clip(ROWS_A_DESIGN // n, 3, 60)):
        Z = rng.standard_normal((n, p))
        kept = Z[best_subset(Z, Z, h, "auto", None, rng)]
        scatter = np.atleast_2d(np.cov(kept.T)) * consistency_factor(h / n, p)
        centred = Z - kept.mean(axis=0)
        volumes.append(np.exp(np.linalg.slogdet(scatter)[1] / p))
        distances.append(np.vecdot(centred @ np.linalg.inv(scatter), centred))
    cutoff = np.quantile(distances, 1 - REJECTED_SHARE)
    return -np.log(np.mean(volumes)), np.log(cutoff / chdtri(p, REJECTED_SHARE))


def coefficients(results):
    """Least squares, weighted by how precisely each shortfall was simulated."""
    terms = np.array([small_sample_terms(*design) for design in results[:, :3]])
    for target, precision in ((results[:, 3], np.sqrt(results[:, 1])), (results[:, 4], 1.0)):
        weights = precision / (0.3 + np.abs(target))
        yield np.linalg.lstsq(terms * weights[:, None], target * weights)[0].round(3).tolist()


def fit():
    rng = np.random.RandomState(0)
    results = np.array([(*design, *shortfalls(*design, rng)) for design in designs(rng)])
    print(*coefficients(results), sep="\n")


def check():
    rng = np.random.default_rng(1)
    print_row("Table", "alpha", "Raw det^(1/p)", "Rejected", "Both without the factors")
    print_row(*["---"] * 5)
    for n, p in [(20, 2), (30, 10), (50, 5), (100, 25), (200, 10), (300, 80), (1000, 20)]:
        tables = rng.normal(size=(max(ROWS_A_DESIGN // n, 4), n, p))
        for alpha in (0.25, 0.5, 0.75):
            cells = []
            for small in (True, False):
                raw, final = (MCD(alpha, again, small_sample=small) for again in (False, True))
                volumes = [np.linalg.slogdet(raw.fit(X).covariance_)[1] / p for X in tables]
                rejected = np.mean([~final.fit(X).support_ for X in tables])
                cells += [f"{np.exp(volumes).mean():.2f}", f"{rejected:.1%}"]
            print_row(f"{n} x {p}", alpha, *cells[:2], ", ".join(cells[2:]))


if __name__ == "__main__":
    {"fit": fit, "check": check}[sys.argv[1]]()
