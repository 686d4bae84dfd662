"""Every public function and class describes its parameters, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import tandemclust

MODULES = [tandemclust, *filter(inspect.ismodule, map(tandemclust.__getattr__, dir(tandemclust)))]
PUBLIC = {
    found: f"{module.__name__}.{name}"
    for module in reversed(MODULES)
    for name in module.__all__
    if inspect.isclass(found := getattr(module, name)) or inspect.isfunction(found)
    # The Rand indices are scikit-learn's own.
    if found.__module__.startswith("tandemclust")
}
# The other classes are errors and records.
CALLED = [found for found in PUBLIC if inspect.isfunction(found) or hasattr(found, "get_params")]


@pytest.mark.parametrize("public", PUBLIC, ids=PUBLIC.get)
def test_the_examples_run(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert public.__doc__
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(public, PUBLIC[public], globs={}):
        runner.run(example)
    assert runner.failures == 0
    assert runner.tries, "It has no example."


@pytest.mark.parametrize("public", CALLED, ids=PUBLIC.get)
def test_each_parameter_has_a_type_and_a_description(public):
    entries = re.findall(r"^([\w*, ]+?)(?: : .+|(?<=\w)(?=\n))\n +\S", inspect.getdoc(public), re.M)
    described = {name.strip("* ") for entry in entries for name in entry.split(",")}
    assert set(inspect.signature(public).parameters) - described == set()
