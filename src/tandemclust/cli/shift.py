"""How new rows differ from those that a model was fitted on."""

from collections.abc import Iterator

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.model.result import Baseline
from tandemclust.schema.columns import Column, Schema

# A shift must be beyond chance, and large enough to matter.
_EXTRA_STANDARD_ERRORS = 2.5
_LEAST_EFFECT = 0.25  # In standard deviations of the fitted rows.
_LEAST_SPREAD_RATIO = 2.0
_ROWS_FOR_A_SPREAD = 100


def shifted_columns(schema: Schema, baseline: Baseline, values: Array) -> list[str]:
    """A sentence for each column of these coded rows that has shifted, the largest shift first."""
    # The largest of p chance differences is about sqrt(2 log p) standard errors.
    threshold = np.sqrt(2 * np.log(2 * len(schema.columns))) + _EXTRA_STANDARD_ERRORS
    found = []
    for at, column in enumerate(schema.columns):
        shifts = _shifts(column, baseline, at, values[:, at])
        real = [(effect, text) for effect, z, text in shifts if z > threshold]
        if real and (largest := max(real))[0] >= _LEAST_EFFECT:
            found.append((largest[0], f"{column.name}: {largest[1]}"))
    return [text for _, text in sorted(found, key=lambda shift: -shift[0])]


def _shifts(
    column: Column, baseline: Baseline, at: int, cells: Array
) -> Iterator[tuple[float, float, str]]:
    """Each difference in standard deviations, in standard errors and in words."""
    known = cells[~np.isnan(cells)]
    missing = 1 - len(known) / len(cells)
    yield _of_share(
        "missing or unknown", missing, len(cells), baseline.missing[at], baseline.n_rows
    )
    n_fitted = baseline.n_rows * (1 - baseline.missing[at])
    if not len(known) or not n_fitted:
        return
    if at in baseline.levels:
        for code, before in enumerate(baseline.levels[at]):
            now = float(np.mean(known == code))
            yield _of_share(column.levels[code], now, len(known), before, n_fitted)
        if column.kind != "ordered":
            return
    mean, spread = baseline.means[at], baseline.spreads[at]
    if column.kind == "binary" and 0 <= mean <= 1 and np.isin(known, (0, 1)).all():
        yield _of_share("ones", known.mean(), len(known), mean, n_fitted)
        return
    difference, scale = abs(known.mean() - mean), spread or np.spacing(abs(mean) + 1) * 1e3
    error = np.sqrt(max(known.std(), scale) ** 2 / len(known) + scale**2 / n_fitted)
    if column.levels:
        way = column.levels[-1 if known.mean() > mean else 0]
        yield difference / scale, difference / error, f'answers lean more towards "{way}"'
        return
    text = f"mean {column.show(known.mean())}, against {column.show(mean)} in the fit"
    yield difference / scale, difference / error, text
    if min(len(known), n_fitted) >= _ROWS_FOR_A_SPREAD and spread:
        low, high = sorted([known.std(), spread])
        if high > _LEAST_SPREAD_RATIO * low:
            text = f"standard deviation {column.show(known.std())}, against {column.show(spread)}"
            yield _LEAST_EFFECT, np.inf, f"{text} in the fit"


def _of_share(
    what: str, now: float, n_now: float, before: float, n_before: float
) -> tuple[float, float, str]:
    # Cohen's h, whose standard error does not depend on the shares.
    effect = 2 * abs(np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before)))
    text = f"{now:.0%} {what}, against {before:.0%} in the fit"
    return effect, effect / np.sqrt(1 / n_now + 1 / n_before), text
