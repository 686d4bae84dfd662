"""The default method's findings in plain sentences."""

import numpy as np

from tandemclust._linalg import name_columns
from tandemclust.auto.finding import GAP_FOR_GROUPS, Finding
from tandemclust.auto.logs import ColumnLogs
from tandemclust.auto.results import Evidence, Split


def verdict(evidence: Evidence, n_groups: int, given: bool, most: int) -> str:
    """How many groups there are, and whether the data bear them out."""
    if n_groups == 1:
        return _one_group(evidence)
    split = next(split for split in evidence.splits if split.n_clusters == n_groups)
    closest = "they are" if n_groups == 2 else "the closest two are"
    if not evidence.supported:
        some = (
            "Some of the groups are distinct, but" if evidence.gap_needed < GAP_FOR_GROUPS else ""
        )
        opening = (
            f"The data do not support {n_groups} groups."
            if given
            else f"There are groups, but their number is unclear; {n_groups} comes nearest."
        )
        gap = f"{some} {closest} parted by {_gap(split, evidence)}".strip()
        return f"{opening} {gap[0].upper()}{gap[1:]}."
    found = f"The data support {n_groups} groups" if given else f"Found {n_groups} groups"
    limit = " That is the most that were tried, so there may be more."
    return f"{found}: {closest} parted by {_gap(split, evidence)}." + limit * (
        n_groups == most and not given
    )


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


def logged_columns(names: list[str], logs: ColumnLogs) -> list[str]:
    """A note on the columns that the winner reads on a log scale, if there are any."""
    logged = np.isin(np.arange(len(names)), logs.columns)
    return [f"Read on a log scale: {name_columns(names, logged)}."] if logged.any() else []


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
    return f"{opening} has groups of {sizes} rows, parted by {_gap(split, evidence)}."


def _gap(split: Split, evidence: Evidence) -> str:
    if split.gap < 0.05:
        return "no dip in density"
    return (
        f"a dip in density of {split.gap:.1f} standard errors, "
        f"where {evidence.gap_needed:.1f} are needed"
    )
