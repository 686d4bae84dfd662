"""Grow a partition one split at a time, polishing each by EM with one shared covariance."""

from collections.abc import Iterator
from functools import cache
from math import ceil

import numpy as np

from tandemclust._core.linalg import squared_norms
from tandemclust._core.typing import Array
from tandemclust.kernels.discriminant import discriminant_axes
from tandemclust.kernels.pursuit_directions import LEAST_GROUP_ROWS, GroupSearch, Hyperplane
from tandemclust.kernels.starts import kmeans_start, pilot_rows
from tandemclust.mixture.density import Mixture
from tandemclust.mixture.elliptical import Family
from tandemclust.mixture.em import run_em
from tandemclust.mixture.structures import STRUCTURES
from tandemclust.mixture.whitened import WhitenedFeatures

# t components keep stray rows, and groups not found yet, from inflating the covariance.
TIED_T = Family(STRUCTURES["EEE"], floor=1e-8, stop_at_floor=False, df=10.0)
_BATCH = 256
_GROUPS_A_BATCH = 4
_POLISHED_CUTS = 3
_POLISH_STEPS = 12


def grow_partitions(
    Z: Array, rng: np.random.RandomState, effort: float = 1.0, hints: Array | None = None
) -> Iterator[Mixture]:
    """Fits to whitened rows with one more group each time, until no group can be split.

    `hints` are further starting directions for the first split, one a row.
    """
    mixture: Mixture | None = run_em(Z, np.zeros(len(Z), int), TIED_T, max_iter=3).mixture
    rows = WhitenedFeatures(Z) if len(Z) <= 2 * _searched_rows(Z) else None
    while mixture and (starts := _splits(Z, mixture, rng, effort, hints)):
        mixture, hints = _polish(Z, rows, np.array(starts)), None
        if mixture:
            yield mixture


def _splits(
    Z: Array, mixture: Mixture, rng: np.random.RandomState, effort: float, hints: Array | None
) -> list[Array]:
    """Labelings with one more group than the mixture has."""
    labels = mixture.labels(Z)
    residuals = _pulled_in((Z - mixture.means[labels]) @ mixture.roots[0].T)
    searched = _subsample(residuals, rng)
    for group in np.unique(labels[searched]):
        residuals[labels == group] -= residuals[searched & (labels == group)].mean(axis=0)
    rows = residuals[searched]
    root = np.linalg.cholesky(rows.T @ rows / len(rows) + 1e-8 * np.eye(Z.shape[1]))
    whitener = np.linalg.inv(root).T
    if hints is not None:
        hints = hints @ np.linalg.inv(mixture.roots[0]) @ root
    starts = []
    for cut in _best_cuts(rows @ whitener, labels[searched], rng, effort, hints):
        beyond = (labels == cut.group) & (residuals @ (whitener @ cut.direction) > cut.threshold)
        starts.append(np.where(beyond, len(mixture.means), labels))
    if starts and len(mixture.means) > 1:
        # No single cut pays among many groups in a row, but dealing them all out anew does.
        starts.append(kmeans_start(Z @ discriminant_axes(mixture), rng, len(mixture.means) + 1))
    # A cut among tied rows can leave none beyond it.
    return [start for start in starts if start.max() == len(mixture.means)]


def _polish(Z: Array, rows: WhitenedFeatures | None, starts: Array) -> Mixture | None:
    """The likeliest fit by EM, unless that would dissolve a group, as it does a slice of noise.

    Without the `rows` of Z, a pilot sample is used.
    """
    if rows is None:
        pilot = np.any([pilot_rows(labels, _searched_rows(Z)) for labels in starts], axis=0)
        starts = starts[:, pilot]
    for max_iter in (_POLISH_STEPS, 1):
        fits = (rows or WhitenedFeatures(Z[pilot])).fit(starts, TIED_T, max_iter, tol=1e-3)
        is_whole = [len(np.unique(own)) > starts.max() for own in fits.labels]
        if whole := np.flatnonzero(~fits.failed & is_whole).tolist():
            if rows is None:
                # A tiny group gains less than a pilot errs by, so all the rows must judge.
                return max((fits[at] for at in whole), key=lambda own: own.log_density(Z).sum())
            return fits[max(whole, key=fits.log_likelihoods.__getitem__)]
    return None


def _pulled_in(residuals: Array) -> Array:
    """Shorten far rows: a small group stays visible that way, and a wild row counts for little."""
    lengths = np.sqrt(squared_norms(residuals))
    # The length of a Gaussian row has a standard deviation of about 0.7 in any dimension.
    limit = np.median(lengths) + 4.0
    return residuals * (limit / np.maximum(lengths, limit))[:, None]


def _searched_rows(Z: Array) -> int:
    return max(2000, 40 * Z.shape[1])


def _subsample(residuals: Array, rng: np.random.RandomState) -> Array:
    """A mask of the rows to search. The farthest come along: they hold the smallest groups."""
    size = _searched_rows(residuals)
    if len(residuals) <= size:
        return np.ones(len(residuals), bool)
    searched = rng.random_sample(len(residuals)) < size / len(residuals)
    searched[np.argsort(squared_norms(residuals))[-size // 40 :]] = True
    return searched


def _best_cuts(
    rows: Array, labels: Array, rng: np.random.RandomState, effort: float, hints: Array | None
) -> list[Hyperplane]:
    """Search the groups in batches, the most spread first, and stop at a cut that is clear."""
    sizes = np.bincount(labels)
    groups = np.argsort(-np.bincount(labels, squared_norms(rows)), kind="stable")
    groups = groups[sizes[groups] >= 2 * LEAST_GROUP_ROWS].tolist()
    if not groups:
        return []

    @cache
    def search(group: int) -> GroupSearch:
        return GroupSearch(group, rows[labels == group], len(rows))

    n_starts, n_steps = _budget(len(rows), rows.shape[1], len(rows) - sizes.max())
    n_starts = ceil(effort * n_starts / 8) * 8
    cuts = [] if hints is None else search(groups[0]).cuts(hints, n_steps // 2, _POLISHED_CUTS)
    for first in [*range(0, len(groups), _GROUPS_A_BATCH)] * ceil(n_starts / _BATCH):
        for each in map(search, sorted(groups[first : first + _GROUPS_A_BATCH])):
            cuts += each.cuts(each.starts(min(n_starts, _BATCH), rng), n_steps, _POLISHED_CUTS)
        cuts.sort(key=lambda cut: -cut.gain)
        if cuts[0].clear and cuts[0].gain > _chance_gain(*rows.shape):
            return cuts[:1]
    return cuts[:_POLISHED_CUTS]


def _budget(n_rows: int, n_columns: int, n_outside: int) -> tuple[int, int]:
    """The number of starts and of steps. A split gets harder to find as p² / n grows.

    `n_outside` counts the rows that are not in the largest group.
    """
    hardness = n_columns**2 / n_rows
    n_steps = int(np.clip(15 + 20 * hardness, 15, 60))
    if n_outside > 2 * n_columns:
        # The other groups show which directions are noise, which makes the search easy.
        return int(np.clip(32 * hardness, 16, 64)), min(n_steps, 30, 2 + n_columns)
    within_reach = hardness < 50 and n_rows > 4 * n_columns
    return int(np.clip(250 * hardness, 48, 4096 if within_reach else 128)), n_steps


def _chance_gain(n_rows: int, n_columns: int) -> float:
    """About the largest gain that the search can reach on noise, by overfitting."""
    return 3 * n_columns / n_rows
