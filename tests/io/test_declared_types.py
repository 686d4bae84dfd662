"""Files that declare their columns' types, labels and missing codes."""

import io
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tandemclust import InputError, read_table
from tandemclust.io import ReadOptions
from tandemclust.io.statistical import declared_format, read_declared

RNG = np.random.default_rng(0)
SCALE = {1: "poor", 2: "fair", 3: "good"}
REGIONS = {1: "north", 2: "Zürich", 3: "east"}
CODES = pd.DataFrame(
    {
        "size": [0.0, *RNG.normal(5, 1, 29).round(2)],
        "age": [np.nan, *RNG.integers(20, 80, 29)],
        **{name: RNG.permutation([1, 2, 3] * 10) for name in ("food", "beds", "region")},
    }
)
LABELS = {"age": {20: "20 or under"}, "food": SCALE, "beds": SCALE, "region": REGIONS}
EXPECTED = CODES.assign(
    food=pd.Categorical(CODES["food"].map(SCALE), list(SCALE.values()), ordered=True),
    beds=pd.Categorical(CODES["beds"].map(SCALE), list(SCALE.values()), ordered=True),
    region=pd.Categorical(CODES["region"].map(REGIONS), list(REGIONS.values())),
)
ARFF = """% Made up
@RELATION pebbles

@attribute 'long axis' numeric
@attribute größe real
@attribute colour {grey, 'très rouge', white}
@attribute class {3,1,2}
@data
1.5,2.25,'très rouge',1
% second beach
?,3.5,grey,3
2.5,1.75,?,1
"""


def declared(content):
    return read_declared(io.BytesIO(content), declared_format(content), ReadOptions())


def stata(version):
    CODES.to_stata(buffer := io.BytesIO(), write_index=False, value_labels=LABELS, version=version)
    return buffer.getvalue()


def written(write, frame, folder, **options):
    write(frame, str(folder / "file"), **options)
    return (folder / "file").read_bytes()


def test_arff():
    frame = declared(ARFF.encode())
    assert list(frame) == ["long axis", "größe", "colour", "class"]
    assert frame["colour"].cat.codes.tolist() == [1, 0, -1]
    assert frame["colour"].cat.categories.tolist() == ["grey", "très rouge", "white"]
    table = read_table(io.BytesIO(ARFF.encode()))
    np.testing.assert_equal(
        table.measurements.to_numpy().T, [[1.5, np.nan, 2.5], [2.25, 3.5, 1.75]]
    )
    assert table.carried["class"].tolist() == ["1", "3", "1"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{3,1,2}", "string", "string attribute"),
        ("?,3.5,grey,3", "{1 3.5}", "sparse rows"),
        ("3.5,grey", "3.5,green", "as ARFF: green value not in"),
        ("3.5,grey,3", "3.5", "cannot be read as ARFF"),
    ],
)
def test_an_arff_file_that_cannot_be_read_says_why(old, new, message):
    with pytest.raises(InputError, match=message):
        read_table(io.BytesIO(ARFF.replace(old, new).encode()))


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata(version):
    pd.testing.assert_frame_equal(declared(stata(version)), EXPECTED)


def test_a_code_labelled_as_no_answer_is_missing_among_numbers_and_on_a_scale():
    codes = CODES.assign(age=CODES["age"].fillna(99))
    codes.loc[0, ["food", "region"]] = 9
    labels = {name: names | {9: "Refused"} for name, names in LABELS.items()}
    labels["age"] = {99: "Don't know"}
    codes.to_stata(buffer := io.BytesIO(), write_index=False, value_labels=labels)
    frame = declared(buffer.getvalue())
    pd.testing.assert_frame_equal(frame[1:].iloc[:, :4], EXPECTED[1:].iloc[:, :4])
    assert frame.loc[0, ["age", "food"]].isna().all()
    assert frame.loc[0, "region"] == "Refused"


def test_spss(tmp_path):
    codes = CODES.assign(age=CODES["age"].fillna(999), food=[9, *CODES["food"][1:]])
    content = written(
        pyreadstat.write_sav,
        codes,
        tmp_path,
        variable_value_labels=LABELS | {"food": SCALE | {9: "refused"}},
        variable_measure={"food": "ordinal", "beds": "ordinal", "region": "nominal"},
        missing_ranges={"age": [{"lo": 900, "hi": 999}], "food": [9]},
    )
    expected = EXPECTED.assign(food=EXPECTED["food"].where(CODES.index > 0))
    pd.testing.assert_frame_equal(declared(content), expected)
    assert read_table(io.BytesIO(content)).measurements["size"].tolist() == CODES["size"].tolist()


def test_spss_without_its_extra(tmp_path, monkeypatch):
    content = written(pyreadstat.write_sav, CODES, tmp_path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r'pip install "\.\[spss\]"'):
        read_table(io.BytesIO(content))


def test_sas_transport(tmp_path):
    frame = CODES.astype(float).assign(town="Köln")
    content = written(pyreadstat.write_xport, frame, tmp_path, file_format_version=5)
    pd.testing.assert_frame_equal(declared(content), frame, check_dtype=False, atol=0)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_a_file_that_is_cut_short_is_refused(share, tmp_path):
    spss = written(pyreadstat.write_sav, CODES, tmp_path)
    sas = written(pyreadstat.write_xport, CODES, tmp_path, file_format_version=5)
    for content in (stata(114), stata(118), spss, sas):
        with pytest.raises(InputError, match="cannot be read as"):
            read_table(io.BytesIO(content[: int(share * len(content)) + 1]))


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(5, 65, 2, name="plot"),
        pd.Index(RNG.permutation(900)[:30], name="plot"),
        pd.MultiIndex.from_product([["a", "b"], range(15)], names=["field", "plot"]),
    ],
)
def test_parquet_gives_the_roles_that_its_frame_has(index):
    frame = EXPECTED.assign(
        variety=pd.Categorical(CODES["food"] * 10), dose=pd.Categorical(CODES["beds"], ordered=True)
    ).set_axis(index)
    ours, theirs = read_table(io.BytesIO(frame.to_parquet())), read_table(frame)
    assert "variety" not in ours.measurements
    assert ours.dataset.schema == theirs.dataset.schema
    pd.testing.assert_frame_equal(ours.measurements, theirs.measurements)
    pd.testing.assert_frame_equal(ours.carried, theirs.carried)
