"""What `cluster` says in the terminal."""

from tandemclust._core.notes import list_names
from tandemclust.cli.terminal import print_columns, print_table, say
from tandemclust.plots.style import percent
from tandemclust.report import Summary


def print_summary(summary: Summary) -> None:
    print_columns(summary.n_rows, summary.columns_used, summary.set_aside, summary.notes)
    used = set(summary.columns_used)
    if others := [one.name for one in summary.result.model.columns if one.name not in used]:
        say(f"Read, but not in the final model ({len(others):,}): {list_names(others)}")
    say()
    for position, sentence in enumerate(summary.verdict):
        say(sentence, bold=not position)
    if len(summary.described) > 1:
        say()
        if summary.segments:
            say("The suggested segmentation, in the column segment of labels.csv:")
        named = bool(summary.result.model.group_names)
        rows = [
            (
                f"{group.label} {group.name}" if named else group.label,
                group.description,
                f"{group.size:,}",
                percent(group.share),
            )
            for group in summary.described
        ]
        header = ("Segment" if summary.segments else "Group", "What marks it", "Rows", "Share")
        print_table(header, rows, n_left=2)
        say()
        for contrast in summary.contrasts[:2]:
            say(contrast.sentence)
    if summary.n_outliers:
        oddest = ", ".join(str(odd.name) for odd in summary.outliers[:5])
        remark = f" (oddest: {oddest})" if oddest else ""
        say(f"Rows that fit no group: {summary.n_outliers:,}{remark}")
    if summary.ari is not None:
        say(f"Agreement with the known groups (ARI): {summary.ari:.3f}")
