"""Escape the local optima of Lloyd's iteration, by moving a few border rows or one centre."""

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.kernels.lloyd import TIE, Search, draw_rows, lowest

_NUDGES = np.array([1, 2, 3, 5, 8, 13])
_MOVES = 4
_SPOTS = 24
# In a larger job, the optima that a few rows separate differ by next to nothing. Only the likeliest
# moves are then tried, and only while a round gains this share of the loss.
_THOROUGH_WORK = 300_000
_WORTHWHILE = 2e-3


def polish(
    search: Search,
    centres: Array,
    patience: int = 1,
    *,
    rugged: bool = False,
    is_start: bool = False,
) -> Array:
    """The centres after `patience` rounds of moves have failed to lower the loss.

    A `rugged` loss has optima far apart however large the job is, and gets every move.
    What `is_start` for another method gets only the likeliest.
    """
    n_rows = len(search.norms)
    is_large = n_rows * len(centres) * (centres.shape[1] + 20) > _THOROUGH_WORK
    brief = is_start or (is_large and not rugged)
    worthwhile = _WORTHWHILE if brief else 1e-7 if n_rows > 2000 else TIE
    tol = _WORTHWHILE / 100 if brief else TIE
    # More centres have more ways to move, so it takes more fruitless rounds to give up.
    patience += 0 if brief else len(centres) // 10
    best, (loss,) = search.descend((centres - search.origin)[None], tol=tol)
    while patience and len(centres) > 1:
        distances = search.distances(best[0])
        nudged = _nudged(search, best[0], distances, brief)
        moved = _moved(search, best[0], distances)
        neighbours = np.concatenate([nudged, moved[:2] if brief else moved])
        trials, losses = search.descend(neighbours, tol=tol, goal=loss)
        winner = lowest(losses)
        gain = loss - losses[winner]
        if gain > TIE * abs(loss):
            best, loss = trials[winner, None], losses[winner]
        if not gain > worthwhile * abs(loss):
            patience -= 1
    return (search.descend(best)[0] if brief and not is_start else best)[0] + search.origin


def _moved(search: Search, centres: Array, distances: Array) -> Array:
    """Move one centre to a row: first the moves that look best, then as many at random."""
    first, second = np.partition(distances, 1, axis=0)[:2]
    if search.trim:
        cutoff = first[search.kept(first[None])[0]].max()
        first, second = np.minimum(first, cutoff), np.minimum(second, cutoff)
    spots = search.columns[:-1, draw_rows(first[None], _SPOTS, search.rng)[0]].T
    gains = np.maximum(first - search.distances(spots), 0.0).sum(axis=1)
    needs = np.bincount(distances.argmin(axis=0), second - first, len(centres))
    groups = [np.argsort(needs, kind="stable"), search.rng.permutation(len(centres))]
    moved = np.repeat(centres[None], 2 * _MOVES, axis=0)
    leaving = np.concatenate([np.resize(order, _MOVES) for order in groups])
    arriving = np.r_[np.argsort(-gains, kind="stable")[:_MOVES], :_MOVES]
    moved[np.arange(2 * _MOVES), leaving] = spots[arriving]
    return moved


def _nudged(search: Search, centres: Array, distances: Array, brief: bool) -> Array:
    """Centres after the cheapest moves by Hartigan's rule, which lets the centres follow."""
    sums, squares = search.tally(centres[None])
    counts, own, every = sums[0, :, -1], distances.argmin(axis=0), np.arange(len(search.norms))
    nearest = distances[own, every]
    joining = distances * (counts / (counts + 1))[:, None]
    joining[own, every] = np.inf
    other = joining.argmin(axis=0)
    cost = joining[other, every] - nearest * (counts / np.maximum(counts - 1, 1))[own]
    if search.trim:
        cost[~search.kept(nearest[None])[0]] = np.inf
    n_movers = max(np.count_nonzero(cost < 0), 1) if brief else 2 * _NUDGES[-1]
    movers = np.argsort(cost, kind="stable")[:n_movers]
    groups = np.arange(len(centres))[:, None]
    change = (groups == other[movers]) * 1.0 - (groups == own[movers])
    if not brief:
        change = _sets_of_movers(own[movers] * len(centres) + other[movers])[:, None] * change
    return search.update(sums + change @ search.columns[:, movers].T, squares)[0]


def _sets_of_movers(borders: Array) -> Array:
    """The cheapest few, and those that cross one border in one direction, which help each other."""
    busiest = borders[np.sort(np.unique(borders, return_index=True)[1])[:4]]
    together = borders == busiest[:, None]
    return np.concatenate(
        [np.arange(len(borders)) < _NUDGES[:, None]]
        + [together & (together.cumsum(axis=1) <= size) for size in (2, 5)]
    )
