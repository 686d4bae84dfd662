"""What each column of a table is, and how its cells are coded as numbers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np

from tandemclust._core.notes import Note
from tandemclust._core.typing import Array, Rows, TableLike

Kind = Literal["measurement", "count", "ordered", "binary", "category"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Column:
    """One column that a model uses.

    A cell of a column with `levels` holds its level's position; any other holds its own number.
    `missing_codes` are numbers that stand for a missing cell. A reading such as "<0.01" is held
    as the nearest float beyond its limit, and the limits are listed in `below` and `above`.
    A `nuisance` column is adjusted for, and not searched.
    """

    name: str
    kind: Kind = "measurement"
    levels: tuple[str, ...] = ()
    missing_codes: tuple[float, ...] = ()
    below: tuple[float, ...] = ()
    above: tuple[float, ...] = ()
    nuisance: bool = False

    def censored(self, cells: Array) -> tuple[Array, Array]:
        """Which cells are below a limit, and which are above one."""
        return (
            np.isin(cells, np.nextafter(self.below, -np.inf)),
            np.isin(cells, np.nextafter(self.above, np.inf)),
        )

    def show(self, value: float) -> str:
        """A coded cell as a reader would write it: "monthly", "<0.01" or "12.3"."""
        if np.isnan(value):
            return ""
        if self.levels:
            return self.levels[min(max(round(value), 0), len(self.levels) - 1)]
        for sign, limits, side in (("<", self.below, -np.inf), (">", self.above, np.inf)):
            if (limit := np.nextafter(value, -side)) in limits:
                return f"{sign}{limit:.15g}"
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value + 0.0:.4g}"

    def to_dict(self) -> dict[str, Any]:
        """The name and the kind, and whatever else is set."""
        parts = ((key, value) for key, value in vars(self).items() if value or key == "name")
        return {key: list(value) if isinstance(value, tuple) else value for key, value in parts}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        if saved["kind"] not in KINDS:
            raise ValueError(f"{saved['kind']!r} is not a kind of column")
        return cls(
            str(saved["name"]),
            saved["kind"],
            tuple(map(str, saved.get("levels", ()))),
            tuple(map(float, saved.get("missing_codes", ()))),
            tuple(map(float, saved.get("below", ()))),
            tuple(map(float, saved.get("above", ()))),
            bool(saved.get("nuisance", False)),
        )


@dataclass(frozen=True)
class Schema:
    """The columns that a model uses, and the reason why each other one was set aside.

    The columns of an array are not `named`: they are called x0, x1, ... and matched by position.
    `missing_codes` lie far below every value of the fit, and are missing in any column of new rows.
    """

    columns: tuple[Column, ...]
    set_aside: dict[str, str] = field(default_factory=dict)
    named: bool = True
    missing_codes: tuple[float, ...] = ()

    @classmethod
    def of_measurements(cls, names: Iterable[str], named: bool = True) -> Self:
        """A schema in which every column is a measurement."""
        return cls(tuple(map(Column, names)), {}, named)

    @cached_property
    def names(self) -> list[str]:
        """The names of `columns`."""
        return [column.name for column in self.columns]

    @property
    def n_given(self) -> int:
        """How many columns new rows need. An array must also have those that were set aside."""
        return len(self.columns) + (0 if self.named else len(self.set_aside))

    @cached_property
    def measured(self) -> list[str]:
        """The names of the columns whose cells hold their own numbers."""
        return [column.name for column in self.columns if not column.levels]

    @cached_property
    def worded(self) -> list[str]:
        """The names of the columns whose cells hold the positions of levels."""
        return [column.name for column in self.columns if column.levels]

    @cached_property
    def coded(self) -> list[int]:
        """The positions of the columns that have missing codes of their own."""
        return [at for at, column in enumerate(self.columns) if column.missing_codes]

    def rows(self, X: TableLike) -> Rows:
        """New rows, matched by name and coded as in the fit. An unseen level is NaN."""
        from tandemclust.schema.new_rows import coded_rows

        return coded_rows(self, X)

    def notes_on(self, X: TableLike) -> list[Note]:
        """What `rows` counts as missing in X: unseen levels and empty columns."""
        from tandemclust.schema.new_rows import notes_on_rows

        return notes_on_rows(self, X)

    def to_dict(self) -> dict[str, Any]:
        """Plain data for a model file."""
        return {
            "columns": [column.to_dict() for column in self.columns],
            "set_aside": dict(self.set_aside),
            "named": self.named,
            "missing_codes": list(self.missing_codes),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        columns = tuple(map(Column.from_dict, saved["columns"]))
        codes = tuple(map(float, saved.get("missing_codes", ())))
        return cls(columns, dict(saved["set_aside"]), bool(saved["named"]), codes)


def numbered_names(count: int) -> list[str]:
    """The names of an array's columns."""
    return [f"x{at}" for at in range(count)]
