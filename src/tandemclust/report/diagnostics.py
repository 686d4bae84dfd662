"""The report's sections on how far to trust the groups, and on how they were found."""

from typing import Any

from tandemclust._core.notes import list_names
from tandemclust.model.diagnostics import Split
from tandemclust.plots.choices import (
    evidence_chart,
    index_chart,
    scree_chart,
    valley_text,
    variance_chart,
)
from tandemclust.plots.ladder import ladder_tree
from tandemclust.plots.style import percent
from tandemclust.report.blocks import Code, Details, Heading, Section, TableBlock
from tandemclust.report.explorer import HeldRungs
from tandemclust.report.group_tables import group_cells
from tandemclust.report.summary import Summary
from tandemclust.report.wording import counted

_CANDIDATES_SHOWN = 5
_COLUMNS_SHOWN = 40
_MOST_NAMES = 1000
_RUNGS_IN_TREE = 10
_SPARE_AXES = 20


def the_groups(summary: Summary) -> str:
    """ "the 3 groups", for a section that stays with them wherever the reader is on the ladder."""
    return f"the {counted(summary.suggested_k, 'segment' if summary.segments else 'group')}"


def evidence(summary: Summary, rungs: HeldRungs) -> Section | None:
    """The test of each number of groups or, for a fixed recipe, the index that chose one."""
    blocks: list[Any] = []
    if summary.index:
        text = (
            f"The {summary.index} index scores each number of groups, and the highest wins. It "
            "compares divisions with each other, and does not show that there are groups at all."
        )
        blocks += [text, index_chart(summary.index_scores, summary.index)]
    if summary.evidence and summary.evidence.splits:
        text = (
            "Distinct groups have a valley between them, where fewer rows lie. For each number of "
            "groups, this is how deep the valley is between the closest two, in standard "
            f"errors. One below the threshold of {summary.evidence.gap_needed:.1f} could be chance."
            " In a table of answers, a lead of classes over gradual differences counts too."
        )
        header = ("Groups", "Valley", "Supported", "Least stability", "Variance explained", "Sizes")
        table = TableBlock(header, list(map(_rung_line, summary.evidence.splits)), left=(2, 5))
        chart = evidence_chart(summary.evidence, summary.n_clusters)
        blocks += [text, chart, table] if len(table.rows) > 1 else [text, table]
    if len(counts := sorted(rungs.samples)) > 1:
        last = min(max(counts.index(rungs.shown) + 3, _RUNGS_IN_TREE), len(counts))
        drawn = counts[max(last - _RUNGS_IN_TREE, 0) : last]
        text = (
            "A circle is a group, and a line carries rows from one number of groups to the next. "
            "Lines that only branch show groups within groups; lines that join show a new division."
        )
        if len(drawn) < len(counts):
            text += f" {counted(len(counts) - len(drawn), 'other number')} of groups are left out."
        tree = ladder_tree([rungs.samples[k] for k in drawn])
        blocks += [Heading("How the groups split"), text, tree]
    none_found = summary.n_clusters == 1 and summary.supported
    return Section("Why no groups" if none_found else "How many groups", blocks) if blocks else None


def methods(summary: Summary) -> Section | None:
    """The candidates that were compared or, for a fixed recipe, the components that it kept."""
    if reduction := summary.reduction:
        kept = f"{len(reduction.selected)} of {counted(len(reduction.values), 'component')}"
        if reduction.kind == "kurtosis":
            text = (
                f"Invariant coordinate selection (ICS) kept {kept}. Groups tend to show in the "
                "components whose kurtosis stands out at either end."
            )
            figure = scree_chart(reduction.values, reduction.selected)
        else:
            text = f"Principal component analysis kept {kept}: those in which the rows vary most."
            figure = variance_chart(reduction.values, len(reduction.selected))
        return Section("Components kept", [text, figure])
    if not summary.candidates:
        return None
    header = ("Start", "Model of the groups", "Score", "Agreement")
    rows = [
        (entry.route, entry.model, f"{entry.score:z,.2f}", f"{entry.agreement:z.2f}")
        for entry in summary.candidates
    ]
    blocks: list[Any] = [
        summary.explanation,
        "Each candidate is one way of dividing the rows, and the winner is listed first. Score is "
        "how well it agrees with the candidates that fit well, and agreement is with the winner: "
        "1 for the same groups, near 0 for unrelated ones.",
        TableBlock(header, rows[:_CANDIDATES_SHOWN], left=(0, 1)),
    ]
    if rest := rows[_CANDIDATES_SHOWN:]:
        blocks.append(Details(f"The next {len(rest)}", [TableBlock(header, rest, left=(0, 1))]))
    return Section("Methods compared", blocks)


def stability(summary: Summary, rows: bool) -> Section | None:
    """Whether each group comes back in other fits, and how well its rows sit in it."""
    if summary.stability is None:
        return None
    sample, text = summary.portrait.sample, summary.stability.sentence
    if measured := any(group.stability is not None for group in summary.described):
        text += (
            " Stability is a group's mean overlap with its best match in them: 1 if it always "
            "comes back whole, and 0.5 or less if it dissolves."
        )
    widths = (
        "A row's silhouette is near 1 deep inside its group, and near 0 between two groups. "
        "Good values do not prove that groups are real: one cloud cut in two can have them."
    )
    if len(sample.axes) > summary.suggested_k + _SPARE_AXES:
        widths += (
            f" Here distances span {len(sample.axes):,} coordinates, and those in which the groups "
            "do not differ pull every silhouette towards 0."
        )
    n_columns = 3 if measured else 2
    lines = [
        (name, _two_places(group.silhouette), _two_places(group.stability))[:n_columns]
        for name, group in zip(group_cells(sample), summary.described, strict=True)
    ]
    blocks = [text, widths, TableBlock(("Name", "Silhouette", "Stability")[:n_columns], lines)]
    if rows:
        blocks.append(Details("The silhouettes row by row", [summary.silhouettes]))
    return Section(f"Stability of {the_groups(summary)}", blocks)


def provenance(summary: Summary, rows: bool) -> Section:
    """What went in, and how to get the same result again."""
    used = summary.columns_used
    blocks: list[Any] = [f"Columns used: {list_names(used, _MOST_NAMES)}."]
    if len(used) > _COLUMNS_SHOWN:
        blocks = [Details(f"The {len(used):,} columns used", blocks)]
    if unused := list(summary.set_aside.items()):
        shown: list[Any] = [TableBlock(("Column not used", "Why"), unused[:_MOST_NAMES], (0, 1))]
        if len(unused) > _MOST_NAMES:
            shown.append(f"{len(unused) - _MOST_NAMES:,} more are left out.")
        many = len(unused) > _COLUMNS_SHOWN
        blocks += [Details(f"The {len(unused):,} columns not used", shown)] if many else shown
    if summary.notes and rows:
        blocks.append(list(summary.notes))
    elif summary.notes:
        blocks.append(
            f"Left out, since they may quote rows: {counted(len(summary.notes), 'note')}."
        )
    if summary.command:
        blocks += ["This command reproduces the result:", Code(summary.command)]
    blocks += ["The model, in Python:", Code(summary.method)]
    return Section("Data and command", blocks)


def _rung_line(split: Split) -> tuple[Any, ...]:
    return (
        split.n_clusters,
        valley_text(split.gap),
        "yes" if split.supported else "no",
        _two_places(min(split.stability, default=None)),
        None if split.variance_explained is None else percent(split.variance_explained),
        " / ".join(f"{size:,}" for size in split.sizes),
    )


def _two_places(value: float | None) -> str | None:
    return None if value is None else f"{value:z.2f}"
