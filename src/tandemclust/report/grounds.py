"""The report's sections on how far to trust the groups, and on how they were found."""

from typing import Any

from tandemclust import plots
from tandemclust.auto.finding import GAP_FOR_GROUPS, GAP_WITHOUT_FIT
from tandemclust.auto.wording import gap_text
from tandemclust.model.diagnostics import Evidence, Split
from tandemclust.report.page import Code, Details, Section, Table
from tandemclust.report.summary import Group, Summary
from tandemclust.report.wording import counted, listed

_CANDIDATES_SHOWN = 8
_MOST_CANDIDATES = 100
_COLUMNS_SHOWN = 40
_SPARE_AXES = 20
# Words for a mean Jaccard overlap from each bound upwards.
_STEADINESS = ((0.85, "stable"), (0.6, "uncertain at its edges"), (0.0, "unstable"))


def evidence(summary: Summary) -> Section | None:
    """The test of each number of groups or, for a fixed recipe, the index that chose one."""
    if summary.index and summary.index_scores:
        text = (
            f"The {summary.index} index scores each number of groups, and the highest wins. It "
            "compares divisions with each other, and does not show that there are groups at all."
        )
        figure = plots.index_against_k(summary.index_scores, summary.index)
        return Section("How many groups", [text, figure])
    if summary.evidence is None or not summary.evidence.splits:
        return None
    text = (
        "Real groups have a gap between them: a dip in density, where few rows lie. For each "
        "number of groups, the bar shows how clear the gap is between the closest two."
    )
    blocks: list[Any] = [
        text,
        _rule(summary.evidence, summary.n_clusters),
        plots.evidence(summary.evidence, summary.n_clusters),
    ]
    if rejected := summary.evidence.rejected:
        blocks.append(
            f"The best split has groups of {_sizes(rejected)} rows. To see such a split anyway, "
            f"ask for {rejected.n_clusters} groups (-k {rejected.n_clusters})."
        )
    header = ("Groups", "Gap", "Supported", "Sizes", "Found by")
    rows = [
        (
            split.n_clusters,
            gap_text(split.gap),
            "yes" if split.supported else "no",
            _sizes(split),
            split.route,
        )
        for split in summary.evidence.splits
    ]
    blocks.append(Details("Every split that was tested", [Table(header, rows, left=(2, 3, 4))]))
    none_found = summary.n_clusters == 1 and summary.supported
    return Section("Why no groups" if none_found else "How many groups", blocks)


def methods(summary: Summary) -> Section | None:
    """The candidates that were compared or, for a fixed recipe, the components that it kept."""
    if reduction := summary.reduction:
        kept = f"{len(reduction.selected)} of {counted(len(reduction.values), 'component')}"
        if reduction.kind == "kurtosis":
            text = (
                f"Invariant coordinate selection (ICS) kept {kept}. Groups tend to show in the "
                "components whose kurtosis stands out at either end."
            )
            figure = plots.kurtosis_scree(reduction.values, reduction.selected)
        else:
            text = f"Principal component analysis kept {kept}: those in which the rows vary most."
            figure = plots.cumulative_variance(reduction.values, len(reduction.selected))
        return Section("Components kept", [text, figure])
    if summary.n_clusters == 1 or not summary.candidates:
        return None
    header = ("Starting point", "Model of the groups", "Score", "Agreement")
    rows = [
        (
            entry.route,
            entry.model,
            f"{entry.score:,.2f}",
            f"{entry.agreement:.2f}",
        )
        for entry in summary.candidates[:_MOST_CANDIDATES]
    ]
    blocks: list[Any] = [
        summary.explanation,
        "Each candidate is one way of dividing the rows, and the winner is listed first. Score is "
        "how well it agrees with the candidates that fit well, and agreement is with the winner: "
        "1 for the same groups, near 0 for unrelated ones.",
        Table(header, rows[:_CANDIDATES_SHOWN], left=(0, 1)),
    ]
    if rest := rows[_CANDIDATES_SHOWN:]:
        blocks.append(Details(f"The next {len(rest)}", [Table(header, rest, left=(0, 1))]))
    return Section("Methods compared", blocks)


def stability(summary: Summary) -> Section | None:
    """Whether each group comes back in refits, and how well its rows sit in it."""
    if summary.stability is None:
        return None
    refitted = summary.stability.n_resamples > 0
    text = summary.stability.sentence
    if refitted:
        text += " Stability is a group's mean overlap with its best match in them, from 0 to 1."
    header = ("Group", "Silhouette", *("Stability", "Reading") * refitted)
    rows = [
        (group.label, _two_places(group.silhouette), *_steadiness(group) * refitted)
        for group in summary.groups
    ]
    widths = (
        "A row's silhouette is near 1 deep inside its group, and near 0 between two groups. "
        "Good values do not prove that groups are real: one cloud cut in two can have them."
    )
    if (n_axes := len(summary.sample.axes)) > summary.n_clusters + _SPARE_AXES:
        widths += (
            f" Here distances span {n_axes:,} coordinates, and those in which the groups do not "
            "differ pull every silhouette towards 0."
        )
    return Section(
        "Stability",
        [
            text,
            widths,
            Table(header, rows, left=(0, 3)),
            Details("The silhouettes row by row", [plots.silhouettes(summary.sample)]),
        ],
    )


def provenance(summary: Summary) -> Section:
    """What went in, and how to get the same result again."""
    used = summary.columns_used
    blocks: list[Any] = [f"Columns used: {', '.join(used)}."]
    if len(used) > _COLUMNS_SHOWN:
        blocks = [Details(f"The {len(used):,} columns used", blocks)]
    if summary.set_aside:
        table = Table(("Column not used", "Why"), list(summary.set_aside.items()), left=(0, 1))
        many = len(table.rows) > _COLUMNS_SHOWN
        blocks.append(
            Details(f"The {len(table.rows):,} columns not used", [table]) if many else table
        )
    if summary.notes:
        blocks.append(list(summary.notes))
    if summary.command:
        blocks += ["This command reproduces the result:", Code(summary.command)]
    blocks += ["The model, in Python:", Code(summary.method)]
    return Section("Data and command", blocks)


def _rule(evidence: Evidence, n_clusters: int) -> str:
    """The two steps of the test, as far as they went for this table."""
    # A saved model carries the bar that it was held to.
    bar = max(evidence.gap_needed, GAP_FOR_GROUPS)
    first = (
        f"One gap of {bar:.1f} standard errors, between any two neighbouring groups, "
        "shows that there are groups."
    )
    if evidence.gap_needed >= GAP_FOR_GROUPS:
        return f"{first} None reached that (the dashed line), so these gaps could be chance."
    text = (
        f"{first} This table has such a gap. A number of groups then passes if every "
        f"neighbouring pair reaches {evidence.gap_needed:.1f} (the dashed line)."
    )
    if any(split.gap >= evidence.gap_needed and not split.supported for split in evidence.splits):
        text += (
            f" Below {GAP_WITHOUT_FIT:.1f}, it must also fit the rows better than fewer groups do, "
            f"and below {GAP_FOR_GROUPS:.1f} one group fewer must pass too."
        )
    if len(evidence.splits) == 1 or n_clusters == 1:
        return text
    if evidence.supported:
        return f"{text} The largest number that passes is chosen, whichever bar is highest."
    return f"{text} None passes, so the one that comes nearest is chosen."


def _sizes(split: Split) -> str:
    return listed([f"{size:,}" for size in split.sizes])


def _two_places(value: float | None) -> str | None:
    return None if value is None else f"{value:.2f}"


def _steadiness(group: Group) -> tuple[str | None, str]:
    if group.stability is None:
        return None, ""
    return _two_places(group.stability), next(
        words for bound, words in _STEADINESS if group.stability >= bound
    )
