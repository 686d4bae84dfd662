"""Every rung of the ladder on the rows and columns that a page can hold, as data for its script."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tandemclust._core.linalg import centred_cells, reciprocal, squared_norms
from tandemclust._core.typing import Array
from tandemclust.plots import style
from tandemclust.plots.profile import is_nominal
from tandemclust.plots.sample import RowSample
from tandemclust.plots.sampling import regrouped
from tandemclust.plots.scatterplots import frame_of
from tandemclust.plots.style import percent, shortened
from tandemclust.report.page import rounded, with_nulls
from tandemclust.report.portraits import Portrait, Purpose, with_exact_sizes
from tandemclust.report.summary import Summary
from tandemclust.report.wording import listed
from tandemclust.schema.columns import Column

_MOST_COLUMNS = 100
# Of those, this many are kept for what tells the finest groups apart.
_FOR_FINER_GROUPS = 30
# More points than this take a browser too long to draw again.
MOST_DRAWN = 2000
# With plotly's 5 MB, these keep a page under 10 MB. Each group of each rung has its own tables.
_BYTES = 3_400_000
_BYTES_A_GROUP = 1800
_LEAST_BYTES = 900_000
_MOST_ROWS = 30_000
_LONGEST_NAME = 80
_AXES_IN_ALL = 90
_MOST_AXES = 10
# A coordinate is explained by at most this many columns, each adding at least this share of it.
_MOST_TERMS = 4
_LEAST_TERM = 0.02


@dataclass(frozen=True)
class HeldRungs:
    """`portraits` describe each rung, and `samples` hold the same few rows on each.

    The rung that is `shown` first keeps the summary's portrait, which may rest on more rows.
    `ingredients` are the positions of the columns from which coordinates may be made.
    """

    shown: int
    portraits: dict[int, Portrait]
    samples: dict[int, RowSample]
    ingredients: Array

    @property
    def n_axes(self) -> int:
        return _axes_held(len(self.samples))


def hold_rungs(summary: Summary) -> HeldRungs:
    result, shown = summary.result, summary.suggested_k
    counts = sorted(k for k in result.model.rungs if k > 1 or k == shown)
    first = summary.portrait.only_columns(_held_columns(summary, counts[-1]))
    name_bytes = np.mean(
        [min(len(name.encode()), 3 * _LONGEST_NAME) for name in first.sample.names[::50]]
    )
    n_axes = sum(min(_axes_held(len(counts)), max(k - 1, len(first.sample.axes))) for k in counts)
    row_bytes = 12 + name_bytes + 8 * len(first.purposes) + 2 * len(counts) + 6 * n_axes
    room = max(_BYTES - _BYTES_A_GROUP * sum(counts), _LEAST_BYTES)
    listed_rows = [odd.row for odd in summary.outliers]
    held = first.sample.thinned(min(int(room / row_bytes), _MOST_ROWS), keep=listed_rows)
    delivered = [group.size for group in summary.groups]
    samples = {
        k: held if k == shown else with_exact_sizes(regrouped(held, result, k), result, delivered)
        for k in counts
    }
    portraits = {
        k: first if k == shown else Portrait.of(samples[k], first.purposes) for k in counts
    }
    seen = first.purposes == Purpose.DESCRIBING
    used = np.isin(first.sample.column_names, result.columns_used)
    # Each rung of a wide table picks its own columns, and rescaled columns have other names.
    if first is summary.portrait and used.any() and seen[used].all():
        seen &= used
    return HeldRungs(shown, portraits, samples, np.flatnonzero(seen))


def explorer_data(rungs: HeldRungs, *, rows: bool) -> dict[str, Any]:
    """The groups' names and, with `rows`, all that it takes to draw and look up rows."""
    data: dict[str, Any] = {
        "shown": rungs.shown,
        "colours": style.COLOURS,
        "rungs": {k: {"names": sample.group_names} for k, sample in rungs.samples.items()},
    }
    if not rows:
        return data
    held, first = rungs.samples[rungs.shown], rungs.portraits[rungs.shown]
    columns = np.flatnonzero(first.purposes != Purpose.FORMULA)
    for k, sample in rungs.samples.items():
        portrait = rungs.portraits[k]
        data["rungs"][k] |= {
            "labels": sample.labels.tolist(),
            "typical": [_typical_texts(portrait, column) for column in columns.tolist()],
            **_picture(sample, rungs.ingredients, columns, rungs.n_axes),
        }
    drawn = held.without_cells().thinned(MOST_DRAWN).positions
    return data | {
        "names": [shortened(name, _LONGEST_NAME) for name in held.names],
        "positions": held.positions.tolist(),
        "drawn": np.searchsorted(held.positions, drawn).tolist(),
        "outliers": np.flatnonzero(held.outliers).tolist(),
        "columns": [_variable(held, held.columns[at], held.values[:, at], 6) for at in columns],
        "symbols": style.SYMBOLS,
        "outlierMark": style.OUTLIER_MARK,
        "layout": style.styled([], 500).layout,
    }


def axis_notes(sample: RowSample, ingredients: Array, axes: list[int]) -> list[str]:
    """For each of the coordinates, the few columns that best reproduce it, by forward selection."""
    sample = sample.only_columns(ingredients)
    sample = sample.ordinary().thinned(MOST_DRAWN)
    names, terms = zip(*_terms(sample), strict=True)
    standard = _unit_columns(np.column_stack([*terms, sample.coordinates[:, axes]]))
    products = standard.T @ standard
    notes = []
    for place, axis in enumerate(axes, start=len(names)):
        chosen, explained = _forward_selection(products, len(names), place)
        if not chosen:
            notes.append(f"{sample.axes[axis]} follows no single column.")
            continue
        weights = np.linalg.solve(products[np.ix_(chosen, chosen)], products[chosen, place])
        moves = [
            f"{verb} with {listed(with_these)}"
            for verb, sign in (("rises", 1), ("falls", -1))
            if (with_these := [names[at] for at in np.compress(sign * weights > 0, chosen)])
        ]
        these = "these give" if len(chosen) > 1 else "that gives"
        share = f"{these} {percent(explained)} of its variance"
        notes.append(f"{sample.axes[axis]} {', and '.join(moves)}: {share}.")
    return notes


def marker_columns(summary: Summary) -> list[int]:
    """The positions in the summary's portrait of the markers that the model names."""
    if not (decision := summary.result.decision) or not decision.markers:
        return []
    positions = {name: at for at, name in enumerate(summary.portrait.sample.column_names)}
    return [positions[name] for name in decision.markers if name in positions]


def _axes_held(n_rungs: int) -> int:
    return int(np.clip(_AXES_IN_ALL // n_rungs, 2, _MOST_AXES))


def _held_columns(summary: Summary, finest: int) -> Array:
    portrait = summary.portrait
    ranked = [*portrait.ranked(Purpose.DESCRIBING), *portrait.ranked(Purpose.UNSCALED)]
    if len(ranked) > _MOST_COLUMNS and finest > summary.suggested_k:
        finer = regrouped(portrait.sample.thinned(MOST_DRAWN), summary.result, finest)
        telling = np.where(
            portrait.purposes == Purpose.DESCRIBING, finer.explained(finer.values), -1
        )
        telling[ranked[: _MOST_COLUMNS - _FOR_FINER_GROUPS]] = np.inf
        ranked = np.argsort(-telling, kind="stable").tolist()
    held = list(dict.fromkeys([*marker_columns(summary)[: _MOST_COLUMNS // 2], *ranked]))
    others = portrait.ranked(Purpose.OTHER, Purpose.FORMULA)
    return np.array([*held[:_MOST_COLUMNS], *others], dtype=int)


def _picture(sample: RowSample, ingredients: Array, columns: Array, n_axes: int) -> dict[str, Any]:
    """The rung's coordinates, and the two variables to draw first, as "axis:0" or "column:3"."""
    places = {sample.columns[at].name: f"column:{place}" for place, at in enumerate(columns)}
    best = sample.telling_axes(2)
    ranked = dict.fromkeys([*best, *sample.telling_axes(n_axes)])
    # Without a reduction, the coordinates are the columns themselves.
    axes = sorted([axis for axis in ranked if sample.axes[axis] not in places][:n_axes])
    start = [places.get(sample.axes[axis]) or f"axis:{axes.index(axis)}" for axis in best]
    describing = [sample.columns[at] for at in ingredients]
    # The columns as given still hold any effect that was adjusted for.
    is_adjusted = any(column.nuisance for column in sample.columns)
    if len(describing) <= 2 and not is_adjusted and not any(map(is_nominal, describing)):
        start = [places[column.name] for column in describing]
    notes = axis_notes(sample, ingredients, axes) if axes else []
    variables = [
        _variable(sample, Column(sample.axes[axis]), sample.coordinates[:, axis], 3)
        | {"note": note}
        for axis, note in zip(axes, notes, strict=True)
    ]
    return {"axes": variables, "start": [*start, "group"][:2]}


def _variable(sample: RowSample, column: Column, cells: Array, digits: int) -> dict[str, Any]:
    """Levels by position, or numbers. A reading beyond a limit stays text, such as "<0.01"."""
    name = shortened(column.name, _LONGEST_NAME)
    if column.levels or is_nominal(column):
        levels = np.unique(cells[~np.isnan(cells)])
        codes = with_nulls(np.searchsorted(levels, cells), np.isnan(cells))
        texts = [shortened(column.show(level), _LONGEST_NAME) for level in levels]
        return {"name": name, "levels": texts, "values": codes}
    values = rounded(cells, digits)
    if column.below or column.above:
        for row in np.flatnonzero(np.logical_or(*column.censored(cells))):
            values[row] = column.show(cells[row])
    return {"name": name, "values": values, "frame": np.array(frame_of(sample, cells))}


def _typical_texts(portrait: Portrait, column: int) -> list[str]:
    """For each group and for all rows, the typical value, or the commonest level with its share."""
    profile = portrait.profile
    if not len(lines := profile.lines_of(column)):
        return [""] * len(profile.typical)
    if profile.statistics[lines[0]] != "share":
        return profile.texts(lines[0])
    commonest = lines[np.nan_to_num(profile.typical[:, lines]).argmax(axis=1)]
    return [
        f"{shortened(profile.level(line), 40)} ({percent(share)})" if share > 0 else ""
        for line, share in zip(
            commonest, profile.typical[np.arange(len(commonest)), commonest], strict=True
        )
    ]


def _terms(sample: RowSample) -> list[tuple[str, Array]]:
    """The columns, with a 0/1 column for each of a category's commonest levels."""
    terms = []
    for column, cells in zip(sample.columns, sample.values.T, strict=True):
        if not is_nominal(column):
            terms.append((column.name, cells))
            continue
        levels, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        for level in levels[1:] if len(levels) == 2 else levels[np.argsort(-counts)[:8]]:
            terms.append((f"{column.name} being {column.show(level)}", cells == level))
    return terms or [("", np.zeros(len(sample)))]


def _unit_columns(values: Array) -> Array:
    """Centred columns of length 1, with 0 for a missing cell."""
    centred = np.nan_to_num(centred_cells(values))
    return centred * reciprocal(np.sqrt(squared_norms(centred.T)))


def _forward_selection(products: Array, n_terms: int, target: int) -> tuple[list[int], float]:
    """From a correlation matrix, the terms that explain the target, and the share explained."""
    rest = products[np.ix_(*[[*range(n_terms), target]] * 2)]
    chosen: list[int] = []
    explained = 0.0
    while len(chosen) < _MOST_TERMS and explained < 1 - _LEAST_TERM:
        gains = rest[-1, :-1] ** 2 / np.maximum(rest.diagonal()[:-1], 1e-6)
        if gains.max() < _LEAST_TERM / 10:
            break
        chosen.append(best := int(gains.argmax()))
        explained += gains[best]
        rest = rest - np.outer(rest[best], rest[best]) / rest[best, best]
    return chosen, min(explained, 1.0)
