"""How the groups differ, and how cleanly."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array
from tandemclust.plots.profile import profile_of
from tandemclust.plots.sample import RowSample
from tandemclust.plots.sampling import as_sample
from tandemclust.plots.scatterplots import MOST_POINTS, strip_chart
from tandemclust.plots.style import (
    FEW_GROUPS,
    INK,
    LOW_TO_HIGH,
    Chart,
    colour,
    colour_bar,
    named_axis,
    plotly_text,
    styled,
    titled,
    upright_line,
)

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_LEVELS_SHOWN = 4
_ROWS_IN_HEATMAP = 300


def profiles(source: Any, data: Any = None, /, *, n_variables: int = 20) -> Figure:
    """Draw each group's typical values of the variables that differ most.

    A cell is a median, a mean where values often repeat, or a level's share. Its colour is its
    distance from the same figure for all rows.

    Parameters
    ----------
    source : estimator, Pipeline or table
        A fitted `AutoTandem` or `TandemClustering`, a pipeline that ends in one, or numbers.
    data : table or array-like of shape (n_rows,), default=None
        With a model, the table to describe. With numbers, each row's label.
    n_variables : int, default=20
        The most variables to show.

    Returns
    -------
    plotly.graph_objects.Figure
        A heatmap with a column for each group.

    Examples
    --------
    >>> from tandemclust.plots import profiles
    >>> figure = profiles([[1.0], [2.0], [8.0], [9.0]], [0, 0, 1, 1])
    >>> figure.data[0].text
    (['1.5', '8.5'],)
    """
    sample = as_sample(source, data)
    profile, present = profile_of(sample), sample.present
    shown = profile.ranking[:n_variables]
    lines = [line for column in shown for line in profile.main_lines(column, _LEVELS_SHOWN)]
    names = [plotly_text(sample.group_names[group], 24) for group in present]
    variables, few = list(map(profile.label, lines)), len(names) <= FEW_GROUPS
    heatmap = {
        "type": "heatmap",
        "z": profile.standardised[np.ix_(present, lines)].T,
        "text": [[plotly_text(texts[g]) for g in present] for texts in map(profile.texts, lines)],
        "texttemplate": "%{text}" if few else None,
        "textfont": {"color": INK, "size": 12},
        "hovertext": [[f"{plotly_text(line)}<br>{name}" for name in names] for line in variables],
        "hovertemplate": "%{hovertext}: %{text}<extra></extra>",
        "xgap": 2,
        "ygap": 2,
    } | _low_to_high(3)
    across = named_axis(names if few else [name.removeprefix("Group ") for name in names])
    down = named_axis([plotly_text(name, 36) for name in variables])
    return styled(
        [heatmap],
        120 + 26 * len(lines),
        xaxis=across | {"side": "top", "showline": False} | ({} if few else titled("Group")),
        yaxis=down | {"autorange": "reversed", "showline": False},
        margin={"t": 60, "b": 20},
    ).figure()


def strips(
    source: Any,
    data: Any = None,
    /,
    *,
    column: int | str = 0,
    threshold: float | None = None,
    row_names: Sequence[Any] | None = None,
) -> Figure:
    """Draw one variable as a strip of points for each group.

    Parameters
    ----------
    source : estimator, Pipeline or table
        A fitted `AutoTandem` or `TandemClustering`, a pipeline that ends in one, or numbers.
    data : table or array-like of shape (n_rows,), default=None
        With a model, the table to draw. With numbers, each row's label.
    column : int or str, default=0
        The variable, by position or by name.
    threshold : float, default=None
        Where to draw a dashed line.
    row_names : sequence, default=None
        What hovering calls each row. None takes a frame's index or its column of names.

    Returns
    -------
    plotly.graph_objects.Figure
        A trace for each group. Rows without a value are left out.

    Examples
    --------
    >>> from tandemclust.plots import strips
    >>> strips([1.0, 2.0, 8.0, 9.0], ["a", "a", "b", "b"]).layout.yaxis.ticktext
    ('a', 'b')
    """
    sample = as_sample(source, data, row_names).thinned(MOST_POINTS)
    names = sample.column_names
    if column not in (*names, *range(len(names))):
        raise InputError(f"There is no column {column!r}.")
    index = names.index(column) if isinstance(column, str) else column
    figure = strip_chart(sample, sample.values[:, index], names[index], threshold).figure()
    if levels := sample.columns[index].levels:
        figure.update_xaxes(named_axis([plotly_text(level, 24) for level in levels]))
    return figure


def silhouettes(source: Any, data: Any = None, /) -> Figure:
    """Draw the rows' silhouettes, sorted within each group.

    Parameters
    ----------
    source : estimator, Pipeline or array-like of shape (n_rows, n_coordinates)
        A fitted `AutoTandem` or `TandemClustering`, a pipeline that ends in one, or coordinates.
    data : table or array-like of shape (n_rows,), default=None
        With a model, the table to draw. With coordinates, each row's label.

    Returns
    -------
    plotly.graph_objects.Figure
        A filled curve for each group, from at most 2,000 rows in all, outliers aside.

    Examples
    --------
    >>> from tandemclust.plots import silhouettes
    >>> silhouettes([1.0, 2.0, 8.0, 9.0], [0, 0, 1, 1]).layout.annotations[0].text
    'mean 0.86'
    """
    return silhouette_chart(*as_sample(source, data).silhouettes()).figure()


def silhouette_chart(sample: RowSample, widths: Array) -> Chart:
    start, middles, traces = 0.0, [], []
    names = [plotly_text(sample.group_names[group], 24) for group in sample.present]
    for group, name in zip(sample.present, names, strict=True):
        ordered = np.sort(widths[sample.labels == group])[::-1]
        # A small group is drawn thicker than its share, so that it can be seen.
        thickness = max(len(ordered) / len(sample), 0.5 / len(names))
        traces.append(
            {
                "type": "scatter",
                "x": np.append(ordered, ordered[-1]),
                "y": np.linspace(start, start + thickness, len(ordered) + 1),
                "mode": "lines",
                "line": {"color": colour(group), "width": 1, "shape": "vh"},
                "fill": "tozerox",
                "name": name,
                "hovertemplate": "%{x:.2f}",
            }
        )
        middles.append(start + thickness / 2)
        start += thickness + 0.1 / len(names)
    mean = np.average(widths, weights=sample.stands_for)
    label = {"x": mean, "y": 1, "yref": "paper", "yanchor": "bottom", "showarrow": False}
    return styled(
        traces,
        int(np.clip(28 * len(middles), 320, 950)),
        shapes=[upright_line(mean)],
        annotations=[label | {"text": f"mean {mean:.2f}"}],
        showlegend=False,
        xaxis=titled("Silhouette", range=[min(widths.min(), 0) - 0.05, 1]),
        yaxis=named_axis(names) | {"tickvals": middles, "autorange": "reversed", "showline": False},
    )


def marker_heatmap(sample: RowSample) -> Chart:
    """The columns, standardised, against the rows in the order of their groups.

    Columns that are highest in the same group lie together, so that markers show as blocks.
    """
    means, variances = sample.moments(sample.values, outliers=False)
    order = np.argsort(np.nan_to_num(means[:-1], nan=-np.inf).argmax(axis=0), kind="stable")
    sample = sample.thinned(_ROWS_IN_HEATMAP)
    sample = sample.subset(np.argsort(sample.labels, kind="stable"))
    scores = (sample.values - means[-1]) * reciprocal(np.sqrt(variances[-1]))
    sizes = np.bincount(sample.labels)[sample.present]
    ends = np.cumsum(sizes) - 0.5
    heatmap = {
        "type": "heatmap",
        "z": scores[:, order].T.round(1),
        "hovertemplate": "%{z} standard deviations from the mean<extra></extra>",
    } | _low_to_high(2)
    groups = named_axis([plotly_text(sample.group_names[group], 24) for group in sample.present])
    columns = named_axis([plotly_text(sample.columns[at].name, 24) for at in order])
    return styled(
        [heatmap],
        110 + 16 * len(order),
        shapes=[upright_line(end) for end in ends[:-1]],
        xaxis=groups
        | {
            "tickvals": ends - sizes / 2,
            "tickangle": 0 if len(sizes) <= 3 else -90,
            "side": "top",
            "showline": False,
        },
        yaxis=columns | {"autorange": "reversed", "showline": False, "tickfont": {"size": 11}},
        margin={"b": 10},
    )


def _low_to_high(limit: float) -> dict[str, Any]:
    key = colour_bar([-0.9 * limit, 0, 0.9 * limit], ["low", "usual", "high"])
    return {"colorscale": LOW_TO_HIGH, "zmin": -limit, "zmax": limit, "colorbar": key}
