"""The colours, marks and layout that all figures share, and safe text for their labels."""

from typing import Any

import plotly.graph_objects as go

# Okabe and Ito's palette for colour-blind readers, with a wine red for its faint yellow.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#882255", "#444444")
# Shapes repeat the message of the colours. The two lengths are coprime, so 56 pairs differ.
_SYMBOLS = ("circle", "triangle-up", "square", "diamond", "triangle-down", "cross", "star")
INK = "#1f2933"
MUTED = "#9aa5b1"
DASHED = {"color": INK, "dash": "dash", "width": 1}
# Beyond this many groups, names and legends that are laid out for a few no longer fit.
FEW_GROUPS = 12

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
        "colorway": _COLOURS,
        "hovermode": "closest",
        "hoverlabel": {"bgcolor": "white", "font": {"color": INK}},
        "legend": {"itemsizing": "constant"},
        "margin": {"l": 60, "r": 20, "t": 36, "b": 50},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def as_text(value: object, most: int = 60) -> str:
    """A value as a plotly label that shows it literally, cut to `most` characters."""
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
    return f"{value + 0.0:.{digits}g}"


def colour(index: int) -> str:
    """The colour of a group or series."""
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int, n_points: int) -> dict[str, Any]:
    """The mark of a group, smaller and fainter in a crowd."""
    size, opacity = (7, 0.8) if n_points <= 1000 else (5, 0.6)
    symbol = _SYMBOLS[index % len(_SYMBOLS)]
    size += 2 * (symbol not in ("circle", "square"))  # Plotly draws the others smaller.
    return {"color": colour(index), "symbol": symbol, "size": size, "opacity": opacity}


def styled(traces: Any, height: int, **layout: Any) -> go.Figure:
    """A figure of these traces in the package's look, with any further plotly layout settings."""
    # Plotly checks a layout that is given whole much sooner than it updates one.
    return go.Figure(traces, {"template": _TEMPLATE, "height": height, **layout})


def upright_line(x: float) -> dict[str, Any]:
    """A dashed line across the height of a figure, for its `shapes`."""
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": DASHED}


def named_axis(names: list[str]) -> dict[str, Any]:
    """An axis with a name at each whole position from 0."""
    # Positions keep apart names that are equal, or that look like numbers or dates.
    return {"tickvals": list(range(len(names))), "ticktext": names, "showgrid": False}
