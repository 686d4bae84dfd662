import io

import numpy as np
import pandas as pd
import pytest

from tandemclust import read_table

N = 12
VALUES = pd.DataFrame(np.random.default_rng(0).normal(9, 2, (N, 4)).round(2), columns=list("wxyz"))
NAMES = [f"{letter}son" for letter in "ABCDEFGHIJKL"]
COMMENTS = [
    "# second batch",
    "#second",
    "#",
    "# batch 2 of 3",
    '# new probe, 5" long, cold, wet, late, again; see log, p. 4',
]


def read(text, encoding="utf-8", **options):
    return read_table(io.BytesIO(text.encode(encoding)), **options)


@pytest.mark.parametrize("comment", COMMENTS)
@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("named", [False, True])
def test_comments_are_skipped_wherever_they_are(comment, separator, named):
    frame = VALUES.set_axis(NAMES).rename_axis("name")
    lines = frame.to_csv(sep=separator, index=named).splitlines()
    for at, count in [(0, 40), (0, 400), (1, 1), (2, 1), (7, 2), (N + 1, 1)]:
        table = read("\n".join(lines[:at] + [comment] * count + lines[at:]))
        assert table.measurements.to_dict("list") == VALUES.to_dict("list"), (at, count)
        assert table.measurements.index[-1] == N + 1 + count * (at <= N)
        assert table.set_aside == ({"name": "identifier"} if named else {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("options", [{}, {"footer_rows": 0}])
def test_a_comment_far_down_is_skipped_and_named(encoding, options):
    rows = "1.5,2\n2.5,7\n" * 200
    table = read(f"a,b\n{rows}# one, two, three\n{rows}", encoding, **options)
    assert table.measurements["b"].tolist() == [2, 7] * 400
    assert table.notes == ["Row 402 holds a comment, not data."]


@pytest.mark.parametrize("separator", ", ")
@pytest.mark.parametrize("named", [False, True])
def test_comments_above_a_table_written_by_numpy(separator, named):
    header = "Made on the old rig by the night shift\nGain 2\n" * 20
    header += separator.join(VALUES) if named else "Run 7"
    np.savetxt(buffer := io.BytesIO(), VALUES, delimiter=separator, header=header)
    table = read(buffer.getvalue().decode())
    np.testing.assert_allclose(table.measurements, VALUES)
    assert table.measurements.columns[-1] == ("z" if named else "column 4")


@pytest.mark.parametrize("style", ["#{}", "# {}", "#tag{}"])
@pytest.mark.parametrize("title", ["", "Survey of 2024\n\n"])
@pytest.mark.parametrize("separator", ",\t")
def test_records_whose_names_start_with_a_hash_are_data(style, title, separator):
    frame = VALUES.set_axis([style.format(row) for row in range(N)]).rename_axis("#")
    frame.iloc[5] = np.nan
    np.testing.assert_array_equal(read(title + frame.to_csv(sep=separator)).measurements, frame)


def test_a_hash_in_a_cell_is_not_a_comment():
    table = read('a,b,note\n1.5,2,"x\n# y, z, v, w"\n#N/A,,\n2.5,7,u\n3.5,4,u\n')
    assert len(table.measurements) == 4
    assert table.carried["note"].iloc[0] == "x\n# y, z, v, w"


@pytest.mark.parametrize("method", ["to_csv", "to_excel"])
@pytest.mark.parametrize("index", [NAMES, range(N)])
@pytest.mark.parametrize("lower", ["wxyz", "wxwx"])
def test_the_name_of_an_index_below_two_levels_is_not_a_row(method, index, lower):
    frame = VALUES.set_axis(pd.MultiIndex.from_arrays([list("AABB"), list(lower)]), axis=1)
    getattr(frame.set_axis(index).rename_axis("site"), method)(buffer := io.BytesIO())
    table = read_table(io.BytesIO(buffer.getvalue()))
    np.testing.assert_array_equal(table.measurements, VALUES)
    assert table.carried["site"].tolist() == list(map(str, index))


def test_the_name_of_an_index_below_named_levels():
    levels = pd.MultiIndex.from_arrays([list("AABB"), list("wxyz")], names=[None, "probe"])
    table = read(VALUES.set_axis(levels, axis=1).set_axis(NAMES).rename_axis("site").to_csv())
    assert table.carried.to_dict("list") == {"site": NAMES}


@pytest.mark.parametrize(
    "header", ["name,w,x,y,z\n,mm,mm,g,g", ",A,,B,\nname,w,x,y,z", "Title\n,w,x,y,z"]
)
def test_a_first_record_with_no_values_is_kept(header):
    table = read(f"{header}\nNobody,,,,\n" + VALUES.set_axis(NAMES).to_csv(header=False))
    assert table.row_names.tolist() == ["Nobody", *NAMES]


def test_the_name_of_an_index_below_a_level_of_years():
    levels = pd.MultiIndex.from_product([["A", "B"], [2020, 2021]], names=[None, "year"])
    table = read(VALUES.set_axis(levels, axis=1).set_axis(NAMES).rename_axis("site").to_csv())
    np.testing.assert_array_equal(table.measurements, VALUES)
    assert table.carried.to_dict("list") == {"site": NAMES}
