import csv
import io

import numpy as np
import pandas as pd

from tandemclust.io import csv_text


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    unchanged = ["-1.5", "-1,5", "007", "-", "<script>", "{{x}}", "100%s", 'a "b",\nc']
    formulas = ["=SUM(A1)", "+A1", "-A1", "@x", " =1", "\t1"]
    frame = pd.DataFrame({"=name": unchanged + formulas, "x": -2.5})
    header, *rows = csv.reader(io.StringIO(csv_text(frame)))
    assert header == ["'=name", "x"]
    assert rows == [[text, "-2.5"] for text in unchanged + ["'" + text for text in formulas]]


def test_values_survive_exactly():
    frame = pd.DataFrame(
        {"x": np.random.default_rng(0).normal(size=20_001), "n": 3, "flag": True, "text": "a"}
    )
    frame.loc[5, ["x", "text"]] = np.nan
    back = pd.read_csv(io.StringIO(csv_text(frame)))
    pd.testing.assert_frame_equal(back, frame)
    assert float(csv_text(frame[["x"]][:1], header=False)) == frame["x"][0]


def test_a_semicolon_is_quoted_and_stays_as_typed():
    texts = ["x;=1+1", "1;-2;3", "a; b"]
    text = csv_text(pd.DataFrame({"note": texts, "x": -2.5}), header=False)
    assert text.splitlines() == [f'"{text}",-2.5' for text in texts]


def test_splitting_at_semicolons_cuts_out_no_formula():
    rng = np.random.default_rng(0)
    parts = ["=A1", "@b", ";", ";", '"', "\n", ",", " ", "x"]
    texts = ["".join(rng.choice(parts, 4)) for _ in range(4000)]
    text = csv_text(pd.DataFrame({"n": 1, "a": texts[::2], "b": texts[1::2], "x": 2.5}))
    cells = [cell for line in text.splitlines() for cell in line.split(";")]
    formulas = [cell for cell in cells if cell.lstrip().startswith(("=", "@"))]
    assert all(cell.count('"') % 2 for cell in formulas)
