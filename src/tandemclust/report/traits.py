"""The variables in which the groups differ, in numbers and in words."""

from collections.abc import Sequence

import numpy as np

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array
from tandemclust.plots.sample import Sample
from tandemclust.report.summary import Variable
from tandemclust.report.wording import listed

_MOST_VARIABLES = 50
_MOST_TRAITS = 3
# A trait is a typical value this many within-group standard deviations from the other groups' mean.
_MARKED = 1.0
_DIRECTIONS = (("high", 1), ("low", -1))


def telling_variables(sample: Sample) -> tuple[Variable, ...]:
    """The columns with the most of their variance between the groups."""
    explained = sample.explained()
    chosen = np.argsort(-explained, kind="stable")[:_MOST_VARIABLES]
    typical = np.full((len(sample.sizes), len(chosen)), None)
    typical[sample.present] = sample.only_columns(chosen).typical()
    return tuple(
        Variable(sample.columns[column], float(explained[column]), tuple(values))
        for column, values in zip(chosen, typical.T, strict=True)
    )


def group_traits(sample: Sample) -> dict[int, str]:
    """For each group, the few variables in which it stands out from the other groups."""
    typical = sample.typical()
    others = (typical.sum(axis=0) - typical) / (len(typical) - 1)
    within = sample.variances()[1] + 1e-6 * typical.var(axis=0)
    distances = (typical - others) * reciprocal(np.sqrt(within)) * (np.ptp(typical, axis=0) > 0)
    return {
        group: _in_words(row, sample.columns)
        for group, row in zip(sample.present, distances, strict=True)
    }


def _in_words(distances: Array, columns: Sequence[str]) -> str:
    for word, sign in _DIRECTIONS:
        if len(columns) > _MOST_TRAITS and np.mean(sign * distances >= _MARKED) > 0.8:
            return f"{word} in all or nearly all variables"
    marked = np.argsort(-np.abs(distances), kind="stable")[:_MOST_TRAITS]
    phrases = [
        f"{word} {listed(names)}"
        for word, sign in _DIRECTIONS
        if (names := [columns[column] for column in marked if sign * distances[column] >= _MARKED])
    ]
    return "; ".join(phrases) or "no single variable stands out"
