import numpy as np
import pandas as pd
import pytest

from tandemclust import AutoTandem, TandemClustering
from tandemclust.report import summarize

HOSTILE = [
    "<script>window.ran = 1</script>",
    "=SUM(A1)",
    "{{x}}",
    "<b>bold</b>",
    "$x$",
    "%{x}",
    "&lt; \"' </script><!--",
]


@pytest.fixture(scope="session")
def blobs():
    """Three groups of 150, 90 and 60 rows: `a` sets the second apart, and `b` the third."""
    classes = np.repeat([0, 1, 2], [150, 90, 60])
    values = np.random.default_rng(0).normal(size=(300, 4))
    values[:, :2] += np.array([[0, 0], [20, 0], [0, 12]])[classes]
    return pd.DataFrame(values, columns=list("abcd")), classes


@pytest.fixture(scope="session")
def recipe(blobs):
    return TandemClustering(3, random_state=0).fit(blobs[0])


@pytest.fixture(scope="session")
def found(blobs):
    return AutoTandem(max_clusters=3, random_state=0).fit(blobs[0])


@pytest.fixture(scope="session")
def found_summary(blobs, found):
    """The rows are named r0, r1, ... and r7 has been made an outlier."""
    X = blobs[0].assign(name=[f"r{row}" for row in range(300)], site=np.resize(["n", "s"], 300))
    X.loc[7, "c"] = 25
    return summarize(found, X)


@pytest.fixture(scope="session")
def noise_summary():
    X = np.random.default_rng(0).normal(size=(200, 3))
    categories = pd.DataFrame({"kind": np.resize(["x", "y"], 200)})
    return summarize(AutoTandem(max_clusters=4, random_state=0).fit(X), X, categories=categories)


@pytest.fixture(scope="session")
def hostile_names():
    return HOSTILE


@pytest.fixture(scope="session")
def hostile_summary():
    """Markup in every place where a user's text reaches the report."""
    classes = np.repeat([0, 1, 2], [100, 70, 40])
    values = np.random.default_rng(1).normal(size=(210, len(HOSTILE)))
    values[:, 3] += 15 * (classes == 1)
    values[:, 5] += 25 * (classes == 2)
    X = pd.DataFrame(values, columns=HOSTILE)
    model = TandemClustering(3, random_state=0).fit(X)
    X.iloc[0, 0] = 40
    cells = np.resize(HOSTILE, len(X))
    return summarize(
        model,
        X,
        row_names=[f"{cell} {row}" for row, cell in enumerate(cells)],
        categories=pd.DataFrame({f"{HOSTILE[0]}?": cells}),
        truth=pd.Series(np.take(HOSTILE, classes), name=f"{HOSTILE[3]}?"),
        source=HOSTILE[0],
        set_aside=dict.fromkeys(HOSTILE, HOSTILE[3]),
        notes=HOSTILE,
        command=["tandemclust", "cluster", *HOSTILE],
        n_resamples=1,
    )
