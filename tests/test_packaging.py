"""The declared dependencies cover the imports, and the extras are really optional."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
COME_WITH_DASK = {"cloudpickle", "distributed"}

WITHOUT_EXTRAS = """
import sys
from importlib.machinery import PathFinder

class WithoutExtras(PathFinder):
    @classmethod
    def find_spec(cls, name, *arguments):
        absent = name in ("dask", "distributed", "pyarrow", "polars", "openpyxl", "pyreadstat")
        return None if absent else super().find_spec(name, *arguments)

sys.meta_path[sys.meta_path.index(PathFinder)] = WithoutExtras
from click.testing import CliRunner
from tandemclust.cli import main
for line in sys.argv[1:]:
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    print(result.exit_code, result.output.splitlines()[-1])
"""


def imported_packages():
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module:
                yield node.module.partition(".")[0]


def test_the_dependencies_are_the_packages_that_are_imported():
    extras = PROJECT["optional-dependencies"]
    requirements = [*PROJECT["dependencies"], *extras["dask"], *extras["spss"]]
    declared = {re.match(r"[\w-]+", line)[0] for line in requirements}
    outside = set(imported_packages()) - sys.stdlib_module_names - {"tandemclust"} - COME_WITH_DASK
    providers = packages_distributions()
    assert {providers[name][0].lower().replace("_", "-") for name in outside} == declared


def test_without_the_extras_a_run_works_and_the_rest_says_what_to_install(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "t.parquet").write_bytes(b"PAR1")
    lines = ["cluster example:thyroid -k 3 --method pca", "cluster t.parquet", "cluster parts"]
    command = [sys.executable, "-c", WITHOUT_EXTRAS, *lines]
    output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=120)
    fit, parquet, folder = output.splitlines()
    assert re.fullmatch("0 Wrote .*report.html to thyroid-clusters", fit)
    assert re.fullmatch(r'2 .*pip install "\.\[parquet\]"', parquet)
    assert re.fullmatch(r'2 .*pip install "\.\[dask\]"', folder)
