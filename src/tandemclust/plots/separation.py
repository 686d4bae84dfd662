"""How the groups differ, and how cleanly."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal
from tandemclust.plots.sampling import as_sample
from tandemclust.plots.scatterplots import strip_figure
from tandemclust.plots.style import (
    FEW_GROUPS,
    INK,
    as_text,
    colour,
    named_axis,
    number,
    styled,
    upright_line,
)

_LOW_TO_HIGH = [[0.0, "#5b9fd0"], [0.5, "#ffffff"], [1.0, "#eb9440"]]


def profiles(source: Any, data: Any = None, /, *, n_variables: int = 20) -> go.Figure:
    """Each group's typical values on the variables that differ most, outliers aside.

    Call it as `profiles(model, X)` or `profiles(X, labels)`. A cell is the median, or the mean in a
    column with many ties. Colour is its distance from its row's mean, in standard deviations.
    """
    sample = as_sample(source, data).ordinary()
    shown = np.argsort(-sample.explained(), kind="stable")[:n_variables]
    sample = sample.only_columns(shown)
    typical = sample.typical()
    distances = (typical - typical.mean(axis=0)) * reciprocal(np.sqrt(sum(sample.variances())))
    names = [as_text(sample.group_names[group], 24) for group in sample.present]
    variables, few = sample.columns, len(names) <= FEW_GROUPS
    heatmap = go.Heatmap(
        z=distances.T,
        text=[list(map(number, row)) for row in typical.T],
        texttemplate="%{text}" if few else None,
        textfont={"color": INK, "size": 12},
        hovertext=[[f"{as_text(variable)}<br>{name}" for name in names] for variable in variables],
        hovertemplate="%{hovertext}: typically %{text}<extra></extra>",
        colorscale=_LOW_TO_HIGH,
        zmin=-1.5,
        zmax=1.5,
        xgap=2,
        ygap=2,
        colorbar={
            "tickvals": [-1.4, 0, 1.4],
            "ticktext": ["low", "average", "high"],
            "thickness": 12,
            "outlinewidth": 0,
        },
    )
    across = named_axis(names if few else [name.removeprefix("Group ") for name in names])
    down = named_axis([as_text(name, 36) for name in variables])
    return styled(
        [heatmap],
        120 + 26 * len(shown),
        xaxis=across | {"side": "top", "showline": False, "title": None if few else "Group"},
        yaxis=down | {"autorange": "reversed", "showline": False},
        margin={"t": 60, "b": 20},
    )


def strips(
    source: Any,
    data: Any = None,
    /,
    *,
    column: int | str = 0,
    threshold: float | None = None,
    row_names: Sequence[Any] | None = None,
) -> go.Figure:
    """One variable by group: `strips(model, X, column=...)` or `strips(values, labels)`."""
    sample = as_sample(source, data, row_names)
    if column not in (*sample.columns, *range(len(sample.columns))):
        raise InputError(f"There is no column {column!r}.")
    index = sample.columns.index(column) if isinstance(column, str) else column
    return strip_figure(sample, sample.values[:, index], sample.columns[index], threshold)


def silhouettes(source: Any, data: Any = None, /) -> go.Figure:
    """Sorted silhouettes by group: `silhouettes(model, X)` or `silhouettes(scores, labels)`."""
    sample, widths = as_sample(source, data).silhouettes()
    start, middles, traces = 0.0, [], []
    for group in sample.present:
        ordered = np.sort(widths[sample.labels == group])[::-1]
        # A small group is drawn thicker than its share, so that it can be seen.
        thickness = max(len(ordered) / len(sample), 0.5 / len(sample.present))
        trace = go.Scatter(
            x=np.append(ordered, ordered[-1]),
            y=np.linspace(start, start + thickness, len(ordered) + 1),
            mode="lines",
            line={"color": colour(group), "width": 1, "shape": "vh"},
            fill="tozerox",
            name=as_text(sample.group_names[group], 24),
            hovertemplate="%{x:.2f}",
        )
        traces.append(trace)
        middles.append(start + thickness / 2)
        start += thickness + 0.1 / len(sample.present)
    mean = np.average(widths, weights=sample.weights)
    label = {"x": mean, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    names = named_axis([trace.name for trace in traces])
    return styled(
        traces,
        max(320, 28 * len(middles)),
        shapes=[upright_line(mean)],
        annotations=[label | {"text": f"mean {mean:.2f}"}],
        showlegend=False,
        xaxis={"title": "Silhouette", "range": [min(widths.min(), 0) - 0.05, 1]},
        yaxis=names | {"tickvals": middles, "autorange": "reversed", "showline": False},
    )
