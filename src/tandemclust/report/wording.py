"""Numbers and lists as they are written in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """ "1 row", "1,200 rows"."""
    return f"{count:,} {noun}" + "s" * (count != 1)


def listed(items: Sequence[object]) -> str:
    """ "a", "a and b", "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def group_list(labels: Sequence[int]) -> str:
    """ "group 0", "groups 0 and 2"."""
    return f"group{'s' * (len(labels) != 1)} {listed(labels)}"


def percent(share: float) -> str:
    """A whole percentage that says 0% only for none and 100% only for all."""
    if 0 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"
