import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from tandemclust import InputError, read_table

N = 30
RNG = np.random.default_rng(0)
VALUES = pd.DataFrame(
    {
        "length": RNG.normal(20, 3, N).round(2),
        "weight": RNG.uniform(1000, 4000, N).round(1),
        "count": RNG.integers(0, 90, N),
        "change": RNG.normal(0, 1, N).round(3),
    }
)
IDS = [f"{row:03}" for row in range(7, 7 + N)]
SITES = ["Köln", "NA", "Oslo, N"] * (N // 3)
FULL = pd.concat([pd.DataFrame({"id": IDS, "site": SITES}), VALUES], axis=1)
CLEAN = FULL.to_csv(index=False, lineterminator="\n")
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
EUROPEAN = FULL.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")


def read(text, **options):
    return read_table(io.BytesIO(text.encode() if isinstance(text, str) else text), **options)


def styled(column, style, **options):
    return FULL.assign(**{column: FULL[column].map(style)}).to_csv(index=False, **options)


def summary_line(label, values):
    return f"{label},," + ",".join(f"{value:.2f}" for value in values) + "\n"


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


SHEET = [list(FULL), *FULL.to_numpy().tolist()]
SWAP_MARKS = str.maketrans(".,", ",.")
SAME_AS_CLEAN = {
    "clean": CLEAN,
    "tabs": FULL.to_csv(index=False, sep="\t"),
    "bars": FULL.to_csv(index=False, sep="|"),
    "spaces": FULL.to_csv(index=False, sep=" "),
    "quotes": FULL.to_csv(index=False, quoting=1),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decimal commas": EUROPEAN,
    "quoted decimal commas": FULL.to_csv(index=False, decimal=","),
    "thousands commas": styled("weight", "{:,}".format),
    "thousands points": styled(
        "weight", lambda x: f"{x:,}".translate(SWAP_MARKS), sep=";", decimal=","
    ),
    "thousands spaces": styled("weight", lambda x: f"{x:,}".replace(",", "\u202f")),
    "currency": styled("weight", "${:,}".format),
    "currency code": styled("weight", "EUR {:,}".format),
    "unit in each cell": styled("length", "{} mm".format),
    "unit with no space": styled("length", "{}Hz".format),
    "unit of one letter": styled("change", "{}A".format),
    "unit with a stroke": styled("count", "{}µg/m³".format),
    "percent": styled("change", "{:.1%}".format),
    "brackets": styled("change", lambda x: f"({-x})" if x < 0 else x),
    "typographic minus": styled("change", lambda x: str(x).replace("-", "\u2212")),
    "title": "Survey of 2024, by site\n\n" + CLEAN,
    "padded title": "Survey;;;;;\n;;;;;\n" + EUROPEAN,
    "export details": "Exported,2024-01-01\nRows,30\n# by the logger\n" + CLEAN,
    "separator line": "sep=;\n" + EUROPEAN,
    "group names": "Details,,Values,,,\n" + CLEAN,
    "units": HEADER + ",,mm,g,-,%\n" + BODY,
    "empty rows": HEADER + "\n" + "".join(LINES[:9]) + "  \n" + "".join(LINES[9:]) + ",,,,,\n\n",
    "empty columns": "".join(f",{line[:-1]},\n" for line in [HEADER, *LINES]),
    "header again": HEADER + "".join(LINES[:5]) + HEADER + "".join(LINES[5:]),
    "comment in a workbook": workbook(data=[*SHEET[:9], ["# second batch"], *SHEET[9:]]),
    "totals": CLEAN + summary_line("Total", VALUES.sum()),
    "totals first": HEADER + summary_line("Total", VALUES.sum()) + BODY,
    "unlabelled totals": CLEAN + summary_line("", VALUES.sum()),
    "subtotals": HEADER
    + "".join(LINES[:9])
    + summary_line("Total A", VALUES[:9].sum())
    + "".join(LINES[9:])
    + summary_line("Total B", VALUES[9:].sum())
    + summary_line("Grand total", VALUES.sum()),
    "summaries and a note": CLEAN
    + summary_line("Mean", VALUES.mean())
    + summary_line("SD", VALUES.std())
    + "\nSource: our survey\n",
    "a note with a number": CLEAN + summary_line("Total", VALUES.sum()) + "Exported,,2024\n",
    "workbook": workbook(data=SHEET),
    "later sheet": workbook(notes=[["Made in", 2024]], data=[["Title"], [], *SHEET]),
    "numbers as text": workbook(data=[list(map(str, row)) for row in SHEET]),
    "parquet": FULL.to_parquet(),
}


@pytest.mark.parametrize("name", SAME_AS_CLEAN)
def test_a_file_as_people_save_it_reads_like_the_clean_one(name):
    table = read(SAME_AS_CLEAN[name])
    assert list(table.measurements) == list(VALUES)
    np.testing.assert_allclose(table.measurements, VALUES, rtol=1e-12)
    assert table.carried.to_dict("list") == {"id": IDS, "site": SITES}
    assert table.set_aside == {"id": "identifier", "site": "text"}


@pytest.mark.parametrize("text", [BODY, "A title\n\n" + BODY, VALUES.to_csv(index=0, header=0)])
def test_without_a_header_the_first_row_is_data(text):
    np.testing.assert_allclose(read(text).measurements, VALUES)


@pytest.mark.parametrize(
    "names", [(2019, 2020, 2021, 2022), (0, 1, 2, 3), (3012, 1044, 87, 5120), ("a", "b", 400, 410)]
)
def test_numbers_can_be_names(names):
    frame = pd.DataFrame(RNG.normal(5, 1, (N, 4)).round(2), columns=names, index=IDS)
    table = read(frame.rename_axis("code").to_csv())
    assert list(table.measurements) == list(map(str, names))
    np.testing.assert_allclose(table.measurements, frame)


def test_row_names_written_by_r_have_no_name():
    table = read(",".join(VALUES) + "\n" + VALUES.set_axis(IDS).to_csv(header=False))
    np.testing.assert_allclose(table.measurements[list(VALUES)], VALUES)
    assert table.row_names.tolist() == IDS


@pytest.mark.parametrize("gap", ["", "NA", "n/a", "NaN", "null", "-", "?", "#DIV/0!", "-999"])
@pytest.mark.parametrize("column", ["length", "count"])
def test_spellings_of_a_gap(gap, column):
    frame = VALUES.astype(object)
    frame.loc[[0, N - 1], column] = gap
    gaps = read(frame.to_csv(index=False)).measurements.isna()
    assert gaps.sum().sum() == 2
    assert gaps.index[gaps[column]].tolist() == [2, N + 1]


def test_gaps_can_be_named_and_a_real_minus_999_is_kept():
    table = read("a,b\n1.5,-999\n2.5,-640\nlost,12\n99,3\n", missing=["lost", "99"])
    np.testing.assert_equal(
        table.measurements.to_numpy().T, [[1.5, 2.5, np.nan, np.nan], [-999, -640, 12, 3]]
    )


@pytest.mark.parametrize(
    "last",
    [
        "099,Max,21.5,2000.5,12,0.5",
        "099,Average,21.5,2000.5,12,0.5",
        "099,Total Foods,21.5,2000.5,12,0.5",
        "099,Köln,2150,200000.5,1200,50",
        "099,Köln,,,,",
        "099,,,,,",
    ],
)
def test_a_real_last_row_is_kept(last):
    assert read(CLEAN + last).carried["id"].tolist() == [*IDS, "099"]


@pytest.mark.parametrize(
    ("text", "message", "option", "first_column"),
    [
        (
            "a;b\n1.250;4\n980;7\n2.500;5\n",
            "Row 2, column a: '1.250'.*--decimal",
            {"decimal": ","},
            [1250, 980, 2500],
        ),
        ("a\n1,5\n2,25\n3\n", r"Row 2 \(1,5\).*--separator", {"separator": ";"}, [1.5, 2.25, 3]),
        (
            "n,a\nx,1.5\ny,2\nz,4\nTotal,99\n",
            "Row 5 is called 'Total'.*--footer-rows 1",
            {"footer_rows": 1},
            [1.5, 2, 4],
        ),
        (
            "7,3\n" + "1.5,2.5\n" * 9,
            r"Row 1 \(7, 3\).*--header-row",
            {"header_row": 0},
            [7] + [1.5] * 9,
        ),
        (
            workbook(a=[["x"], [1.5], [3]], b=[["x"], [2.5], [4]]),
            "a, b. Give --sheet",
            {"sheet": "b"},
            [2.5, 4],
        ),
    ],
    ids=["thousands", "one column", "total", "header", "sheets"],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(text, message, option, first_column):
    with pytest.raises(InputError, match=message):
        read(text)
    assert read(text, **option).measurements.iloc[:, 0].tolist() == first_column


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("9,x,about 3,1.5,2,3", "Row 32, column length: 'about 3' is not a number"),
        ("9,x,<LOD,1.5,2,3", "Row 32, column length: '<LOD'"),
        ("9,x,3,-inf,2,3", "Row 32, column weight: '-inf' is infinite"),
        ("9,x,3 cm,1.5,2,3", "Row 32, column length: '3 cm' is not in the unit"),
        ('9,x,"3,5",1.5,2,3', "Row 32, column length: '3,5' does not fit the decimal mark"),
        ("9,x,3,5,1.5,2,3", "Row 32 has 7 fields, but the table has 6"),
        ('9,"x,3,1.5,2,3', "quote that opens in row 32"),
    ],
)
def test_a_bad_cell_is_named(line, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN + line + "\n" + BODY.replace('"', "").replace("Oslo, N", "Oslo"))


LONG = "a;b\n" + "12;7\n15;9\n11;8\n" * 100_000


@pytest.mark.parametrize(("cell", "value"), [("1,6", 1.6), ("1.6", 1.6), ("n/a", np.nan)])
def test_a_new_style_far_down_a_long_file_is_read(cell, value):
    column = read(f"{LONG}3;{cell}\n3;4\n").measurements["b"]
    np.testing.assert_equal(column.iloc[-3:].to_numpy(), [8, value, 4])


@pytest.mark.parametrize(
    ("line", "message"),
    [("3;1O", "Row 300002, column b"), ("3;1.600", "--decimal"), ("3;4;5", "Row 300002 has 3")],
)
def test_a_bad_cell_far_down_a_long_file_is_named(line, message):
    with pytest.raises(InputError, match=message):
        read(f"{LONG}{line}\n3;4\n")


@pytest.mark.parametrize("start", ["", "Title\n"])
@pytest.mark.parametrize("name", ["x", '"two\nlines"'])
def test_a_row_with_too_few_fields_is_named(start, name):
    text = f"{start}name,a,b\n{name},1.5,\n" + "y,1.5,2.5\n" * 9 + "z,7.5\ny,1.5,2.5\n"
    with pytest.raises(InputError, match=f"Row {12 + bool(start)} has too few.*--short-rows"):
        read(text)
    np.testing.assert_equal(read(text, short_rows=True).measurements.iloc[-2].values, [7.5, np.nan])


def test_a_short_row_whose_class_would_pass_for_a_measurement_is_named():
    with pytest.raises(InputError, match="Row 11 has too few"):
        read("a,b,class\n" + "1.5,2.5,1\n" * 9 + "7.5,2\n1.5,2.5,1\n")


def test_short_rows_that_shift_no_number_are_read():
    text = "name,a,b,comment\nx,1.5,2.5,wet\nnone measured\n" + "y,3.5,4.5\n" * 9
    assert read(text).measurements["b"].count() == 10


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz"])
def test_a_compressed_file_reads_like_the_plain_one(suffix, tmp_path):
    path = tmp_path / f"t.csv.{suffix}"
    FULL.to_csv(path, index=False)
    assert read_table(path).measurements.equals(read(CLEAN).measurements)
    for damaged in (path.read_bytes()[:-20], CLEAN.encode()):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="cannot be unpacked"):
            read_table(path)


def test_the_limit_on_size_applies_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr("tandemclust.io.reading.MAX_TEXT_BYTES", 5000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"1,2\n" * 2000))
    with pytest.raises(InputError, match="the limit is 5,000"):
        read_table(tmp_path / "t.gz")


def test_accents_after_a_long_plain_start_are_read():
    assert read("a,b\n" + "x,1.5\n" * 50_000 + "é,2\n").carried["a"].iloc[-1] == "é"


def test_a_wide_file_with_every_cell_quoted_is_read():
    wide = pd.DataFrame(RNG.normal(size=(12, 1200)).round(3)).add_prefix("x")
    np.testing.assert_allclose(read(wide.to_csv(index=False, quoting=1)).measurements, wide)


def test_a_column_that_starts_empty_is_not_lost():
    table = read("a,b\n" + "1.5,\n2.5,\n" * 1000 + "1.5,4.5\n")
    assert table.measurements["b"].iloc[-1] == 4.5


def test_identifiers_and_dates_stay_as_typed():
    rows = [
        ["id", "day", "x"],
        [12345678901234, datetime.datetime(2024, 1, 31), 1.5],
        ["007", None, 2],
    ]
    assert read(workbook(data=rows)).carried.iloc[0].tolist() == ["12345678901234", "2024-01-31"]
    text = "version,id,x\n1.10,12345678901234567891,1.5\n2.0,+4,2.5\n"
    assert read(text, ids="version").carried.to_dict("list") == {
        "version": ["1.10", "2.0"],
        "id": ["12345678901234567891", "+4"],
    }


@pytest.mark.parametrize("frame", [FULL, FULL.set_index("id"), pl.from_pandas(FULL)])
def test_a_frame_reads_like_its_file(frame):
    table = read_table(frame)
    np.testing.assert_array_equal(table.measurements, VALUES)
    assert table.row_names.tolist() == IDS


def test_the_users_choice_of_columns_wins():
    table = read(CLEAN, columns=["ID,weight"], truth="count")
    assert list(table.measurements) == ["id", "weight"]
    assert table.truth.tolist() == list(map(str, VALUES["count"]))
    assert list(read(CLEAN, ignore="length", ids="count").measurements) == ["weight", "change"]
    with pytest.raises(InputError, match="Did you mean 'length'"):
        read(CLEAN, ignore="lenght")
    with pytest.raises(InputError, match="both used and set aside"):
        read(CLEAN, columns="count", truth="count")


def test_transposing_names_the_columns_by_the_identifier():
    table = read(CLEAN, transpose=True)
    assert list(table.measurements) == IDS
    assert table.row_names.tolist() == list(VALUES)
    np.testing.assert_allclose(table.measurements, VALUES.T)


def test_repeated_and_blank_names_are_told_apart():
    assert list(read("x,x,\n1.5,2,3\n2.5,1,7\n").measurements) == ["x", "x (2)", "column 3"]


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = 1
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def other_archive():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("a.txt", "a")
    return buffer.getvalue()


def overwritten(content, start):
    return content[:start] + b"\xff" * 50 + content[start + 50 :]


def damaged_sheet():
    content = workbook(data=SHEET)
    return overwritten(content, content.index(b"xl/worksheets/sheet1.xml") + 24)


UNUSABLE = {
    "workbook: Error -3": damaged_sheet(),
    "as Parquet: Couldn't": overwritten(FULL.to_parquet(), 4),
    "is empty": b"",
    "no rows of data": HEADER,
    "No column holds measurements": "a,b\nx,y\nz,w\n",
    "not a table of text": bytes(range(256)) * 20,
    "cannot be opened as a workbook": other_archive(),
    "cannot be read as Parquet": FULL.to_parquet()[:200],
    "100,001 columns; the limit is 100,000": ("1.5," * 100_000 + "1\n") * 3,
    "cells; the limit is 25,000,000": far_corner(),
    "--encoding": ("a,b\n" + "x,1.5\n" * 50_000 + "é,2\n").encode("cp1252"),
}


@pytest.mark.parametrize("message", UNUSABLE)
def test_unusable_files_are_refused(message):
    with pytest.raises(InputError, match=message):
        read(UNUSABLE[message])


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(InputError, match=r"the limit is 2,000,000,000\. Put it in a folder"):
        read_table(tmp_path / "huge.csv")


def test_an_option_for_another_format_is_refused():
    with pytest.raises(InputError, match="--sheet does not apply to text"):
        read(CLEAN, sheet="a")


@pytest.mark.parametrize("text", ["a\tn\n1.250\t4\n2.500\t7\n", "a;n\n1,250;4\n2,500;7\n"])
def test_three_decimals_in_every_cell_with_the_customary_mark(text):
    assert read(text).measurements["a"].tolist() == [1.25, 2.5]


def test_digits_far_down_a_text_column_keep_their_spelling():
    table = read("name,x\n" + "abc,1.5\n" * 300 + "0.50,2.5\n" * 600_000, ignore="name")
    assert table.carried["name"].iloc[-1] == "0.50"


@pytest.mark.parametrize("start", ["a,b\n1.5,3\nabc,def\n", "a,b\nabc,4\n", "a,b\n1.5,3\nabc,\n"])
def test_words_among_the_first_rows_are_not_taken_for_the_header(start):
    with pytest.raises(InputError, match="column a: 'abc' is not a number"):
        read(start + "1.5,2\n2.5,7\n" * 6)


def test_details_as_wide_as_the_table_are_skipped():
    table = read("Device,X1\nRuns,3\nGain,2.5\n\na,b\n" + "1.5,2\n2.5,7\n" * 6)
    assert table.measurements.to_dict("list") == {"a": [1.5, 2.5] * 6, "b": [2, 7] * 6}


@pytest.mark.parametrize(
    ("line", "message"), [("1,2,3", "Row 404 has 3 fields"), ('"1,2', "opens in row 404 ")]
)
def test_a_file_on_disk_gets_the_right_row_in_its_message(line, message, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "Title\nMore\na,b\n" + "1.5,2\n" * 400 + f"{line}\n1,2\n"
    )
    with pytest.raises(InputError, match=message):
        read_table(path)


@pytest.mark.parametrize("index", [RNG.choice(5000, N, replace=False), np.arange(N) % 12])
@pytest.mark.parametrize("method", ["to_csv", "to_excel", "to_parquet"])
def test_the_index_of_a_filtered_or_joined_frame_is_not_a_measurement(index, method):
    getattr(VALUES.set_axis(index), method)(buffer := io.BytesIO())
    table = read(buffer.getvalue())
    assert list(table.measurements) == list(VALUES)
    assert table.row_names.tolist() == list(map(str, index))


def test_an_unnamed_first_column_is_used_if_it_is_chosen_or_has_fractions():
    assert "column 1" in read(VALUES.to_csv(), columns="column 1,length").measurements
    assert (
        "column 1" in read(VALUES.rename(columns={"length": ""}).to_csv(index=False)).measurements
    )


def test_names_written_by_numpy_stay_above_their_columns():
    np.savetxt(buffer := io.BytesIO(), VALUES, header=" ".join(VALUES))
    table = read(buffer.getvalue())
    np.testing.assert_allclose(table.measurements[list(VALUES)], VALUES)
    assert table.set_aside == {}


@pytest.mark.parametrize("zero", [" $ -   ", "- $"])
def test_the_dash_of_an_accounting_format_is_zero(zero):
    table = read(f"a,b\n $ 1.50 ,2\n{zero},7\n $ 12.25 ,3\n")
    assert table.measurements["a"].tolist() == [1.5, 0, 12.25]


def test_two_codes_for_a_gap_in_one_column():
    table = read("a,b\n1.5,2\n-999,7\n-9999,3\n2.5,5\n")
    np.testing.assert_equal(table.measurements["a"].to_numpy(), [1.5, np.nan, np.nan, 2.5])


def test_a_code_with_a_thousands_mark_blanks_out_no_other_number():
    table = read("a,b\n1.5,2\n1,7\n1000,3\n2.5,5\n", missing="1,000")
    np.testing.assert_equal(table.measurements["a"].to_numpy(), [1.5, 1, np.nan, 2.5])


@pytest.mark.parametrize("row", [0, 38])
def test_a_wide_file_keeps_its_texts_and_finds_its_gaps(row):
    wide = pd.DataFrame(RNG.poisson(5e4, size=(40, 1100)) / 4).add_prefix("x")
    wide.iloc[row, 5] = np.nan
    texts = {"id": [f"{n:03}" for n in range(40)], "site": ["NA", "Oslo", "Rome", ""] * 10}
    table = read(pd.DataFrame(texts).join(wide).to_csv(index=False, na_rep="NA"))
    np.testing.assert_array_equal(table.measurements, wide)
    assert table.carried.fillna("").to_dict("list") == texts


def test_a_quoted_separator_does_not_hide_a_short_row():
    with pytest.raises(InputError, match="Row 12 has too few"):
        read('name,a,b\n"x,y",1.5,2\n' + "y,1.5,2.5\n" * 9 + "z,7.5\ny,1.5,2.5\n")


@pytest.mark.parametrize(
    "text",
    [FULL.to_html(), FULL.to_json(), FULL.to_json(orient="records", lines=True)],
    ids=["html", "json", "json lines"],
)
def test_markup_is_named(text):
    with pytest.raises(InputError, match="This is JSON, HTML or XML"):
        read(text)


def test_wrong_arguments_are_named():
    for source in (io.StringIO(CLEAN), VALUES.to_numpy()):
        with pytest.raises(InputError, match="a stream opened in binary mode"):
            read_table(source)
    with pytest.raises(InputError, match="one ASCII character"):
        read(CLEAN, separator="§")
    with pytest.raises(InputError, match="cannot be negative"):
        read(CLEAN, footer_rows=-1)


def test_whole_numbers_with_gaps_keep_their_digits_in_parquet():
    columns = {"id": [2**60 + 1, None, 2**60 + 3], "n": [4, None, 9], "k": [7, 1, 4]}
    table = read(pd.DataFrame(columns, dtype="Int64").to_parquet())
    assert table.carried["id"].dropna().tolist() == [str(2**60 + 1), str(2**60 + 3)]
    np.testing.assert_equal(table.measurements.to_numpy().T, [[4, np.nan, 9], [7, 1, 4]])


def test_numbers_with_units_can_be_names_or_fill_a_table():
    names = ["450nm", "24h", "10Hz", "5V"]
    assert list(read(VALUES.to_csv(index=False, header=names)).measurements) == names
    bare = VALUES.map("{}kPa".format).to_csv(index=False, header=False)
    np.testing.assert_allclose(read(bare).measurements, VALUES)


def test_a_stray_unit_with_no_space_is_named():
    with pytest.raises(InputError, match=r"Row 32, column length: '1\.2kHz' is not in the unit"):
        read(styled("length", "{}Hz".format) + "9,x,1.2kHz,1.5,2,3\n")
