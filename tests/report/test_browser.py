"""The report as a reader meets it, in one headless Chromium."""

import csv
import re
import shlex
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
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


ALL_DRAWN = """() => [...document.querySelectorAll('.plot')]
    .every((plot) => !plot.checkVisibility() || plot.querySelector('.main-svg'))"""
POINTS = """() => Object.fromEntries(document.querySelector('#picture .plot').data
    .map(({name, customdata, x}) => [name ?? 'selected', {rows: customdata, x}]))"""


@pytest.fixture(scope="module")
def open_report(tmp_path_factory):
    """A function that opens a report. No page may log an error or ask for anything."""
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser, faults = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET), []

        def open_page(html, **device):
            path = tmp_path_factory.mktemp("report") / "report.html"
            path.write_text(html, encoding="utf-8")
            page = browser.new_page(offline=True, **device)
            page.on("console", lambda line: line.type == "error" and faults.append(line.text))
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on(
                "request",
                lambda ask: ask.url.startswith(("data:", path.as_uri())) or faults.append(ask.url),
            )
            page.set_default_timeout(40_000)
            page.goto(path.as_uri())
            page.wait_for_function(ALL_DRAWN)
            return page

        yield open_page
        browser.close()
        assert faults == []


@pytest.fixture(scope="module")
def page(open_report, found_summary):
    return open_report(render_html(found_summary))


@pytest.fixture(scope="module")
def hostile_page(open_report, hostile_summary):
    return open_report(render_html(hostile_summary))


@pytest.fixture(scope="module")
def phone(open_report):
    """30 groups and long names, on a touch screen 390 pixels wide."""
    X, _ = make_blobs(600, 4, centers=30, cluster_std=0.1, random_state=0)
    X = pd.DataFrame(1e4 * X).add_prefix("a_very_long_name_of_a_column_with_no_space_")
    model = TandemClustering(30, "pca", random_state=0).fit(X)
    device = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}
    return open_report(render_html(summarize(model, X, n_resamples=0)), **device)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text(encoding="utf-8-sig")


def row_card(page):
    lines = page.locator("#row tbody tr").all()
    return {
        cells[0]: cells[1:] for cells in (line.locator("td").all_text_contents() for line in lines)
    }


def test_the_keyboard_moves_along_the_ladder_and_everything_follows(page, found, blobs):
    page.get_by_label("Number of groups").focus()
    for key, k in (("ArrowUp", 2), ("ArrowDown", 3)):
        page.keyboard.press(key)
        labels = np.delete(found.predict(blobs[0], n_clusters=k), 7)
        points = page.evaluate(POINTS)
        for group in range(k):
            expected = set(np.delete(np.arange(300), 7)[labels == group])
            assert set(points[f"Group {group}"]["rows"]) == expected - set(
                points["Outliers"]["rows"]
            )
        sizes, *_, profiles, _ = page.locator("[data-rung]:visible table").all()
        assert sizes.locator("tbody tr").count() == k
        assert profiles.locator("th").count() == 2 + k


def test_any_column_can_be_drawn_and_coloured_by(page, blobs):
    assert re.match(r"axis\d \w+ with [ab]", page.locator("#axis-notes li").first.text_content())
    page.get_by_label("Across").select_option(label="d")
    page.get_by_label("Colour").select_option(label="site")
    points = page.evaluate(POINTS)
    assert points["s"]["rows"] == list(range(1, 300, 2))
    np.testing.assert_allclose(points["s"]["x"], blobs[0]["d"][1::2], atol=1e-4)
    page.get_by_label("Colour").select_option(label="Group")


def test_a_row_is_found_by_name_by_its_point_and_from_the_outliers(page, blobs):
    X, classes = blobs
    page.get_by_label("Name or number").press_sequentially("R15")
    assert "and 3 more" in page.locator("#matches").text_content()
    page.keyboard.press("Enter")
    assert page.locator("#row-title").text_content().startswith("r15 is in Group 0")
    expected = [X["a"][15], X["a"][classes == 0].median(), X["a"].median()]
    assert list(map(float, row_card(page)["a"])) == pytest.approx(expected, rel=0.01)

    page.locator("#picture .trace").nth(2).locator(".point").first.click(force=True)
    page.locator("#row-title", has_text="is in Group 2").wait_for()

    page.get_by_role("button", name="r7", exact=True).press("Enter")
    assert "r7 is an outlier" in page.locator("#row-title").text_content()
    assert (row_card(page)["c"][0], page.evaluate(POINTS)["selected"]["rows"]) == ("25", [7])


def test_a_name_reaches_the_tables_the_figures_and_the_downloads_as_text(page):
    name = "=1+1 <b>Ann's</b>"
    page.get_by_text("Name the groups").click()
    page.get_by_label("Group 1", exact=True).fill(name)
    page.locator("#picture .legendtext", has_text=name).wait_for()
    page.locator(".ytick", has_text=name).first.wait_for()
    assert (
        shlex.split(page.locator("#names-option").text_content())[-1] == f"Group 0,{name},Group 2"
    )
    table = downloaded(page, page.locator("[data-rung]:visible .download").first)
    assert list(csv.reader(table.splitlines()))[2][:3] == [f"'{name}", "90", "30%"]
    figure = ElementTree.fromstring(downloaded(page, page.locator("#picture .download")))
    assert name in list(figure.itertext())


def test_names_stay_text_in_the_page_and_its_figures(hostile_page, hostile_summary, hostile_names):
    page = hostile_page
    for name in hostile_names:
        page.get_by_label("Across").select_option(label=name)
        assert page.locator("#picture .xtitle").text_content() == name
    page.get_by_label("Colour").select_option(label=f"{hostile_names[0]}?")
    assert set(hostile_names) <= set(page.locator("#picture .legendtext").all_text_contents())
    hover = "(plot) => Plotly.Fx.hover(plot, [{curveNumber: 3, pointNumber: 0}])"
    page.locator("#picture .plot").evaluate(hover)
    assert page.locator("#picture .hovertext").text_content().startswith("<b>bold</b> 3")
    page.get_by_label("Name or number").fill("<script>")
    page.keyboard.press("Enter")
    assert set(hostile_names) <= set(row_card(page))
    assert page.evaluate("window.ran") is None
    assert page.locator("b, tspan[style*='bold']").count() == 0
    assert hostile_summary.command in page.locator("code").all_text_contents()


def test_a_phone_needs_no_sideways_scrolling_and_a_drag_on_a_figure_scrolls(phone):
    assert phone.evaluate("[document.documentElement.scrollWidth, innerWidth]") == [390, 390]
    phone.locator("#picture").evaluate("(figure) => figure.scrollIntoView({block: 'end'})")
    box, before = phone.locator("#picture .nsewdrag").bounding_box(), phone.evaluate("scrollY")
    assert min(box["width"], box["height"]) > 250
    session, x, y = phone.context.new_cdp_session(phone), box["x"] + 100, box["y"] + 240
    for step, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
        points = [] if kind == "touchEnd" else [{"x": x, "y": y - 50 * step}]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    phone.wait_for_function("(before) => scrollY > before + 100", arg=before)


def test_the_parts_of_a_wide_table_download_as_one(phone):
    table = downloaded(phone, phone.locator("[data-keys='2'] .download").first)
    header, *lines = csv.reader(table.splitlines())
    assert header == ["Variable", "All rows", *(f"Group {group}" for group in range(30))]
    assert np.array([line[1:] for line in lines], dtype=float).shape == (4, 31)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="There is no pdftotext on the PATH.")
def test_print_fits_a4_and_unfolds_everything(phone, tmp_path):
    phone.pdf(path=tmp_path / "report.pdf", prefer_css_page_size=True)
    command = ["pdftotext", "-bbox", tmp_path / "report.pdf", "-"]
    boxes = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout
    assert {round(float(width)) for width in re.findall(r'<page width="(.*?)"', boxes)} == {595}
    words = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', boxes)
    assert all(38 < float(left) < float(right) < 558 for left, _, right, _, _ in words)
    # Chromium would shrink a page that is too wide, and the title with it.
    assert float(words[0][3]) - float(words[0][1]) > 15
    printed = " ".join(word[-1] for word in words)
    assert printed.count("of the rows in group") + printed.count("No formula") >= 29
    assert printed.count("Group 29") >= 5
    assert phone.locator("details[open]").count() == 0
