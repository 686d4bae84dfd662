"""What a page is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from tandemclust.plots.style import Chart


@dataclass(frozen=True)
class Section:
    """A heading and its blocks.

    Parameters
    ----------
    title : str
        The heading.
    blocks : sequence
        Each is a string (a paragraph), a list of strings (bullets), a plotly figure, a data frame,
        or a `Table`, `Code` or `Details`.

    Examples
    --------
    >>> from tandemclust.report import Section
    >>> Section("Groups", ["Three species.", ["setosa", "versicolor", "virginica"]]).title
    'Groups'
    """

    title: str
    blocks: Sequence[Any]


@dataclass(frozen=True)
class TableBlock:
    """Rows of cells. `tandemclust.report.Table` is this class.

    Parameters
    ----------
    header : sequence of str
        The names of the columns.
    rows : sequence of sequences
        The cells. Floats are shown to three digits, and missing ones as a dash.
    left : sequence of int, default=(0,)
        The columns that hold words, which are set to the left.
    shades : sequence of sequences of float, default=None
        A tint for each cell, from -1 (blue) through 0 (none) to 1 (orange).
    keys : int, default=1
        How many leading columns are repeated when a wide table is shown in parts.

    Examples
    --------
    >>> from tandemclust.report import Table
    >>> Table(("Method", "ARI"), [("ICS", 0.92), ("PCA", 0.62)]).left
    (0,)
    """

    header: Sequence[Any]
    rows: Sequence[Sequence[Any]]
    left: Sequence[int] = (0,)
    shades: Sequence[Sequence[float]] | None = None
    keys: int = 1


@dataclass(frozen=True)
class Code:
    """Text to be copied exactly.

    Parameters
    ----------
    text : str
        The text, with its line breaks.

    Examples
    --------
    >>> from tandemclust.report import Code
    >>> Code("tandemclust cluster example:iris").text
    'tandemclust cluster example:iris'
    """

    text: str


@dataclass(frozen=True)
class Details:
    """Blocks that are folded away under a title, and unfolded in print.

    Parameters
    ----------
    title : str
        What the reader clicks.
    blocks : sequence
        As in a `Section`.

    Examples
    --------
    >>> from tandemclust.report import Code, Details
    >>> Details("How it was fitted", [Code("AutoTandem()")]).title
    'How it was fitted'
    """

    title: str
    blocks: Sequence[Any]


@dataclass(frozen=True)
class Verdict:
    """The page's main finding.

    Parameters
    ----------
    headline : str
        The finding in a few words.
    meaning : str
        What it means.
    grounds : str, default=""
        The evidence for it, in smaller type.
    tone : {"neutral", "good", "warning"}, default="neutral"
        The colour of the box.

    Examples
    --------
    >>> from tandemclust.report import Verdict
    >>> Verdict("3 groups", "They match the species.", tone="good").grounds
    ''
    """

    headline: str
    meaning: str
    grounds: str = ""
    tone: str = "neutral"


@dataclass(frozen=True)
class Heading:
    """A heading within a section."""

    text: str


@dataclass(frozen=True)
class Gallery:
    """Small figures side by side."""

    blocks: Sequence[Chart]


@dataclass(frozen=True)
class ByRung:
    """Blocks for each number of groups, of which the page shows one set at a time."""

    blocks: Mapping[int, Sequence[Any]]
    shown: int


@dataclass(frozen=True)
class Controls:
    """A file of the package's own markup, which the explorer's script brings to life."""

    name: str


@dataclass(frozen=True)
class GroupName:
    """A cell that follows the name which the reader gives to a group."""

    label: int
    text: str


@dataclass(frozen=True)
class RowLink:
    """A cell that looks up the row at a position of the table."""

    position: int
    text: str


def kind_of(block: Any) -> str:
    """The name by which the template knows a block."""
    if isinstance(block, Chart) or hasattr(block, "to_plotly_json"):
        return "figure"
    if isinstance(block, TableBlock | pd.DataFrame):
        return "table"
    for kind in (str, list, Code, Details, Heading, Gallery, ByRung, Controls):
        if isinstance(block, kind):
            return kind.__name__
    raise TypeError(f"A page cannot show a {type(block).__name__}.")
