"""Apply the user's choice of columns, and judge the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches

import pandas as pd

from tandemclust._core.errors import InputError
from tandemclust._core.notes import list_names
from tandemclust.io.cells import tidy_name
from tandemclust.io.options import ReadOptions
from tandemclust.schema.roles import DATES, IDENTIFIER, ROW_NUMBERS, columns_to_set_aside

TRUTH, IGNORED, NOT_USED = "known groups", "ignored", "not used"
_NAMING = (IDENTIFIER, DATES, ROW_NUMBERS)


@dataclass(frozen=True)
class Roles:
    """`ids` are the columns that name the rows, the best first."""

    measured: list[str]
    set_aside: dict[str, str]
    ids: list[str]
    truth: str | None

    def setting_aside(self, reasons: dict[str, str]) -> "Roles":
        measured = [name for name in self.measured if name not in reasons]
        ids = [name for kind in _NAMING for name in reasons if reasons[name] == kind]
        ids = list(dict.fromkeys(self.ids + ids))
        return Roles(measured, self.set_aside | reasons, ids, self.truth)


def assign_roles(frame: pd.DataFrame, options: ReadOptions) -> Roles:
    names = frame.columns.tolist()
    measured = match_names(options.columns, names)
    ids = match_names(options.ids or [name for name in options.usual_ids if name in names], names)
    truth = match_names([options.truth], names)[0] if options.truth else None
    given = dict.fromkeys(match_names(options.ignore, names), IGNORED)
    given |= dict.fromkeys(ids, IDENTIFIER) | ({truth: TRUTH} if truth else {})
    if both := [name for name in measured if name in given]:
        raise InputError(f"Column {both[0]} cannot be both a measurement and {given[both[0]]}.")

    reasons = columns_to_set_aside(frame, measured={*measured, *given}) | given
    if measured:
        reasons = dict.fromkeys(set(names) - set(measured), NOT_USED) | reasons
    set_aside = {name: reasons[name] for name in names if name in reasons}
    return Roles(measured or names, {}, ids, truth).setting_aside(set_aside)


def match_names(wanted: Sequence[str], names: list[str]) -> list[str]:
    """The table's own spelling of each name. "a,b" is two names unless a column is called that."""
    exact = set(names)
    if exact.issuperset(wanted):
        return list(dict.fromkeys(wanted))
    folded: dict[str, list[str]] = {}
    for name in names:
        folded.setdefault(name.casefold(), []).append(name)

    def find(name: str) -> str | None:
        alike = folded.get(name.casefold(), [])
        return name if name in exact else alike[0] if len(alike) == 1 else None

    parts = [
        tidy_name(part)
        for text in wanted
        for part in ([text] if find(tidy_name(text)) else text.split(","))
    ]
    if absent := [part for part in parts if not find(part)]:
        near = get_close_matches(absent[0], names, n=1, cutoff=0.7)
        hint = f"Did you mean {near[0]!r}?" if near else f"It has: {list_names(names)}."
        raise InputError(f"The table has no column named {list_names(absent)}. {hint}")
    return list(dict.fromkeys(filter(None, map(find, parts))))
