"""A portrait's tables, for the page and for a notebook."""

from collections.abc import Sequence

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.plots.ladder import LEAST_FLOW, origins
from tandemclust.plots.sample import RowSample
from tandemclust.plots.style import percent, shortened
from tandemclust.report.blocks import GroupName, TableBlock
from tandemclust.report.portraits import Portrait
from tandemclust.report.wording import counted

_LEVELS_SHOWN = 6
# A typical value this many standard deviations from that of all rows gets the deepest shade.
_DEEPEST = 2.0


def group_cells(sample: RowSample) -> list[GroupName]:
    return [GroupName(label, name) for label, name in enumerate(sample.group_names)]


def sizes_table(portrait: Portrait, least_rows: int = 0) -> TableBlock:
    """Each group's size and description. One of fewer than `least_rows` is not described."""
    sample = portrait.sample
    rows = [
        (name, f"{size:,}", percent(share), text if size >= least_rows else "too small to describe")
        for name, size, share, text in zip(
            group_cells(sample), sample.sizes, portrait.shares, portrait.descriptions, strict=True
        )
    ]
    return TableBlock(("Name", "Rows", "Share", "What marks it"), rows, left=(0, 3))


def origins_table(coarse: RowSample, fine: RowSample) -> TableBlock:
    """Where the rows of each group were on the rung before."""
    rows = []
    for name, shares in zip(group_cells(fine), origins(coarse, fine), strict=True):
        largest = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares >= LEAST_FLOW) or 1]
        rows.append((name, ", ".join(f"{percent(shares[at])} in number {at}" for at in largest)))
    return TableBlock(("Name", f"Its rows, when there are {len(coarse.sizes)}"), rows, left=(0, 1))


def profile_table(
    portrait: Portrait, columns: Array, most_lines: int, least_rows: int = 0, n_unheld: int = 0
) -> tuple[TableBlock, list[str]]:
    """The lines of as many of `columns` as fit, and what is left out, with `n_unheld` others."""
    profile, sample = portrait.profile, portrait.sample
    lines: list[int] = []
    n_columns = n_levels = 0
    for column in columns:
        if len(lines) >= most_lines:
            break
        shown, every = profile.main_lines(column, _LEVELS_SHOWN), profile.lines_of(column)
        lines += shown
        n_columns += 1
        n_levels += len(every) - len(shown) if len(shown) == _LEVELS_SHOWN else 0
    groups = np.flatnonzero(sample.sizes >= least_rows).tolist() if len(sample.sizes) > 1 else []
    rows: list[Sequence[str]] = []
    for line in lines:
        texts = profile.texts(line)
        rows.append([shortened(profile.label(line), 70), texts[-1], *(texts[g] for g in groups)])
    shades = np.pad(profile.standardised[groups][:, lines].T / _DEEPEST, ((0, 0), (2, 0)))
    names = group_cells(sample)
    header = ["Variable", "All rows", *(names[group] for group in groups)]
    counts = (len(columns) + n_unheld - n_columns, "more variable"), (n_levels, "more level")
    left_out = [counted(count, noun) for count, noun in counts if count]
    return TableBlock(header, rows, shades=shades.tolist(), keys=2), left_out
