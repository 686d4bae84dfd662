"""Short formulas that tell the groups apart: a variable, a ratio, or a weighted difference.

The groups are divided in two again and again, as in a key to species. For each division,
Fisher's criterion proposes formulas, and the rows that a threshold misplaces decide among them.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array
from tandemclust.plots.sample import Sample
from tandemclust.plots.style import number
from tandemclust.report.summary import Contrast, Rule
from tandemclust.report.wording import group_list, percent

# Each of this many promising columns is paired with every other column.
_LEADS = 32
_PROPOSALS = 5
# A longer formula must remove this share of the errors, and is not sought below this error.
_ERRORS_REMOVED = 1 / 3
_SMALL_ERROR = 0.05
# Below this accuracy a rule is not offered as a way to tell the groups apart.
_USEFUL = 0.8
# Keeps copied columns and groups without spread from dividing by zero.
_RIDGE = 1e-6


@dataclass(frozen=True)
class _Formula:
    """The sum of columns times weights or, without weights, the ratio of two columns."""

    columns: tuple[int, ...]
    weights: tuple[float, ...] | None

    def scores(self, values: Array) -> Array:
        if self.weights is None:
            return values[:, self.columns[0]] / values[:, self.columns[1]]
        return values[:, self.columns] @ self.weights

    def text(self, columns: Sequence[str]) -> str:
        names = [columns[column] for column in self.columns]
        if len(names) == 1:
            return names[0]
        first, *others = (f"[{name}]" if set(name) & set(" +-*/") else name for name in names)
        if self.weights is None:
            return f"{first} / {others[0]}"
        for name, weight in zip(others, self.weights[1:], strict=True):
            factor = "" if abs(weight) == 1 else f"{number(abs(weight))} \N{MULTIPLICATION SIGN} "
            first += (" + " if weight > 0 else " \N{MINUS SIGN} ") + factor + name
        return first


@dataclass(frozen=True)
class _Cut:
    formula: _Formula
    threshold: float
    first_above: bool
    error: float


class _Moments:
    """The two sides' difference in means, and their residuals, at unit spread within sides."""

    def __init__(self, values: Array, first: Array, weights: Array) -> None:
        means = 2 * np.array([weights * first, weights * ~first]) @ values
        residuals = (values - means[np.where(first, 0, 1)]) * np.sqrt(weights)[:, None]
        difference = means[0] - means[1]
        spread = np.sqrt(np.einsum("ij,ij->j", residuals, residuals) + _RIDGE * difference**2)
        self.spread = spread * (np.ptp(values, axis=0) > 0)
        self.difference = difference * reciprocal(self.spread)
        self.residuals = residuals * reciprocal(self.spread)
        self.leads = np.argsort(-np.abs(self.difference), kind="stable")[:_LEADS]
        self.lead_correlations = self.correlations(self.leads)

    def correlations(self, columns: Array) -> Array:
        return (1 - _RIDGE) * self.residuals[:, columns].T @ self.residuals

    def best_pairs(self, criterion: Array) -> list[tuple[int, int]]:
        """The (lead, other column) pairs with the highest values of a leads x columns table."""
        criterion = np.where(self.spread > 0, criterion, 0.0) * (self.spread[self.leads, None] > 0)
        criterion[np.arange(len(self.leads)), self.leads] = 0
        best = np.argsort(-criterion, axis=None, kind="stable")[: 2 * _PROPOSALS]
        leads, others = np.unravel_index(best[criterion.flat[best] > 0], criterion.shape)
        return list(zip(self.leads[leads].tolist(), others.tolist(), strict=True))

    def within(self, columns: Array) -> Array:
        chosen = self.residuals[:, columns]
        return chosen.T @ chosen + _RIDGE * np.eye(len(columns))

    def discriminant(self, chosen: Sequence[int]) -> _Formula:
        """Fisher's weights in the columns' own units, led by the column that counts most."""
        columns = np.array(chosen)
        direction = np.linalg.solve(self.within(columns), self.difference[columns])
        order = np.argsort(-np.abs(direction), kind="stable")
        weights = (direction / self.spread[columns])[order]
        rounded = tuple(float(f"{weight:.3g}") for weight in weights / weights[0])
        return _Formula(tuple(columns[order].tolist()), rounded)

    def third_column(self, pair: Sequence[int]) -> list[int]:
        """The column that adds most to a pair, if any adds something."""
        columns = np.array(pair)
        correlations = self.correlations(columns)
        slopes = np.linalg.solve(self.within(columns), correlations)
        unexplained = np.maximum(1 - (slopes * correlations).sum(axis=0), _RIDGE)
        gain = (self.difference - self.difference[columns] @ slopes) ** 2 / unexplained
        gain[columns] = 0
        return [int(gain.argmax())] if gain.max() > 0 else []


def find_contrasts(sample: Sample) -> tuple[Contrast, ...]:
    """One rule for each division of the groups, the broadest first. Outliers are left aside."""
    ordinary = sample.ordinary()
    return tuple(_contrast(sample, ordinary, *sides) for sides in _divisions(ordinary))


def _divisions(sample: Sample) -> Iterator[tuple[list[int], list[int]]]:
    """Ward's tree of the group centres, from the root down."""
    present = sample.present
    if len(present) < 2:
        return
    centres = [np.median(sample.coordinates[sample.labels == group], axis=0) for group in present]
    nodes = deque([to_tree(linkage(np.array(centres), "ward"))])
    while nodes:
        left, right = (node := nodes.popleft()).left, node.right
        first, second = (
            sorted(present[leaf] for leaf in side.pre_order()) for side in (left, right)
        )
        yield first, second
        nodes.extend(side for side in (left, right) if not side.is_leaf())


def _contrast(whole: Sample, ordinary: Sample, first: list[int], second: list[int]) -> Contrast:
    sample = ordinary.subset(np.isin(ordinary.labels, first + second))
    in_first = np.isin(sample.labels, first)
    # The sides weigh the same, and so do the groups within a side, however small.
    groups_on_side = np.where(in_first, len(first), len(second))
    weights = 0.5 / (groups_on_side * np.bincount(sample.labels)[sample.labels])

    cuts: list[_Cut] = []
    for formulas in filter(None, _proposals(sample.values, in_first, weights)):
        options = (_best_cut(formula, sample.values, in_first, weights) for formula in formulas)
        cut = min(options, key=lambda option: option.error)
        if not cuts or cut.error <= (1 - _ERRORS_REMOVED) * cuts[-1].error:
            cuts.append(cut)
        if cuts[-1].error <= _SMALL_ERROR:
            break

    single, rule = (_rule(cut, sample, in_first) for cut in (cuts[0], cuts[-1]))
    above, below = (first, second) if cuts[-1].first_above else (second, first)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = cuts[-1].formula.scores(whole.values)
    sentence = _sentence(rule, single, group_list(above), group_list(below))
    return Contrast(
        tuple(above), tuple(below), rule, single.formula, single.accuracy, sentence, scores
    )


def _proposals(values: Array, first: Array, weights: Array) -> Iterator[list[_Formula]]:
    """Formulas in order of length: variables, ratios, sums of two and sums of three."""
    moments = _Moments(values, first, weights)
    yield [_Formula((column,), (1.0,)) for column in moments.leads.tolist()]

    positive = np.flatnonzero(values.min(axis=0) > 0)
    if len(positive) > 1:
        logs = _Moments(np.log(values[:, positive]), first, weights)
        means, spread, lead = logs.difference * logs.spread, logs.spread, logs.leads[:, None]
        variance = (
            spread[lead] ** 2 + spread**2 - 2 * spread[lead] * spread * logs.lead_correlations
        )
        ratios = logs.best_pairs((means[lead] - means) ** 2 * reciprocal(variance))
        yield [_Formula(tuple(positive[list(pair)].tolist()), None) for pair in ratios]

    lead, r = moments.difference[moments.leads, None], moments.lead_correlations
    pairs = moments.best_pairs(lead**2 + (moments.difference - r * lead) ** 2 / (1 - r**2))
    yield [moments.discriminant(pair) for pair in pairs]
    yield [
        moments.discriminant([*pair, third])
        for pair in pairs
        for third in moments.third_column(pair)
    ]


def _best_cut(formula: _Formula, values: Array, first: Array, weights: Array) -> _Cut:
    scores = formula.scores(values)
    order = np.argsort(scores)
    ordered = scores[order]
    # The first side's weight below each cut, less the second side's; ties cannot be cut.
    lead = np.cumsum(np.where(first, weights, -weights)[order])[:-1] * (np.diff(ordered) > 0)
    best = int(np.abs(lead).argmax())
    threshold = _round_between(ordered[best], ordered[best + 1])
    return _Cut(formula, threshold, bool(lead[best] < 0), 0.5 - abs(lead[best]))


def _round_between(low: float, high: float) -> float:
    """The midpoint, to as few digits as keep it well inside the gap."""
    middle = (low + high) / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(value for value in roundings if abs(value - middle) <= (high - low) / 3)


def _rule(cut: _Cut, sample: Sample, first: Array) -> Rule:
    high = cut.formula.scores(sample.values) > cut.threshold
    above = first == cut.first_above
    return Rule(
        formula=cut.formula.text(sample.columns),
        columns=tuple(sample.columns[column] for column in cut.formula.columns),
        threshold=cut.threshold,
        right_above=float(np.average(high[above], weights=sample.weights[above])),
        right_below=float(np.average(~high[~above], weights=sample.weights[~above])),
    )


def _sentence(rule: Rule, single: Rule, above: str, below: str) -> str:
    if rule.accuracy < _USEFUL:
        return (
            f"No formula of up to three variables was found that tells {above} from {below}. "
            f"The best, {rule.formula}, is right for {percent(rule.accuracy)} of the rows, "
            "where guessing gets 50%."
        )
    sentence = (
        f"{rule.formula} is above {rule.threshold:.15g} for {percent(rule.right_above)} of the "
        f"rows in {above}, and below that for {percent(rule.right_below)} of those in {below}."
    )
    if single.accuracy < rule.accuracy:
        sentence += (
            f" No single variable does as well: the best, {single.formula}, "
            f"is right for {percent(single.accuracy)}."
        )
    return sentence
