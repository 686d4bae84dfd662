"""Study files: what they mean, and what is refused before any work."""

import numpy as np
import pytest

from tandemclust import InputError
from tandemclust.datasets import load_table
from tandemclust.study import BUILT_IN, copy_study, load_study, run_study

FROM_FILE = """
[data]
file = "flowers.csv"
truth = "class"

[[methods]]
name = "Plain"
"""


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicats", "Did you mean 'replicates'"),
        ("replicates = 3", "replicates = 0", "at least 1"),
        ("replicates = 3", "replicates = true", "must be a whole number"),
        ("replicates = 3", "format = 2", "has format 2"),
        ("replicates = 3", "replicates = ", "not valid TOML"),
        ("silhouette", "silhuette", "Did you mean 'silhouette'"),
        ("hidden-clusters", "hidden_cluster", "Did you mean 'hidden-clusters'"),
        ("n_samples", "n_sample", "Did you mean 'n_samples'"),
        ("n_samples = 120", 'n_samples = "many"', "n_samples must be a whole number"),
        ("n_samples = 120", 'unequal_covariances = "false"', "must be true or false"),
        ("n_samples = 120", "noise_variance = -1", "noise_variance must be a number"),
        ("n_samples = 120", "separation = nan", "separation must be a number"),
        ("n_samples = 120", "noise = [1]", "noise must be one of"),
        ("n_samples = 120", "heavy_above = 1\nheavy_share = 5", "from 0 to 1"),
        ("[6, 3, 1]", "[]", "weights must be a list of sizes"),
        ("[6, 3, 1]", '"80/20"', "weights must be a list of sizes"),
        ("[6, 3, 1]", "[6, [3, 1]]", "Each of the weights"),
        ("replicates = 3", 'format = "1"', "format in the study must be a whole number"),
        ("n_samples = 120", 'mixing = "toplitz"', "mixing must be one of"),
        ("n_samples = 120", 'table = "iris"', "exactly one of"),
        ("n_samples = 120", "log = true", "above 0"),
        ("n_features =", "n_feature =", "Did you mean 'n_features'"),
        ("n_features =", "n_clusters =", "column of the results"),
        ("[3, 5]", "[3, 3]", "none twice"),
        ("[3, 5]", "[]", "at least one value"),
        ("[3, 5]", "3", "list of values"),
        ("[3, 5]", "[3, 5]\ncase.a = { n_features = 4 }", "Two axes"),
        ("reducer", "reduce", "Did you mean 'reducer'"),
        ("ics(", "isc(", "no reducer named 'isc'"),
        ("mcd(", "mdc(", "no scatter named 'mdc'"),
        ("alpha", "alfa", "alfa"),
        (", cov)", ", cov, select=normal)", "no rule named 'normal'"),
        ("alpha=0.75", "alpha={share}", "no setting in .grid. named 'share'"),
        ('"kmeans"', '"kmean"', "no clusterer named 'kmean'"),
        ('"kmeans"', '"kmeans", "kmeans"', "distinct names"),
        ('"kmeans"', '"auto"', "takes no reducer"),
        ('"Plain"', '"ICS"', "Two methods"),
        ('name = "Plain"', "", "'name' is missing"),
        ('"Plain"', '"Plain"\nn_clusters = "atuo"', "Did you mean 'auto'"),
        ('"Plain"', '"Plain"\nindex = "aic"', "Choose from: calinski"),
        ('"Plain"', '"Plain"\nstandardize = "yes"', "true or false"),
        ('"Plain"', '"Plain"\nexceptions = [{ where = { n_features = 4 } }]', "no level"),
        ('"Plain"', '"Plain"\n[[figures]]\nkind = "groups"\nmethod = "IC"', "no method named"),
    ],
)
def test_mistakes_are_refused_before_any_work(write_study, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        run_study(write_study((old, new)), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": ["ics"]}, "no method named"),
        ({"skip": ["ICS", "Plain"]}, "nothing to run"),
        ({"where": {"p": 3}}, "no axis named"),
        ({"where": {"n_features": [3, 4]}}, "no level of n_features"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_wrong_choices_are_refused_before_any_work(write_study, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run_study(write_study(), tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_copy_of_a_built_in_study_is_the_same_study(name, tmp_path):
    copy_study(name, tmp_path / "mine.toml")
    assert load_study(tmp_path / "mine.toml").fingerprints() == load_study(name).fingerprints()
    with pytest.raises(InputError, match="exists already"):
        copy_study(name, tmp_path / "mine.toml")


def test_the_thesis_follows_its_captions():
    study = load_study("thesis")

    def cells_where(condition):
        found = [cell.labels for cell in study.cells if any(map(condition, cell.methods))]
        return [(int(labels["case"]), labels["n_features"]) for labels in found]

    assert [len(cell.methods) for cell in study.cells] == [12] * 12
    deterministic = cells_where(lambda method: "deterministic" in str(method.reducer))
    assert deterministic == [(3, 100), (4, 50), (4, 100)]
    capped = cells_where(lambda method: method.max_replicates)
    assert capped == [(case, p) for case in (1, 2, 3, 4) for p in (50, 100)]
    assert not cells_where(lambda m: m.max_replicates and (m.reducer or m.clusterer != "em"))


def test_the_grid_fills_in_the_methods(write_study):
    axes = ("n_features = [3, 5]", "keep = [0.6, 0.9]\nk = [2, 4]")
    uses = ('"Plain"', '"Plain"\nn_clusters = "{k}"'), ("0.75", "{keep}")
    last = load_study(write_study(axes, *uses)).cells[-1]
    assert last.methods[0].n_clusters == 4
    assert last.methods[1].reducer == "ics(mcd(alpha=0.9, n_starts=5), cov)"


def test_settings_replace_data_keys_and_axes(write_study):
    study = load_study(write_study(), settings={"n_samples": 50, "n_features": 7})
    assert [cell.source.draw(0).X.shape for cell in study.cells] == [(50, 7)]


def test_a_change_that_the_grid_would_undo_is_refused(write_study):
    with pytest.raises(InputError, match=r"axis case of \[grid\] decides weights"):
        load_study("thesis", settings={"weights": [1, 1]})
    several = write_study(("[[methods]]", '[grid]\nfile = ["a.csv"]\n[[methods]]'), text=FROM_FILE)
    with pytest.raises(InputError, match="decides file"):
        load_study(several, data="b.csv")


def test_a_file_is_found_beside_the_study_and_known_by_its_values(write_study, tmp_path):
    spec, iris = write_study(text=FROM_FILE, name="inner/study.toml"), load_table("iris")
    with pytest.raises(InputError, match=r"Cannot read .*flowers\.csv"):
        load_study(spec)
    iris.to_csv(spec.parent / "flowers.csv", index=False)
    iris.to_csv(tmp_path / "moved.csv", index=False, sep=";", decimal=",")
    iris.replace(5.1, 5.2).to_csv(tmp_path / "edited.csv", index=False)

    study = load_study(spec)
    np.testing.assert_array_equal(study.cells[0].source.draw(0).X, iris.iloc[:, :4])
    assert load_study(spec, data=tmp_path / "moved.csv").fingerprints() == study.fingerprints()
    assert load_study(spec, data=tmp_path / "edited.csv").fingerprints() != study.fingerprints()


def test_the_true_number_of_groups_needs_known_groups(write_study, tmp_path):
    load_table("iris").to_csv(tmp_path / "flowers.csv", index=False)
    with pytest.raises(InputError, match="true number of groups is unknown"):
        load_study(write_study(('truth = "class"', ""), text=FROM_FILE))


def test_a_file_from_a_windows_editor_is_the_same_study(write_study, small_study, tmp_path):
    saved = tmp_path / "saved.toml"
    saved.write_bytes(small_study.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_study(saved).fingerprints() == load_study(write_study()).fingerprints()


def test_rows_with_no_value_are_left_out(write_study):
    spec, iris = write_study(text=FROM_FILE), load_table("iris")
    iris.iloc[[3, 70], :4] = np.nan
    iris.to_csv(spec.parent / "flowers.csv", index=False)
    rows = load_study(spec).cells[0].source.draw(0).X
    np.testing.assert_array_equal(rows, iris.dropna().iloc[:, :4])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('table = "iris"\ncolumns = [["a"]]', "list of names"),
        ('generator = "storms"\nn_stations = 0', "n_stations must be"),
    ],
)
def test_wrong_data_settings_are_named(write_study, data, message):
    with pytest.raises(InputError, match=message):
        load_study(write_study(text=f'[data]\n{data}\n[[methods]]\nname = "Plain"'))
