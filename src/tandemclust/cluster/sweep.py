"""Fit several covariance structures to one table, sharing good starts among them."""

from dataclasses import replace

from tandemclust._errors import FitError
from tandemclust.cluster.em import run_em
from tandemclust.cluster.lloyd import Search
from tandemclust.cluster.structures import STRUCTURES


def sweep(rows, n_groups, names, family, rng, n_init, max_iter, tol):
    labels = (
        ((rows[None] - Search(rows, rng).from_seeds(n_groups, 10)[:, None]) ** 2).sum(2).argmin(0)
    )
    fits = {}
    for name in names:
        try:
            fits[name] = run_em(
                rows,
                labels,
                replace(family, structure=STRUCTURES[name]),
                max_iter=max_iter,
                tol=tol,
            )
        except FitError as error:
            fits[name] = error
    return fits
