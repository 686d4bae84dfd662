"""Each column's role: the user's choices first, and then what its cells show."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.typing import Array
from tandemclust.schema.columns import KINDS
from tandemclust.schema.frames import SAMPLE_CELLS, as_text, holds_numbers, numeric_columns
from tandemclust.schema.identifiers import is_balanced
from tandemclust.schema.names import (
    match_names,
    names_a_class,
    names_a_code,
    names_a_subject,
    names_remarks,
)
from tandemclust.schema.reasons import (
    DATES,
    FEWEST_SUBJECTS,
    IDENTIFIER,
    LABELS,
    NESTED,
    ROW_NUMBERS,
    TEXT,
    columns_to_set_aside,
    holds_words,
    spread_cells,
)

TRUTH, IGNORED, NOT_USED, WEIGHTS = "known groups", "ignored", "not used", "weights"
FIXED = "the same in all the chosen rows"
_NAMING = (IDENTIFIER, DATES, ROW_NUMBERS)
_USABLE = (None, TEXT, LABELS)
_NOT_KINDS = {"ignore": IGNORED, "identifier": IDENTIFIER}
# A column with more levels is free text, unless the user says otherwise.
MOST_LEVELS = 50
_NUMBERED = re.compile(r"\S*\d\S*|\w+ \d+")


@dataclass(frozen=True)
class Choices:
    """What the user has said about the columns, under names as the user typed them.

    If there are `columns`, they are the only ones to use. `types` holds kinds or lists of levels.
    The `fixed` columns have one value in the rows that will be kept.
    """

    use_categories: bool | str = "auto"
    types: Mapping[Any, Any] | None = None
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    ids: Sequence[str] = ()
    truth: str | None = None
    weights: Any = None
    adjust: Any = None
    missing: Sequence[str] = ()
    fixed: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.use_categories not in ("auto", True, False):
            raise InputError(
                f'use_categories must be "auto", True or False, not {self.use_categories!r}.'
            )
        if not isinstance(self.types, Mapping | None):
            raise InputError('column_types must be a dictionary, such as {"zone": "category"}.')


@dataclass(frozen=True)
class Roles:
    """The part that each column plays.

    `measured` columns hold numbers that are used. `worded` ones may be used as levels, and those
    that are `asked` for must be. `set_aside` has a reason for all but the measured. `ids` name
    the rows, the best first. `types` and `given_ids` are those that the user declared. `order` is
    that of the schema's columns.
    """

    measured: list[str]
    set_aside: dict[str, str] = field(default_factory=dict)
    ids: list[str] = field(default_factory=list)
    truth: str | None = None
    worded: list[str] = field(default_factory=list)
    asked: frozenset[str] = frozenset()
    types: dict[str, Any] = field(default_factory=dict)
    weights: str | None = None
    nuisances: tuple[str, ...] = ()
    use_categories: bool | str = "auto"
    order: list[str] = field(default_factory=list)
    given_ids: tuple[str, ...] = ()


def assign_roles(frame: pd.DataFrame, choices: Choices, *, as_they_are: bool = False) -> Roles:
    """Judge each column of the frame, whose names are text, unless the user has settled it.

    The numbers of an array are used `as_they_are`, whatever they look like.
    """
    names = frame.columns.tolist()
    types = _declared_types(choices.types or {}, names)
    only, nuisances = match_names(choices.columns, names), _named(choices.adjust, names)
    ids, truth, weights = (_named(n, names) for n in (choices.ids, choices.truth, choices.weights))
    for role, named in ((TRUTH, truth), (WEIGHTS, weights)):
        if len(named) > 1:
            raise InputError(f"Name one column for the {role}, not {len(named)}.")
    given = dict.fromkeys(match_names(choices.ignore, names), IGNORED)
    given |= {
        name: _NOT_KINDS[types.pop(name)] for name in list(types) if types[name] in _NOT_KINDS
    }
    given |= dict.fromkeys(ids, IDENTIFIER) | dict.fromkeys(truth, TRUTH)
    given |= dict.fromkeys(weights, WEIGHTS)
    if both := [name for name in (*only, *types, *nuisances) if name in given]:
        raise InputError(f"Column {both[0]} cannot be both used and set aside ({given[both[0]]}).")

    asked = frozenset([*only, *types, *nuisances])
    numeric = set(compress(names, numeric_columns(frame))) if asked or as_they_are else set()
    settled = asked.union(given, numeric if as_they_are else ())
    reasons = columns_to_set_aside(frame, settled, choices.missing) | given
    reasons |= {n: FIXED for n in choices.fixed if n not in settled and reasons.get(n) in _USABLE}
    worded = {
        name
        for name in asked
        if (name in types or name in nuisances or name not in numeric)
        and _takes_levels(
            frame[name], types.get(name), choices.missing, is_nuisance=name in nuisances
        )
    }
    if only:
        reasons = {name: NOT_USED for name in names if name not in asked} | reasons
    elif choices.use_categories:
        worded |= {name for name, why in reasons.items() if _may_be_category(frame, name, why)}
    reasons = dict.fromkeys(worded, LABELS) | reasons
    set_aside = {name: reasons[name] for name in names if name in reasons}
    ids += [name for kind in _NAMING for name in set_aside if set_aside[name] == kind]
    order = list(dict.fromkeys([*only, *names])) if only else names
    return Roles(
        measured=[name for name in order if name not in reasons],
        set_aside=set_aside,
        ids=list(dict.fromkeys(ids)),
        truth=next(iter(truth), None),
        worded=[name for name in set_aside if name in worded],
        asked=asked,
        types=types,
        weights=next(iter(weights), None),
        nuisances=tuple(nuisances),
        use_categories=choices.use_categories,
        order=order,
        given_ids=tuple(name for name in given if given[name] == IDENTIFIER),
    )


def find_subjects(
    frame: pd.DataFrame, roles: Roles, set_aside: Mapping[str, str]
) -> tuple[str, Array] | None:
    """The identifier that repeats, and a number for each row's subject."""
    found = []
    for name, reason in set_aside.items():
        if reason not in (IDENTIFIER, TEXT, LABELS):
            continue
        codes, distinct = pd.factorize(frame[name])
        counts = np.bincount(codes[codes >= 0])
        if name not in roles.given_ids and not are_subjects(name, distinct[:100].tolist(), counts):
            continue
        n_filled = counts.sum()
        # A few values on very many rows each are sites or batches.
        if FEWEST_SUBJECTS <= len(distinct) < n_filled <= 3 * len(distinct) ** 2:
            codes[codes < 0] = len(distinct) + np.arange(len(codes) - n_filled)
            found.append((name, codes))
    return min(found, key=lambda pair: (pair[1].max(), pair[0]), default=None)


def are_subjects(name: str, examples: list[Any], counts: Array) -> bool:
    """Whether the name says so, or the values are numbered like R017 and are many or balanced."""
    if len(counts) < FEWEST_SUBJECTS or names_a_code(name) or names_a_class(name):
        return False
    if names_a_subject(name):
        return True
    is_many = len(counts) > MOST_LEVELS or is_balanced(counts)
    are_numbered = all(_NUMBERED.fullmatch(as_text(value)) for value in examples)
    return is_many and are_numbered and counts.mean() > 1.5


def _named(given: Any, names: list[str]) -> list[str]:
    """The table's spelling of one name or of a list of them."""
    if given is None:
        return []
    is_several = isinstance(given, list | tuple) and as_text(given) not in names
    return match_names(list(map(as_text, given if is_several else [given])), names)


def _declared_types(types: Mapping[Any, Any], names: list[str]) -> dict[str, Any]:
    declared: dict[str, Any] = {}
    for name, kind in types.items():
        if pd.api.types.is_list_like(kind):
            kind = tuple(map(as_text, kind))
            if len(set(kind)) < max(len(kind), 2):
                raise InputError(f"Give two or more different levels for column {name}.")
        elif kind not in (*KINDS, *_NOT_KINDS):
            raise InputError(
                f"{kind!r} is not a type for column {name}. Choose from "
                f"{', '.join([*KINDS, *_NOT_KINDS])}, or list its levels in order."
            )
        declared |= dict.fromkeys(_named(name, names), kind)
    return declared


def _takes_levels(
    column: pd.Series, kind: Any, missing: Sequence[str], *, is_nuisance: bool
) -> bool:
    """Whether a column that the user has asked for is coded by levels, and not by its numbers."""
    if kind in ("category", "binary") or isinstance(kind, tuple):
        return True
    reason = None if holds_numbers(column) else columns_to_set_aside(column.to_frame())
    if reason and reason[column.name] in (DATES, NESTED) and not is_nuisance:
        raise InputError(
            f"Column {column.name} holds {reason[column.name]}. "
            "To use it, turn it into numbers first, such as days since a start."
        )
    if kind in ("measurement", "count"):
        return False
    if is_nuisance and kind is None and holds_numbers(column):
        # Sites and batches are often numbered, and their effects follow no line.
        distinct = column.dropna().unique()
        is_code = column.name in columns_to_set_aside(column.to_frame()) or len(distinct) <= 20
        return is_code and 2 * len(distinct) <= len(column) and not (distinct % 1).any()
    return holds_words(column, missing)


def _may_be_category(frame: pd.DataFrame, name: str, reason: str) -> bool:
    if reason not in (TEXT, LABELS) or names_a_class(name) or names_remarks(name):
        return False
    # This spares counting all the cells of a long column of free text.
    return len(frame) <= SAMPLE_CELLS or len(set(spread_cells(frame[name]))) <= 2 * MOST_LEVELS
