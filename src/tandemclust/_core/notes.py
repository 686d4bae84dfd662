"""Remarks for the user, which programs can tell apart without reading them."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Self


class Note(str):
    """A sentence, with a `code` such as "cells-filled" that stays the same if it is reworded."""

    code: str

    def __new__(cls, code: str, text: str) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.code, str(self))


def list_names(names: Sequence[str], most: int = 12) -> str:
    """The first names, parted by commas, and how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def name_columns(names: Sequence[str], mask: Iterable[bool], most: int = 8) -> str:
    """The names of the masked columns as a short list for a message."""
    return list_names(list(map(str, compress(names, mask))), most)
