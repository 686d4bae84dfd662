"""Store a model and its answers, which every later release must reproduce.

python tests/io/stored_models.py NAME "TandemClustering(3, 'ics', random_state=0)"
"""

import json
import sys
from pathlib import Path

import numpy as np

import tandemclust
from tandemclust.datasets import load_table

FOLDER = Path(__file__).parent / "models"
METHODS = ("predict", "predict_proba", "predict_outliers", "transform")


def store(name, estimator):
    table = load_table("thyroid").drop(columns="class")
    rows = table[::12].copy()
    model = estimator.fit(table)
    answers = {
        m: np.asarray(getattr(model, m)(rows)).tolist() for m in METHODS if hasattr(model, m)
    }
    tandemclust.save(model, FOLDER / f"{name}.json")
    (FOLDER / "answers").mkdir(exist_ok=True)
    record = {"rows": rows.to_dict("list"), "answers": answers}
    (FOLDER / "answers" / f"{name}.json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    names = {
        name: getattr(tandemclust, name) for name in tandemclust.__all__ if name in sys.argv[2]
    }
    store(sys.argv[1], eval(sys.argv[2], names))
