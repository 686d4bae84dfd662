"""The search for the MCD's subset: many starts, concentrated together and thinned in rounds."""

import numpy as np

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.scatter.mcd_starts import deterministic_distances, median_distances
from tandemclust.scatter.subsets import batches, smallest, squared_distances, subset_moments
from tandemclust.scatter.ties import cholesky_with_floor, log_determinants

STARTS = ("auto", "random", "neighbours", "deterministic")

_SEARCH_ROWS = 1500
_MAX_STEPS = 200
# Small tables have the most local minima for their size, and can afford the most starts.
_CELLS_FOR_STARTS = 1_000_000
# The start from the medians is not affine equivariant, so it must lead by this log-determinant.
_CLEAR_LEAD = 0.5


def best_subset(
    X: Array, Z: Array, size: int, starts: str, n_starts: int | None, rng: np.random.RandomState
) -> Array:
    """The row numbers of the best subset found. Z is X whitened.

    A long table is searched on a sample, and only the winner is concentrated on all the rows.
    """
    n_rows, rank = Z.shape
    if size == n_rows:
        return np.arange(n_rows)
    n_searched = max(_SEARCH_ROWS, 15 * rank)
    if n_rows > 2 * n_searched:
        sample = np.sort(rng.choice(n_rows, n_searched, replace=False))
        share = max(size * n_searched // n_rows, rank + 1)
        winner = sample[best_subset(X[sample], Z[sample], share, starts, n_starts, rng)]
        return _finish(Z, _nearest_to_fits(Z, winner[None], size))[0]
    if starts == "deterministic":
        halves = smallest(deterministic_distances(X), max(min(size, (n_rows + 1) // 2), rank + 1))
        subsets, log_dets = concentrate(Z, _nearest_to_fits(Z, halves, size), _MAX_STEPS)
        return _finish(Z, subsets[[log_dets.argmin()]])[0]
    count = n_starts or int(np.clip(_CELLS_FOR_STARTS // Z.size, 8, 20 * rank))
    winner, log_det = _race(Z, _drawn_subsets(Z, size, starts, count, rng))
    if starts == "auto":
        rival, rival_log_det = concentrate(Z, smallest(median_distances(X)[None], size), 3)
        if rival_log_det[0] < log_det - _CLEAR_LEAD:
            return _finish(Z, rival)[0]
    return winner


def concentrate(
    Z: Array, subsets: Array, n_steps: int, *, leave_out: bool = False
) -> tuple[Array, Array]:
    """Apply C-steps to each subset while its determinant falls; return them and their log-dets.

    A C-step takes the rows nearest to the subset's mean in its covariance. Members look nearer
    than they are, the more so the more columns there are, and that stalls the search early. With
    `leave_out`, a member is measured against the subset without it.
    """
    size = subsets.shape[1]
    best, log_dets = subsets.copy(), np.full(len(subsets), np.inf)
    for active in batches(np.arange(len(subsets)), Z.size // 2):
        trial = best[active]
        for step in range(n_steps + 1):
            means, scatters = subset_moments(Z, trial)
            factors = cholesky_with_floor(scatters)
            found = log_determinants(factors)
            lower = found < log_dets[active] - 1e-10
            active, trial = active[lower], trial[lower]
            best[active], log_dets[active] = trial, found[lower]
            if step == n_steps or not len(active):
                break
            distances = squared_distances(Z, means[lower], factors[lower])
            if leave_out:
                members = trial + np.arange(0, distances.size, len(Z))[:, None]
                own = distances.take(members)
                distances.put(members, own / np.maximum(1 - own / (size - 1), 1e-6))
            trial = smallest(distances, size)
    return best, log_dets


def _race(Z: Array, subsets: Array) -> tuple[Array, float]:
    for n_steps in (2, 4):
        subsets, log_dets = concentrate(Z, subsets, n_steps, leave_out=True)
        # Rounded, so that starts that have met count once.
        _, order = np.unique(log_dets.round(7), return_index=True)
        subsets = subsets[order[: max(len(subsets) // 4, 2)]]
    return _finish(Z, subsets)


def _finish(Z: Array, subsets: Array) -> tuple[Array, float]:
    """The best of the subsets after concentration to the end; only plain steps are sure to stop."""
    subsets, log_dets = concentrate(Z, subsets, _MAX_STEPS, leave_out=True)
    subsets, log_dets = concentrate(Z, subsets[[log_dets.round(7).argmin()]], _MAX_STEPS)
    return subsets[0], log_dets[0]


def _drawn_subsets(
    Z: Array, size: int, starts: str, count: int, rng: np.random.RandomState
) -> Array:
    n_rows, rank = Z.shape
    n_random = {"random": count, "neighbours": 0}.get(starts, count // 2)
    subsets = []
    if n_random:
        elemental = smallest(rng.random_sample((n_random, n_rows)), rank + 1)
        subsets.append(_nearest_to_fits(Z, elemental, size))
    if n_random < count:
        centres = Z[rng.permutation(n_rows)[: count - n_random]]
        around = smallest(squared_norms(Z) / 2 - centres @ Z.T, min(size, 3 * (rank + 1)))
        subsets.append(_nearest_to_fits(Z, around, size))
    return np.concatenate(subsets)


def _nearest_to_fits(Z: Array, subsets: Array, size: int) -> Array:
    """One C-step from subsets of another size."""
    grown = []
    for batch in batches(subsets, Z.size // 2):
        means, scatters = subset_moments(Z, batch)
        grown.append(smallest(squared_distances(Z, means, cholesky_with_floor(scatters)), size))
    return np.concatenate(grown)
