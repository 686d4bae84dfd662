"""The report's section on the columns that were not clustered."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tandemclust._core.typing import Array
from tandemclust.plots.style import FEW_GROUPS, shortened
from tandemclust.report.page import Details, Section, Table
from tandemclust.report.summary import Crosstab, Summary

_LEVELS_LISTED = 4
# Words for values of Cramér's V from each bound upwards.
_LINKS = ((0.7, "closely follows"), (0.3, "partly follows"), (0.0, "has little to do with"))


def other_columns(summary: Summary) -> Section | None:
    """The known classes first, then each text column, folded away if it says little."""
    blocks: list[Any] = []
    if summary.truth and summary.ari is not None and summary.n_clusters > 1:
        blocks += [
            f"The groups agree with the known classes in “{summary.truth.name}” with an adjusted "
            f"Rand index (ARI) of {summary.ari:.2f}, where 1 is a perfect match and 0 is chance.",
            _counts(summary.truth),
        ]
    for table in summary.categories:
        if summary.truth and table.name == summary.truth.name:
            continue
        link = next(words for bound, words in _LINKS if table.association >= bound)
        sentence = (
            f"“{table.name}” {link} the groups (Cramér's V {table.association:.2f}, from 0 to 1)."
        )
        counts = _counts(table)
        blocks += [Details(sentence, [counts])] if link == _LINKS[-1][1] else [sentence, counts]
    if not blocks:
        return None
    sampled = f" in a sample of {summary.n_rows_given:,}" * (summary.n_rows_given < summary.n_rows)
    shaded = "; darker cells hold more of their group" * (summary.n_clusters <= FEW_GROUPS)
    opening = (
        f"These columns were not among those clustered. The tables count rows{sampled}{shaded}."
    )
    return Section("Other columns by group", [opening, *blocks])


def _counts(table: Crosstab) -> Table:
    counts = np.array(table.counts)
    if counts.shape[1] > FEW_GROUPS:
        # A column for each group would run off the page.
        rows = [(group, _commonest(table.levels, column)) for group, column in enumerate(counts.T)]
        return Table(("Group", f"{shortened(table.name, 60)} (rows)"), rows, left=(0, 1))
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return Table(
        [shortened(table.name, 60), *(f"Group {group}" for group in range(counts.shape[1]))],
        [
            [shortened(level, 60), *(f"{count:,}" for count in row)]
            for level, row in zip(table.levels, table.counts, strict=True)
        ],
        shades=[[0.0, *row] for row in shares],
    )


def _commonest(levels: Sequence[str], counts: Array) -> str:
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    parts = [f"{shortened(levels[at], 30)} ({counts[at]:,})" for at in order[:_LEVELS_LISTED]]
    if rest := counts[order[_LEVELS_LISTED:]].sum():
        parts.append(f"others ({rest:,})")
    return ", ".join(parts)
