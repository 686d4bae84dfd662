"""The report as a reader meets it, in headless Chromium."""

import shutil

import pytest
from sklearn.datasets import make_blobs

from tandemclust import TandemClustering
from tandemclust.report import render_html, summarize

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="There is no Chromium on the PATH.")


@pytest.fixture(scope="module")
def open_report(tmp_path_factory):
    """A function that opens a summary's report and returns the page and a list of its faults."""
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)

        def open_page(summary):
            path = tmp_path_factory.mktemp("report") / "report.html"
            path.write_text(render_html(summary), encoding="utf-8")
            page, faults = browser.new_page(offline=True), []
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on(
                "request",
                lambda ask: ask.url.startswith(("data:", path.as_uri())) or faults.append(ask.url),
            )
            page.set_default_timeout(120_000)
            page.goto(path.as_uri())
            page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
            return page, faults

        yield open_page
        browser.close()


@pytest.fixture(scope="module")
def hostile_page(open_report, hostile_summary):
    return open_report(hostile_summary)


def test_every_figure_is_drawn_without_errors_or_requests(hostile_page):
    page, faults = hostile_page
    assert page.locator("figure:has(.main-svg)").count() == page.locator("figure").count() >= 6
    assert page.locator("[data-title^='Share']").count() == 0
    assert faults == []


def test_names_stay_text_in_the_page_and_its_figures(hostile_page, hostile_summary, hostile_names):
    page, _ = hostile_page
    assert page.evaluate("window.ran") is None
    assert page.locator("b, tspan[style*='bold']").count() == 0
    assert set(hostile_names) <= set(page.locator("td").all_text_contents())
    assert set(hostile_names) <= set(page.locator(".ytick text").all_text_contents())
    assert {"<b>bold</b>", "%{x}"} <= set(page.locator(".xtitle").all_text_contents())
    assert page.locator("code").first.text_content() == hostile_summary.command


def test_hovering_shows_each_rows_name_as_typed(hostile_page, hostile_names):
    page, faults = hostile_page
    for point in range(len(hostile_names)):
        # Row 0 is an outlier, so the first group's points start at row 1.
        page.evaluate("n => Plotly.Fx.hover('figure-1', [{curveNumber: 0, pointNumber: n}])", point)
        name = hostile_names[(point + 1) % len(hostile_names)]
        label = page.locator("#figure-1 .hovertext .line", has_text=name)
        assert label.text_content() == name
    assert faults == []


def test_the_automatic_report_leads_with_its_verdict_and_has_every_part(open_report, found_summary):
    page, faults = open_report(found_summary)
    assert page.locator("h2").all_text_contents() == [
        "3 groups found",
        "The groups at a glance",
        "Sizes and profiles",
        "What separates the groups",
        "How many groups",
        "Methods compared",
        "Stability",
        "Outliers",
        "Data and command",
    ]
    assert page.locator(".bartext", has_text="chosen").count() == 1
    assert page.locator("figure:has(.main-svg)").count() == page.locator("figure").count()
    assert faults == []


def test_nothing_needs_scrolling_with_30_groups(open_report):
    X, classes = make_blobs(600, 6, centers=30, cluster_std=0.1, random_state=0)
    model = TandemClustering(30, random_state=0).fit(X)
    page, faults = open_report(summarize(model, X, truth=classes, n_resamples=0))
    assert page.locator(".scroll").evaluate_all(
        "all => all.every(t => t.scrollWidth <= t.clientWidth)"
    )
    assert set(
        page.locator(".legend .scrollbar").evaluate_all("all => all.map(b => b.getBBox().height)")
    ) == {0}
    assert page.get_by_role("cell", name=f"{classes[0]} (20)", exact=True).count() == 1
    assert faults == []
