"""Lloyd's iteration for the k-means family, on many starts at once.

Trimmed, Reduced and Factorial k-means all give each row to its nearest centre. They differ in
which rows count, and in how the groups' sums become centres. Centres are (starts, k, p); sums are
(starts, k, p + 1), ending with the counts.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tandemclust._core.blocks import in_memory, map_blocks, sum_blocks
from tandemclust._core.linalg import central_point, squared_norms
from tandemclust._core.typing import Array, Rows
from tandemclust.mixture.monomials import as_columns

SEARCH_ROWS = 20_000
_MAX_ITER = 300
_BATCH_CELLS = 1 << 17
# Losses closer than this are equal, and the earlier start wins whatever the rounding.
TIE = 1e-11
_MOST_DRAWS = 5

# From the sums, and the sum of squares of the rows that count, to the centres and the losses.
Update: TypeAlias = Callable[[Array, Array], tuple[Array, Array]]


def group_means(sums: Array, squares: Array) -> tuple[Array, Array]:
    """The update of plain k-means. An empty group moves to the origin."""
    means = sums[..., :-1] / np.maximum(sums[..., -1:], 1.0)
    # Charging for the rounding keeps a group of one gross outlier from winning by accident.
    return means, squares * (1 + 1e-14) - np.einsum("sgj,sgj->s", means, sums[..., :-1])


class Search:
    """A search for centres on rows in memory, of which the share `trim` is left out.

    Without an `update` of its own, it is a search for group means.
    """

    def __init__(
        self,
        rows: Array,
        rng: np.random.RandomState,
        update: Update | None = None,
        trim: float = 0.0,
    ) -> None:
        self.rng, self.update, self.trim = rng, update or group_means, trim
        self.origin = np.zeros(rows.shape[1])
        if update is None:
            # Sums lose accuracy far from their origin, and an outlier would drag a mean there.
            self.origin = central_point(rows, 32)
        self.columns = as_columns(rows, self.origin)
        self.norms = squared_norms(self.columns[:-1].T)

    def from_seeds(self, n_groups: int, n_starts: int, n_finalists: int = 5) -> Array:
        """The best centres from k-means++ starts, of which the most promising are finished."""
        centres, losses = self.descend(self._seeds(n_groups, n_starts), max_iter=4)
        finalists = np.argsort(losses, kind="stable")[:n_finalists]
        centres, losses = self.descend(centres[finalists], tol=1e-4)
        return centres[lowest(losses)] + self.origin

    def finish(
        self, X: Rows, centres: Array, update: Update | None = None, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """Iterate over all the rows; return the centres and the groups' sums about `origin`."""

        def block_sums(block: Array, own: Array | None) -> tuple[Array, Array]:
            columns = as_columns(block, self.origin)
            norms = squared_norms(columns[:-1].T)
            return _tally(columns, norms, batch, lambda d: d <= cutoff, own)

        # A group's weight must be at least 1, as an empty one's is taken to be.
        weights = None if weights is None else weights / weights[weights > 0].min()
        batch, loss = (centres - self.origin)[None], np.inf
        if len(X) == len(self.norms) and weights is None:
            return centres, self.tally(batch)[0]
        for _ in range(_MAX_ITER):
            cutoff = trimming_cutoff(X, batch[0] + self.origin, self.trim) if self.trim else np.inf
            sums, squares = sum_blocks(block_sums, X, weights)
            earlier, (batch, (loss,)) = loss, (update or self.update)(sums, squares)
            if earlier - loss <= 1e-7 * abs(loss):
                break
        return batch[0] + self.origin, sums

    def descend(
        self, centres: Array, max_iter: int = _MAX_ITER, tol: float = TIE, goal: float = np.inf
    ) -> tuple[Array, Array]:
        """Iterate each start until it settles, or is too slow ever to get below `goal`."""
        centres, losses = centres.copy(), np.full(len(centres), np.inf)
        size = max(1, _BATCH_CELLS // (centres.shape[1] * len(self.norms)))
        waiting = np.arange(len(centres))
        for _ in range(max_iter):
            earlier = losses[waiting]
            for first in range(0, len(waiting), size):
                batch = waiting[first : first + size]
                centres[batch], losses[batch] = self.update(*self.tally(centres[batch]))
            later = losses[waiting]
            waiting = waiting[earlier - later > np.maximum(tol * abs(later), (later - goal) / 20)]
            if not len(waiting):
                break
        return centres, losses

    def distances(self, centres: Array) -> Array:
        """The squared distance from each centre to each row."""
        return _scores(self.columns, centres) + self.norms

    def tally(self, centres: Array) -> tuple[Array, Array]:
        """What `update` needs, with each row at its nearest centre."""
        return _tally(self.columns, self.norms, centres, self.kept if self.trim else None)

    def kept(self, distances: Array) -> Array:
        """For each start, the rows that trimming leaves in."""
        n_kept = count_kept(len(self.norms), self.trim)
        kept = distances <= np.partition(distances, n_kept - 1)[:, n_kept - 1, None]
        if np.count_nonzero(kept) > n_kept * len(kept):
            ranks = distances.argsort(kind="stable")
            np.put_along_axis(kept, ranks[:, n_kept:], False, axis=1)
        return kept

    def _seeds(self, n_groups: int, n_starts: int) -> Array:
        """k-means++ seeds. Of many, each is the best of a few draws, or some group gets none."""
        n_draws = 1 if self.trim else min(1 + n_groups // 4, _MOST_DRAWS)
        starts, seeds = np.arange(n_starts), []
        drawn = self.rng.randint(len(self.norms), size=(n_starts, 1))
        # Like the scores, these lack the rows' own squared lengths.
        nearest = np.full((n_starts, len(self.norms)), np.inf)
        for _ in range(n_groups):
            spots = self.columns[:-1].T[drawn]
            trials = _scores(self.columns, spots)
            best = np.minimum(trials, nearest[:, None], out=trials).sum(axis=2).argmin(axis=1)
            seeds.append(spots[starts, best])
            if len(seeds) < n_groups:
                nearest = trials[starts, best]
                distances = nearest + self.norms
                counted = np.where(self.kept(distances), distances, 0) if self.trim else distances
                drawn = draw_rows(counted, n_draws, self.rng)
        return np.stack(seeds, axis=1)


def count_kept(n_rows: int, trim: float) -> int:
    """floor(n (1 - trim)), safe from rounding."""
    return int(n_rows * (1 - trim) + 1e-9)


def trimming_cutoff(X: Rows, centres: Array, trim: float) -> float:
    """A squared distance halfway between the farthest row kept and the nearest row trimmed."""

    def nearest(block: Array) -> Array:
        columns = as_columns(block, centres[0])
        return _scores(columns, centres - centres[0]).min(axis=0) + squared_norms(columns[:-1].T)

    # Evenly spaced rows stand in for the rest when even one number a row would be too much.
    distances = in_memory(map_blocks(nearest, X[:: len(X) // 2_000_000 + 1]))
    n_kept = count_kept(len(distances), trim)
    if n_kept == len(distances):
        return float(np.finfo(np.float64).max)
    border = np.partition(distances, [n_kept - 1, n_kept])[n_kept - 1 : n_kept + 1]
    return float(max(border.mean(), 0.0) * (1 + 1e-9))


def draw_rows(weights: Array, count: int, rng: np.random.RandomState) -> Array:
    """`count` row numbers for each start, drawn in proportion to its weights."""
    totals = np.cumsum(weights, axis=1)
    marks = rng.uniform(size=(len(totals), count)) * totals[:, -1:]
    drawn = [own.searchsorted(at) for own, at in zip(totals, marks, strict=True)]
    return np.minimum(drawn, totals.shape[1] - 1)


def _scores(columns: Array, centres: Array) -> Array:
    """Squared distances to the centres, less the rows' own squared lengths."""
    terms = np.concatenate([-2 * centres, squared_norms(centres)[..., None]], axis=-1)
    return (terms.reshape(-1, len(columns)) @ columns).reshape(*centres.shape[:-1], -1)


def _tally(
    columns: Array,
    norms: Array,
    centres: Array,
    keep: Callable[[Array], Array] | None,
    weights: Array | None = None,
) -> tuple[Array, Array]:
    """Each group's sums, and the sum of squares of all the rows that count."""
    scores = _scores(columns, centres)
    nearest = scores.min(axis=1)
    members = scores == nearest[:, None]
    if np.count_nonzero(members) > nearest.size:
        members = scores.argmin(axis=1)[:, None] == np.arange(centres.shape[1])[:, None]
    squares = norms.sum(keepdims=True)
    if keep is not None:
        kept = keep(nearest + norms)
        members &= kept[:, None]
        squares = kept @ (norms if weights is None else norms * weights)
    scores[...] = members if weights is None else members * weights
    sums = scores.reshape(-1, len(norms)) @ columns.T
    return sums.reshape(*centres.shape[:2], -1), squares


def lowest(losses: Array) -> int:
    """The position of the first loss that is the least but for rounding."""
    return int(np.argmax(losses <= losses.min() + TIE * abs(losses.min())))
