"""The size of the report, and how soon its controls answer in headless Chromium.

python benchmarks/page.py
"""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

from tandemclust import AutoTandem
from tandemclust.report import render_html, summarize

# Rows, columns and groups. The model is fitted to the first 2,000 rows.
SHAPES = ((200, 13, 3), (1_000_000, 10, 5), (20_000, 20, 30), (100, 20_000, 3))
CONTROLS = ("rung", "across", "search", "colour")
# Each use ends when the next frame has been drawn.
USE = """([id, turn]) => {
    const control = document.getElementById(id);
    if (id === "search") control.value = window.lastNames[turn];
    else control.selectedIndex = control.length - 1 - (turn % 2);
    control.dispatchEvent(new Event(id === "search" ? "input" : "change"));
    return new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}"""
PREPARE = """() => {
    window.lastNames = JSON.parse(document.getElementById("explorer-data").text).names.slice(-5);
    document.getElementById("picture").scrollIntoView();
}"""


def control_times(page: Page) -> str:
    """For each control, the median of five uses in milliseconds of the page's own thread."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clock() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

    def use(control: str, turn: int) -> float:
        start = clock()
        page.evaluate(USE, [control, turn])
        return 1000 * (clock() - start)

    page.evaluate(PREPARE)
    medians = {name: np.median([use(name, turn) for turn in range(5)]) for name in CONTROLS}
    return ", ".join(f"{name} {median:.0f}" for name, median in medians.items())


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
                f"{len(html) / 1e6:.1f} MB; ms: {control_times(page)}"
            )


if __name__ == "__main__":
    main()
