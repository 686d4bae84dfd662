import io
import zipfile

import numpy as np
import openpyxl
import pytest
import xlsxwriter
from openpyxl.styles import Font

from tandemclust import InputError, read_table

VALUES = np.random.default_rng(0).normal(9, 2, (12, 2)).round(2)


def sheet_of(named=True):
    sheet = openpyxl.Workbook().active
    for row in [["name", "a", "b"], *([f"P{n}", *pair] for n, pair in enumerate(VALUES.tolist()))]:
        sheet.append(row if named else row[1:])
    return sheet


def saved(sheet):
    sheet.parent.save(buffer := io.BytesIO())
    return buffer.getvalue()


def read(sheet, **options):
    return read_table(io.BytesIO(saved(sheet)), **options)


@pytest.mark.parametrize("row", [2, 6, 13])
def test_a_row_of_errors_is_a_record(row):
    sheet = sheet_of(named=False)
    sheet.cell(row, 1, "#N/A")
    sheet.cell(row, 2, "#DIV/0!")
    expected = VALUES.copy()
    expected[row - 2] = np.nan
    np.testing.assert_array_equal(read(sheet).measurements, expected)


def test_an_empty_row_is_a_record_unless_records_have_names():
    named, bare = sheet_of(), sheet_of(named=False)
    named.insert_rows(5)
    bare.insert_rows(5)
    np.testing.assert_array_equal(read(bare).measurements, np.insert(VALUES, 3, np.nan, axis=0))
    np.testing.assert_array_equal(read(named).measurements, VALUES)
    assert read(named).notes[0].startswith("Row 5 holds only empty cells")
    assert len(read(named, footer_rows=0).measurements) == 13


def test_a_merged_cell_is_in_every_row_that_it_spans():
    sheet = sheet_of()
    sheet.insert_rows(1)
    sheet["A1"], sheet["D2"], sheet["D3"], sheet["D9"] = "Our survey", "site", "north", "south"
    for cells in ("A1:D1", "D3:D8", "D9:D14", "B4:B6"):
        sheet.merge_cells(cells)
    table = read(sheet)
    assert table.carried["site"].tolist() == ["north"] * 6 + ["south"] * 6
    assert table.measurements["a"].tolist() == VALUES[[0, 1, 1, 1, *range(4, 12)], 0].tolist()


@pytest.mark.parametrize("cells", [["B7"], ["B14", "C14"], [f"D{row}" for row in range(2, 14)]])
def test_a_formula_with_no_stored_value_is_named(cells):
    sheet = sheet_of()
    for cell in cells:
        sheet[cell] = "=C2*2"
    with pytest.raises(InputError, match=f"Cell {cells[0]} holds a formula .* Open the file"):
        read(sheet)


def test_formulas_that_are_left_out_need_no_value():
    sheet = sheet_of()
    sheet["D1"], sheet["D2"] = "twice", "=B2*2"
    sheet.append(["Total", "=SUM(B2:B13)", "=SUM(C2:C13)"])
    np.testing.assert_array_equal(read(sheet, ignore="twice").measurements, VALUES)


def with_formulas(results):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "twice"])
        for row, (value, result) in enumerate(zip(VALUES[:, 0], results, strict=True), start=1):
            sheet.write(row, 0, value)
            sheet.write_formula(row, 1, f"=A{row + 1}*2", None, result)
    return io.BytesIO(buffer.getvalue())


def test_stored_results_are_read_but_placeholders_of_zero_are_not():
    twice = [0, *(2 * VALUES[1:, 0])]
    assert read_table(with_formulas(twice)).measurements["twice"].tolist() == twice
    with pytest.raises(InputError, match="Cell B2 holds a formula with no stored value"):
        read_table(with_formulas([0] * 12))


def test_a_formula_whose_result_is_an_empty_text_is_a_missing_cell():
    sheet = sheet_of()
    sheet["B7"] = '=""'
    with (
        zipfile.ZipFile(io.BytesIO(saved(sheet))) as source,
        zipfile.ZipFile(buffer := io.BytesIO(), "w") as copy,
    ):
        for name in source.namelist():
            content = source.read(name).replace(b'r="B7"', b'r="B7" t="str"')
            copy.writestr(name, content.replace(b'fullCalcOnLoad="1"', b""))
    column = read_table(io.BytesIO(buffer.getvalue())).measurements["a"]
    assert column.index[column.isna()].tolist() == [7]


def test_a_style_far_below_the_table_does_not_count_towards_its_size():
    sheet = sheet_of()
    sheet["Z1048576"].font = Font(bold=True)
    np.testing.assert_array_equal(read(sheet).measurements, VALUES)


def test_a_sheet_of_worded_answers_is_preferred_to_notes_with_a_number():
    notes = openpyxl.Workbook().active
    notes.append(["Exported in", 2024])
    answers = notes.parent.create_sheet("answers")
    for row in [["tea", "rain"], *[["yes", "no"], ["no", "no"], ["yes", "yes"]] * 5]:
        answers.append(row)
    assert read(notes).dataset.schema.names == ["tea", "rain"]
    for pair in VALUES.tolist():
        notes.append(pair)
    for _ in range(200):
        answers.append(["yes", "no"])
    with pytest.raises(InputError, match=r"Sheet, answers\. Give --sheet"):
        read(notes)
