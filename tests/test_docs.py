"""Every example in the README and the docs runs, and every link between pages leads somewhere."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import tandemclust
from tandemclust.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

each_page = pytest.mark.parametrize("page", PAGES, ids=[page.name for page in PAGES])


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose_of(page):
    return BLOCK.sub("", text_of(page))


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)$", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def run_commands(script):
    for line in script.replace("\\\n", " ").splitlines():
        if line.startswith("tandemclust "):
            arguments = shlex.split(line, comments=True)[1:]
            result = CliRunner().invoke(main, arguments, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = text_of(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            # The padding makes a traceback give the line in the page.
            padding = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(padding + code, page, "exec"), namespace)
        elif language == "sh":
            run_commands(code)


@each_page
def test_the_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose_of(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert broken == []


def test_the_reference_lists_every_public_name():
    packages = [getattr(tandemclust, name) for name in dir(tandemclust)]
    public = {name for p in [tandemclust, *packages] for name in getattr(p, "__all__", ())}
    listed = set(re.findall(r"`(\w+)", text_of(ROOT / "docs" / "api.md")))
    assert public - listed == set()


def test_every_option_is_documented():
    documented = set(re.findall(r"(?<![\w-])--?[\w-]+", "\n".join(map(text_of, PAGES))))
    options = [option.opts for command in main.commands.values() for option in command.params]
    assert [flags for flags in options if flags[0][0] == "-" and documented.isdisjoint(flags)] == []
