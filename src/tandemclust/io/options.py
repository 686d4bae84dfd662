"""The choices that settle how a file is read, and the limits on its size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tandemclust._core.errors import InputError
from tandemclust.schema.columns import Schema

MAX_COLUMNS = 100_000
MAX_CELLS = 250_000_000
MAX_TEXT_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 25_000_000
MAX_SHEET_BYTES = 1_000_000_000
USE_A_FOLDER = "Put it in a folder and give the folder, which is read piece by piece."


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`, which describes them, and two that come from an earlier file.

    `usual_decimal` is the mark for a file that does not show its own, and `usual_ids` are
    identifiers if they are present.
    """

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    ids: Sequence[str] = ()
    truth: str | None = None
    transpose: bool = False
    sheet: str | None = None
    header_row: int | None = None
    footer_rows: int | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    missing: Sequence[str] = ()
    short_rows: bool | None = None
    usual_decimal: str | None = None
    usual_ids: Sequence[str] = ()
    use_categories: bool | str = "auto"
    column_types: Mapping[str, str | Sequence[str]] | None = None
    weights: str | None = None
    adjust: str | Sequence[str] | None = None
    schema: Schema | None = None
    where: Sequence[str] = ()
    heavy_above: float | None = None
    heavy_share: float | None = None

    def __post_init__(self) -> None:
        for field in ("columns", "ignore", "ids", "missing", "where"):
            value = getattr(self, field)
            object.__setattr__(self, field, (value,) if isinstance(value, str) else tuple(value))
        if {self.decimal, self.usual_decimal} - {None, ".", ","}:
            raise InputError('The decimal mark must be "." or ",".')
        mark = self.separator
        if mark is not None and (len(mark) != 1 or mark in '"\r\n' or not mark.isascii()):
            raise InputError(f"The separator must be one ASCII character, not {mark!r}.")
        if min(self.header_row or 0, self.footer_rows or 0) < 0:
            raise InputError("header_row and footer_rows cannot be negative.")
        if self.transpose and self.truth:
            raise InputError("--truth names a column, so it cannot be used with --transpose.")


def how_to_install(extra: str) -> str:
    return f'In the folder of the tandemclust source code, run: pip install ".[{extra}]"'


def refuse_above(limit: int, amount: int, unit: str, advice: str = "") -> None:
    if amount > limit:
        message = f"The table has {amount:,} {unit}; the limit is {limit:,}. {advice}"
        raise InputError(message.strip())
