"""Which rows are pieces of evidence of their own, and which only repeat another."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from tandemclust._core.notes import Note
from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.sampling import standardiser
from tandemclust.kernels.graph import nearest_rows

_PROBES = 64
REPLICATES_NOTE = Note(
    "replicates", "Most rows have a near twin, so each such set counts as one piece of evidence."
)


def copies(X: Array) -> tuple[Array, Array]:
    """For each row, the position of its first copy, and how many copies there are."""
    cells = np.ascontiguousarray(X + 0.0)
    if len(np.unique(cells.view(f"u{cells.itemsize}").sum(axis=1))) == len(X):
        return np.arange(len(X)), np.ones(len(X), np.intp)
    as_bytes = cells.view(f"V{X.shape[1] * X.itemsize}").ravel()
    _, first, kinds, counts = np.unique(as_bytes, True, True, True)
    return first[kinds], counts[kinds]


def count_distinct(X: Array) -> int:
    return len(np.unique(copies(X)[0]))


def without_copies(X: Array) -> Array:
    """A mask that keeps each row once, if the columns are too fine for rows to meet by chance.

    A row that is far commoner than the others is a feature of the table, and keeps its copies.
    """
    first, counts = copies(X)
    is_first = first == np.arange(len(X))
    if is_first.all():
        return is_first
    levels = np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0) > 0, axis=0) + 1.0
    has_little_room = np.log(levels).sum() < 1.5 * np.log(is_first.sum())
    # Answers coincide by chance in any room, but then many other rows stand alone.
    are_answers = levels.max() <= policy.COARSE_LEVELS and np.quantile(counts[is_first], 0.25) == 1
    if has_little_room or are_answers:
        return np.ones(len(X), bool)
    return is_first | _is_common(counts, is_first)


def blocks(X: Array) -> Array:
    """For each row, the number of the block of identical rows that it is in, or -1.

    The commonest pattern of answers is no block: many rows differ from it in just one cell.
    """
    first, counts = copies(X)
    is_first, numbers = first == np.arange(len(X)), np.full(len(X), -1)
    if X.shape[1] == 1:
        few_levels = is_first.sum() <= policy.MOST_LEVELS_AS_GROUPS
        return np.where(few_levels & (counts >= policy.LEAST_GROUP), first, -1)
    for row in np.flatnonzero(is_first & _is_common(counts, is_first)):
        near = np.count_nonzero(np.count_nonzero(X[row] != X, axis=1) == 1)
        if policy.LEAST_REAL_GROUP * near < counts[row]:
            numbers[first == row] = row
    return numbers


def one_of_each_replicate(rows: Array) -> Array:
    """A mask that keeps one row of each tiny clump, if most of the table comes in such clumps.

    In a smooth density of any dimension, the 4th neighbour is as many times farther than the
    1st as the 16th is than the 4th. Among replicates the first step is far longer.
    """
    kept, clump = np.ones(len(rows), bool), policy.LEAST_GROUP - 1
    if len(rows) <= 2 * clump**2:
        return kept
    scaled = _scaled(rows)
    distances = nearest_rows(scaled[:_PROBES], scaled, clump**2 + 1)[1][:, [1, clump, clump**2]]
    logs = np.log(distances + 1e-9)
    inner, outer = np.median(np.diff(logs, axis=1), axis=0)
    if inner < policy.REPLICATE_CONTRAST * outer or inner < np.log(1.5):
        return kept
    neighbours, distances = nearest_rows(scaled, scaled, clump)
    linked, ranks = np.nonzero(distances < np.exp(np.median(logs[:, :2].mean(axis=1))))
    links = sparse.coo_array((ranks + 1, (linked, neighbours[linked, ranks])), (len(scaled),) * 2)
    return _places_within(connected_components(links, directed=False)[1]) == 0


def independent_visits(rows: Array, subjects: Array) -> Array:
    """A mask that keeps as many of each subject's rows as they are worth, by the design effect."""
    subjects = np.unique(
        np.where(subjects < 0, -1 - np.arange(len(subjects)), subjects), False, True
    )[1]
    sizes = np.bincount(subjects)
    if len(sizes) == len(subjects):
        return np.ones(len(subjects), bool)
    scaled = _scaled(rows)
    members = sparse.csr_array((1 / sizes[subjects], (subjects, np.arange(len(subjects)))))
    within = ((scaled - (members @ scaled)[subjects]) ** 2).sum(axis=0) / (len(scaled) - len(sizes))
    # Groups can lie in any column, so the one that repeats most within a subject counts.
    likeness = np.clip(1 - within[scaled.std(axis=0) > 0].min(initial=1), 0, 1)
    return _places_within(subjects) < np.rint(sizes / (1 + (sizes - 1) * likeness))[subjects]


def _scaled(rows: Array) -> Array:
    return standardiser(rows)(rows)


def _is_common(counts: Array, is_first: Array) -> Array:
    usual, most = 1, 1
    if is_first.sum() > policy.COARSE_LEVELS:
        usual, most = np.quantile(counts[is_first], [0.75, 0.99])
    # Where most rows have copies, as weights make them, a few have very many by chance.
    return counts >= max(policy.LEAST_REAL_GROUP * (most if usual > 1 else 1), len(counts) / 100)


def _places_within(sets: Array) -> Array:
    """For each row, how many earlier rows are in the same set."""
    order, sizes = np.argsort(sets, kind="stable"), np.bincount(sets)
    places = np.empty(len(sets), np.intp)
    places[order] = np.arange(len(sets)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places
