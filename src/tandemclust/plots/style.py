"""The colours, marks and layout that all figures share, and safe text for their labels."""

from __future__ import annotations

from dataclasses import dataclass
from textwrap import wrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

# Okabe and Ito's palette for colour-blind readers, with a wine red for its faint yellow.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#882255", "#444444")
# Shapes repeat the message of the colours. The two lengths are coprime, so 56 pairs differ.
SYMBOLS = ("circle", "triangle-up", "square", "diamond", "triangle-down", "cross", "star")
INK = "#1f2933"
MUTED = "#9aa5b1"
DASHED = {"color": INK, "dash": "dash", "width": 1}
LOW_TO_HIGH = [[0.0, "#2b7bba"], [0.5, "#ffffff"], [1.0, "#e07b12"]]
OUTLIER_MARK = {"symbol": "x-thin", "size": 7, "line": {"color": INK, "width": 1.2}}
# Beyond this many groups, names and legends that are laid out for a few no longer fit.
FEW_GROUPS = 12
_TITLE_WIDTH = 36

# Plotly reads tags and entities in labels, $...$ as LaTeX and %{...} as a template.
_ENTITIES = str.maketrans({mark: f"&#{ord(mark)};" for mark in "&<>$%"})
_AXIS = {
    "gridcolor": "#eef1f4",
    "linecolor": MUTED,
    "showline": True,
    "zeroline": False,
    "automargin": True,
    "title": {"standoff": 10},
}
_TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 13, "color": INK},
        "colorway": COLOURS,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}},
        # Above the figure, a legend leaves a phone's width to the data.
        "legend": {"itemsizing": "constant", "orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "margin": {"l": 50, "r": 12, "t": 30, "b": 46},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


@dataclass(frozen=True)
class Chart:
    """A plotly figure as plain data, which a page can show without the cost of importing plotly."""

    data: list[dict[str, Any]]
    layout: dict[str, Any]

    def figure(self) -> Figure:
        from plotly.graph_objects import Figure

        return Figure(self.data, self.layout)


def plotly_text(value: object, most: int = 60) -> str:
    """Make a value into a plotly label that shows it literally.

    Parameters
    ----------
    value : object
        A name or a cell, which may hold tags, dollar signs or plotly's own templates.
    most : int, default=60
        The most characters to show. A longer text loses its middle.

    Returns
    -------
    str
        Text for a title, a tick, a legend or a hover label.

    Examples
    --------
    >>> from tandemclust.plots.style import plotly_text
    >>> plotly_text("<b>")
    '&#60;b&#62;'
    """
    return shortened(value, most).translate(_ENTITIES)


def shortened(value: object, most: int) -> str:
    """The value as text. A long one loses its middle, since names often differ at the end."""
    text = str(value)
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}…{text[-half:]}"


def number(value: float, digits: int = 4) -> str:
    """A value to `digits` significant digits, written in full where that is short."""
    if 10 ** (digits - 1) <= abs(value) < 1e15:
        return f"{value:,.0f}"
    return f"{value + 0.0:,.{digits}g}"


def percent(share: float) -> str:
    """A whole percentage that says 0% only for none and 100% only for all, and nothing for NaN."""
    if share != share:
        return ""
    if 0 < share <= 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def colour(index: int) -> str:
    """The colour of a group or series."""
    return COLOURS[index % len(COLOURS)]


def marker(index: int, n_points: int) -> dict[str, Any]:
    """The mark of a group, smaller and fainter in a crowd."""
    size, opacity = (7, 0.8) if n_points <= 1000 else (5, 0.6)
    symbol = SYMBOLS[index % len(SYMBOLS)]
    if symbol not in ("circle", "square"):
        size += 2  # Plotly draws the others smaller.
    return {"color": colour(index), "symbol": symbol, "size": size, "opacity": opacity}


def styled(traces: list[dict[str, Any]], height: int, **layout: Any) -> Chart:
    """A chart of these traces in the package's look, with any further plotly layout settings."""
    return Chart(traces, {"template": _TEMPLATE, "height": height, **layout})


def titled(title: str, **settings: Any) -> dict[str, Any]:
    """An axis with a title, which is shown literally in lines that fit a phone."""
    lines = wrap(shortened(title, 3 * _TITLE_WIDTH), _TITLE_WIDTH)
    return {"title": {"text": "<br>".join(map(plotly_text, lines))}, **settings}


def colour_bar(ticks: list[float], names: list[str]) -> dict[str, Any]:
    """A slim key to a scale of colours."""
    return {"tickvals": ticks, "ticktext": names, "thickness": 10, "outlinewidth": 0}


def upright_line(x: float) -> dict[str, Any]:
    """A dashed line across the height of a figure, for its `shapes`."""
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": DASHED}


def named_axis(names: list[str]) -> dict[str, Any]:
    """An axis with a name at each whole position from 0."""
    # Positions keep apart names that are equal, or that look like numbers or dates.
    return {"tickvals": list(range(len(names))), "ticktext": names, "showgrid": False}
