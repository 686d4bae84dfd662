"""Paragraphs, tables and plotly figures as one HTML file that works offline."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import count
from math import floor, log10
from typing import Any

import jinja2
import numpy as np
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from tandemclust._core.typing import Array
from tandemclust.plots.style import Chart
from tandemclust.report.blocks import Section, Verdict, kind_of
from tandemclust.report.tables import table_html


def render_page(
    title: str,
    sections: Sequence[Section],
    subtitle: str = "",
    verdict: Verdict | None = None,
) -> str:
    """Lay out a page of your own in the report's style. All text is escaped.

    Parameters
    ----------
    title : str
        The heading of the page.
    sections : sequence of Section
        The parts, in order. Three or more get a list of contents.
    subtitle : str, default=""
        A line below the heading.
    verdict : Verdict, default=None
        The main finding, shown first.

    Returns
    -------
    str
        The text of one HTML file, which needs no network.

    Examples
    --------
    >>> from tandemclust.report import Section, render_page
    >>> page = render_page("Iris", [Section("Groups", ["Setosa < the rest."])])
    >>> "<p>Setosa &lt; the rest.</p>" in page
    True
    """
    return fill_page(title, sections, subtitle, verdict)


def fill_page(
    title: str,
    sections: Sequence[Section],
    subtitle: str,
    verdict: Verdict | None,
    notice: str = "",
    explorer: Mapping[str, Any] | None = None,
) -> str:
    """`notice` goes at the top. With data for the `explorer`, the page gets its script."""
    scripts = ["page.js", "explorer.js"] if explorer else ["page.js"]
    return _template().render(
        title=title,
        subtitle=subtitle,
        notice=notice,
        verdict=verdict,
        sections=sections,
        explorer=explorer,
        next_figure=count(1).__next__,
        style=asset("page.css"),
        plotly=Markup(get_plotlyjs()),
        scripts=map(asset, scripts),
    )


def asset(name: str) -> Markup:
    """One of the package's own files."""
    return Markup((files(__package__) / "templates" / name).read_text(encoding="utf-8"))


def rounded(values: Array, digits: int) -> list[Any]:
    """Floats for JSON, to `digits` of the range of the middle ones; None where not finite."""
    finite = np.isfinite(values)
    if (known := np.sort(values[finite])).size:
        tenth = len(known) // 10
        scale = known[-1 - tenth] - known[tenth] or known[-1] - known[0] or abs(known[0]) or 1
        values = values.round(min(digits - 1 - floor(log10(scale)), 300))
    return values.tolist() if finite.all() else with_nulls(values, ~finite)


def with_nulls(values: Array, missing: Array) -> list[Any]:
    cells = values.astype(object)
    cells[missing] = None
    return cells.tolist()


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(kind=kind_of, table=table_html, json=_json, figure=_figure_json)
    environment.globals["asset"] = asset
    return environment.from_string(str(asset("page.html")))


def _figure_json(figure: Any) -> Markup:
    return _json(vars(figure) if isinstance(figure, Chart) else json.loads(figure.to_json()))


def _json(content: Any) -> Markup:
    """JSON that cannot end the script element that holds it."""
    text = json.dumps(content, default=_plain, separators=(",", ":"), ensure_ascii=False)
    return Markup(text.replace("<", "\\u003c"))


def _plain(value: Array | np.generic) -> Any:
    is_floats = isinstance(value, np.ndarray) and value.dtype.kind == "f"
    return rounded(np.asarray(value), 5) if is_floats else value.tolist()
