import json
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from zipfile import ZipFile

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans

import tandemclust
from tandemclust import ICS, InputError, TandemClustering, load, save
from tandemclust._core.parts import PARTS, offer, resolve
from tandemclust.datasets import load_table
from tandemclust.io.models import checksum
from tandemclust.io.state import KINDS
from tandemclust.scatter import MCD

IRIS = load_table("iris").drop(columns="class")
GAPPY = IRIS.mask(np.random.default_rng(0).random(IRIS.shape) < 0.03)
PACKAGE = Path(tandemclust.__file__).parent
METHODS = ("predict", "predict_proba", "predict_outliers", "transform", "fill")
FOLDER = Path(__file__).parent / "models"
STORED = [
    (archive.name, name.removesuffix(".answers.json"))
    for archive in sorted(FOLDER.glob("*.zip"))
    for name in ZipFile(archive).namelist()
    if name.endswith(".answers.json")
]
UNDOCUMENTED = {"axes_", "columns_", "location_", "weights_", "mean_", "scale_"}


def round_trip(model, tmp_path):
    save(model, tmp_path / "model.json")
    return load(tmp_path / "model.json")


def assert_same_answers(model, loaded, X):
    assert repr(loaded) == repr(model)
    for method in METHODS:
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in PARTS if kind != "rule" for name in PARTS[kind]]
)
def test_every_part_survives(kind, name, tmp_path):
    model = offer(resolve(kind, name), random_state=0, n_clusters=3).fit(IRIS)
    loaded = round_trip(model, tmp_path)
    assert_same_answers(model, loaded, IRIS * 1.01)
    for attribute, value in vars(model).items():
        if isinstance(value, np.ndarray):
            np.testing.assert_array_equal(getattr(loaded, attribute), value, strict=True)


@pytest.mark.parametrize(
    "build",
    [
        lambda: tandemclust.AutoTandem(random_state=0),
        lambda: TandemClustering("auto", "pca", max_clusters=3, random_state=0),
        lambda: TandemClustering(3, ICS(MCD(alpha=0.6), "cov", "median"), "em(covariance=[VVV])"),
    ],
    ids=["automatic", "chosen k", "objects"],
)
def test_whole_models_survive_with_their_filling(build, tmp_path):
    model = build().fit(GAPPY)
    loaded = round_trip(model, tmp_path)
    assert_same_answers(model, loaded, GAPPY[::-1] * 1.01)
    np.testing.assert_array_equal(loaded.labels_, model.labels_)


def test_a_generator_as_seed_keeps_its_state(tmp_path):
    model = ICS(random_state=np.random.RandomState(3)).fit(IRIS)
    assert round_trip(model, tmp_path).random_state.rand() == model.random_state.rand()


@pytest.mark.parametrize("convert", [np.asarray, da.from_array])
def test_the_file_does_not_grow_with_the_rows(convert, tmp_path):
    X = np.random.default_rng(0).normal(size=(30_000, 2))
    model = TandemClustering(2, random_state=0).fit(convert(X))
    assert_same_answers(model, round_trip(model, tmp_path), X[:99])
    assert (tmp_path / "model.json").stat().st_size < 20_000


def test_what_cannot_be_saved_is_named_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(InputError, match=r"model\.clusterer is a sklearn.*KMeans"):
        save(TandemClustering(2, clusterer=KMeans()).fit(IRIS), path)
    with pytest.raises(InputError, match="not fitted"):
        save(ICS(), path)
    assert path.read_text() == "old"


def resigned(change):
    return lambda document: [change(document), document.update(sha256=checksum(document))]


def components(document):
    return document["estimator"]["attributes"]["components_"]


DAMAGE = {
    "version 99, newer": lambda d: d.update(version=99),
    "lacks a format version": lambda d: d.pop("version"),
    "not a tandemclust model": lambda d: d.pop("format"),
    "lacks 'estimator'": lambda d: d.pop("estimator"),
    "do not match its checksum": lambda d: d["estimator"]["attributes"].pop("components_"),
    "cannot reshape": resigned(lambda d: components(d).update(shape=[9, 9])),
    "has the type 'O'": resigned(lambda d: components(d).update(dtype="O")),
    "has only the keys": resigned(lambda d: d["estimator"].pop("attributes")),
    "not one of tandemclust's": resigned(lambda d: d["estimator"].update({"$estimator": "load"})),
    "unknown kind": resigned(lambda d: d.update(estimator={"$kind": "os.getcwd"})),
    "not a fitted attribute": resigned(lambda d: d["estimator"]["attributes"].update(transform=1)),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_or_newer_file_is_refused(message, tmp_path):
    save(ICS().fit(IRIS), path := tmp_path / "model.json")
    DAMAGE[message](document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match=message):
        load(path)


@pytest.mark.parametrize(
    "content", [b"", b'{"format": "tandem', b"\x80\x04\x95", b"[" * 100_000], ids=len
)
def test_a_file_that_does_not_parse_is_refused(content, tmp_path):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match="is damaged, or is not a model file"):
        load(tmp_path / "model.json")


@pytest.mark.parametrize(("archive", "name"), STORED, ids=str)
def test_stored_models_still_give_their_answers(archive, name, tmp_path):
    with ZipFile(FOLDER / archive) as files:
        record = json.loads(files.read(f"{name}.answers.json"))
        first = load(files.extract(f"{name}.json", tmp_path))
    rows = (pd.DataFrame if isinstance(record["rows"], dict) else np.array)(record["rows"])
    assert record["answers"] or record["attributes"]
    for model in (first, round_trip(first, tmp_path)):
        for method, expected in record["answers"].items():
            np.testing.assert_allclose(getattr(model, method)(rows), expected, rtol=1e-7, atol=1e-9)
        whole = hasattr(model, "result_")
        for attribute, expected in record.get("attributes", {}).items():
            if not (whole and attribute in UNDOCUMENTED):
                found = getattr(model, attribute)
                assert (found.tolist() if isinstance(found, np.ndarray) else found) == expected


PREDICT = """
import sys
import numpy as np
from tandemclust.io.models import read_result

model = read_result(sys.argv[1])[0].model
rows = model.schema.rows(np.load(sys.argv[2]))
print(model.labels(rows).tolist(), model.outliers(rows).tolist())
assert not {"sklearn", "scipy.stats", "scipy.optimize"} & sys.modules.keys()
"""


def answers_of_a_new_process(model, X, folder, package=PACKAGE):
    save(model, folder / "model.json")
    np.save(folder / "rows.npy", X)
    done = subprocess.run(
        [sys.executable, "-c", PREDICT, folder / "model.json", folder / "rows.npy"],
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert done.stderr == ""
    return done.stdout.strip()


def answers(model, X):
    return f"{model.predict(X).tolist()} {model.predict_outliers(X).tolist()}"


@pytest.mark.parametrize(
    "build", [lambda: tandemclust.AutoTandem(3), lambda: TandemClustering(3, "ics", "em")]
)
def test_predicting_from_a_file_imports_no_scikit_learn(build, tmp_path):
    model = build().set_params(random_state=0).fit(GAPPY.to_numpy())
    X = GAPPY.to_numpy() * 1.05
    assert answers_of_a_new_process(model, X, tmp_path) == answers(model, X)


def test_a_file_outlives_the_renaming_of_a_module_and_its_class(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "later" / "tandemclust")
    (copy / "preprocessing" / "filling.py").rename(copy / "preprocessing" / "imputing.py")
    for path in copy.rglob("*.py"):
        text = path.read_text("utf-8")
        renamed = text.replace("preprocessing.filling", "preprocessing.imputing")
        if (renamed := re.sub(r"\bFilling\b", "Imputer", renamed)) != text:
            path.write_text(renamed, "utf-8")
    X = GAPPY.to_numpy()
    model = TandemClustering(3, "pca", random_state=0).fit(X)
    assert answers_of_a_new_process(model, X, tmp_path, copy) == answers(model, X)


def test_each_kind_has_the_keys_that_the_format_page_gives_it():
    page = (Path(__file__).parents[2] / "docs" / "model-format.md").read_text("utf-8")
    rows = re.findall(r"^\| `([\w-]+)` \| (`.*?) \| .* \|$", page, re.MULTILINE)
    documented = {kind: set(re.findall(r"\w+", keys)) for kind, keys in rows}
    classes = {kind: pkgutil.resolve_name(f"tandemclust.{home}") for kind, home in KINDS.items()}
    assert documented == {kind: {f.name for f in fields(own)} for kind, own in classes.items()}


def test_rungs_that_share_steps_store_their_arrays_once(tmp_path):
    model = TandemClustering("auto", "pca", max_clusters=6, random_state=0).fit(IRIS)
    loaded = round_trip(model, tmp_path)
    arrays = json.loads((tmp_path / "model.json").read_text())["arrays"]
    assert len(arrays) == len(set(arrays))
    np.testing.assert_array_equal(loaded.predict(IRIS, 5), model.predict(IRIS, 5))


def test_a_wide_model_holds_no_square_matrix(tmp_path):
    X = np.random.default_rng(0).normal(size=(2000, 900)) + np.arange(2000)[:, None] % 2
    model = TandemClustering(2, None, "kmeans(n_init=1)", random_state=0).fit(X)
    save(model, tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 500_000
