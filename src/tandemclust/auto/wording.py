"""The default method's findings in plain sentences."""

from dataclasses import dataclass

import numpy as np

from tandemclust._core.notes import Note
from tandemclust.auto import policy
from tandemclust.auto.ladder import Winner
from tandemclust.model.diagnostics import Split

_REASONS = {
    "vote": "it agrees most with the candidates that fit well",
    "valleys": "its groups are clearly parted, which the others missed",
    "cleaner": "its boundaries pass through clearly emptier ground than those of the others",
}
_DOUBTS = {
    "shallow": "That is only just enough.",
    "unstable": "But other partitions fit about as well, so the groups are not stable.",
    "chance-column": "But no second column bears out that valley.",
    "fit": "But they fit the rows far better than fewer groups do.",
    "touching": "Some of them touch, but they keep rows with their neighbours better.",
    "finer": "The finer partition has valleys too, but it is less stable.",
}


@dataclass(frozen=True)
class Findings:
    """The `outcome` of the evidence, beside the `n_clusters` that were delivered.

    `column` is the one that the suggested groups rest on, if they do.
    """

    outcome: policy.Outcome
    n_clusters: int
    asked: bool
    splits: dict[int, Split]
    column: str | None
    is_capped: bool
    of_classes: bool = False

    def headline(self) -> str:
        grade, count = self.outcome.grade, self.n_clusters
        if self.asked and count == 1:
            return "1 group, as asked"
        if self.asked:
            ending = {"clear": "and the data agree", "borderline": "but only just apart"}
            return f"{count} groups as asked, {ending.get(grade, 'but not clearly apart')}"
        if grade == "borderline":
            return f"Borderline: {_groups(count)}, or {_groups(self.outcome.rival_k or 1)}"
        return f"{count} groups found" if count > 1 else "No distinct groups"

    def verdict(self) -> str:
        """How many groups there are, and whether the data bear them out."""
        outcome = self.outcome
        if not self.splits:
            return "No groups found: there are too few rows to test for any."
        split = self.splits[outcome.suggested_k]
        evidence = _lead_of_classes(split) if self.of_classes else _valley(split)
        is_deep_enough = outcome.grade == "none" and split.gap >= policy.VALLEY
        doubt = _DOUBTS.get("unstable" if is_deep_enough else outcome.reason, "")
        sentences = [self._opening(split), evidence, doubt]
        if self.column is not None:
            kind = "groups" if outcome.n_clusters > 1 else "segments"
            if outcome.reason == "chance-column" and split.n_clusters > 2:
                sentences.append(
                    f"Each split between the {kind} rests on one column, such as {self.column}."
                )
            else:
                sentences.append(f"The {kind} rest on one column, {self.column}.")
        if self.is_capped:
            sentences.append(f"The search stopped at its limit of {max(self.splits)} groups.")
        if self.is_capped and self.n_clusters == max(self.splits):
            sentences.append("There may be more.")
        return " ".join(filter(None, sentences))

    def _opening(self, split: Split) -> str:
        outcome, count = self.outcome, split.n_clusters
        if self.asked and self.n_clusters > 1:
            return {
                "clear": f"The data support {count} groups.",
                "borderline": f"Borderline: there may be {count} groups, or fewer.",
                "none": f"The data do not support {count} groups: take them as a segmentation.",
            }[outcome.grade]
        if self.asked and outcome.n_clusters > 1:
            return f"One group was asked for, but the data hold more: {count} groups."
        if outcome.grade == "clear":
            return f"Found {count} groups."
        if outcome.grade == "borderline":
            readings = f"{_groups(outcome.n_clusters)}, but {_groups(outcome.rival_k or 1)}"
            return f"Borderline: the likelier reading is {readings} is possible too."
        sizes = ", ".join(f"{size:,}" for size in split.sizes[:-1]) + f" and {split.sizes[-1]:,}"
        return (
            "No groups found: the rows look like one population, with no distinct groups. "
            f"The most useful segmentation has {count} segments, of {sizes} rows."
        )


def explanation(winner: Winner | None, *, is_delivered: bool) -> str:
    """Why the winner won."""
    together = "The rows were kept together, and are shown on their leading principal components."
    if winner is None:
        return together
    others = np.delete(winner.vote.agreement[winner.place], winner.place)
    proposal = winner.trial.proposal
    opening = "Of" if is_delivered else f"{together} For the segmentation, of"
    return (
        f"{opening} {len(others) + 1} candidates, the winner is {proposal.start}, finished with "
        f"{proposal.model}: {_REASONS[winner.reason]}. Others that found nearly the same groups: "
        f"{np.count_nonzero(others > policy.SAME_START)}."
    )


def empty_group_notes(split: Split | None) -> list[Note]:
    """A group that the search formed can lose its rows once they are placed by observed cells."""
    if split is None or all(split.sizes):
        return []
    text = (
        f"Only {np.count_nonzero(split.sizes)} of the {len(split.sizes)} groups hold rows: "
        "every row fits one of those better than the rest."
    )
    return [Note("empty-groups", text)]


def _groups(count: int) -> str:
    return f"{count} groups" if count > 1 else "no distinct groups"


def _lead_of_classes(split: Split) -> str:
    return (
        "Separate classes fit the answers better than gradual differences do: by "
        f"{np.floor(10 * split.gap) / 10:.1f} standard errors, where {policy.VALLEY:.1f} are "
        "needed."
    )


def _valley(split: Split) -> str:
    between = "between them" if split.n_clusters == 2 else "between the closest two"
    # Rounded down, so that a valley just short of the threshold does not read as reaching it.
    if (depth := np.floor(10 * split.gap) / 10) <= 0:
        return f"There is no valley {between}: the rows do not thin out more than by chance."
    how = "thin out" if split.gap >= policy.VALLEY else "thin out too little"
    return (
        f"The rows {how} {between}: the valley is {depth:.1f} standard errors deep, "
        f"where {policy.VALLEY:.1f} are needed."
    )
