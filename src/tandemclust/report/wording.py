"""Numbers and lists as they are written in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    """ "1 row", "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Sequence[object]) -> str:
    """ "a", "a and b", "a, b and c"."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last


def group_list(labels: Sequence[int], names: Sequence[str]) -> str:
    """ "group 0", "segments 0 and 2", or the names that a user gave."""
    noun = names[0].removesuffix(" 0").lower()
    if noun not in ("group", "segment"):
        return listed([names[label] for label in labels])
    return f"{noun if len(labels) == 1 else noun + 's'} {listed(labels)}"
