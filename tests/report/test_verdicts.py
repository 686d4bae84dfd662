"""What the report says for each kind of answer that `AutoTandem` gives."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from tandemclust import AutoTandem
from tandemclust.report import render_html, summarize


def headings(summary):
    return re.findall(r"<h2>(.*?)</h2>", render_html(summary))


def test_the_verdict_and_the_ladder_are_the_models_own(found, found_summary):
    content = json.loads(json.dumps(found_summary.to_dict(), allow_nan=False))
    assert (content["n_clusters"], content["suggested_k"], content["grade"]) == (3, 3, "clear")
    assert content["verdict"] == [found.verdict_]
    assert content["descriptions"] == [group["description"] for group in content["groups"]]
    assert content["segments"] == []
    pd.testing.assert_frame_equal(found_summary.ladder, found.ladder_)


def test_without_groups_the_segmentation_is_described_as_one(noise_summary):
    k = noise_summary.suggested_k
    assert (noise_summary.grade, [group.size for group in noise_summary.groups]) == ("none", [200])
    (split,) = (split for split in noise_summary.evidence.splits if split.n_clusters == k)
    assert tuple(segment.size for segment in noise_summary.segments) == split.sizes
    assert len(set(noise_summary.descriptions)) == k > 1
    assert list(noise_summary.profiles)[3:] == [*(f"Segment {g}" for g in range(k)), "All rows"]
    shown = headings(noise_summary)
    assert shown[:2] == [noise_summary.headline, "The segments"]
    assert "Why no groups" in shown


def test_groups_forced_on_noise_get_a_warning():
    X = np.random.default_rng(0).normal(size=(150, 1))
    page = render_html(summarize(AutoTandem(2, random_state=0).fit(X), X))
    assert 'class="verdict warning"' in page


def test_one_group_forced_on_real_groups_is_not_called_no_groups(blobs):
    model = AutoTandem(1, max_clusters=3, random_state=0).fit(blobs[0])
    assert "Why no groups" not in headings(summarize(model, blobs[0]))


@pytest.mark.parametrize("shape", [(2, 1), (5, 2), (40, 1)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_tiny_table_without_groups_gets_a_report(shape):
    X = np.random.default_rng(0).normal(size=shape)
    summary = summarize(AutoTandem(max_clusters=3, random_state=0).fit(X), X)
    assert headings(summary)[0] == summary.headline
    assert "holds no rows" in render_html(summary, rows=False)


def test_every_rung_shows_the_sizes_of_the_whole_table_even_from_a_sample(blobs, found):
    X = blobs[0]
    page = render_html(summarize(found, X[::3], sizes=np.bincount(found.labels_)))
    for k in (2, 3):
        table = re.search(rf'data-rung="{k}".*?</table>', page, re.DOTALL)[0]
        sizes = re.findall(r"</span></td><td>(\d+)<", table)
        assert list(map(int, sizes)) == np.bincount(found.predict(X, n_clusters=k)).tolist()
