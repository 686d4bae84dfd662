"""The verdict at the top of a study's page."""

from dataclasses import replace

import pytest
from scipy.stats import sem

from tandemclust.study import run_study
from tandemclust.study.standings import standings

STUDY = """
replicates = 4
indices = ["ari", "davies-bouldin"]

[data]
generator = "hidden-clusters"
n_samples = 150

[grid]
n_features = [5, 6]

[[methods]]
name = "PCA"
reducer = "pca(n_components=1)"

[[methods]]
name = "ICS"
reducer = "ics(tcov, cov)"
"""


@pytest.fixture
def results(write_study, tmp_path):
    return run_study(write_study(text=STUDY), out=tmp_path)


def test_the_page_opens_with_the_winner_and_its_paired_lead(results, tmp_path):
    scores = results.results.pivot(
        index=["n_features", "replicate"], columns="method", values="ari"
    )
    leads = (scores["ICS"] - scores["PCA"]).to_numpy().reshape(2, 4)
    error = (sem(leads, axis=1) ** 2).sum() ** 0.5 / 2
    top = (tmp_path / "report.html").read_text(encoding="utf-8").partition("<section")[0]
    assert f"ICS won, by {leads.mean():.4f}" in top
    assert f"standard error of {error:.4f}" in top
    assert "ari: higher is better" in top
    assert "davies_bouldin: lower is better" in top


def test_the_lowest_wins_where_lower_is_better_and_a_small_lead_is_not_a_win(results):
    fits = results.results.assign(ari=float("nan"))
    is_pca = fits["method"] == "PCA"

    def headline(pca_scores):
        fits["davies_bouldin"] = 1.0
        fits.loc[is_pca, "davies_bouldin"] = pca_scores
        return standings(replace(results, results=fits)).headline

    assert headline([0.4, 0.6] * 4) == "PCA won, by 0.5000"
    assert headline([0.5, 1.4] * 4) == "PCA leads by 0.0500, which could be chance"
    assert headline(1.0).endswith(" tie")
