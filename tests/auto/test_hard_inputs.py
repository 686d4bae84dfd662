"""Three well-separated groups, changed in one way that breaks other pipelines."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from tandemclust import AutoTandem, InputError
from tandemclust.datasets import make_hidden_clusters

N = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def groups():
    X, truth = make_hidden_clusters(N, 6, mixing="orthogonal", random_state=0)
    return X + 12, truth


def fit(X, **settings):
    return AutoTandem(max_clusters=5, random_state=0, **settings).fit(X)


def rotation(rng):
    return np.linalg.qr(rng.normal(size=(6, 6)))[0]


def ratings(X):
    low, high = np.quantile(X, [0.02, 0.98], axis=0)
    return np.clip(np.rint(1 + 4 * (X - low) / (high - low)), 1, 5)


def with_gaps(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


SAME_GROUPS = {
    "scales": lambda X, rng: X * np.logspace(-8, 8, 6),
    "offset": lambda X, rng: X + 1e9,
    "condition 1e10": lambda X, rng: X @ rotation(rng) * np.logspace(0, -10, 6) @ rotation(rng),
    "float32": lambda X, rng: X.astype(np.float32),
    "rounded total": lambda X, rng: np.c_[X, X.sum(axis=1)].round(3),
    "ratings": lambda X, rng: ratings(X),
    "70% zeros": lambda X, rng: np.c_[X, (rng.random(N) > 0.7) * rng.normal(50, 5, N)],
    "0/1 column": lambda X, rng: np.c_[X, rng.random(N) > 0.5],
    "0/1 column with gaps": lambda X, rng: np.c_[X, with_gaps(rng.random(N).round(), 0.1, rng)],
    "2% missing": lambda X, rng: with_gaps(X, 0.02, rng),
    "a column 60% missing": lambda X, rng: np.c_[X, with_gaps(rng.normal(size=N), 0.6, rng)],
    "exponentiated": lambda X, rng: np.exp(X / 2),
}


@pytest.mark.parametrize("change", SAME_GROUPS)
def test_the_groups_stay_the_same(groups, rng, change):
    X, truth = groups
    model = fit(SAME_GROUPS[change](X, rng))
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(truth, model.labels_) > 0.97


@pytest.mark.parametrize(
    ("extra", "code", "suspects"),
    [
        (lambda X: np.full(N, 3.3), "constant-columns", ["x6"]),
        (lambda X: X[:, 1], "dependent-columns", ["x1", "x6"]),
        (lambda X: X[:, :3].sum(axis=1), "dependent-columns", ["x0", "x1", "x2", "x6"]),
        (lambda X: 1 - X.sum(axis=1), "dependent-columns", [f"x{j}" for j in range(7)]),
        (lambda X: np.arange(N) * 7919 % 4 * 12, "lone-columns", ["x6"]),
    ],
    ids=["constant", "copy", "total", "rows sum to 1", "unrelated levels"],
)
def test_a_redundant_column_is_left_out_and_named(groups, extra, code, suspects):
    X, truth = groups
    model = fit(np.c_[X, extra(X)])
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    (unused,) = {f"x{j}" for j in range(7)} - set(model.result_.columns_used)
    assert unused in suspects
    assert any(note.code == code and unused in note for note in model.notes_)


def test_repeated_rows_are_no_evidence(groups, rng):
    X, truth = groups
    rows = np.r_[np.arange(240), rng.choice(240, 360)]
    assert adjusted_rand_score(truth[rows], fit(X[rows]).labels_) > 0.99
    assert fit(np.repeat(rng.normal(size=(100, 4)), 10, axis=0)).n_clusters_ == 1


@pytest.mark.parametrize("kind", ["one row at 1e6", "5% scattered"])
def test_outliers_are_flagged_and_get_no_group(groups, rng, kind):
    X, truth = groups
    if kind == "one row at 1e6":
        count, X[0] = 1, 1e6
    else:
        count, X[:30] = 30, X.mean(axis=0) + rng.uniform(-1.5, 1.5, (30, 6)) * np.ptp(X, axis=0)
    model = fit(X)
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(truth[count:], model.labels_[count:]) > 0.99
    assert model.outliers_[:count].all()
    assert model.outliers_[count:].mean() < 0.01


def test_a_row_with_a_typo_is_flagged_and_placed_by_its_other_cells(groups):
    X, truth = groups
    X[[0, 1, 2], [0, 3, 5]] *= 10
    model = fit(X)
    assert model.outliers_[:3].all()
    assert adjusted_rand_score(truth, model.labels_) == 1


def test_a_cloud_of_outliers_in_two_columns_is_no_group():
    X, _ = make_hidden_clusters(3000, 2, outlier_share=0.05, random_state=0)
    assert fit(X).n_clusters_ == 3


def test_clean_rows_are_seldom_flagged(groups, rng):
    assert fit(groups[0]).outliers_.mean() < 0.01
    assert fit(rng.normal(size=(100, 25))).outliers_.sum() <= 1


def test_a_row_that_lacks_the_deciding_cell_gets_no_confident_label(rng):
    X = rng.normal(size=(N, 3))
    X[: N // 2, 0] += 10
    probabilities = fit(X).predict_proba([[np.nan, 0, 0], [10, np.nan, 0]])
    assert probabilities[0].max() < 0.65
    assert probabilities[1].max() > 0.999


def test_filled_cells_do_not_form_a_group(rng):
    X, _ = make_hidden_clusters(N, 6, weights=[1, 1, 1], mixing="none", random_state=0)
    assert fit(with_gaps(X, 0.1, rng)).n_clusters_ == 3


def test_empty_rows_are_flagged_and_form_no_group(groups):
    X, _ = groups
    X[:60] = np.nan
    model = fit(X)
    assert model.n_clusters_ == 3
    assert model.outliers_[:60].all()


@pytest.mark.parametrize(("value", "kind"), [(np.inf, "infinite"), ("n.d.x", "n.d.x")])
def test_a_bad_cell_is_named(groups, value, kind):
    table = pd.DataFrame(groups[0], columns=list("abcdef"))
    table["d"] = [value if row == 17 else cell for row, cell in enumerate(table["d"])]
    with pytest.raises(InputError) as error:
        fit(table)
    assert all(part in str(error.value) for part in ("17", "d", kind))


@pytest.mark.parametrize("shape", [(60, 200), (31, 30)])
def test_wide_tables(rng, shape):
    truth = np.arange(shape[0]) % 3
    X = 1.5 * rng.normal(size=(3, shape[1]))[truth] + rng.normal(size=shape)
    assert adjusted_rand_score(truth, fit(X).labels_) == 1


def test_two_telling_columns_among_more_columns_than_rows(rng):
    X, truth = make_hidden_clusters(150, 400, weights=[1, 1, 1], mixing="none", random_state=0)
    model = fit(X)
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    assert model.result_.columns_used == ("x0", "x1")


def test_a_single_column(groups, rng):
    truth = groups[1]
    model = fit((8 * truth + rng.normal(size=N))[:, None])
    assert adjusted_rand_score(truth, model.labels_) > 0.99


def test_more_groups_than_distinct_rows():
    with pytest.raises(InputError, match=r"5 groups .* distinct rows is 3"):
        fit(np.repeat(np.eye(3), 20, axis=0), n_clusters=5)


@pytest.mark.parametrize("n_rows", [2, 3, 4, 6, 9])
def test_as_many_groups_as_rows(rng, n_rows):
    labels = fit(rng.normal(size=(n_rows, 3)), n_clusters=n_rows).labels_
    assert sorted(labels) == list(range(n_rows))


@pytest.mark.parametrize("noise", ["gaussian", "t", "uniform", "lognormal"])
@pytest.mark.parametrize("shape", [(200, 3), (1000, 12)])
def test_one_population_is_one_group(noise, shape):
    X, _ = make_hidden_clusters(*shape, weights=[1], noise=noise, mixing="dense", random_state=0)
    assert fit(X).n_clusters_ == 1


def test_one_and_two_threads_agree(groups):
    models = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            models.append(fit(groups[0]))
    np.testing.assert_array_equal(models[0].labels_, models[1].labels_)
    np.testing.assert_allclose(*(model.transform(groups[0]) for model in models), atol=1e-7)


def test_new_rows_are_matched_by_name_and_flagged_in_another_unit(groups):
    table = pd.DataFrame(groups[0], columns=list("abcdef"))
    model = fit(table)
    shuffled = table[list("fedcba")].assign(note="new")
    np.testing.assert_array_equal(model.predict(shuffled), model.labels_)
    assert model.predict_outliers(table.assign(c=table["c"] * 1000)).all()
    with pytest.raises(InputError, match="lacks: c"):
        model.predict(table.drop(columns="c"))


def test_a_new_value_too_large_to_square_is_named(groups):
    X, _ = groups
    model = fit(X, n_clusters=3)
    X[4, 2] = -1e200
    with pytest.raises(InputError, match=r"row 4 .* column x2, is above 1e150"):
        model.predict_proba(X)
