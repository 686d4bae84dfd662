"""The likelihood that dependence within the groups would add to a model that ignores it.

Without it, a split on a town and its region, or on a sex that shifts the measurements, looks better
than the real groups: it alone accounts for that dependence. Every gain pays Akaike's price.
"""

import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import xlogy

from tandemclust._core.typing import Array
from tandemclust.auto import policy
from tandemclust.auto.candidates.mixed_answers import Answers
from tandemclust.auto.view import View


class ItemTree:
    """The pairs of items that depend most on each other, as a forest (Chow and Liu 1968)."""

    def __init__(self, answers: Answers) -> None:
        members, totals = answers.members, answers.items.item_totals
        together = answers.marks @ answers.marks.T
        margins = totals(together)
        expected = margins * margins.T / (totals(margins.T) + 1e-300)
        gains = members @ xlogy(together, together / (expected + 1e-300)) @ members.T
        gains -= np.outer(answers.freedoms, answers.freedoms)
        self.edges = np.transpose(minimum_spanning_tree(-np.triu(gains.clip(0), 1)).nonzero())
        # 0 is a missing cell.
        self.codes = (members * (answers.items.level_ranks + 1) @ answers.marks).astype(np.intp)

    def gains(self, labelings: Array) -> Array:
        """For each labeling, the log-likelihood that the pairs gain within its groups."""
        shape, gains = (len(labelings), labelings.max() + 1), np.zeros(len(labelings))
        groups = labelings + shape[1] * np.arange(shape[0])[:, None]
        for first, second in self.codes[self.edges]:
            height, width = first.max() + 1, second.max() + 1
            cells = groups * (height * width) + (first * width + second)
            tables = np.bincount(cells.ravel(), minlength=np.prod(shape) * height * width)
            gains += _information(tables.reshape(*shape, height, width)[..., 1:, 1:]).clip(0)
        return gains


def _information(tables: Array) -> Array:
    """What each set of two-way tables gains on independence."""
    rows, columns = tables.sum(axis=3, keepdims=True), tables.sum(axis=2, keepdims=True)
    ratios = tables * rows.sum(axis=2, keepdims=True) / np.maximum(rows * columns, 1)
    height, width = ((np.count_nonzero(own, axis=(2, 3)) - 1).clip(0) for own in (rows, columns))
    return xlogy(tables, ratios).sum(axis=(1, 2, 3)) - (height * width).sum(axis=1)


def shift_gains(answers: Answers, view: View, labelings: Array) -> Array:
    """For each labeling, what the numbers gain if each item shifts them alike in all its groups."""
    n_rows, n_axes = labelings.shape[1], view.whitening.rank if view.tall else view.n_leading(2)
    rows = view.whitened[:n_rows, :n_axes]
    members = (labelings[:, None] == np.arange(labelings.max() + 1)[:, None]) * 1.0
    sums = members @ rows
    means = sums / np.maximum(members.sum(axis=2, keepdims=True), 1)
    within = rows.T @ rows - sums.mT @ means + policy.LEAST_VARIANCE * n_rows * np.eye(n_axes)
    shifts = answers.marks @ rows - (members @ answers.marks.T).mT @ means
    shares = np.vecdot(shifts @ np.linalg.inv(within), shifts) / (answers.marks.sum(axis=1) + 1)
    # The share that an item explains is taken to be even over the directions that it can shift.
    ranks = np.minimum(answers.freedoms, n_axes)
    unexplained = np.maximum(1 - shares @ answers.members.T / ranks, 1 / n_rows)
    gains = -n_rows * ranks / 2 * np.log(unexplained) - answers.freedoms * n_axes
    return gains.clip(0).sum(axis=1)
