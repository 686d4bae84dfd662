"""Decide the schema of a table from what all of its parts hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tandemclust._core.errors import InputError
from tandemclust._core.notes import Note
from tandemclust.schema import levels, missing_codes
from tandemclust.schema.coding import code, unseen_levels
from tandemclust.schema.columns import Column, Kind, Schema
from tandemclust.schema.frames import each, gather
from tandemclust.schema.parsing import Parsed
from tandemclust.schema.ranges import Ranges
from tandemclust.schema.reasons import EMPTY
from tandemclust.schema.roles import MOST_LEVELS, Roles, are_subjects
from tandemclust.schema.wording import notes_on_schema, nothing_to_use

# Each level becomes a column in most methods.
_MOST_LEVELS_ASKED = 1000


@dataclass(frozen=True)
class _Tally:
    """What one part holds. `orders` are the levels of the columns that are ordered by type."""

    n_rows: int
    ranges: Ranges
    counts: dict[str, Counter[str]]
    orders: dict[str, list[str]]
    limits: dict[str, tuple[set[float], set[float]]]


def infer_schema(
    parts: Sequence[Any], roles: Roles, *, named: bool = True
) -> tuple[Schema, list[Note], list[int]]:
    """The schema of `Parsed` parts, which may be delayed; notes on it; and the parts' lengths.

    The numbers of an array, which is not `named`, are taken as they are.
    """
    tallies = gather(_tally, parts)
    ranges = Ranges.joined([tally.ranges for tally in tallies])
    declared = {name for name, kind in roles.types.items() if kind in ("measurement", "count")}
    judged = np.array([named and name not in declared for name in roles.measured], dtype=bool)
    numbers = each(lambda part: part.numbers, parts)
    if codes := missing_codes.find_extreme_codes(numbers, ranges.low, ranges.high, judged):
        found = [
            Column(name, missing_codes=codes.get(at, ())) for at, name in enumerate(roles.measured)
        ]
        ranges = Ranges.joined(gather(partial(_ranges_without, Schema(tuple(found))), parts))

    measured = _measured_columns(roles, ranges, codes, tallies)
    counts = {name: _sum([tally.counts[name] for tally in tallies]) for name in roles.worded}
    worded = _worded_columns(roles, counts, tallies)
    chosen = _chosen(worded, roles)
    columns = measured | chosen
    for name in roles.nuisances:
        columns[name] = replace(columns[name], nuisance=True)
    set_aside = {name: why for name, why in roles.set_aside.items() if name not in chosen}
    unused = [name for name in worded if name not in chosen]
    if len(columns) == len(roles.nuisances):
        raise InputError(nothing_to_use(set_aside, roles.use_categories))
    is_above_codes = named and ranges.low.min(initial=0) >= max(missing_codes.CUSTOMARY_CODES) / 10
    schema = Schema(
        tuple(columns[name] for name in roles.order if name in columns),
        set_aside,
        named,
        missing_codes.CUSTOMARY_CODES if is_above_codes else (),
    )
    suspect = judged & missing_codes.may_hide_zeros(ranges.low, ranges.least_positive, ranges.high)
    suspect &= ~ranges.whole | (ranges.high - ranges.least_positive >= 10)
    schema = _with_zero_codes(schema, parts, set(np.compress(suspect, roles.measured)))
    notes = notes_on_schema(schema, unused)
    notes += [note for name in chosen for note in unseen_levels(chosen[name], counts[name])]
    return _sharing_codes(schema, ranges, roles), notes, [tally.n_rows for tally in tallies]


def _tally(part: Parsed) -> _Tally:
    return _Tally(
        len(part.numbers),
        Ranges.of(part.numbers, part.weights),
        {name: words.counts() for name, words in part.words.items()},
        {name: words.texts for name, words in part.words.items() if words.ordered},
        part.limits,
    )


def _sum(counters: list[Counter[str]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for counts in counters:
        total.update(counts)
    return +total


def _ranges_without(schema: Schema, part: Parsed) -> Ranges:
    return Ranges.of(code(schema, part), part.weights)


def _measured_columns(
    roles: Roles, ranges: Ranges, codes: dict[int, tuple[float, ...]], tallies: list[_Tally]
) -> dict[str, Column]:
    columns = {}
    for at, (name, kind) in enumerate(zip(roles.measured, ranges.kinds(), strict=True)):
        columns[name] = Column(name, roles.types.get(name, kind), (), codes.get(at, ()))
        if roles.types.get(name) == "count" and (ranges.low[at] < 0 or not ranges.whole[at]):
            raise InputError(f"Column {name} cannot be a count: it has fractions or negatives.")
    for tally in tallies:
        for name, (below, above) in tally.limits.items():
            column = columns[name]
            columns[name] = replace(
                column,
                below=tuple(sorted(below.union(column.below))),
                above=tuple(sorted(above.union(column.above))),
            )
    return columns


def _worded_columns(
    roles: Roles, counts: dict[str, Counter[str]], tallies: list[_Tally]
) -> dict[str, Column]:
    """The worded columns that can be used."""
    columns, scales = {}, {}
    for name in roles.worded:
        seen = levels.distinct_levels(counts[name])
        declared = roles.types.get(name)
        by_type = [text for tally in tallies for text in tally.orders.get(name, ())]
        order = tuple(text for text in dict.fromkeys(by_type) if text)
        if name in roles.asked:
            _check_asked(name, len(seen), declared)
        elif not _is_category(seen) or are_subjects(name, [*seen], np.array([*seen.values()])):
            continue
        if isinstance(declared, tuple):
            order = declared
        elif declared in ("category", "binary"):
            order = ()
        elif not order and len(order := levels.ordered_levels(seen)) > 1:
            scales[name] = order
        elif len(order) < 2:
            order = ()
        if declared == "ordered" and not order:
            raise InputError(
                f"The order of the levels of {name} is not known. Give them in order as its type, "
                f'such as --type "{name}={",".join(levels.sorted_levels(seen)[:8])}" '
                "(in Python, a list in column_types)."
            )
        columns[name] = _with_levels(name, order or levels.sorted_levels(seen), bool(order))
    return columns | {n: _with_levels(n, order, True) for n, order in _completed(scales).items()}


def _with_levels(name: str, names: tuple[str, ...], is_ordered: bool) -> Column:
    kind: Kind = "binary" if len(names) == 2 else "ordered" if is_ordered else "category"
    return Column(name, kind, names)


def _completed(scales: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """An item on which nobody gave some answer gets the full scale of the other items."""
    full = sorted(set(scales.values()), key=lambda scale: (-len(scale), scale))
    fullest = {own: next(scale for scale in full if set(own) <= set(scale)) for own in full}
    return {name: fullest[own] for name, own in scales.items()}


def _is_category(seen: Counter[str]) -> bool:
    """Free text has many levels, or many that occur once."""
    n_single = sum(count == 1 for count in seen.values())
    return 2 <= len(seen) <= MOST_LEVELS and n_single <= max(1, seen.total() / 4)


def _check_asked(name: str, n_levels: int, declared: Any) -> None:
    if not n_levels:
        raise InputError(f"Column {name} is {EMPTY}.")
    if declared == "binary" and n_levels > 2:
        raise InputError(f"Column {name} has {n_levels} levels, so it is a category, not binary.")
    if n_levels > _MOST_LEVELS_ASKED:
        raise InputError(
            f"Column {name} has {n_levels:,} levels; the limit is {_MOST_LEVELS_ASKED:,}. "
            "Merge its rare levels, or leave it out."
        )


def _chosen(worded: dict[str, Column], roles: Roles) -> dict[str, Column]:
    """True/false columns are used as 0/1 is. The others are if they are as many as the numbers."""
    searched = {name: column for name, column in worded.items() if name not in roles.nuisances}
    booleans = {name for name in searched if levels.are_booleans(searched[name].levels)}
    n_numbers = len(set(roles.measured).difference(roles.nuisances))
    if roles.use_categories != "auto" or len(searched) - len(booleans) >= n_numbers:
        return worded
    return {name: worded[name] for name in worded if name in roles.asked or name in booleans}


def _with_zero_codes(schema: Schema, parts: Sequence[Any], suspects: set[str]) -> Schema:
    # The test compares each suspect with every column, and in a wide table some would pass by luck.
    if not suspects or not 1 < len(schema.columns) <= 500:
        return schema
    places = [at for at, name in enumerate(schema.names) if name in suspects]
    blocks = each(partial(code, schema), parts)
    columns = list(schema.columns)
    for at in missing_codes.find_zero_codes(blocks, places, schema.names):
        columns[at] = replace(columns[at], missing_codes=(*columns[at].missing_codes, 0.0))
    return replace(schema, columns=tuple(columns))


def _sharing_codes(schema: Schema, ranges: Ranges, roles: Roles) -> Schema:
    """A new row may have 99 for an item that had none, so the scales of a table share codes."""
    scales = [c for c in schema.columns if c.kind in ("ordered", "binary") and not c.levels]
    if not (codes := {code for column in scales for code in column.missing_codes}):
        return schema
    ends = dict(zip(roles.measured, zip(ranges.low, ranges.high, strict=True), strict=True))
    shared = {}
    for column in scales:
        low, high = ends[column.name]
        beyond = {code for code in codes if not low - 2 < code < high + 2}
        shared[column.name] = replace(column, missing_codes=tuple(sorted(beyond)))
    return replace(schema, columns=tuple(shared.get(c.name, c) for c in schema.columns))
