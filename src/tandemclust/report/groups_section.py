"""The part of the report that follows the ladder: sizes, the picture, a row, and the profiles."""

from typing import Any

import numpy as np

from tandemclust.plots.scatterplots import quartile_chart
from tandemclust.report.blocks import ByRung, Controls, Details, Heading, Section
from tandemclust.report.explorer import MOST_DRAWN, HeldRungs, axis_notes
from tandemclust.report.group_tables import origins_table, profile_table, sizes_table
from tandemclust.report.portraits import Portrait, Purpose
from tandemclust.report.summary import Summary
from tandemclust.report.wording import counted, listed

# On a page without rows, the typical values of a smaller group would give its rows away.
LEAST_ANONYMOUS = 5
_MOST_LINES = 40
_FEWEST_LINES = 8
# The cells of the profiles of all the other rungs together.
_CELLS = 18_000


def groups_section(summary: Summary, rungs: HeldRungs, rows: bool) -> Section:
    least = 0 if rows else LEAST_ANONYMOUS

    def by_rung(blocks_of: Any) -> ByRung:
        return ByRung({k: blocks_of(summary, rungs, k, least) for k in rungs.samples}, rungs.shown)

    blocks: list[Any] = [Controls("ladder.html")] if len(rungs.samples) > 1 else []
    if summary.suggested_k > 1 or len(rungs.samples) > 1:
        blocks += [by_rung(_sizes), Controls("names.html")]
    blocks.append(Heading("The picture"))
    if rows:
        blocks += [_picture_guide(summary, rungs), Controls("picture.html")]
    else:
        blocks.append(by_rung(_quartiles))
    title = "The segments" if summary.segments else "The groups"
    return Section(title if summary.suggested_k > 1 else "The rows", [*blocks, by_rung(_profiles)])


def _fullest(summary: Summary, rungs: HeldRungs, k: int) -> Portrait:
    """The summary's own rung is described from all the columns, as it is in summary.json."""
    return summary.portrait if k == rungs.shown else rungs.portraits[k]


def _sizes(summary: Summary, rungs: HeldRungs, k: int, least: int) -> list[Any]:
    portrait, text = _fullest(summary, rungs, k), [_standing(summary, k)]
    if not (portrait.sample.own_weights == 1).all():
        text.append("Shares and typical values are weighted.")
    if not portrait.sample.is_whole:
        text.append(f"Typical values are estimated from {counted(len(portrait.sample), 'row')}.")
    blocks: list[Any] = [" ".join(text).strip(), sizes_table(portrait, least)]
    if k - 1 in rungs.samples and k > 2:
        table = origins_table(rungs.samples[k - 1], rungs.samples[k])
        blocks.append(Details(f"How {k - 1} split into {k}", [table]))
    return list(filter(None, blocks))


def _standing(summary: Summary, k: int) -> str:
    """What a rung is beside the answer that was delivered."""
    if k == summary.n_clusters:
        return ""
    use = f"To label rows by it, give -k {k} to the predict command."
    if summary.n_clusters > 1:
        return f"This is another division, not the {summary.n_clusters} groups above. {use}"
    which = "the suggested segmentation" if k == summary.suggested_k else "another segmentation"
    if summary.grade == "none":
        return f"This is {which}: a useful way to divide the rows, with no natural breaks. {use}"
    return f"This is {which}. {use}"


def _picture_guide(summary: Summary, rungs: HeldRungs) -> str:
    held, text = rungs.samples[rungs.shown], ["Each point is a row; click one to look it up."]
    if summary.grade != "clear":
        text.append("Colours can make one cloud look like several: look for empty space.")
    if held.outliers.any():
        text.append("Crosses are outliers, and the farthest are pulled in to the edge.")
    if min(len(held), MOST_DRAWN) < summary.n_rows:
        text.append(
            f"About {min(len(held), MOST_DRAWN):,} of the {summary.n_rows:,} rows are drawn, "
            "chosen so that small groups and outliers keep their place."
        )
    if (n_left := len(summary.portrait.purposes) - len(held.columns)) > 0:
        text.append(f"The lists leave out the {counted(n_left, 'column')} that differ least.")
    return " ".join(text)


def _quartiles(summary: Summary, rungs: HeldRungs, k: int, least: int) -> list[Any]:
    sample = rungs.samples[k]
    axes = sample.telling_axes(2)
    made = [axis for axis in axes if sample.axes[axis] not in sample.column_names]
    notes = axis_notes(sample, rungs.ingredients, made)
    text = "Each mark is a group's median, and its lines span the middle half of its rows."
    groups = [group for group in sample.present if sample.sizes[group] >= least]
    return [text, quartile_chart(sample, axes, groups), *([notes] if notes else [])]


def _profiles(summary: Summary, rungs: HeldRungs, k: int, least: int) -> list[Any]:
    portrait = _fullest(summary, rungs, k)
    shared = int(np.clip(_CELLS // sum(rungs.samples), _FEWEST_LINES, _MOST_LINES))
    most = _MOST_LINES if k == rungs.shown else shared
    n_unheld = len(summary.portrait.purposes) - len(portrait.purposes)
    text = (
        "The variables that differ most come first. A cell is a median, a mean where values often "
        "repeat, or a level's share. Orange is above the figure for all rows, and blue is below."
    )
    blocks = [
        Heading("Profiles"),
        text,
        *_profile(portrait, Purpose.DESCRIBING, most, least, n_unheld),
    ]
    if len(portrait.ranked(Purpose.UNSCALED)):
        as_given = _profile(portrait, Purpose.UNSCALED, most, least)
        blocks.append(Details("The same columns before the rows were rescaled", as_given))
    if len(portrait.ranked(Purpose.OTHER)):
        text = "These columns did not make the groups."
        if summary.truth and summary.ari is not None and k == summary.n_clusters:
            text += (
                f" The groups agree with “{summary.truth.name}” with an adjusted Rand index (ARI) "
                f"of {summary.ari:z.2f}, where 1 is a perfect match and 0 is chance."
            )
        others = _profile(portrait, Purpose.OTHER, 2 * most if k == rungs.shown else most, least)
        blocks += [Heading("Other columns"), text, *others]
    return blocks


def _profile(
    portrait: Portrait, purpose: Purpose, most: int, least: int, n_unheld: int = 0
) -> list[Any]:
    table, left_out = profile_table(portrait, portrait.ranked(purpose), most, least, n_unheld)
    return [table, f"Left out: {listed(left_out)}."] if left_out else [table]
