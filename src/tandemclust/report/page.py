"""Paragraphs, tables and plotly figures as one HTML file that works offline."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from numbers import Integral, Real
from typing import Any

import jinja2
import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from tandemclust.plots.style import number

# Plotly's share button would upload the figure, data included.
_FIGURE_CONFIG = {
    "displaylogo": False,
    "responsive": True,
    "showSendToCloud": False,
    "modeBarButtonsToRemove": ["select2d", "lasso2d"],
}


@dataclass(frozen=True)
class Section:
    """A heading and its blocks.

    A block is a string (a paragraph), a list of strings (bullets), a plotly figure, a data frame,
    or a `Table`, `Code` or `Details`.
    """

    title: str
    blocks: Sequence[Any]


@dataclass(frozen=True)
class Table:
    """Rows of cells. `shades` tints each cell, from 0 to 1; the `left` columns hold words."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    left: Sequence[int] = (0,)
    shades: Sequence[Sequence[float]] | None = None


@dataclass(frozen=True)
class Code:
    """Text to be copied exactly."""

    text: str


@dataclass(frozen=True)
class Details:
    """Blocks that are folded away under a title."""

    title: str
    blocks: Sequence[Any]


@dataclass(frozen=True)
class Verdict:
    """The page's main finding. `tone` is "good", "warning" or "neutral"."""

    headline: str
    meaning: str
    grounds: str = ""
    tone: str = "neutral"


def render_page(
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    verdict: Verdict | None = None,
) -> str:
    """A page with a verdict, contents and sections. All text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = count(1)

    def figure_html(figure: go.Figure) -> str:
        return figure.to_html(
            config=_FIGURE_CONFIG,
            include_plotlyjs=False,
            full_html=False,
            default_height=f"{figure.layout.height or 420}px",
            div_id=f"figure-{next(numbers)}",
        )

    environment.filters.update(kind=_kind, as_table=_as_table, cell=_cell, figure=figure_html)
    return environment.get_template("page.html").render(
        title=title,
        subtitle=subtitle,
        verdict=verdict,
        sections=sections,
        plotly=get_plotlyjs(),
    )


def _kind(block: Any) -> str:
    for kind in (str, list, go.Figure, pd.DataFrame, Table, Code, Details):
        if isinstance(block, kind):
            return kind.__name__
    raise TypeError(f"A page cannot show a {type(block).__name__}.")


def _as_table(table: Table | pd.DataFrame) -> Table:
    if isinstance(table, Table):
        return table
    words = [place for place, dtype in enumerate(table.dtypes) if dtype.kind not in "iuf"]
    return Table(
        list(map(str, table.columns)), list(table.itertuples(index=False, name=None)), words
    )


def _cell(value: Any) -> str:
    if pd.isna(value) is True:
        return "\N{EN DASH}"
    if isinstance(value, Integral | bool) or not isinstance(value, Real):
        return str(value)
    return number(float(value), digits=3)
