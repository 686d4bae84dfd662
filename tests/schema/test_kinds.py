"""How each kind of column is taken, and how the user overrules it."""

import io
import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from tandemclust import InputError, read_table
from tandemclust._core.blocks import map_blocks, sample_rows, sum_blocks
from tandemclust.schema.columns import Schema
from tandemclust.schema.dataset import as_dataset

N = 200
RNG = np.random.default_rng(0)
NUMBERS = pd.DataFrame(RNG.normal(size=(N, 2)).round(3), columns=["u", "v"])
AGREEMENT = ("Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree")


def drawn(*cells):
    return RNG.permutation(np.resize(np.array(cells, dtype=object), N))


MIXED = NUMBERS.assign(
    colour=drawn("red", "green", "blue"),
    smokes=drawn("yes", "no", None),
    answer=drawn(*AGREEMENT),
    rating=drawn(1, 2, 3, 4, 5, 99).astype(int),
    lead=drawn("<0.01", "0.25", "0.5", ">2"),
    flag=drawn(True, False).astype(bool),
    remark=[f"seen {row // 2 % 90} times" for row in range(N)],
    outcome=drawn("good", "bad"),
)


def last_column(cells, **options):
    return as_dataset(NUMBERS.assign(x=cells), use_categories=True, **options).schema.columns[-1]


def codes_of(notes):
    return [note.code for note in notes]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (drawn(0, 1), "binary"),
        (drawn(1, 2, 3, 4, 5), "ordered"),
        (drawn(-2, -1, 0, 1, 2), "ordered"),
        (RNG.geometric(0.3, N) - 1, "count"),
        (RNG.integers(18, 80, N), "measurement"),
        (drawn(1, 1.5, 2), "measurement"),
    ],
)
def test_numbers_keep_their_values_and_show_their_kind(cells, kind):
    frame = NUMBERS.assign(x=cells.astype(float))
    for table in (frame, frame.to_numpy(), sparse.csr_array(frame.to_numpy())):
        dataset = as_dataset(table, use_categories=False)
        assert dataset.schema.columns[-1].kind == kind
        assert_array_equal(map_blocks(np.copy, dataset.values), frame)


@pytest.mark.parametrize(
    "levels",
    [
        AGREEMENT,
        ("Never", "Rarely", "Sometimes", "Often", "Always"),
        ("never", "monthly", "weekly", "daily"),
        ("Very dissatisfied", "Somewhat dissatisfied", "Neutral", "Satisfied", "Very satisfied"),
        ("Poor", "Fair", "Good", "Very good", "Excellent"),
        ("None", "Mild", "Severe"),
        ("Under 18", "18-24", "25-34", "65+"),
        ("1 - Not at all", "2", "3", "4 - Very"),
    ],
)
def test_the_usual_wordings_are_put_in_order(levels):
    cells = drawn(*levels, "Don't know")
    dataset = as_dataset(pd.DataFrame({"x": cells}))
    assert (dataset.schema.columns[0].kind, dataset.schema.columns[0].levels) == ("ordered", levels)
    expected = [levels.index(cell) if cell in levels else np.nan for cell in cells]
    assert_array_equal(dataset.values[:, 0], expected)


def test_an_order_can_come_from_the_type_or_from_the_user():
    order, cells = ("bud", "flower", "fruit", "seed", "dust"), drawn("seed", "bud", "dust", "fruit")
    assert last_column(pd.Categorical(cells, order, ordered=True)).levels == order
    assert last_column(cells, column_types={"x": order}).levels == order
    assert last_column(cells).kind == "category"
    with pytest.raises(InputError, match="order of the levels of x is not known"):
        last_column(cells, column_types={"x": "ordered"})


def test_spellings_of_one_level_are_merged_but_genotypes_are_not():
    assert last_column(drawn("Male", "Male", "male. ", "\uff2dale", "FEMALE")).levels == (
        "FEMALE",
        "Male",
    )
    assert last_column(drawn("Yes", "Yes", "y", "No")).levels == ("No", "Yes")
    assert last_column(drawn("AA", "Aa", "aa")).levels == ("AA", "Aa", "aa")


def test_a_file_and_its_frames_are_taken_alike_in_any_order():
    expected = as_dataset(MIXED, use_categories=True)
    assert expected.schema.set_aside == {"remark": "text", "outcome": "text"}
    text = MIXED.to_csv(index=False).encode()
    order = RNG.permutation(N)
    tables = [read_table(io.BytesIO(content)) for content in (text, MIXED.to_parquet())]
    for table in (*tables, pd.read_csv(io.BytesIO(text)), pl.read_csv(text)):
        dataset = as_dataset(table, use_categories=True)
        assert (dataset.schema, dataset.notes) == (expected.schema, expected.notes)
        assert_array_equal(dataset.values, expected.values)
    shuffled = as_dataset(MIXED.iloc[order], use_categories=True)
    assert_array_equal(shuffled.values, expected.values[order])
    saved = Schema.from_dict(json.loads(json.dumps(expected.schema.to_dict())))
    assert_array_equal(saved.rows(MIXED.iloc[:, ::-1]), expected.values)


def test_categories_are_used_when_they_are_as_many_as_the_numbers():
    few = MIXED[["u", "v", "colour", "flag"]]
    assert as_dataset(few).schema.names == ["u", "v", "flag"]
    assert "categories-set-aside" in codes_of(as_dataset(few).notes)
    assert as_dataset(few, use_categories=True).schema.names == list(few)
    many = few.assign(answer=MIXED["answer"])
    assert as_dataset(many).schema.names == list(many)
    assert as_dataset(many, use_categories=False).schema.names == ["u", "v"]
    dummies = pd.get_dummies(few)
    assert_array_equal(as_dataset(dummies).values, dummies.astype(float))


def test_the_user_overrules_the_kinds():
    types = {"outcome": "binary", "u": "ignore", "rating": "category", "remark": "identifier"}
    schema = as_dataset(MIXED, use_categories=False, column_types=types).schema
    assert schema.names == ["v", "rating", "lead", "outcome"]
    assert schema.columns[1].levels == ("1", "2", "3", "4", "5", "99")
    assert schema.set_aside["u"] == "ignored"
    array = MIXED[["u", "v", "rating"]].to_numpy()
    dataset = as_dataset(array, column_types={0: "ignore", 2: "category"})
    assert_array_equal(dataset.schema.rows(array), dataset.values)
    assert set(dataset.values[:, 1]) == set(range(6))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column_types": {"color": "category"}}, "Did you mean 'colour'"),
        ({"column_types": {"u": "number"}}, "not a type for column u"),
        ({"column_types": {"u": "count"}}, "cannot be a count"),
        ({"column_types": {"colour": "binary"}}, "has 3 levels"),
        ({"column_types": {"colour": "measurement"}}, "column colour: .* is not a number"),
        ({"use_categories": "yes"}, "use_categories must be"),
        ({"sample_weight": "u"}, "column u: a weight must be 0 or more"),
        ({"sample_weight": np.ones(3)}, "each of the 200 rows"),
        ({"sample_weight": np.zeros(N)}, "Every weight is zero"),
    ],
)
def test_choices_that_cannot_be_obeyed_are_named(options, message):
    with pytest.raises(InputError, match=message):
        as_dataset(MIXED, **options)


def test_the_advice_for_a_table_with_nothing_to_use_works():
    frame = pd.DataFrame({"year": RNG.integers(1990, 2020, N), "class": drawn("a", "b")})
    with pytest.raises(InputError, match="column_types="):
        as_dataset(frame)
    types = {"year": "measurement", "class": "category"}
    assert as_dataset(frame, column_types=types).schema.names == ["year", "class"]


def test_readings_past_a_limit_lie_just_beyond_it():
    dataset = as_dataset(MIXED[["lead"]])
    (column,), cells = dataset.schema.columns, dataset.values[:, 0]
    below, above = column.censored(cells)
    assert_array_equal(below, MIXED["lead"] == "<0.01")
    assert_array_equal(above, MIXED["lead"] == ">2")
    assert cells[below].max() < 0.01
    assert list(map(column.show, cells)) == MIXED["lead"].tolist()


def test_new_rows_are_coded_as_in_the_fit():
    schema = as_dataset(MIXED[["u", "colour", "flag", "smokes"]]).schema
    new = pd.DataFrame(
        {"Smokes": [True, False], "flag": [1, 0], "colour": ["RED", "pink"], "u": [-999, None]}
    )
    assert_array_equal(schema.rows(new), [[np.nan, 2, 1, 1], [np.nan, np.nan, 0, 0]])
    notes = schema.notes_on(new)
    assert codes_of(notes) == ["unseen-levels", "empty-column"]
    assert "'pink'" in notes[0]
    read = read_table(io.BytesIO(new.to_csv(index=False).encode()), schema=schema).dataset
    assert_array_equal(read.values, schema.rows(new))
    assert list(read.notes) == notes


def test_weights_and_the_nuisance_are_not_searched():
    frame = NUMBERS.assign(n=RNG.integers(0, 4, N), batch=drawn(3, 14, 15).astype(int))
    by_name = as_dataset(frame, sample_weight="n", adjust="batch")
    for dataset in (by_name, read_table(frame, weights="n", adjust="batch").dataset):
        assert_array_equal(dataset.weights, frame["n"])
        found = [(c.name, c.levels, c.nuisance) for c in dataset.schema.columns]
        assert found == [("u", (), False), ("v", (), False), ("batch", ("3", "14", "15"), True)]


@pytest.mark.parametrize(
    ("name", "style"), [("patient_id", int), ("animal", int), ("mouse", "M{:02}".format)]
)
def test_an_identifier_that_repeats_gives_the_subjects(name, style):
    subjects = RNG.permutation(np.arange(N) // 5)
    dataset = as_dataset(NUMBERS.assign(**{name: list(map(style, subjects))}), use_categories=True)
    assert dataset.schema.names == ["u", "v"]
    assert_array_equal(dataset.subjects, pd.factorize(subjects)[0])


def test_places_and_distinct_identifiers_are_not_subjects():
    frame = NUMBERS.assign(zip=RNG.integers(10, 70, N), store_id=drawn(1, 2, 3), id=range(N))
    assert as_dataset(frame).subjects is None


def test_a_wide_sparse_table_is_never_dense_as_a_whole():
    matrix = sparse.coo_array(
        (RNG.random(N), RNG.integers(0, [[400], [100_000]], (2, N))), (400, 100_000)
    )
    dataset = as_dataset(matrix)
    assert sparse.issparse(dataset.values)
    assert sparse.issparse(dataset.schema.rows(matrix))
    assert sum_blocks(np.size, dataset.values, combine=max) <= 2**22
    np.testing.assert_allclose(map_blocks(lambda b: b.sum(axis=1), dataset.values), matrix.sum(1))
    assert sample_rows(dataset.values, 500, np.random.RandomState(0)).size <= 2**25
