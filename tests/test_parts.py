from importlib.metadata import EntryPoint, EntryPoints

import pytest

from tandemclust import ICS, InputError
from tandemclust._core.parts import PARTS, offer, resolve
from tandemclust.scatter import MCD


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in PARTS for name in PARTS[kind]])
def test_every_name_builds_its_class_with_its_presets(kind, name):
    path, presets = PARTS[kind][name]
    part = resolve(kind, name)
    assert type(part).__name__ == path.split(".")[1]
    assert presets.items() <= part.get_params().items()


def test_settings_are_parsed_and_nested_parts_stay_text():
    scatter = resolve("scatter", " RMCD(alpha=0.75, reweight=false)")
    assert (scatter.alpha, scatter.reweight) == (0.75, False)
    reducer = resolve("reducer", "ics(mcd(alpha=0.25), cov, n_components=2)")
    assert (reducer.scatter1, reducer.scatter2, reducer.n_components) == (
        "mcd(alpha=0.25)",
        "cov",
        2,
    )
    assert resolve("clusterer", "em(covariance=[EEE, VVV])").covariance == ("EEE", "VVV")


def test_an_object_is_copied():
    original = MCD(alpha=0.6)
    copy = resolve("scatter", original)
    assert copy is not original
    assert copy.get_params() == original.get_params()


@pytest.mark.parametrize("text", ["mcd(", "mcd(size=3)", "mcd(alpha=1/2)", "mcd(1) + 2"])
def test_unreadable_settings_are_refused(text):
    with pytest.raises(InputError, match="Cannot read the scatter"):
        resolve("scatter", text)


def test_a_call_among_the_settings_is_not_run(capsys):
    assert resolve("scatter", "mcd(alpha=print(1))").alpha == "print(1)"
    assert capsys.readouterr().out == ""


def test_plug_ins_are_found_and_listed(monkeypatch):
    plug_in = EntryPoint("oas", "sklearn.covariance:OAS", "tandemclust.scatter")
    monkeypatch.setattr("importlib.metadata.entry_points", EntryPoints([plug_in]).select)
    assert type(resolve("scatter", "oas")).__name__ == "OAS"
    with pytest.raises(InputError, match=r"no scatter named 'x'\. Choose from: cov, .*, oas"):
        resolve("scatter", "x")


def test_an_offer_fills_only_the_settings_left_open():
    reducer = offer(ICS(n_components=3), n_components=1, random_state=5, n_clusters=2)
    assert (reducer.n_components, reducer.random_state) == (3, 5)
    assert not hasattr(reducer, "n_clusters")
