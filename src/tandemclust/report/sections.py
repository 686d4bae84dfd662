"""The report: a `Summary` laid out as a page, from the verdict down to the details."""

from typing import Any

import numpy as np

from tandemclust import plots
from tandemclust.plots.style import shortened
from tandemclust.report.grounds import evidence, methods, provenance, stability
from tandemclust.report.page import Details, Section, Table, Verdict, render_page
from tandemclust.report.summary import Contrast, Crosstab, Summary
from tandemclust.report.wording import counted, percent

_CONTRASTS_DRAWN = 4
_POINTS_IN_STRIPS = 1200
_OUTLIERS_SHOWN = 10
# Words for values of Cramér's V from each bound upwards.
_LINKS = ((0.7, "closely follows"), (0.3, "partly follows"), (0.0, "has little to do with"))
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
        _text_columns,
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
        more = (
            f"There are {len(sample.axes)} coordinates, and groups that overlap in the two above "
            "may be apart in others. The curves show each group along one coordinate."
        )
        blocks.append(Details("More coordinates, pair by pair", [more, plots.pairs(sample)]))
    return Section(
        "The groups at a glance" if summary.n_clusters > 1 else "The rows at a glance", blocks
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


def _text_columns(summary: Summary) -> Section | None:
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
    opening = (
        f"These columns were not among those clustered. The tables count rows{sampled}; "
        "darker cells hold more of their group."
    )
    return Section("Other columns by group", [opening, *blocks])


def _counts(table: Crosstab) -> Table:
    counts = np.array(table.counts)
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    return Table(
        [shortened(table.name, 60), *(f"Group {group}" for group in range(counts.shape[1]))],
        [
            [shortened(level, 60), *(f"{count:,}" for count in row)]
            for level, row in zip(table.levels, table.counts, strict=True)
        ],
        shades=[[0.0, *row] for row in shares],
    )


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
