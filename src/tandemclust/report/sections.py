"""The report: a `Summary` laid out as a page, from the verdict down to the details."""

from typing import Any

import numpy as np

from tandemclust._core.notes import list_names
from tandemclust.plots.maps import member_map, value_map
from tandemclust.plots.periods import period_chart
from tandemclust.plots.scatterplots import strip_chart
from tandemclust.plots.separation import marker_heatmap
from tandemclust.plots.style import percent, shortened
from tandemclust.report import diagnostics
from tandemclust.report.blocks import Details, Gallery, RowLink, Section, TableBlock, Verdict
from tandemclust.report.explorer import explorer_data, hold_rungs, marker_columns
from tandemclust.report.group_tables import group_cells
from tandemclust.report.groups_section import LEAST_ANONYMOUS, groups_section
from tandemclust.report.page import fill_page
from tandemclust.report.places import RowPlaces
from tandemclust.report.portraits import Purpose
from tandemclust.report.summary import Contrast, Summary
from tandemclust.report.wording import counted
from tandemclust.schema.columns import Column

_CONTRASTS_DRAWN = 3
_POINTS_IN_STRIPS = 600
_OUTLIERS_SHOWN = 10
_MOST_MARKERS = 40
# A fixed recipe names no markers, so beyond this many columns its most telling ones are drawn.
_WIDE = 100
_MOST_MAPS = 24
_TONES = {"clear": "good", "borderline": "warning", "none": "neutral", None: "warning"}


def render_html(summary: Summary, *, rows: bool = True) -> str:
    """Lay a summary out as a page to read and explore.

    Parameters
    ----------
    summary : Summary
        From `summarize`.
    rows : bool, default=True
        Whether the page may hold rows of the table. False leaves out every row's name, values and
        place, and the typical values of any group of fewer than five rows.

    Returns
    -------
    str
        The text of one HTML file of under 10 MB, which needs no network.

    Examples
    --------
    >>> import pandas as pd
    >>> from tandemclust import TandemClustering
    >>> from tandemclust.report import render_html, summarize
    >>> table = pd.DataFrame({"age": [21.0, 23, 24, 61, 64]}, ["Ann", "Bo", "Cy", "Di", "Eve"])
    >>> summary = summarize(TandemClustering(2, random_state=0).fit(table), table)
    >>> '"Eve"' in render_html(summary), '"Eve"' in render_html(summary, rows=False)
    (True, False)
    """
    rungs = hold_rungs(summary)
    sections = [
        _maps(summary, rows),
        groups_section(summary, rungs, rows),
        _markers(summary) if rows else None,
        _seasons(summary, rows),
        _contrasts(summary, rows),
        diagnostics.evidence(summary, rungs),
        diagnostics.methods(summary),
        diagnostics.stability(summary, rows),
        _outliers(summary, rows),
        diagnostics.provenance(summary, rows),
    ]
    sizes = [counted(summary.n_rows, "row"), f"{counted(len(summary.columns_used), 'column')} used"]
    n_held = len(rungs.samples[rungs.shown])
    held = "all the rows" if n_held == summary.n_rows else f"{n_held:,} of the rows"
    notice = f"This page holds {held} that were grouped, with names and values: share it as such."
    tone = _TONES[summary.grade] if summary.supported else "warning"
    return fill_page(
        f"Groups in {summary.source or 'the table'}",
        list(filter(None, sections)),
        ", ".join([*sizes, counted(summary.n_outliers, "outlier")]),
        Verdict(summary.headline, " ".join(summary.verdict), tone=tone),
        notice
        if rows
        else "This page holds no rows of the table, only figures for groups of them.",
        explorer_data(rungs, rows=rows),
    )


def _shown_groups(summary: Summary, rows: bool) -> list[int]:
    least = 1 if rows else LEAST_ANONYMOUS
    return [group.label for group in summary.described if group.size >= least]


def _maps(summary: Summary, rows: bool) -> Section | None:
    places, names = summary.places, summary.portrait.sample.group_names
    if places is None or (isinstance(places, RowPlaces) and not rows):
        return None
    groups = _shown_groups(summary, rows)
    drawn = groups[:_MOST_MAPS]
    if isinstance(places, RowPlaces):
        text = (
            "Each point is a row at its place. A map shows one group in colour, and the rest grey."
        )
        maps = [member_map(places.sites, places.labels == g, g, names[g]) for g in drawn]
    else:
        scaled = (summary.portrait.purposes == Purpose.UNSCALED).any()
        text = (
            "Each point is a column at its place. Its colour compares its mean in the group with "
            f"its mean in all rows{', once each row is rescaled' if scaled else ''}: orange is "
            f"more and blue is less{'' if places.relative else ', in standard deviations'}."
        )
        text += " Each map has its own scale."
        unit = "+.0%" if places.relative else "+.1f"
        maps = [value_map(places.sites, places.departures[g], unit, names[g]) for g in drawn]
    if len(groups) > len(drawn):
        text += f" The last {counted(len(groups) - len(drawn), 'map')} are left out."
    if places.unplaced:
        text += f" No place is given for {list_names(places.unplaced, 5)}."
    return Section(f"Maps of {diagnostics.the_groups(summary)}", [text, Gallery(maps)])


def _markers(summary: Summary) -> Section | None:
    portrait, chosen = summary.portrait, marker_columns(summary)
    if not chosen and len(ranked := portrait.ranked(Purpose.DESCRIBING)) > _WIDE:
        chosen = ranked[:_MOST_MARKERS].tolist()
    if not chosen or not summary.variables:
        return None
    text = (
        "The columns that best tell the groups apart, against the rows, group by group. Among many "
        "columns some differ by chance, so blocks of colour do not prove that the groups are real."
    )
    if len(chosen) > _MOST_MARKERS:
        text += f" {counted(len(chosen) - _MOST_MARKERS, 'more marker')} are left out."
    heatmap = marker_heatmap(portrait.sample.only_columns(chosen[:_MOST_MARKERS]))
    return Section("Marker columns", [text, heatmap])


def _seasons(summary: Summary, rows: bool) -> Section | None:
    if (seasons := summary.seasons) is None:
        return None
    sample, groups = summary.portrait.sample, _shown_groups(summary, rows)
    names = group_cells(sample)
    lines = [(names[g], seasons.seasons[g], seasons.trends[g]) for g in groups]
    blocks: list[Any] = [
        f"When the rows of {diagnostics.the_groups(summary)} fall. A trend is a straight line "
        "through a group's share of each year's rows, in percentage points. It is called clear "
        "beyond two standard errors, which take the years to be independent.",
        TableBlock(("Name", "Season", "Trend"), lines, left=(0, 1, 2)),
        period_chart(seasons.months, seasons.by_month, groups, sample.group_names, "month"),
    ]
    if len(seasons.years) > 1:
        blocks.append(
            period_chart(seasons.years, seasons.by_year, groups, sample.group_names, "year")
        )
    return Section("Season and trend", blocks)


def _contrasts(summary: Summary, rows: bool) -> Section | None:
    shown = set(_shown_groups(summary, rows))
    contrasts = [c for c in summary.contrasts if shown & set(c.above) and shown & set(c.below)]
    if not contrasts:
        return None
    these = "these rows" if summary.portrait.sample.is_whole else "a sample of the rows"
    blocks: list[Any] = [
        "The simplest rules found that tell them apart, from the broadest division down. "
        f"The rules describe {these}; they are no evidence of natural groups."
    ]
    for contrast in contrasts[:_CONTRASTS_DRAWN]:
        blocks.append([contrast.sentence])
        if rows and contrast.scores is not None:
            blocks.append(_contrast_strips(summary, contrast))
    if finer := [contrast.sentence for contrast in contrasts[_CONTRASTS_DRAWN:]]:
        blocks.append(Details(counted(len(finer), "finer division"), [finer]))
    return Section(f"What separates {diagnostics.the_groups(summary)}", blocks)


def _contrast_strips(summary: Summary, contrast: Contrast) -> Any:
    sample = summary.portrait.sample.without_cells()
    sample = sample.with_columns([Column(contrast.rule.formula)], [np.asarray(contrast.scores)])
    sample = sample.subset(np.isin(sample.labels, contrast.above + contrast.below))
    sample = sample.thinned(_POINTS_IN_STRIPS)
    return strip_chart(sample, sample.values[:, 0], contrast.rule.formula, contrast.rule.threshold)


def _outliers(summary: Summary, rows: bool) -> Section:
    if not summary.n_outliers:
        return Section("Outliers", ["No row was flagged as an outlier."])
    share = percent(summary.n_outliers / summary.n_rows)
    fit = "does not fit" if summary.n_outliers == 1 else "do not fit"
    text = f"{counted(summary.n_outliers, 'row')} ({share}) {fit} "
    grouped = summary.n_clusters > 1
    text += "any group. An outlier still counts in its nearest group." if grouped else "the rest."
    text += " Check for typing errors and mixed units."
    if not rows or not summary.outliers:
        return Section("Outliers", [text])
    if unlisted := summary.n_outliers - len(summary.outliers):
        among = (
            f" among {summary.n_rows_given:,} rows" if summary.n_rows_given < summary.n_rows else ""
        )
        text += (
            f" The oddest {len(summary.outliers)}{among} are listed, and {unlisted:,} more are "
            "left out; labels.csv flags them all."
        )
    names = group_cells(summary.portrait.sample)
    header = ("Row", "Nearest group", "What is odd") if grouped else ("Row", "What is odd")
    lines = [
        (
            RowLink(odd.row, shortened(odd.name, 60)),
            *([names[odd.group]] if grouped else []),
            odd.reason,
        )
        for odd in summary.outliers
    ]
    blocks: list[Any] = [text, TableBlock(header, lines[:_OUTLIERS_SHOWN], left=(0, 1, 2))]
    if rest := lines[_OUTLIERS_SHOWN:]:
        blocks.append(Details(f"The next {len(rest)}", [TableBlock(header, rest, left=(0, 1, 2))]))
    return Section("Outliers", blocks)
