"""What calamine does not tell of an .xlsx file: a sheet's size, and formulas with no value."""

import re
import zipfile
from pathlib import PurePosixPath
from typing import BinaryIO, NamedTuple
from xml.etree import ElementTree

from tandemclust._core.errors import InputError
from tandemclust.io.options import MAX_SHEET_BYTES, MAX_SHEET_CELLS, refuse_above

_SAVE_AS_CSV = "Save the table as CSV."
_DIMENSION = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^<>]*(?<!/)>\s*<(?!/)')
_FORMULA_TAG = re.compile(rb"<(?:\w+:)?f[ >/]")
_FORMULA_CELL = re.compile(
    rb' r="(?P<letters>[A-Z]+)(?P<row>\d+)"(?P<rest>[^<>]*)>\s*'
    rb"<(?:\w+:)?f(?:[^<>]*/>|(?: [^<>]*)?>[^<]*</[^<>]+>)\s*"
    rb"(?:<(?:\w+:)?v(?: [^<>]*)?(?<!/)>(?P<value>[^<]*))?"
)


class Formula(NamedTuple):
    """A cell such as "D2", in row 2 and, counting from 0, column 3."""

    address: str
    row: int
    column: int


class SheetFiles:
    """The XML of each sheet. A workbook of another kind has none, and passes every check."""

    def __init__(self, file: BinaryIO) -> None:
        self.paths: dict[str, str] = {}
        self.stores_merged_cells = True
        if not zipfile.is_zipfile(file):
            return
        self.archive = zipfile.ZipFile(file)
        size = sum(entry.file_size for entry in self.archive.infolist())
        refuse_above(MAX_SHEET_BYTES, size, "bytes when unpacked", _SAVE_AS_CSV)
        names = set(self.archive.namelist())
        self.stores_merged_cells = "content.xml" not in names  # calamine reads none from .ods.
        if {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= names:
            self.book = self.archive.read("xl/workbook.xml")
            self.paths = {name: path for name, path in self._paths().items() if path in names}

    def refuse_oversize(self, sheet: str) -> None:
        """calamine holds the filled cells as a full rectangle, so its size is checked first."""
        if sheet not in self.paths:
            return
        with self.archive.open(self.paths[sheet]) as xml:
            corner = _DIMENSION.search(start := xml.read(4096))
            if not corner or (_column(corner[1]) + 1) * int(corner[2]) <= MAX_SHEET_CELLS:
                return
            # The stated size counts cells that have only a style.
            letters, n_rows = set(), 0
            for cell in _FILLED_CELL.finditer(start + xml.read()):
                letters.add(cell[1])
                n_rows = int(cell[2])
        width = max(map(_column, letters), default=0) + 1
        refuse_above(MAX_SHEET_CELLS, width * n_rows, "cells", _SAVE_AS_CSV)

    def formulas_without_values(self, sheet: str) -> list[Formula]:
        """Programs that write formulas store no value or, asking for a recalculation, all 0."""
        xml = self.archive.read(self.paths[sheet]) if sheet in self.paths else b""
        cells = list(_FORMULA_CELL.finditer(xml)) if _FORMULA_TAG.search(xml) else []
        is_stale = bool(cells) and re.search(rb'fullCalcOnLoad="(1|true)"', self.book)
        if not (is_stale and all(cell["value"] in (None, b"", b"0") for cell in cells)):
            cells = [cell for cell in cells if not cell["value"] and b't="str"' not in cell["rest"]]
        return [
            Formula((c["letters"] + c["row"]).decode(), int(c["row"]), _column(c["letters"]))
            for c in cells
        ]

    def _paths(self) -> dict[str, str]:
        try:
            sheets = ElementTree.fromstring(self.book).findall(".//{*}sheet")
            links = ElementTree.fromstring(self.archive.read("xl/_rels/workbook.xml.rels"))
        except ElementTree.ParseError as error:
            raise zipfile.BadZipFile(error) from error
        targets = {link.get("Id"): PurePosixPath("/xl", link.get("Target", "")) for link in links}
        return {
            sheet.get("name", ""): str(targets[value]).lstrip("/")
            for sheet in sheets
            for key, value in sheet.items()
            if key.endswith("}id") and value in targets
        }


def unsaved_formula(formula: Formula) -> InputError:
    return InputError(
        f"Cell {formula.address} holds a formula with no stored value. "
        "Open the file in a spreadsheet program and save it, so that the formulas are calculated."
    )


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters))) - 1
