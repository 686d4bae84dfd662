"""A table with many rows for each column, as the numbers in which groups are sought."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tandemclust._core.errors import ALL_CONSTANT, InputError
from tandemclust._core.linalg import squared_norms
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.typing import Array
from tandemclust.auto import policy, screening
from tandemclust.auto.jitter import Ties, find_ties
from tandemclust.auto.replicates import (
    REPLICATES_NOTE,
    blocks,
    count_distinct,
    one_of_each_replicate,
)
from tandemclust.auto.sampling import canonical_order, skew_signs, standardiser
from tandemclust.auto.view import View, choose_logs, make_view
from tandemclust.kernels.scattered import scattered_rows
from tandemclust.preprocessing.logs import NO_LOGS
from tandemclust.preprocessing.preparation import Prepared
from tandemclust.preprocessing.steps import Indicators, fit_indicators


@dataclass(frozen=True, eq=False)
class TallTable:
    """The rows at the positions `kept`, as `indicators` make them: numbers, and a 0/1 a level.

    `views` has them plain and, if that differs, logged. The indicators of one category share a
    number in `origins`. `blocks` numbers each row's block of identical rows, or is -1.
    """

    indicators: Indicators
    kept: Array
    n_left_out: int
    views: list[View]
    ties: Ties
    origins: Array
    blocks: Array
    notes: tuple[Note, ...]

    @property
    def n_searched(self) -> int:
        return min(len(self.blocks), policy.searched_rows(len(np.unique(self.origins))))

    @cached_property
    def is_level(self) -> Array:
        """Whether each column marks a level of a category, or a yes."""
        return self.ties.levels == 2

    @property
    def is_item(self) -> Array:
        """Whether each column is a level, a yes or a rating."""
        return self.ties.levels <= policy.COARSE_LEVELS

    @property
    def is_mostly_items(self) -> bool:
        least = max(policy.LEAST_ITEMS, (self.origins.max() + 1) / 2)
        return len(np.unique(self.origins[self.is_item])) >= least


def tall_table(
    rows: Array, prepared: Prepared, shifted: Array, least_rows: int, rng: np.random.RandomState
) -> TallTable:
    """Leave out the columns that add nothing, then scattered rows and replicates.

    `shifted` marks the columns that held whole-number answers until a nuisance was removed.
    """
    every = fit_indicators(rows, prepared.columns)
    X, notes = every.apply(rows), []
    # An even yes/no column has no skew to say which way it points, so its first row does.
    signs = skew_signs(standardiser(X)(X), X[0] >= X.mean(axis=0))
    columns = canonical_order(X * signs)[1]

    def leave_out(unused: Array, code: str, reason: str) -> Array:
        lost = np.setdiff1d(every.sources[columns[unused]], every.sources[columns[~unused]])
        if len(lost):
            names = name_columns(prepared.names, np.isin(np.arange(rows.shape[1]), lost))
            notes.append(Note(code, f"{reason}, so left out: {names}."))
        return columns[~unused]

    columns = leave_out(screening.constant(X[:, columns]), "constant-columns", "Constant")
    if not len(columns):
        raise InputError(ALL_CONSTANT)
    origins = screening.origins(X, every.sources)
    alone = np.bincount(origins)[origins] == 1
    fixed = screening.fixed_by_others(X[:, columns], alone[columns])
    columns = leave_out(
        fixed, "dependent-columns", "A copy, sum, product or ratio of other columns"
    )
    block_numbers = blocks(X[:, columns]) if alone[columns].all() else np.full(len(X), -1)
    loose = block_numbers < 0
    ties = find_ties(X[loose][:, columns]) if loose.any() else Ties.none(len(columns))
    ties = ties.as_answers(shifted[every.sources[columns]])
    lone = screening.lone_coarse_columns(X[:, columns], ties, origins[columns])
    if lone.any() and count_distinct(X[:, columns[~lone]]) < least_rows:
        lone[:] = False
    columns = leave_out(lone, "lone-columns", "Takes few values and goes with no other column")
    X, ties = X[:, columns], ties.of(~lone)

    noise = np.array([rng.uniform(-np.sqrt(3), np.sqrt(3), X.shape), rng.standard_normal(X.shape)])
    noise *= loose[:, None] * signs[columns]
    kept = _ordinary_rows(make_view(X, NO_LOGS, ties, noise).jittered, loose, notes)
    if screening.constant(X[kept]).any() or count_distinct(X[kept]) < least_rows:
        kept[:] = True
    kept = np.flatnonzero(kept)
    if len(kept) > policy.searched_rows(len(np.unique(origins[columns]))):
        kept = _farthest_first(X, noise, ties, kept)
    X, noise = X[kept], noise[:, kept]
    logs = choose_logs(X[loose[kept]], ties) if loose[kept].any() else NO_LOGS
    readings = [NO_LOGS, logs] if len(logs.columns) else [NO_LOGS]
    return TallTable(
        Indicators(every.sources[columns], every.codes[columns]),
        kept,
        len(rows) - len(kept),
        [make_view(X, reading, ties, noise) for reading in readings],
        ties,
        np.unique(origins[columns], return_inverse=True)[1],
        block_numbers[kept],
        tuple(notes),
    )


def _farthest_first(X: Array, noise: Array, ties: Ties, positions: Array) -> Array:
    """The positions, with a few of the farthest rows moved among those that are searched.

    They hold the smallest groups, of which a random choice would have too few rows.
    """
    radii = squared_norms(make_view(X[positions], NO_LOGS, ties, noise[:, positions]).whitened)
    is_near = radii < np.sort(radii)[-policy.FAR_ROWS]
    return positions[np.argsort(is_near, kind="stable")]


def _ordinary_rows(jittered: Array, loose: Array, notes: list[Note]) -> Array:
    """A mask without the scattered rows, and with one row of each set of replicates."""
    kept = np.ones(len(jittered), bool)
    if loose.sum() < 2 or screening.constant(rows := jittered[loose]).all():
        return kept
    kept[loose] = one_of_each_replicate(rows)
    if not kept.all():
        notes.append(REPLICATES_NOTE)
    kept[kept & loose] = ~scattered_rows(jittered[kept & loose])
    return kept
