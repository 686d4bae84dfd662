"""What the report says for each kind of answer that `AutoTandem` gives."""

import json
import re

import numpy as np
import pytest

from tandemclust import AutoTandem, plots
from tandemclust.report import render_html, summarize


def headings(summary):
    return re.findall(r"<h2>(.*?)</h2>", render_html(summary))


def test_real_groups_are_called_real_and_stable(found_summary):
    content = json.loads(json.dumps(found_summary.to_dict(), allow_nan=False))
    assert (content["n_clusters"], content["supported"]) == (3, True)
    assert content["candidates"][0]["agreement"] == 1
    assert min(group["stability"] for group in content["groups"]) > 0.95
    assert "The groups look real" in render_html(found_summary)
    assert "This table has such a gap" in render_html(found_summary)


def test_noise_gets_its_rejected_split_and_no_group_sections(noise_summary):
    assert headings(noise_summary) == [
        "No groups found",
        "The rows at a glance",
        "Why no groups",
        "Outliers",
        "Data and command",
    ]
    *larger, smallest = noise_summary.evidence.rejected.sizes
    assert f"{larger[-1]} and {smallest} rows" in render_html(noise_summary)
    assert "None reached that" in render_html(noise_summary)
    assert noise_summary.stability is noise_summary.silhouette is None


def test_groups_forced_on_noise_are_not_called_real():
    X = np.random.default_rng(0).normal(size=(150, 1))
    summary = summarize(AutoTandem(2, random_state=0).fit(X), X, n_resamples=0)
    assert headings(summary)[0] == "2 groups as asked, but not clearly apart"
    assert "look real" not in render_html(summary)


def test_one_group_forced_on_real_groups_is_not_called_no_groups(blobs):
    model = AutoTandem(1, max_clusters=3, random_state=0).fit(blobs[0])
    shown = headings(summarize(model, blobs[0]))
    assert shown[0] == "1 group, as asked"
    assert "Why no groups" not in shown
    assert 3 in plots.evidence(model).data[0].x


@pytest.mark.parametrize("shape", [(5, 2), (40, 1)])
def test_a_tiny_table_without_groups_gets_a_report(shape):
    X = np.random.default_rng(0).normal(size=shape)
    assert headings(summarize(AutoTandem(random_state=0).fit(X), X))[0] == "No groups found"
