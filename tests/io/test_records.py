"""Every record has one row, and every other row is named."""

import io
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tandemclust import InputError, read_table

N = 60
VALUES = pd.DataFrame(
    np.random.default_rng(0).normal([20, 50, 9], [4, 5, 2], (N, 3)).round(2), columns=list("abc")
)
NAMES = [f"P{row:03}" for row in range(N)]
WORDS = [first + last for first in "BDFGHK" for last in ("al", "em", "in", "or", "us")]
WORDS += [f"New {word}" for word in WORDS]


def read(text, **options):
    return read_table(io.BytesIO(text.encode()), **options)


def csv(names=NAMES, values=VALUES, **options):
    return values.set_axis(names).rename_axis("name").to_csv(lineterminator="\n", **options)


def line(label, values, digits=2):
    return ",".join([label, *(f"{value:.{digits}f}" for value in values)]) + "\n"


def left_out(table):
    return [note for note in table.notes if note.code == "rows-left-out"]


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("position", [0, 2, 4])
@pytest.mark.parametrize(("first", "second"), [(10, 11), (10, 50), (700, 900)])
def test_ditto_marks_that_swallow_records_are_named(separator, position, first, second):
    rows = [[f"P{row}", "1.5", f"{row % 7}.5", "3"] for row in range(1000)]
    for row, fields in enumerate(rows):
        fields.insert(position, '"' if row in (first, second) else "ok")
    text = "".join(separator.join(fields) + "\n" for fields in [list("vwxyz"), *rows])
    with pytest.raises(InputError, match=f"row {first + 2} .* next {second - first} rows"):
        read(text)


def test_an_unclosed_quote_that_a_later_inch_mark_closes_is_named():
    lines = csv(values=VALUES.assign(pipe="lead")).splitlines(keepends=True)
    lines[5], lines[9] = lines[5].replace("lead", '"lead'), lines[9].replace("lead", '6"')
    with pytest.raises(InputError, match="quote in row 6 opens a cell that swallows"):
        read("".join(lines))


@pytest.mark.parametrize(
    "remark", ["12 High St,\nLeeds, 4", 'a 5" nail, bent,\nrusty, old, long, thin, used', "\n\nx"]
)
def test_a_cell_of_several_lines_is_one_cell(remark):
    table = read(csv(values=VALUES.assign(remark=[remark, "-"] * (N // 2))))
    np.testing.assert_array_equal(table.measurements, VALUES)
    assert table.carried["remark"].iloc[0] == remark


def test_empty_records_are_rows_but_blank_lines_and_closing_separators_are_not():
    text = "a,b\n,\n1.5,2\nNA,NA\n,\n\n3.5,4\n2.5,7\n,\n,\n"
    table = read(text)
    assert table.measurements.index.tolist() == [2, 3, 4, 5, 7, 8]
    assert left_out(table) == [
        "Row 6 holds blank space, not data.",
        "Rows 9, 10 hold only empty cells, not data. --footer-rows 0 keeps such rows.",
    ]
    assert read(text, footer_rows=0).measurements.index.tolist() == [2, 3, 4, 5, 7, 8, 9, 10]


def test_a_blank_line_in_a_table_of_one_column_is_a_missing_value():
    np.testing.assert_equal(read("a\n1.5\n\n2.5\n").measurements["a"].values, [1.5, np.nan, 2.5])


@pytest.mark.parametrize("first", ["Nobody,-,-,-", "Nobody,NA,NA,NA", ",,,"])
def test_a_first_record_of_missing_cells_is_not_a_row_of_units(first):
    assert len(read(csv(WORDS).replace("\n", f"\n{first}\n", 1)).measurements) == N + 1


@pytest.mark.parametrize(
    ("names", "last"),
    [
        (NAMES, "P059b"),
        (NAMES, "control"),
        (NAMES, ",,,\n2024/17"),
        (WORDS, "Upper St. Mary"),
        (WORDS, "O'Neil-Smith"),
    ],
)
def test_a_last_record_with_no_values_is_kept(names, last):
    table = read(f"{csv(names)}{last},,,\n")
    assert table.row_names.iloc[-1] == last.split("\n")[-1]
    assert not left_out(table)


@pytest.mark.parametrize("names", [NAMES, WORDS, range(1, N + 1)])
@pytest.mark.parametrize(
    "note", ["Source: our survey", "* estimated", "All were weighed on one scale", "\nDraft 2"]
)
def test_a_closing_note_is_named(names, note):
    table = read(f"{csv(names)}{note},,,\n")
    np.testing.assert_array_equal(table.measurements, VALUES)
    assert left_out(table)[-1].endswith("holds a note, not data.")


@pytest.mark.parametrize("names", [NAMES, WORDS, range(1, N + 1)])
@pytest.mark.parametrize("label", ["Overall", "Keskiarvo", "All 60 sites", ""])
@pytest.mark.parametrize("digits", [1, 2, 9])
def test_a_closing_row_of_means_is_known_by_its_arithmetic(names, label, digits):
    table = read(csv(names) + line(label, VALUES.mean(), digits))
    np.testing.assert_array_equal(table.measurements, VALUES)
    assert left_out(table)[0].startswith(f"Row {N + 2} holds a summary, not data.")


def test_several_closing_rows_in_another_language():
    closing = [("Summa", VALUES.sum()), ("Medel", VALUES.mean()), ("Spridning", VALUES.std())]
    text = csv() + ",,,\n" + "".join(line(*row) for row in closing) + "Källa: SCB,,,\n"
    table = read(text)
    np.testing.assert_array_equal(table.measurements, VALUES)
    assert len(left_out(table)) == 4
    assert len(read(text, footer_rows=4).measurements) == N


def test_a_block_of_statistics_from_pandas():
    described = pd.concat([VALUES.set_axis(WORDS), VALUES.describe()])
    np.testing.assert_array_equal(read(described.to_csv()).measurements, VALUES)


@pytest.mark.parametrize(
    ("closing", "message"),
    [
        ([("All", VALUES.mean() + 0.3)], "Row 62 is called 'All'.*--footer-rows 1 "),
        ([("Mean", VALUES.mean()), ("Skew", VALUES.skew())], "Row 63 follows.*--footer-rows 2 "),
    ],
)
def test_a_closing_row_that_the_arithmetic_does_not_confirm_is_asked_about(closing, message):
    text = csv() + "".join(line(*row) for row in closing)
    with pytest.raises(InputError, match=message):
        read(text)
    assert len(read(text, footer_rows=len(closing)).measurements) == N


def test_dashes_below_the_names_are_units_unless_dashes_mark_gaps():
    text = csv().replace("\n", "\n,-,-,-\n", 1)
    assert len(read(text).measurements) == N
    assert len(read(text + "P060,-,1.5,2.5\n").measurements) == N + 2


def test_an_empty_record_in_a_wide_table():
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 1200)).round(2)).add_prefix("x")
    wide.iloc[3], wide.iloc[8, :-1] = np.nan, np.nan
    text = wide.to_csv(index=False) + "," * 1199 + "\n"
    np.testing.assert_array_equal(read(text).measurements, wide)


def test_a_last_record_near_the_means_is_kept():
    design = "x,y,z\n" + "-1,-1,1\n1,1,-1\n-1,1,-1\n1,-1,1\n" * 3 + "0,0,0\n"
    assert len(read(design).measurements) == 13
    filled_in = csv() + line("P060", VALUES.mean())
    assert len(read(filled_in).measurements) == N + 1


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("odd_line", ["", "# second batch\n"])
def test_leading_zeros_far_down_a_column_of_codes_are_kept(quote, odd_line):
    rows = "".join(f"{row % 9}.5,{quote}{35000 + row}{quote}\n" for row in range(20_000))
    table = read(f"x,zip\n{rows}{odd_line}2.5,{quote}06101{quote}\n")
    assert table.carried["zip"].iloc[[0, -1]].tolist() == ["35000", "06101"]


ANSWERS = pd.DataFrame(
    np.random.default_rng(1).choice(["Agree", "Neutral", "Strongly disagree"], (N, 4))
).add_prefix("Q")


@pytest.mark.parametrize(
    "lower",
    [
        "",
        "Tea is nice,Rain is nice,Maps are nice,Cats are nice\n",
        "Response,Response,Response,Response\n",
        "Tea?,Rain?,Maps?,Cats?\n" + ",".join(f'"{{""Id"":""Q{n}""}}"' for n in range(4)) + "\n",
    ],
)
def test_the_lower_header_rows_of_a_worded_survey_are_not_answers(lower):
    text = ANSWERS.assign(age=VALUES["a"]).to_csv(index=False, lineterminator="\n")
    table = read(text.replace("\n", "\n" + lower.replace("\n", ",\n"), 1))
    assert table.carried.to_dict("list") == ANSWERS.to_dict("list")


def test_three_header_rows_above_numbers():
    lower = 'Respondent,How long?,"How wide,\nin cm?",How deep?\n_id,QID1,QID2,QID3\n'
    table = read(csv().replace("\n", "\n" + lower, 1))
    assert table.measurements.to_dict("list") == VALUES.to_dict("list")
    assert table.measurements.index[0] == 4


@pytest.mark.parametrize("mark", ["#", "# "])
def test_names_and_units_that_are_both_comments(mark):
    values = VALUES.assign(c=VALUES["c"].where(VALUES.index % 5 == 0))
    rows = values.to_csv(sep=" ", header=False, index=False, na_rep="MM")
    table = read(f"{mark}WSPD GST WVHT\n{mark}m/s km/h m\n{rows}", missing="MM")
    assert list(table.measurements) == ["WSPD", "GST", "WVHT"]
    np.testing.assert_array_equal(table.measurements, values)


@pytest.mark.parametrize("mode", ["r", "r|"])
def test_a_member_of_an_archive_is_read_and_not_a_file_of_its_name(mode, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text(csv())
    with tarfile.open("t.tar", "w") as archive:
        archive.add("t.csv")
    Path("t.csv").write_text(csv(values=-VALUES))
    with tarfile.open("t.tar", mode) as archive:
        table = read_table(archive.extractfile(archive.next()))
    np.testing.assert_array_equal(table.measurements, VALUES)


def test_an_open_file_is_read_from_where_it_stands(tmp_path, monkeypatch):
    for folder, text in {"here": "9,9,9,9,9\n" + csv(), "there": csv(values=-VALUES)}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "t.csv").write_text(text)
    monkeypatch.chdir(tmp_path / "here")
    with Path("t.csv").open("rb") as file:
        file.readline()
        monkeypatch.chdir(tmp_path / "there")
        np.testing.assert_array_equal(read_table(file).measurements, VALUES)


@pytest.mark.parametrize("others", [["pet"], ["name", "pet"], ["name", "age"]])
def test_tick_boxes_that_hold_their_own_name_are_no_headers(others):
    ticked = np.random.default_rng(0).random((N, 4)) < 0.6
    ticked[[0, -1]] = [True, False, False, True]
    boxes = ["Bus", "Car", "Bike", "Train"]
    survey = pd.DataFrame(np.where(ticked, boxes, ""), columns=boxes)
    survey = survey.assign(
        name=NAMES, pet=["cat", "dog"] * (N // 2), age=VALUES["a"].mask(ticked.all(axis=1))
    )
    assert len(read(survey[[*others, *boxes]].to_csv(index=False)).given) == N


def test_the_header_is_found_again_in_a_table_of_words():
    text = "pet,town\n" + "cat,Bonn\ndog,Kiel\ndog,Bonn\n" * 4
    assert read(text + text).notes[0] == "Row 14 holds the header again, not data."
