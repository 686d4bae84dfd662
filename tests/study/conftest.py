import pytest

SMALL_STUDY = """
replicates = 3
indices = ["ari-reordered", "silhouette"]

[data]
generator = "hidden-clusters"
n_samples = 120
weights = [6, 3, 1]

[grid]
n_features = [3, 5]

[[methods]]
name = "Plain"

[[methods]]
name = "ICS"
reducer = "ics(mcd(alpha=0.75, n_starts=5), cov)"
clusterer = ["kmeans", "em(covariance=EEE, n_init=1)"]
"""


@pytest.fixture(scope="session")
def small_study():
    return SMALL_STUDY


@pytest.fixture
def write_study(tmp_path):
    """Writes the small study, or another text, with each (old, new) pair replaced."""

    def write(*changes, text=SMALL_STUDY, name="study.toml"):
        for old, new in changes:
            assert old in text
            text = text.replace(old, new)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write
