"""The size of the report, and how soon its controls answer in headless Chromium.

python benchmarks/page.py
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from tandemclust import AutoTandem
from tandemclust.report import render_html, summarize

# Rows, columns and groups. The model is fitted to the first 2,000 rows.
SHAPES = ((200, 13, 3), (1_000_000, 10, 5), (20_000, 20, 30), (100, 20_000, 3))
# Milliseconds from the event to the end of the layout, the median of five uses.
TIME_CONTROLS = """() => {
    const use = (id, event, pick) => {
        const control = document.getElementById(id);
        const times = [0, 1, 2, 3, 4].map((turn) => {
            const start = performance.now();
            pick(control, turn);
            control.dispatchEvent(new Event(event));
            document.body.getBoundingClientRect();
            return performance.now() - start;
        });
        return `${id} ${Math.round(times.sort((a, b) => a - b)[2])}`;
    };
    const last = (control, turn) => (control.selectedIndex = control.length - 1 - (turn % 2));
    const { names } = JSON.parse(document.getElementById("explorer-data").textContent);
    const name = (control, turn) => (control.value = names.at(-1 - turn));
    const choices = ["rung", "across", "colour"].map((id) => use(id, "change", last));
    return [...choices, use("search", "input", name)].join(", ");
}"""


def main() -> None:
    rng = np.random.default_rng(0)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for n_rows, n_columns, k in SHAPES:
            centres = rng.normal(0, 5, (k, n_columns))
            X = centres[rng.integers(k, size=n_rows)] + rng.normal(size=(n_rows, n_columns))
            model = AutoTandem(random_state=0).fit(X[:2000])
            start = time.process_time()
            html = render_html(summarize(model, X)).encode()
            seconds = time.process_time() - start
            (path := Path(folder, f"{n_rows}.html")).write_bytes(html)
            page.goto(path.as_uri())
            print(
                f"{n_rows:,} x {n_columns:,}, {model.n_clusters_} groups: {seconds:.2f} s, "
                f"{len(html) / 1e6:.1f} MB; ms: {page.evaluate(TIME_CONTROLS)}"
            )


if __name__ == "__main__":
    main()
