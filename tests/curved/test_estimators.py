import dask.array as da
import numpy as np
import pytest
from shapes import rings, spirals
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from tandemclust import (
    InputError,
    SpanningTreeClustering,
    SpectralReducer,
    TandemClustering,
    load,
    save,
)
from tandemclust.model.landmarks import choose_landmarks


@pytest.mark.parametrize("shape", [rings, spirals])
@pytest.mark.parametrize("parts", [(None, "spanning-tree"), ("spectral", "kmeans")])
def test_a_recipe_finds_curved_groups_and_its_file_places_new_rows(shape, parts, tmp_path):
    rng = np.random.default_rng(0)
    (rows, groups), (new_rows, new_groups) = shape(rng), shape(rng)
    model = TandemClustering(groups.max() + 1, *parts, random_state=0).fit(rows)
    save(model, tmp_path / "model.json")
    predicted = load(tmp_path / "model.json").predict(new_rows)
    assert adjusted_rand_score(np.r_[groups, new_groups], np.r_[model.labels_, predicted]) > 0.98


@pytest.mark.parametrize(
    ("model", "method"),
    [(SpanningTreeClustering(2), "predict"), (SpectralReducer(2), "transform")],
    ids=["spanning-tree", "spectral"],
)
def test_a_sample_of_lazy_rows_gives_the_same_answer_and_it_saves(model, method, tmp_path):
    rows, _ = rings(np.random.default_rng(1), 2000)
    model.set_params(max_rows=600, random_state=0)
    save(model.fit(rows), tmp_path / "part.json")
    lazy = da.from_array(rows, chunks=(700, 2))
    answer = getattr(model.fit(lazy), method)(lazy).compute()
    np.testing.assert_allclose(answer, getattr(load(tmp_path / "part.json"), method)(rows))


def test_the_reducer_passes_scikit_learns_checks():
    results = check_estimator(SpectralReducer(), on_fail=None, on_skip=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_the_reducer_refuses_more_coordinates_than_distinct_rows():
    with pytest.raises(InputError, match="at least 4 distinct rows"):
        SpectralReducer(4).fit(np.tile(np.eye(3), (10, 1)))


def test_a_few_landmarks_give_every_row_its_label():
    rows = np.random.default_rng(2).uniform(-1, 1, (4000, 2))
    labels = (rows[:, 1] > np.sin(6 * rows[:, 0]) / 2).astype(int)
    landmarks, groups = choose_landmarks(rows, labels)
    np.testing.assert_array_equal(groups[landmarks.log_joint(rows).argmax(axis=1)], labels)
    assert len(groups) < 600
