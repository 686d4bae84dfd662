"""Short formulas that tell the groups apart: a variable, a ratio, or a weighted difference.

The groups are divided in two again and again, as in a key to species. For each division,
Fisher's criterion proposes formulas, and the rows that a threshold misplaces decide among them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tandemclust._core.linalg import reciprocal
from tandemclust._core.typing import Array
from tandemclust.plots.profile import is_nominal, profile_of, quantiles
from tandemclust.plots.sample import RowSample
from tandemclust.plots.style import percent
from tandemclust.report.summary import Contrast, ThresholdRule
from tandemclust.report.wording import group_list
from tandemclust.schema.columns import Column

_SEARCHED_ROWS = 4000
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
            factor = "" if abs(weight) == 1 else f"{abs(weight):.15g} \N{MULTIPLICATION SIGN} "
            first += (" + " if weight > 0 else " \N{MINUS SIGN} ") + factor + name
        return first


@dataclass(frozen=True)
class _Threshold:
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
        self.spread = np.where(np.ptp(values, axis=0) > 0, spread, 0.0)
        self.difference = difference * reciprocal(self.spread)
        self.residuals = residuals * reciprocal(self.spread)
        self.leads = np.argsort(-np.abs(self.difference), kind="stable")[:_LEADS]

    @cached_property
    def lead_correlations(self) -> Array:
        return self.correlations(self.leads)

    def correlations(self, columns: Array) -> Array:
        return (1 - _RIDGE) * self.residuals[:, columns].T @ self.residuals

    def best_pairs(self, criterion: Array) -> list[tuple[int, int]]:
        """The (lead, other column) pairs with the highest values of a leads x columns table."""
        criterion = np.where((self.spread > 0) & (self.spread[self.leads, None] > 0), criterion, 0)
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


def find_contrasts(sample: RowSample) -> tuple[Contrast, ...]:
    """One rule for each division of the groups, the broadest first.

    The search leaves outliers aside. The percentages count every row that has the rule's cells.
    """
    sample, sources = _with_levels_as_columns(sample)
    searched = sample.ordinary().thinned(_SEARCHED_ROWS)
    if (missing := np.isnan(searched.values)).any():
        medians = np.nan_to_num(quantiles(searched.values, searched.weights, np.array([0.5])))
        searched = replace(searched, values=np.where(missing, medians, searched.values))
    found = (_contrast(sample, searched, sources, sides) for sides in _divisions(searched))
    return tuple(filter(None, found))


def _with_levels_as_columns(sample: RowSample) -> tuple[RowSample, list[str]]:
    """The amounts, then a 0/1 column such as "plan is monthly" for each level of the others.

    With them comes the name of the table's column behind each.
    """
    worded = np.array([is_nominal(column) or bool(column.levels) for column in sample.columns])
    if not worded.any():
        return sample, sample.column_names
    amounts = sample.only_columns(np.flatnonzero(~worded))
    sources = amounts.column_names
    answers, columns, values = sample.only_columns(np.flatnonzero(worded)), [], []
    profile = profile_of(answers)
    shares = np.flatnonzero(profile.statistics == "share")
    for line in shares[np.argsort(-profile.explained[shares], kind="stable")[: 4 * _LEADS]]:
        column, level = profile.column(line), profile.levels[line]
        cells, onwards = answers.values[:, profile.owners[line]], column.kind == "ordered"
        name = f"{column.name} is {profile.level(line)}{' or higher' if onwards else ''}"
        columns.append(Column(name, "binary"))
        sources.append(column.name)
        values.append(
            np.where(np.isnan(cells), np.nan, cells >= level if onwards else cells == level)
        )
    return amounts.with_columns(columns, values), sources


def _divisions(sample: RowSample) -> list[tuple[list[int], list[int]]]:
    """Ward's tree of the group centres, from the root down."""
    branches = [[group] for group in sample.present]
    centres = np.array(
        [np.median(sample.coordinates[sample.labels == g], axis=0) for g in sample.present]
    )
    centres -= centres.mean(axis=0)
    products = centres @ centres.T
    costs = products.diagonal()[:, None] + products.diagonal() - 2 * products
    np.fill_diagonal(costs, np.inf)
    sizes, merges = np.ones(len(branches)), []
    for _ in range(len(branches) - 1):
        kept, gone = sorted(divmod(int(costs.argmin()), len(branches)))
        merges.append((branches[kept], branches[gone]))
        branches[kept] = sorted(branches[kept] + branches[gone])
        # Lance and Williams's update.
        joined = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[gone]) * costs[gone]
        joined = (joined - sizes * costs[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        costs[kept], costs[:, kept] = joined, joined
        costs[gone], costs[:, gone] = np.inf, np.inf
        sizes[kept] += sizes[gone]
    return merges[::-1]


def _contrast(
    whole: RowSample, searched: RowSample, sources: list[str], sides: tuple[list[int], list[int]]
) -> Contrast | None:
    is_amount = np.array([column.kind != "binary" for column in whole.columns])
    first, second = sides
    rows = np.isin(searched.labels, first + second)
    values, labels = searched.values[rows], searched.labels[rows]
    in_first = np.isin(labels, first)
    # The sides weigh the same, and so do the groups within a side, however small.
    groups_on_side = np.where(in_first, len(first), len(second))
    weights = 0.5 / (groups_on_side * np.bincount(labels)[labels])

    cuts: list[_Threshold] = []
    for formulas in filter(None, _proposals(values, is_amount, in_first, weights)):
        options = (_best_cut(formula, values, in_first, weights) for formula in formulas)
        cut = min(options, key=lambda option: option.error)
        if not cuts or cut.error <= (1 - _ERRORS_REMOVED) * cuts[-1].error:
            cuts.append(cut)
        if cuts[-1].error <= _SMALL_ERROR:
            break
    if not cuts:
        return None
    (single, _), (rule, scores) = (_rule(cut, whole, sources, sides) for cut in (cuts[0], cuts[-1]))
    above, below = sides if cuts[-1].first_above else sides[::-1]
    by_level = not is_amount[cuts[-1].formula.columns[0]]
    upper, lower = (group_list(side, whole.group_names) for side in (above, below))
    sentence = _sentence(rule, single, upper, lower, by_level)
    drawn = None if by_level else scores
    return Contrast(
        tuple(above), tuple(below), rule, single.formula, single.accuracy, sentence, drawn
    )


def _proposals(
    values: Array, is_amount: Array, first: Array, weights: Array
) -> Iterator[list[_Formula]]:
    """Formulas in order of length: variables, then ratios and sums of two and of three amounts."""
    moments = _Moments(values, first, weights)
    yield [_Formula((column,), (1.0,)) for column in moments.leads.tolist()]
    if np.count_nonzero(is_amount) < 2:
        return
    if not is_amount.all():  # The amounts come first, so their positions stay the same.
        values = values[:, is_amount]
        moments = _Moments(values, first, weights)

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


def _best_cut(formula: _Formula, values: Array, first: Array, weights: Array) -> _Threshold:
    scores = formula.scores(values)
    order = np.argsort(scores)
    ordered = scores[order]
    # The first side's weight below each cut, less the second side's; ties cannot be cut.
    lead = np.cumsum(np.where(first, weights, -weights)[order])[:-1]
    lead[np.diff(ordered) == 0] = 0
    best = int(np.abs(lead).argmax())
    threshold = _round_between(ordered[best], ordered[best + 1])
    return _Threshold(formula, threshold, bool(lead[best] < 0), 0.5 - abs(lead[best]))


def _round_between(low: float, high: float) -> float:
    """The midpoint, to as few digits as keep it well between the two."""
    middle = (low + high) / 2
    roundings = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(value for value in roundings if abs(value - middle) <= (high - low) / 3)


def _rule(
    cut: _Threshold, sample: RowSample, sources: list[str], sides: tuple[list[int], list[int]]
) -> tuple[ThresholdRule, Array]:
    """The rule with its success on the sample, and every row's score."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = cut.formula.scores(sample.values)
    above, below = (
        np.where(np.isin(sample.labels, side) & ~np.isnan(scores), sample.weights, 0)
        for side in (sides if cut.first_above else sides[::-1])
    )
    rule = ThresholdRule(
        formula=cut.formula.text(sample.column_names),
        columns=tuple(sources[column] for column in cut.formula.columns),
        threshold=cut.threshold,
        right_above=float(above @ (scores > cut.threshold) / (above.sum() or 1)),
        right_below=float(below @ (scores <= cut.threshold) / (below.sum() or 1)),
    )
    return rule, scores


def _sentence(
    rule: ThresholdRule, single: ThresholdRule, above: str, below: str, by_level: bool
) -> str:
    if rule.accuracy < _USEFUL:
        return (
            f"No formula of up to three variables was found that tells {above} from {below}. "
            f"The best, {rule.formula}, is right for {percent(rule.accuracy)} of the rows, "
            "where guessing gets 50%."
        )
    if by_level:
        return (
            f"{rule.formula} for {percent(rule.right_above)} of the rows in {above}, "
            f"and for {percent(1 - rule.right_below)} of those in {below}."
        )
    sentence = (
        f"{rule.formula} is above {rule.threshold:.15g} for {percent(rule.right_above)} of the "
        f"rows in {above}, and at most that for {percent(rule.right_below)} of those in {below}."
    )
    if single.accuracy < rule.accuracy:
        sentence += (
            f" No single variable does as well: the best, {single.formula}, "
            f"is right for {percent(single.accuracy)}."
        )
    return sentence
