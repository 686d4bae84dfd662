"""The default method's findings in plain sentences."""

import numpy as np

from tandemclust._core.linalg import name_columns
from tandemclust._core.typing import Array
from tandemclust.auto.finding import GAP_FOR_GROUPS, GAP_WITHOUT_FIT, Finding
from tandemclust.auto.view import Prepared
from tandemclust.model.diagnostics import Evidence, Split
from tandemclust.preprocessing.logs import ColumnLogs

_LEAST_GAP_SHOWN = 0.1


def verdict(evidence: Evidence, n_groups: int, given: bool, most: int) -> str:
    """How many groups there are, and whether the data bear them out."""
    if n_groups == 1:
        return _one_group(evidence)
    split = next(split for split in evidence.splits if split.n_clusters == n_groups)
    between = "between them" if n_groups == 2 else "between the closest two"
    gap = _gap(split, evidence, between)
    if evidence.supported:
        found = f"The data support {n_groups} groups." if given else f"Found {n_groups} groups."
        capped = " No more were tried, so there may be more." * (n_groups == most and not given)
        return f"{found} {gap}{capped}"
    if not given:
        return f"There are groups, but their number is unclear; {n_groups} comes nearest. {gap}"
    some = ", though some of them are distinct" * (evidence.gap_needed < GAP_FOR_GROUPS)
    return f"The data do not support {n_groups} groups{some}. {gap}"


def explanation(finding: Finding) -> str:
    """Why the winner won."""
    choice, winner = finding.choice, finding.winner
    if choice is None:
        return "The rows were kept together, and are shown on their leading principal components."
    others = np.delete(choice.ranking.agreement[choice.index], choice.index)
    reason = (
        "it fits best and its groups are clearly parted, which the others missed"
        if choice.outvoted
        else "it agrees most with the candidates that fit well"
    )
    return (
        f"Of {len(others) + 1} candidates, the winner is {winner.route}, finished with "
        f"{winner.model.name}: {reason}. Others that found nearly the same groups: "
        f"{np.count_nonzero(others > 0.9)}."
    )


def column_notes(names: list[str], prepared: Prepared, logs: ColumnLogs) -> list[str]:
    """Which columns were left out, picked or logged."""
    every = np.arange(len(names))
    # With no more rows than columns, all columns depend on each other, and all are kept.
    wide = len(prepared.views[0].values) <= np.count_nonzero(prepared.whitening.scale)
    notes = prepared.whitening.dropped(names, dependent=not wide)
    if prepared.screened:
        picked = name_columns(names, np.isin(every, prepared.columns))
        notes.append(f"Only these columns show groups, and the others were left out: {picked}.")
    if len(logs.columns):
        logged = name_columns(names, np.isin(every, prepared.columns[logs.columns]))
        notes.append(f"Read on a log scale: {logged}.")
    return notes


def empty_group_notes(sizes: Array) -> list[str]:
    """A group that the search formed can lose its rows once they are placed by observed cells."""
    if sizes.all():
        return []
    return [
        f"Only {np.count_nonzero(sizes)} of the {len(sizes)} groups hold rows: "
        "every row fits one of those better than the rest."
    ]


def gap_text(gap: float) -> str:
    """Rounded down, so that a gap just short of the bar does not read as reaching it."""
    return f"{np.floor(10 * gap) / 10:.1f}" if gap >= _LEAST_GAP_SHOWN else "none"


def _one_group(evidence: Evidence) -> str:
    split = evidence.rejected
    if split is None:
        return "No groups found: there are too few rows to test for any."
    opening = (
        "No groups found: the rows look like one population. The best split that was rejected"
        if evidence.supported
        else "One group was asked for, but the data hold more. The clearest split"
    )
    sizes = ", ".join(f"{size:,}" for size in split.sizes[:-1]) + f" and {split.sizes[-1]:,}"
    return f"{opening} has groups of {sizes} rows. {_gap(split, evidence, 'between them')}"


def _gap(split: Split, evidence: Evidence, between: str) -> str:
    if split.gap < _LEAST_GAP_SHOWN:
        return f"The rows do not thin out {between}."
    how = "thin out" if split.supported else "thin out too little"
    needed = evidence.gap_needed
    if not split.supported:
        # The lowest bar is only for one step on from a supported number of groups.
        bars = (needed, GAP_FOR_GROUPS, GAP_WITHOUT_FIT)
        needed = next((bar for bar in bars if bar > split.gap), needed)
    return (
        f"The rows {how} {between}: a gap of {gap_text(split.gap)} standard errors, "
        f"where {needed:.1f} are needed."
    )
