"""Rescale each row by itself, so that its pattern counts and its overall level does not."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust._core.stored import Stored
from tandemclust._core.typing import Array
from tandemclust.schema.columns import Column

ROW_SCALINGS = ("shares", "standardise", "log-ratio")
# A zero stands for this much of the least share seen in its column (Martín-Fernández et al. 2003).
_ZERO_SHARE = 0.65


@dataclass(frozen=True)
class RowScaling(Stored):
    """The cells of `columns` as shares of their row, standardised in it, or as centred log-ratios.

    A missing cell stays missing, and counts for its column's `typical` value in the row's total,
    mean or mean logarithm. For log-ratios a share of zero is taken to be `zeros`. A row whose total
    is zero has no shares, and comes out as missing cells.
    """

    method: str
    columns: Array
    typical: Array
    zeros: Array

    def apply(self, block: Array) -> Array:
        is_whole = len(self.columns) == block.shape[1]
        cells = block if is_whole else block[:, self.columns]
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.method == "standardise":
                cells = _standardised(cells, self.typical)
            else:
                cells = _shares(cells, self.typical)
            if self.method == "log-ratio":
                logs = np.log(np.where(cells == 0, self.zeros, cells))
                usual = np.log(np.maximum(self.typical, self.zeros))
                cells = logs - _row_means(logs - usual) - usual.mean()
        if is_whole:
            return cells
        scaled = block.copy()
        scaled[:, self.columns] = cells
        return scaled


def fit_row_scaling(sample: Array, columns: Sequence[Column], method: str) -> RowScaling:
    """Scale the rows over all the columns that hold numbers, or ordered answers if standardised."""
    method = "standardise" if method == "standardize" else method
    if method not in ROW_SCALINGS:
        raise InputError(f"rows must be one of {', '.join(ROW_SCALINGS)}, not {method!r}.")
    chosen = _scalable(columns, answers=method == "standardise")
    if len(chosen) < 2:
        raise InputError(
            f"Scaling the rows needs at least 2 columns of numbers, but n_features = {len(chosen)}."
        )
    cells = sample[:, chosen]
    if method != "standardise" and (negative := np.flatnonzero((cells < 0).any(axis=0))).size:
        raise InputError(
            f"Negative values in data: with those in column {columns[chosen[negative[0]]].name}, "
            "the rows have no shares. Leave the column out, or standardise the rows."
        )
    with np.errstate(invalid="ignore", divide="ignore"):
        if method == "standardise":
            typical = _row_means(_standardised(cells, np.zeros(len(chosen))).T)[:, 0]
            return RowScaling(method, chosen, np.nan_to_num(typical), np.zeros(0))
        shares = cells / np.nansum(cells, axis=1, keepdims=True)
        typical = np.nan_to_num(_row_means(shares.T)[:, 0])
    if not typical.any():
        raise InputError("Every row adds up to zero, so the rows have no shares.")
    least_seen = np.min(shares, axis=0, where=shares > 0, initial=np.inf)
    zeros = _ZERO_SHARE * np.where(np.isfinite(least_seen), least_seen, least_seen.min())
    return RowScaling(method, chosen, typical / typical.sum(), zeros)


def constant_sum_notes(sample: Array, columns: Sequence[Column]) -> list[Note]:
    """A note if the rows are compositions: parts that add up to one total, but for rounding."""
    chosen = _scalable(columns, answers=False)
    cells = sample if len(chosen) == len(columns) else sample[:, chosen]
    totals = cells.sum(axis=1)
    complete = ~np.isnan(totals)
    totals = totals[complete]
    if len(chosen) < 2 or len(totals) < 5 or not totals.std() < 0.02 * totals.mean():
        return []
    parts = cells[complete]
    all_yes_no = all(columns[at].kind == "binary" for at in chosen)
    if all_yes_no or parts.min() < 0 or not totals.var() < 0.01 * parts.var(axis=0).sum():
        return []
    total = float(f"{totals.mean():.3g}")
    text = (
        f"Every row adds up to about {total:,.15g}, so the columns are parts of a whole. "
        'To compare their ratios, use --rows log-ratio (in Python, rows="log-ratio").'
    )
    return [Note("constant-sum", text)]


def _scalable(columns: Sequence[Column], *, answers: bool) -> Array:
    return np.flatnonzero(
        [
            not column.nuisance
            and column.kind != "category"
            and (not column.levels or (answers and column.kind == "ordered"))
            for column in columns
        ]
    )


def _row_means(cells: Array) -> Array:
    if not np.isnan(means := cells.mean(axis=1, keepdims=True)).any():
        return means
    return np.nansum(cells, axis=1, keepdims=True) / (~np.isnan(cells)).sum(axis=1, keepdims=True)


def _shares(cells: Array, typical: Array) -> Array:
    if cells.min(initial=0) >= 0:
        return cells * (1 / cells.sum(axis=1))[:, None]
    cells = np.where(cells >= 0, cells, np.nan)
    observed = 1 - np.isnan(cells) @ typical
    return cells * (observed / np.nansum(cells, axis=1))[:, None]


def _standardised(cells: Array, typical: Array) -> Array:
    """Over its observed cells, a row gets the mean and the spread that is typical of them."""
    missing = np.isnan(cells)
    usual = np.where(missing, np.nan, typical) if missing.any() else typical[None]
    centred, level = cells - _row_means(cells), _row_means(usual)
    spread = np.sqrt(_row_means(centred**2))
    wanted = _row_means((usual - level) ** 2) + max(1 - np.mean(typical**2), 0.0)
    varies = spread > 1e-13 * _row_means(np.abs(cells))
    return level + centred * np.where(varies, np.sqrt(wanted) / spread, 0.0)
