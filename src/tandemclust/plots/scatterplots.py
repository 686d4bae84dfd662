"""The rows as points in the model's coordinates."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots
from scipy.ndimage import gaussian_filter1d

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.plots.sample import Sample
from tandemclust.plots.sampling import as_sample
from tandemclust.plots.style import (
    FEW_GROUPS,
    INK,
    as_text,
    colour,
    marker,
    named_axis,
    styled,
    upright_line,
)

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
) -> go.Figure:
    """The groups in two coordinates: `groups(model, X)` or `groups(coordinates, labels)`.

    The default is the two that show the groups best. With a single coordinate, each group gets a
    strip of its own. Hovering names the row.
    """
    sample = as_sample(source, data, row_names, outliers)
    shown = _shown_axes(sample, components, 2)
    if len(shown) == 1:
        return strip_figure(sample, sample.coordinates[:, shown[0]], sample.axes[shown[0]])
    if len(shown) > 2:
        raise InputError("`groups` shows one or two components; `pairs` shows more.")
    across, up = shown
    x, y = (within_frame(sample, sample.coordinates[:, axis]) for axis in (across, up))
    return styled(
        _point_traces(sample, x, y),
        annotations=_centre_labels(sample, x, y),
        showlegend=True,
        xaxis_title=as_text(sample.axes[across]),
        yaxis_title=as_text(sample.axes[up]),
        **_room_for_legend(sample, 520),
    )


def pairs(
    source: Any,
    data: Any = None,
    /,
    *,
    components: Sequence[int] | None = None,
    row_names: Sequence[Any] | None = None,
    outliers: Any = None,
) -> go.Figure:
    """Every pair of components, with each group's density on the diagonal.

    Call it as `pairs(model, X)` or `pairs(scores, labels)`. The default is the four components that
    show the groups best.
    """
    sample = as_sample(source, data, row_names, outliers)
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
        figure=styled([], **_room_for_legend(sample, max(420, 190 * side))),
    )
    for place, axis in enumerate(shown):
        curves = _density_traces(sample, scores[place], legend=side == 1)
        figure.add_traces(curves, rows=place + 1, cols=place + 1)
        name = as_text(sample.axes[axis], 24)
        _panel(figure, place, place).yaxis.showticklabels = False
        _panel(figure, side - 1, place).xaxis.title.text = name
        _panel(figure, place, 0).yaxis.title.text = name if place else "density"
    for column, row in panels:
        points = _point_traces(sample, scores[column], scores[row], legend=row == 1, crowd=side)
        figure.add_traces(points, rows=row + 1, cols=column + 1)
    return figure


def strip_figure(
    sample: Sample, scores: Array, title: str, threshold: float | None = None
) -> go.Figure:
    """One number for each row, as a strip of points for each group.

    Many groups are put in the order of their medians, so that the eye can tell high from low.
    """
    order = sample.present
    if many := len(order) > FEW_GROUPS // 2:
        order.sort(key=lambda group: float(np.median(scores[sample.labels == group])))
    places = np.zeros(len(sample.group_names))
    places[order] = np.arange(len(order))
    heights = places[sample.labels] + np.random.default_rng(0).uniform(-0.3, 0.3, len(sample))
    names = named_axis([as_text(sample.group_names[group], 24) for group in order])
    return styled(
        _point_traces(sample, within_frame(sample, scores), heights, legend=False),
        110 + (int(np.clip(18 * len(order), 300, 1200)) if many else 50 * len(order)),
        xaxis_title=as_text(title, 110),
        yaxis=names | {"range": [len(order) - 0.5, -0.5]},
        shapes=[] if threshold is None else [upright_line(threshold)],
    )


def within_frame(sample: Sample, scores: Array) -> Array:
    """Pull far outliers in to the edge, so that they do not squeeze the groups into a dot."""
    if sample.outliers.all():
        return scores
    ordinary = scores[~sample.outliers]
    margin = 0.2 * np.ptp(ordinary) or np.inf
    return np.clip(scores, ordinary.min() - margin, ordinary.max() + margin)


def _room_for_legend(sample: Sample, height: int) -> dict[str, Any]:
    """The height and legend of a figure. Many names go below it, as beside it they would scroll."""
    if len(sample.present) <= FEW_GROUPS:
        return {"height": height}
    below = {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"}
    return {"height": height + 100 + 4 * min(len(sample.present), 60), "legend": below}


def _panel(figure: go.Figure, row: int, column: int) -> Any:
    return figure.get_subplot(row + 1, column + 1)


def _shown_axes(sample: Sample, components: Sequence[int] | None, default_count: int) -> list[int]:
    if components is None:
        return sample.telling_axes(default_count)
    count = len(sample.axes)
    if not len(components) or not all(-count <= axis < count for axis in components):
        raise InputError(f"Choose components from 0 to {count - 1}, not {list(components)}.")
    return list(components)


def _point_traces(
    sample: Sample, x: Array, y: Array, legend: bool = True, crowd: int = 1
) -> list[dict[str, Any]]:
    names = [as_text(name) for name in sample.group_names]
    if len(names) == 1:
        names = ["All rows"]
    hover = np.array(
        [
            f"{as_text(row)}<br>{names[g]}"
            for row, g in zip(sample.names, sample.labels, strict=True)
        ]
    )

    def trace(rows: Array, name: str, mark: dict[str, Any], remark: str = "") -> dict[str, Any]:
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
            "hovertemplate": f"%{{text}}{remark}<extra></extra>",
        }

    traces = [
        trace((sample.labels == g) & ~sample.outliers, names[g], marker(g, crowd**2 * len(sample)))
        for g in sample.present
    ]
    if sample.outliers.any():
        cross = {"symbol": "x-thin", "size": 7, "line": {"color": INK, "width": 1.2}}
        traces.append(trace(sample.outliers, "Outliers", cross, ", outlier"))
    return traces


def _centre_labels(sample: Sample, x: Array, y: Array) -> list[dict[str, Any]]:
    """Names on the groups themselves, so that nobody has to match colours to a legend."""
    if len(sample.present) == 1:
        return []
    return [
        {
            "x": np.median(x[sample.labels == group]),
            "y": np.median(y[sample.labels == group]),
            "text": as_text(sample.group_names[group].removeprefix("Group "), 16),
            "showarrow": False,
            "bgcolor": "rgba(255, 255, 255, 0.85)",
            "bordercolor": colour(group),
            "borderpad": 2,
        }
        for group in sample.present
    ]


def _density_traces(sample: Sample, scores: Array, legend: bool) -> list[dict[str, Any]]:
    """Binned Gaussian kernel estimates, whose areas are the groups' shares of the rows."""
    margin = 0.1 * np.ptp(scores) or 1.0
    edges = np.linspace(scores.min() - margin, scores.max() + margin, _DENSITY_STEPS + 1)
    step = edges[1] - edges[0]
    traces = []
    for group in sample.present:
        rows = sample.labels == group
        mass = np.histogram(scores[rows], edges, weights=sample.weights[rows])[0]
        bandwidth = max(0.9 * scores[rows].std() * rows.sum() ** -0.2, step)
        name = as_text(sample.group_names[group])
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
