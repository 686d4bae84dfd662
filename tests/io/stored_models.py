"""Store models and their answers, which every later release must reproduce.

python tests/io/stored_models.py NAME
"""

import json
import sys
import tempfile
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from sklearn.datasets import make_circles

from tandemclust import AutoTandem, TandemClustering, save
from tandemclust._core.parts import PARTS

METHODS = ("predict", "predict_proba", "predict_outliers", "transform", "fill")


def cases():
    rng, groups = np.random.default_rng(0), np.arange(90) % 3
    tall = pd.DataFrame(rng.normal(20 + 8 * np.eye(3)[groups]), columns=list("abc")).round(2)
    mixed = tall.assign(
        c=tall["c"].astype(str).mask(tall["c"] < 20, "<20"),
        plan=np.array(["free", "basic", "pro"])[groups],
        often=np.array(["never", "sometimes", "always"])[(groups + (rng.random(90) < 0.2)) % 3],
        site=rng.choice(["north", "south"], 90),
    )
    wide = pd.DataFrame(rng.lognormal(3 * np.eye(3).repeat(70, axis=1)[groups[:18]])).round(2)
    rings = pd.DataFrame(make_circles(200, noise=0.03, factor=0.3, random_state=0)[0]).round(3)
    yield "auto-tall", AutoTandem(max_clusters=3), tall
    yield "auto-logged", AutoTandem(3), np.exp(tall / 4).round(2)
    yield "auto-mixed", AutoTandem(3, adjust="site", use_categories=True), mixed
    yield "auto-wide", AutoTandem(3), wide.add_prefix("x")
    yield "auto-counts", AutoTandem(3), (wide // 10).add_prefix("x")
    yield "auto-categories", AutoTandem(3, use_categories=True), tall.join(mixed["plan"])
    yield "recipe-clipped", TandemClustering(3, "biweight-pca"), wide.iloc[:, ::10].add_prefix("x")
    yield "auto-rings", AutoTandem(2), rings.add_prefix("x")
    yield "recipe-rows", TandemClustering("auto", "pca", max_clusters=3, rows="log-ratio"), tall
    for name in PARTS["reducer"]:
        yield f"reducer-{name}", TandemClustering(3, name, use_categories=True), mixed
    for name in PARTS["clusterer"]:
        yield f"clusterer-{name}", TandemClustering(3, None, name, use_categories=True), mixed


def store(archive):
    with ZipFile(archive, "x", ZIP_DEFLATED) as files, tempfile.TemporaryDirectory() as folder:
        for name, estimator, table in cases():
            model = estimator.set_params(random_state=0).fit(table)
            rows = table[:6].mask(np.eye(6, table.shape[1], dtype=bool))
            answers = {method: getattr(model, method)(rows).tolist() for method in METHODS}
            save(model, path := Path(folder, f"{name}.json"))
            files.write(path, path.name)
            record = {"rows": rows.to_dict("list"), "answers": answers}
            files.writestr(f"{name}.answers.json", json.dumps(record))


if __name__ == "__main__":
    store(Path(__file__).parent / "models" / f"{sys.argv[1]}.zip")
