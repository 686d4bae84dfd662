"""The rows as points in the model's coordinates."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.plots.profile import QUARTILES, quantiles
from tandemclust.plots.sample import RowSample
from tandemclust.plots.sampling import as_sample
from tandemclust.plots.style import (
    FEW_GROUPS,
    OUTLIER_MARK,
    Chart,
    colour,
    marker,
    named_axis,
    plotly_text,
    styled,
    titled,
    upright_line,
)

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

MOST_POINTS = 4000
_POINTS_IN_PAIRS = 6000
_DENSITY_STEPS = 160


def groups(
    source: Any,
    data: Any = None,
    /,
    *,
    components: Sequence[int] | None = None,
    row_names: Sequence[Any] | None = None,
    outliers: Any = None,
) -> Figure:
    """Draw the groups in two coordinates, or as strips along one.

    Parameters
    ----------
    source : estimator, Pipeline or array-like of shape (n_rows, n_coordinates)
        A fitted `AutoTandem` or `TandemClustering`, a pipeline that ends in one, or coordinates.
    data : table or array-like of shape (n_rows,), default=None
        With a model, the table to draw. With coordinates, each row's label.
    components : sequence of int, default=None
        One or two coordinates, from 0. None takes the two that show the groups best.
    row_names : sequence, default=None
        What hovering calls each row. None takes a frame's index or its column of names.
    outliers : array-like of bool, default=None
        The rows to draw as crosses. None asks the model.

    Returns
    -------
    plotly.graph_objects.Figure
        A trace for each group, of at most 4,000 rows in all.

    Examples
    --------
    >>> from tandemclust.plots import groups
    >>> figure = groups([[0, 1], [1, 0], [8, 9], [9, 8]], [0, 0, 1, 1])
    >>> [trace.name for trace in figure.data]
    ['Group 0', 'Group 1']
    """
    sample = as_sample(source, data, row_names, outliers).thinned(MOST_POINTS)
    shown = _shown_axes(sample, components, 2)
    if len(shown) == 1:
        return strip_chart(sample, sample.coordinates[:, shown[0]], sample.axes[shown[0]]).figure()
    if len(shown) > 2:
        raise InputError("`groups` shows one or two components; `pairs` shows more.")
    x, y = (within_frame(sample, sample.coordinates[:, axis]) for axis in shown)
    return styled(
        _point_traces(sample, x, y),
        520 + _legend_height(sample),
        annotations=_centre_labels(sample, x, y),
        showlegend=True,
        xaxis=titled(sample.axes[shown[0]]),
        yaxis=titled(sample.axes[shown[1]]),
    ).figure()


def pairs(
    source: Any,
    data: Any = None,
    /,
    *,
    components: Sequence[int] | None = None,
    row_names: Sequence[Any] | None = None,
    outliers: Any = None,
) -> Figure:
    """Draw every pair of some coordinates, with each group's density on the diagonal.

    Parameters
    ----------
    source : estimator, Pipeline or array-like of shape (n_rows, n_coordinates)
        A fitted `AutoTandem` or `TandemClustering`, a pipeline that ends in one, or coordinates.
    data : table or array-like of shape (n_rows,), default=None
        With a model, the table to draw. With coordinates, each row's label.
    components : sequence of int, default=None
        The coordinates, from 0. None takes the four that show the groups best.
    row_names : sequence, default=None
        What hovering calls each row. None takes a frame's index or its column of names.
    outliers : array-like of bool, default=None
        The rows to draw as crosses. None asks the model.

    Returns
    -------
    plotly.graph_objects.Figure
        The lower triangle of a grid of panels.

    Examples
    --------
    >>> from tandemclust.plots import pairs
    >>> figure = pairs([[0, 1], [1, 0], [8, 9], [9, 8]], [0, 0, 1, 1])
    >>> [trace.mode for trace in figure.data].count("markers")
    2
    """
    from plotly.subplots import make_subplots

    sample = as_sample(source, data, row_names, outliers).thinned(MOST_POINTS)
    shown = _shown_axes(sample, components, 4)
    side = len(shown)
    panels = list(combinations(range(side), 2))
    sample = sample.thinned(_POINTS_IN_PAIRS // max(len(panels), 1))
    scores = [within_frame(sample, sample.coordinates[:, axis]) for axis in shown]
    lower: Any = [[{} if column <= row else None for column in range(side)] for row in range(side)]
    spacing = 0.16 / side
    figure = make_subplots(
        side,
        side,
        specs=lower,
        shared_xaxes=True,
        horizontal_spacing=spacing,
        vertical_spacing=spacing,
        figure=styled([], max(420, 190 * side) + _legend_height(sample)).figure(),
    )
    for place, axis in enumerate(shown):
        curves = _density_traces(sample, scores[place], legend=side == 1)
        figure.add_traces(curves, rows=place + 1, cols=place + 1)
        name = plotly_text(sample.axes[axis], 24)
        _panel(figure, place, place).yaxis.showticklabels = False
        _panel(figure, side - 1, place).xaxis.title.text = name
        _panel(figure, place, 0).yaxis.title.text = name if place else "density"
    for column, row in panels:
        points = _point_traces(sample, scores[column], scores[row], legend=row == 1, crowd=side)
        figure.add_traces(points, rows=row + 1, cols=column + 1)
    return figure


def strip_chart(
    sample: RowSample, scores: Array, title: str, threshold: float | None = None
) -> Chart:
    """One number for each row, as a strip of points for each group.

    Many groups are put in the order of their medians, so that the eye can tell high from low.
    """
    known = np.isfinite(scores)
    sample, scores = sample.subset(known), scores[known]
    order = sample.present
    if many := len(order) > FEW_GROUPS // 2:
        order.sort(key=lambda group: float(np.median(scores[sample.labels == group])))
    places = np.zeros(len(sample.group_names))
    places[order] = np.arange(len(order))
    heights = places[sample.labels] + np.random.default_rng(0).uniform(-0.3, 0.3, len(sample))
    names = named_axis([plotly_text(sample.group_names[group], 24) for group in order])
    low, high = frame_of(sample, scores)
    # Pulled in past the threshold, an outlier would seem to lie on the wrong side.
    if threshold is None or low < threshold < high:
        scores = scores.clip(low, high)
    return styled(
        _point_traces(sample, scores, heights, legend=False),
        100 + (int(np.clip(18 * len(order), 300, 850)) if many else 44 * len(order)),
        xaxis=titled(title),
        yaxis=names | {"range": [len(order) - 0.5, -0.5]},
        shapes=[] if threshold is None else [upright_line(threshold)],
    )


def quartile_chart(sample: RowSample, axes: list[int], groups: list[int]) -> Chart:
    """Each group's median and quartiles in one or two coordinates, with no single row."""
    traces = []
    for group in groups:
        rows = sample.labels == group
        quartiles = quantiles(sample.coordinates[rows][:, axes], sample.weights[rows], QUARTILES)
        name = plotly_text(sample.group_names[group])
        trace: dict[str, Any] = {"type": "scatter", "mode": "markers", "name": name, "y": [name]}
        for side, (lower, median, upper) in zip("xy", quartiles.T[:, :, None], strict=False):
            bars = {"array": upper - median, "arrayminus": median - lower, "color": colour(group)}
            trace |= {side: median, f"error_{side}": bars}
        traces.append(trace | {"marker": marker(group, 1) | {"size": 12}, "hoverinfo": "name"})
    titles = {f"{side}axis": titled(sample.axes[at]) for side, at in zip("xy", axes, strict=False)}
    return styled(traces, 400 + _legend_height(sample), **titles)


def within_frame(sample: RowSample, scores: Array) -> Array:
    """Pull far outliers in to the edge, so that they do not squeeze the groups into a dot."""
    return np.clip(scores, *frame_of(sample, scores))


def frame_of(sample: RowSample, scores: Array) -> tuple[float, float]:
    """The range of the ordinary rows, with a margin."""
    ordinary = scores[sample.is_ordinary() & np.isfinite(scores)]
    if not len(ordinary) or not (margin := 0.2 * np.ptp(ordinary)):
        return -np.inf, np.inf
    return ordinary.min() - margin, ordinary.max() + margin


def _legend_height(sample: RowSample) -> int:
    return 4 * min(len(sample.present), 60)


def _panel(figure: Figure, row: int, column: int) -> Any:
    return figure.get_subplot(row + 1, column + 1)


def _shown_axes(
    sample: RowSample, components: Sequence[int] | None, default_count: int
) -> list[int]:
    if components is None:
        return sample.telling_axes(default_count)
    count = len(sample.axes)
    if not len(components) or not all(-count <= axis < count for axis in components):
        raise InputError(f"Choose components from 0 to {count - 1}, not {list(components)}.")
    return list(components)


def _point_traces(
    sample: RowSample, x: Array, y: Array, legend: bool = True, crowd: int = 1
) -> list[dict[str, Any]]:
    names = [plotly_text(name) for name in sample.group_names]
    hover = np.array([plotly_text(name) for name in sample.names], dtype=object)

    def trace(rows: Array, name: str, mark: dict[str, Any]) -> dict[str, Any]:
        return {
            "type": "scatter",
            "mode": "markers",
            "x": x[rows],
            "y": y[rows],
            "name": name,
            "legendgroup": name,
            "showlegend": legend,
            "marker": mark,
            "text": hover[rows].tolist(),
            "hovertemplate": "%{text}<br>%{fullData.name}<extra></extra>",
        }

    traces = [
        trace((sample.labels == g) & ~sample.outliers, names[g], marker(g, crowd**2 * len(sample)))
        for g in sample.present
    ]
    if sample.outliers.any():
        traces.append(trace(sample.outliers, "Outliers", OUTLIER_MARK))
    return traces


def _centre_labels(sample: RowSample, x: Array, y: Array) -> list[dict[str, Any]]:
    """Names on the groups themselves, so that nobody has to match colours to a legend."""
    if len(sample.present) == 1:
        return []
    return [
        {
            "x": np.median(x[sample.labels == group]),
            "y": np.median(y[sample.labels == group]),
            "text": plotly_text(sample.group_names[group].removeprefix("Group "), 16),
            "showarrow": False,
            "bgcolor": "rgba(255, 255, 255, 0.85)",
            "bordercolor": colour(group),
            "borderpad": 2,
        }
        for group in sample.present
    ]


def _density_traces(sample: RowSample, scores: Array, legend: bool) -> list[dict[str, Any]]:
    """Binned Gaussian kernel estimates, whose areas are the groups' shares of the rows."""
    from scipy.ndimage import gaussian_filter1d

    margin = 0.1 * np.ptp(scores) or 1.0
    edges = np.linspace(scores.min() - margin, scores.max() + margin, _DENSITY_STEPS + 1)
    step = edges[1] - edges[0]
    traces = []
    for group in sample.present:
        rows = sample.labels == group
        mass = np.histogram(scores[rows], edges, weights=sample.weights[rows])[0]
        bandwidth = max(0.9 * scores[rows].std() * rows.sum() ** -0.2, step)
        name = plotly_text(sample.group_names[group])
        traces.append(
            {
                "type": "scatter",
                "mode": "lines",
                "x": edges[:-1] + step / 2,
                "y": gaussian_filter1d(mass, bandwidth / step) / (sample.weights.sum() * step),
                "fill": "tozeroy",
                "line": {"color": colour(group), "width": 1.5},
                "name": name,
                "legendgroup": name,
                "showlegend": legend,
                "hoverinfo": "name",
            }
        )
    return traces
