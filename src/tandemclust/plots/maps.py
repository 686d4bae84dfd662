"""Points at their places on the ground, with no base map and so no network."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.plots.style import (
    INK,
    LOW_TO_HIGH,
    MUTED,
    Chart,
    colour_bar,
    marker,
    plotly_text,
    styled,
)

_HEIGHT = 340


@dataclass(frozen=True)
class Sites:
    """Named points. `in_degrees` says that `east` and `north` are longitude and latitude."""

    names: Array
    east: Array
    north: Array
    in_degrees: bool


def value_map(sites: Sites, values: Array, unit: str, title: str) -> Chart:
    """Every site, coloured by its value about 0. `unit` is a format such as "+.0%"."""
    # One far site would leave all the others white.
    limit = float(f"{np.quantile(np.abs(np.nan_to_num(values)), 0.9):.1g}") or 1.0
    order = np.argsort(np.abs(values))[: np.count_nonzero(~np.isnan(values))]
    ticks = [-limit, 0.0, limit]
    mark = {
        "color": values[order],
        "colorscale": LOW_TO_HIGH,
        "cmin": -limit,
        "cmax": limit,
        "size": _size(sites),
        "line": {"color": INK, "width": 0.5},
        "colorbar": colour_bar(ticks, [format(-limit, unit), "0", format(limit, unit)]),
    }
    points = _points(sites, order, mark)
    points["hovertemplate"] = f"%{{text}}: %{{marker.color:{unit}}}<extra></extra>"
    return _map(sites, [points], title)


def member_map(sites: Sites, members: Array, group: int, title: str) -> Chart:
    """A group's sites in its colour, among the others in grey."""
    others = {"color": MUTED, "size": 5, "opacity": 0.5}
    mark = marker(group, len(members)) | {"size": _size(sites) - 3}
    return _map(sites, [_points(sites, ~members, others), _points(sites, members, mark)], title)


def _size(sites: Sites) -> int:
    return int(np.clip(120 / np.sqrt(len(sites.names)), 7, 18))


def _points(sites: Sites, chosen: Array, mark: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": sites.east[chosen],
        "y": sites.north[chosen],
        "marker": mark,
        "text": [plotly_text(name) for name in sites.names[chosen]],
        "hoverinfo": "text",
    }


def _map(sites: Sites, traces: list[dict[str, Any]], title: str) -> Chart:
    # A degree of longitude shrinks with the cosine of the latitude.
    stretch = 1 / max(np.cos(np.radians(sites.north.mean())), 0.1) if sites.in_degrees else 1
    axis = {"ticksuffix": "°" if sites.in_degrees else "", "mirror": True, "nticks": 6}
    return styled(
        traces,
        _HEIGHT,
        title={"text": plotly_text(title), "font": {"size": 15}, "x": 0.5},
        showlegend=False,
        xaxis=axis,
        yaxis=axis | {"scaleanchor": "x", "scaleratio": stretch},
        margin={"l": 40, "t": 34, "b": 28},
    )
