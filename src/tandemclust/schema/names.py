"""What the name of a column says about it, and how a user's names are matched."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from tandemclust._core.errors import InputError
from tandemclust._core.notes import list_names
from tandemclust.schema.dates import CALENDAR_RANGES
from tandemclust.schema.frames import tidy_name

_UNNAMED = re.compile(r"(column \d+)?")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+|#")
# The names that pandas gives to an index when it makes a column of it.
SAVED_INDEX = re.compile(r"index|level_0|Unnamed: 0(\.\d+)?|__index_level_\d+__")

# A code is shared by rows that have nothing else to do with each other.
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "plz", "fips", "sku", "isbn"}
_ID_WORDS = _CODE_WORDS | {"id", "uid", "key", "phone"}
_ID_WORDS_IF_DISTINCT = {"no", "nr", "num", "number", "nummer", "#", "ref", "serial"}
_ID_NAMES_IF_DISTINCT = {"index", "idx", "row", "record", "case", "obs", "unnamed 0", "account"}
_ID_NAMES = {"sample", "specimen", "subject", "patient", "participant", "customer", "station"}
# Not the endings of words such as paid, bid, acid, valid, fluid, lipid and grid.
_RUN_TOGETHER = re.compile(r"(?i).*((?<![abclmopuv])(?<![bg]r)id|nr|code|zip)\d?")
_CLASS_WORDS = {"class", "label", "group", "cluster", "target", "category", "type", "species"}
_OUTCOME_WORDS = {"outcome", "truth", "diagnosis", "churn", "churned", "survived", "segment"}
# Under these names, numbers are measurements unless they take only two values.
_ANSWER_WORDS = {"y", "status", "result", "response", "default"}
_QUALIFIERS = {"true", "known", "actual", "ground", "predicted", "is", "has", "name", "flag"}
_AMOUNT_WORDS = {"price", "cost", "amount", "salary", "income", "revenue", "sales", "balance"}
_REMARK_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "description"}
_TELLING_WORDS = _ID_WORDS.union(
    *(_ID_WORDS_IF_DISTINCT, _ID_NAMES_IF_DISTINCT, _ID_NAMES, CALENDAR_RANGES),
    *(_CLASS_WORDS, _OUTCOME_WORDS, _ANSWER_WORDS, _QUALIFIERS),
)


def words_of(name: str) -> list[str]:
    """The words of a name such as patientID or Zip_code, in lower case."""
    return _WORD.findall(_CAMEL_HUMP.sub(" ", name).lower()) or [""]


def is_unnamed(name: str) -> bool:
    """Whether this is what stands in for a blank name."""
    return _UNNAMED.fullmatch(name) is not None


def is_telling(name: str) -> bool:
    """Whether the name may set a column of whole numbers aside."""
    # The thousands of columns of a wide table share a few stems.
    stem = name.rstrip("0123456789")
    return _is_telling(name if len(name) - len(stem) < 2 else f"{stem}00")


@lru_cache(maxsize=256)
def _is_telling(name: str) -> bool:
    words = words_of(name)
    if words[0] == "id" or words[-1] in _TELLING_WORDS:
        return True
    return ends_as_identifier(name) or SAVED_INDEX.fullmatch(name) is not None


def ends_as_identifier(name: str) -> bool:
    """Whether the name ends like CUSTID, which is a hint that the values must confirm."""
    return _RUN_TOGETHER.fullmatch(name) is not None


def names_an_identifier(name: str, *, distinct: bool) -> bool:
    """Whether the name is that of an identifier, given whether its values are all distinct."""
    words = words_of(name)
    phrase = " ".join(words)
    if "of" in words or "per" in words:  # "lines of code"
        return False
    if words[0] == "id" or words[-1] in _ID_WORDS or phrase in _ID_NAMES:
        return True
    if words[-1] in _ID_WORDS_IF_DISTINCT and words[0] in _ID_NAMES:
        return True
    return distinct and (words[-1] in _ID_WORDS_IF_DISTINCT or phrase in _ID_NAMES_IF_DISTINCT)


def names_a_code(name: str) -> bool:
    """Whether the name is that of a place's or a product's code."""
    is_code = any(word in name.lower() for word in _CODE_WORDS)
    return is_code and words_of(name)[0] not in _ID_NAMES


def names_a_subject(name: str) -> bool:
    """Whether rows that share a value under this name may be repeats of one subject."""
    if names_a_code(name):
        return False
    return names_an_identifier(name, distinct=True) or ends_as_identifier(name)


def names_a_class(name: str, *, answers: bool = True) -> bool:
    """Whether the name is that of known groups or an outcome. `answers` adds vaguer names."""
    words = set(words_of(name)) - _QUALIFIERS
    return bool(words) and words <= _CLASS_WORDS.union(
        _OUTCOME_WORDS, _ANSWER_WORDS if answers else ()
    )


def names_an_amount(name: str) -> bool:
    """Whether the name is that of a sum of money, which is no code however evenly it is spread."""
    return words_of(name)[-1] in _AMOUNT_WORDS


def names_remarks(name: str) -> bool:
    """Whether the name is that of free text."""
    return words_of(name)[-1] in _REMARK_WORDS


def own_spellings(wanted: Sequence[str], names: Sequence[str]) -> list[str | None]:
    """The table's spelling of each name, whatever its letter case and spaces; None if absent."""
    exact = set(names)
    if exact.issuperset(wanted):
        return list(wanted)

    def loose(name: str) -> str:
        return tidy_name(name).casefold().removesuffix(".0")

    alike: dict[str, str | None] = {}
    for name in exact.difference(wanted):
        alike[loose(name)] = None if loose(name) in alike else name
    return [name if name in exact else alike.get(loose(name)) for name in wanted]


def match_names(wanted: Sequence[str], names: list[str]) -> list[str]:
    """The table's own spelling of each name. "a,b" is two names unless a column is called that."""
    if not wanted:
        return []
    parts = [
        part
        for text, own in zip(wanted, own_spellings(wanted, names), strict=True)
        for part in (map(tidy_name, text.split(",")) if own is None else [own])
    ]
    found = own_spellings(parts, names)
    if absent := [part for part, own in zip(parts, found, strict=True) if own is None]:
        near = get_close_matches(absent[0], names, n=1, cutoff=0.7)
        hint = f"Did you mean {near[0]!r}?" if near else f"It has: {list_names(names)}."
        raise InputError(f"The table has no column named {list_names(absent)}. {hint}")
    return list(dict.fromkeys(own for own in found if own is not None))
