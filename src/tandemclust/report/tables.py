"""A table as HTML. A long ladder has many thousands of cells, too many for a template's loops."""

from collections.abc import Sequence
from html import escape
from numbers import Integral, Real
from typing import Any

import pandas as pd
from markupsafe import Markup

from tandemclust.plots.style import number
from tandemclust.report.blocks import GroupName, RowLink, TableBlock

# More columns than this would run off a sheet of A4.
_MOST_COLUMNS = 10
_SHADES = 4


def table_html(block: TableBlock | pd.DataFrame) -> Markup:
    """The table, in parts one below another if it is wide. Every cell is escaped."""
    table = block if isinstance(block, TableBlock) else _from_frame(block)
    keys = min(table.keys, _MOST_COLUMNS // 2, len(table.header))
    others = range(keys, len(table.header))
    n_parts = max(-(-len(others) // (_MOST_COLUMNS - keys)), 1)
    step = max(-(-len(others) // n_parts), 1)
    parts = (others[start : start + step] for start in range(0, max(len(others), 1), step))
    tables = "".join(_part(table, [*range(keys), *part]) for part in parts)
    return Markup(f'<div class="table" data-keys="{keys}">{tables}</div>')


def _from_frame(frame: pd.DataFrame) -> TableBlock:
    words = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind not in "iuf"]
    rows = list(frame.itertuples(index=False, name=None))
    return TableBlock(list(map(str, frame.columns)), rows, words)


def _part(table: TableBlock, columns: Sequence[int]) -> str:
    styles = {at: " class=words" if at in table.left else "" for at in columns}
    head = "".join(f"<th scope=col{styles[at]}>{_cell(table.header[at])}</th>" for at in columns)
    lines = []
    for place, row in enumerate(table.rows):
        shades = table.shades[place] if table.shades is not None else [0] * len(row)
        cells = (f"<td{styles[at] or _shade(shades[at])}>{_cell(row[at])}</td>" for at in columns)
        lines.append(f"<tr>{''.join(cells)}</tr>\n")
    body = f"<thead><tr>{head}</tr></thead><tbody>{''.join(lines)}</tbody>"
    # On a phone, a last column of sentences gets a line of its own.
    is_prose = len(columns) > 2 and columns[-1] in table.left
    stacked = f' class="prose" style="--columns: {len(columns) - 1}"' if is_prose else ""
    return f'<div class="scroll"><table{stacked}>{body}</table></div>'


def _shade(strength: float) -> str:
    step = round(_SHADES * max(min(strength, 1), -1))
    return f" class=s{step}" if step else ""


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return escape(value)
    if isinstance(value, GroupName):
        return f'<span data-group="{value.label}">{escape(value.text)}</span>'
    if isinstance(value, RowLink):
        return f'<button class="link" data-row="{value.position}">{escape(value.text)}</button>'
    if pd.isna(value) is True:
        return "\N{EN DASH}"
    if isinstance(value, Integral | bool) or not isinstance(value, Real):
        return escape(str(value))
    return number(float(value), digits=3)
