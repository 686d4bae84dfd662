"""The report: a `Summary` laid out as a page, from the verdict down to the details."""

from typing import Any

import numpy as np

from tandemclust import plots
from tandemclust.plots.sample import Sample
from tandemclust.plots.style import FEW_GROUPS, shortened
from tandemclust.report.grounds import evidence, methods, provenance, stability
from tandemclust.report.other_columns import other_columns
from tandemclust.report.page import Details, Section, Table, Verdict, render_page
from tandemclust.report.summary import Contrast, Summary
from tandemclust.report.wording import counted, percent

_CONTRASTS_DRAWN = 4
_POINTS_IN_STRIPS = 1200
_OUTLIERS_SHOWN = 10
# By whether there are several groups, and whether the evidence supports that number.
_MEANINGS = {
    (True, True): (
        "The groups look real: fewer rows lie between them than chance would explain.",
        "good",
    ),
    (True, False): (
        "At least two of these groups run into each other. They can still be a useful way to "
        "divide the rows, but the line between them is not a natural break.",
        "warning",
    ),
    (False, True): (
        "No division that was tried left a clear gap between the parts. Groups that overlap "
        "heavily, or that are very small, would go unnoticed.",
        "neutral",
    ),
    (False, False): ("The rows were kept together, although they do fall into groups.", "warning"),
}


def render_html(summary: Summary) -> str:
    """The report as the text of one HTML file, which needs no network."""
    parts = (
        _picture,
        _groups,
        _contrasts,
        other_columns,
        evidence,
        methods,
        stability,
        _outliers,
        provenance,
    )
    sections = [section for part in parts if (section := part(summary))]
    title = f"Groups in {summary.source or 'the table'}"
    sizes = [counted(summary.n_rows, "row"), f"{counted(len(summary.columns_used), 'column')} used"]
    subtitle = ", ".join([*sizes, counted(summary.n_outliers, "outlier")])
    return render_page(title, sections, subtitle, verdict=_verdict(summary))


def plain_meaning(summary: Summary) -> tuple[str, str] | None:
    """What the test of the groups means for a reader, and its tone; None if there was no test."""
    if summary.evidence is None or not summary.evidence.splits:
        return None
    return _MEANINGS[summary.n_clusters > 1, bool(summary.supported)]


def _verdict(summary: Summary) -> Verdict:
    stated = " ".join(summary.verdict)
    if (meaning := plain_meaning(summary)) is None:
        return Verdict(summary.headline, stated, tone="warning")
    return Verdict(summary.headline, meaning[0], stated, meaning[1])


def _picture(summary: Summary) -> Section:
    sample = summary.sample
    text = ["Each point is a row; hover over it to see which."]
    if summary.n_clusters == 1:
        text.append("The axes are combinations of the columns.")
    elif sample.axes != sample.columns:
        text.append("The axes are combinations of the columns, and their units have no meaning.")
    if summary.n_clusters > FEW_GROUPS:
        if len(sample.axes) > 2:
            text.append("So many groups overlap in any two axes, even if they are well apart.")
        text.append("Double-click a group in the legend to see it alone.")
    if summary.n_clusters > 1 and not summary.supported:
        text.append(
            "Colours can make one cloud look like several: look for empty space between them."
        )
    if sample.outliers.any():
        text.append(
            "Crosses are outliers: the farthest are pulled in to the edge, and one amid other "
            "points is odd in a way that this view does not show."
        )
    if len(sample) < summary.n_rows:
        text.append(
            f"The figures and profiles use {len(sample):,} of the {summary.n_rows:,} rows, drawn "
            "so that small groups and outliers keep their place."
        )
    blocks: list[Any] = [" ".join(text), plots.groups(sample)]
    if len(sample.axes) > 2 and summary.n_clusters > 1:
        blocks.append(_more_coordinates(sample))
    return Section(
        "The groups at a glance" if summary.n_clusters > 1 else "The rows at a glance", blocks
    )


def _more_coordinates(sample: Sample) -> Details:
    text = (
        f"There are {len(sample.axes):,} coordinates, and groups that overlap in the two above "
        "may be apart in others."
    )
    if len(sample.present) <= FEW_GROUPS:
        text += " The curves show each group along one coordinate."
        return Details("More coordinates, pair by pair", [text, plots.pairs(sample)])
    # The small panels of `pairs` would be blots.
    first = sample.telling_axes(2)
    others = [axis for axis in sample.telling_axes(4) if axis not in first]
    return Details(
        "More coordinates", [text, plots.groups(sample, components=(others + first)[:2])]
    )


def _groups(summary: Summary) -> Section | None:
    if not summary.variables:
        return None
    rows = [
        (group.label, f"{group.size:,}", percent(group.share), group.description)
        for group in summary.groups
    ]
    profiles = plots.profiles(summary.sample)
    n_shown, n_columns = len(profiles.data[0].z), len(summary.columns_used)
    only = f" (only {n_shown} of {n_columns:,} are shown)" * (n_shown < n_columns)
    return Section(
        "Sizes and profiles",
        [
            Table(("Group", "Rows", "Share", "Compared with the other groups"), rows, left=(0, 3)),
            f"The variables that differ most between the groups come first{only}. Each cell is "
            "the group's median, or its mean where values often repeat, as in a 0/1 column. Orange "
            "is high and blue is low for that variable.",
            profiles,
        ],
    )


def _contrasts(summary: Summary) -> Section | None:
    if not summary.contrasts:
        return None
    rows = "these rows" if len(summary.sample) == summary.n_rows else "the sampled rows"
    blocks: list[Any] = [
        "The simplest rules found that tell the groups apart, from the broadest division down. "
        f"They describe {rows}, outliers aside; they are no evidence that the groups are real."
    ]
    for contrast in summary.contrasts[:_CONTRASTS_DRAWN]:
        blocks += [[contrast.sentence], _contrast_figure(summary, contrast)]
    if finer := [contrast.sentence for contrast in summary.contrasts[_CONTRASTS_DRAWN:]]:
        blocks.append(Details(counted(len(finer), "finer division"), [finer]))
    return Section("What separates the groups", blocks)


def _contrast_figure(summary: Summary, contrast: Contrast) -> Any:
    sample = summary.sample
    rows = np.isin(sample.labels, contrast.above + contrast.below) & ~sample.outliers
    scored = sample.with_column(contrast.rule.formula, contrast.scores).subset(rows)
    return plots.strips(scored.thinned(_POINTS_IN_STRIPS), threshold=contrast.rule.threshold)


def _outliers(summary: Summary) -> Section:
    if not summary.n_outliers:
        return Section("Outliers", ["No row was flagged as an outlier."])
    share = percent(summary.n_outliers / summary.n_rows)
    lie = "lies" if summary.n_outliers == 1 else "lie"
    text = f"{counted(summary.n_outliers, 'row')} ({share}) {lie} far from "
    grouped = summary.n_clusters > 1
    text += (
        "every group. An outlier is still counted in its nearest group." if grouped else "the rest."
    )
    text += " Check for typing errors and mixed units."
    if summary.n_rows_given < summary.n_rows:
        text += f" Those listed come from a sample of {summary.n_rows_given:,} rows."
    header = ("Row", *["Nearest group"] * grouped, "What is odd")
    rows = [
        (shortened(odd.name, 60), *[odd.group] * grouped, odd.reason) for odd in summary.outliers
    ]
    blocks: list[Any] = [text]
    if rows:
        blocks.append(Table(header, rows[:_OUTLIERS_SHOWN], left=(0, 1, 2)))
    if rest := rows[_OUTLIERS_SHOWN:]:
        blocks.append(Details(f"The next {len(rest)}", [Table(header, rest, left=(0, 1, 2))]))
    return Section("Outliers", blocks)
