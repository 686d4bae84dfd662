"""How numbers and missing values are spelled in a cell."""

import re

NON_ANSWERS = frozenset(
    {"don't know", "dont know", "do not know", "not sure", "no opinion", "can't say", "refused"}
    | {"no answer", "not applicable", "prefer not to say", "prefer not to answer", "unknown"}
)
# Spellings of a missing cell, in lower case.
MISSING = NON_ANSWERS | frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "\\n", "none", "missing"}
    | {"-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "?", "n.d.", "k.a."}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
# Digits with their marks, in any country's style. Dates such as 31.01.2024 do not match.
DIGITS = (
    r"(?:\d+[.,]?\d*|[.,]\d+|\d{1,3}(?:[.,'\u2019\s]\d{3}|,\d\d(?=,))+(?:[.,]\d*)?)"
    r"(?:[eE][-+]?\d+)?"
)
UNIT = r"[%‰$€£¥₹]|°[CF]?|[mck]?[mgl]|m?s|(?<=\s)(?![A-Z][a-z]{2})[^\W\d_][\w/]{0,5}"
# Units that also end codes and names, as in 12A or 450nm. Only a whole column can tell.
SYMBOL = (
    r"(?:[kMG]?(?:Hz|Wh?|Pa|J|bps)|[kMGT]i?B|[kmµμ]?[VAN]|[dmµμ]?L|[nµμ][mgls]|[mµμn]M|m?mol|hPa|mW"
    r"|mAh|mmHg|m?bar|psi|dB|pp[mb]|[rb]pm|k?cal|sec|min|hr?|lbs?|oz|ft|mph|px|K|[ck]?m[²³23]"
    r"|[mckµμ]?[mg](?=/))(?:/[a-zA-Z]{1,3}[²³23]?)?"
)
CURRENCY = r"(?:US|[ACR])?\$|[€£¥₹]|(?:EUR|USD|GBP|CHF)(?=\s)"
_NUMBER_LIKE = re.compile(
    rf"(?:[<>]=?|[≤≥~])?\s?[-+\u2212(]?(?:(?:{CURRENCY})\s*[-\u2212]?)?(?:{DIGITS}|[Ii]nf(?:inity)?)"
    rf"[-)]?(?:\s?(?P<unit>{UNIT}))?\)?"
)
_WITH_SYMBOL = re.compile(rf"[-+\u2212]?(?P<digits>{DIGITS})(?P<symbol>{SYMBOL})")


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def is_number_like(cell: str) -> bool:
    """Whether the text is meant as a number, even one such as "<0.5" that has no value."""
    return _NUMBER_LIKE.fullmatch(cell) is not None


def shared_symbol(cells: list[str]) -> str:
    """The unit that directly follows the number in nearly every cell, as in 922Hz, if any."""
    matches = [match for match in map(_WITH_SYMBOL.fullmatch, cells) if match]
    symbols = [match["symbol"] for match in matches]
    symbol = max(set(symbols), key=symbols.count, default="")
    # Seats and flats are whole numbers with a letter, too.
    is_code = symbol in "AJKLN" and all(match["digits"].isdigit() for match in matches)
    return "" if is_code or 5 * symbols.count(symbol) < 4 * len(cells) else symbol


def mostly_numbers(cells: list[str]) -> bool:
    """Whether at least half of the cells are numbers, bare or with the commonest unit."""
    units = [match["unit"] for match in map(_NUMBER_LIKE.fullmatch, cells) if match]
    commonest = max(map(units.count, set(units) - {None}), default=0)
    if units and 2 * (units.count(None) + commonest) >= len(cells):
        return True
    return bool(shared_symbol(cells))
