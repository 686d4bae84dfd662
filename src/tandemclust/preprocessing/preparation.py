"""The steps that every method shares: censored readings, row scaling, adjustment and filling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note, name_columns
from tandemclust._core.typing import Array
from tandemclust.preprocessing.adjustment import fit_adjustment, is_adjusted
from tandemclust.preprocessing.censoring import Censoring, fit_censoring
from tandemclust.preprocessing.filling import ConstantFilling, ModelFilling, fit_filling, has_values
from tandemclust.preprocessing.rows import constant_sum_notes, fit_row_scaling
from tandemclust.preprocessing.sampling import bounded_sample
from tandemclust.preprocessing.steps import Step, Steps, apply_steps
from tandemclust.schema.columns import Column
from tandemclust.schema.dataset import Dataset

SAMPLE_ROWS = 20_000
_ROW_WORDS = {
    "shares": "as shares of its total",
    "standardise": "to mean 0 and standard deviation 1",
    "log-ratio": "as centred log-ratios",
}


@dataclass(frozen=True)
class Prepared:
    """A table made ready for any method.

    `steps` take schema-coded rows to prepared ones, whose `columns` still hold codes and NaN.
    `filling` completes a prepared row: a category gets its commonest level, and any other cell its
    expected value. All were fitted on `sample`, which holds schema-coded rows in proportion to
    their weights.
    """

    steps: Steps
    columns: tuple[Column, ...]
    filling: Steps
    notes: tuple[Note, ...]
    sample: Array
    seed: int

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def apply(self, block: Array) -> Array:
        """Schema-coded rows as prepared ones."""
        return apply_steps(self.steps, block)

    def drawn(self, block: Array, rng: np.random.RandomState) -> Array:
        """Schema-coded rows as complete prepared ones, with every unknown cell drawn at random.

        Expected values would not do for a search: they line up, and pass for a group.
        """
        for step in self.steps:
            block = step.drawn(block, rng) if isinstance(step, Censoring) else step.apply(block)
        if not (missing := np.isnan(block)).any():
            return block
        drawn = block.copy()
        for step in self.filling:
            drawn = step.drawn(drawn, rng) if isinstance(step, ModelFilling) else step.apply(drawn)
        for at in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)):
            lost = missing[:, at]
            seen = block[~lost, at]
            if self.columns[at].kind == "category":
                drawn[lost, at] = rng.choice(np.sort(seen), np.count_nonzero(lost))
            else:
                drawn[lost, at] = _like(seen, drawn[lost, at])
        return drawn


def prepare(dataset: Dataset, rows: str | None = None, seed: int = 0) -> Prepared:
    """Fit the shared steps on at most 20,000 rows. `rows` names a row scaling, if one is wanted."""
    coded = bounded_sample(dataset.values, dataset.weights, SAMPLE_ROWS, seed)
    sample, columns = coded, dataset.schema.columns
    _refuse_empty_columns(sample, columns)
    steps: list[Step] = []
    notes = [] if rows else constant_sum_notes(sample, columns)
    for at, column in enumerate(columns):
        if column.below or column.above:
            steps.append(fit_censoring(sample, columns, at))
            sample = steps[-1].apply(sample)
    if rows is not None:
        steps.append(scaling := fit_row_scaling(sample, columns, rows))
        sample, scaled = scaling.apply(sample), set(scaling.columns.tolist())
        columns = tuple(Column(c.name) if at in scaled else c for at, c in enumerate(columns))
        notes.append(Note("rows-scaled", f"Each row was taken {_ROW_WORDS[scaling.method]}."))
    if any(column.nuisance for column in columns):
        notes.append(_adjustment_note(columns))
        steps.append(fit_adjustment(sample, columns))
        sample = steps[-1].apply(sample)
        columns = tuple(Column(c.name) if is_adjusted(c) else c for c in columns if not c.nuisance)
    if steps:
        _refuse_empty_columns(sample, columns)
    return Prepared(tuple(steps), columns, _filling(sample, columns), tuple(notes), coded, seed)


def _filling(sample: Array, columns: tuple[Column, ...]) -> Steps:
    kept = has_values(sample)
    sample = sample if kept.all() else sample[kept]
    is_category = np.array([column.kind == "category" for column in columns])
    steps: list[Step] = []
    if not is_category.all():
        steps.append(fit_filling(sample, np.flatnonzero(~is_category)))
    if is_category.any():
        commonest = np.zeros(len(columns))
        for at in np.flatnonzero(is_category):
            codes, counts = np.unique(sample[~np.isnan(sample[:, at]), at], return_counts=True)
            commonest[at] = codes[counts.argmax()]
        steps.append(ConstantFilling(commonest))
    return tuple(steps)


def _refuse_empty_columns(sample: Array, columns: tuple[Column, ...]) -> None:
    if (empty := np.asarray(np.isnan(sample).all(axis=0))).any():
        names = name_columns([column.name for column in columns], empty)
        raise InputError(f"Too few values to fill the missing cells from in: {names}.")


def _adjustment_note(columns: tuple[Column, ...]) -> Note:
    nuisance = " and ".join(column.name for column in columns if column.nuisance)
    others = [column for column in columns if not column.nuisance]
    unchanged = np.array([not is_adjusted(column) for column in others])
    if unchanged.all():
        raise InputError(f"No column of numbers is left to adjust for {nuisance}.")
    text = f"The effect of {nuisance} on the mean of each column was removed."
    if unchanged.any():
        names = name_columns([column.name for column in others], unchanged)
        text += f" Categories and yes/no columns cannot be adjusted: {names}."
    return Note("adjusted", text)


def _like(seen: Array, values: Array) -> Array:
    """The values within the range of those seen, and as coarse as those are."""
    levels = np.unique(seen)
    if 2 * len(levels) > len(seen):
        return values.clip(levels[0], levels[-1])
    return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
