"""Categories and numbers on one scale, as in factor analysis of mixed data (Pagès 2004)."""

from dataclasses import dataclass, replace

import numpy as np

from tandemclust._core.blocks import sum_blocks
from tandemclust._core.linalg import first_observed, scale_from
from tandemclust._core.typing import Array, Rows
from tandemclust.preprocessing.filling import ConstantFilling
from tandemclust.preprocessing.sampling import bounded_sample
from tandemclust.preprocessing.steps import Indicators, Steps, fit_indicators
from tandemclust.schema.columns import Column

_SAMPLE_ROWS = 100_000


@dataclass(frozen=True)
class MixedCoding:
    """An indicator for each level of a worded column; a missing cell takes its column's mean.

    `scale` is a number's standard deviation, with divisor n, and the root of a level's share.
    """

    indicators: Indicators
    mean: Array
    scale: Array
    names: list[str]

    @property
    def steps(self) -> Steps:
        return self.indicators, ConstantFilling(self.mean)

    @property
    def is_level(self) -> Array:
        return ~np.isnan(self.indicators.codes)


def has_levels(column: Column) -> bool:
    """Whether the column's cells are names, and not amounts."""
    return bool(column.levels) or column.kind == "category"


def fit_mixed_coding(rows: Rows, columns: tuple[Column, ...], weights: Rows | None) -> MixedCoding:
    """The coding of schema-coded rows, in one pass over them."""
    columns = tuple(replace(own, kind="category") if has_levels(own) else own for own in columns)
    unlisted = any(own.kind == "category" and not own.levels for own in columns)
    sample = bounded_sample(rows, weights, _SAMPLE_ROWS if unlisted else 100, 0)
    indicators = fit_indicators(sample, columns)
    is_level = ~np.isnan(indicators.codes)
    origin = np.where(is_level, 0.0, np.nan_to_num(first_observed(sample))[indicators.sources])

    def block_sums(block: Array, own: Array | None) -> tuple[Array, ...]:
        own = np.ones(len(block)) if own is None else own
        cells, missing = indicators.apply(block) - origin, np.isnan(block)
        if missing.any():
            cells[missing[:, indicators.sources]] = 0.0
        return own.sum(), own @ ~missing, own @ cells, own @ cells[:, ~is_level] ** 2

    total, observed, sums, squares = sum_blocks(block_sums, rows, weights)
    offset = sums / np.maximum(observed, 1e-300)[indicators.sources]
    mean, scale = origin + offset, np.sqrt(np.abs(offset))
    scale[~is_level] = scale_from(mean[~is_level], (squares - (sums * offset)[~is_level]) / total)
    return MixedCoding(indicators, mean, scale, indicators.names(columns))
