"""Which files in a folder a command wrote, and nobody has changed since."""

import hashlib
import html
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

# A line for each file, as `sha256sum` writes it.
CHECKSUMS = ".tandemclust.sha256"


def written_by_a_run(path: Path) -> bool:
    """Whether the file is as a run left it."""
    if path.is_symlink() or not path.is_file():
        return False
    if recorded := {line for line in _recorded(path.parent) if _name_in(line) == path.name}:
        return _line(path) in recorded
    with suppress(OSError, ValueError, LookupError, TypeError):
        return _FORMS_OF_0_2_0[path.name](path)
    return False


@contextmanager
def recording(folder: Path, arriving: Iterable[Path], scratch: Path) -> Iterator[None]:
    """Record the files that move into the folder within the block."""

    def record(lines: set[str]) -> None:
        (scratch / CHECKSUMS).write_text("".join(sorted(lines)), "utf-8", newline="\n")
        (scratch / CHECKSUMS).replace(folder / CHECKSUMS)

    earlier, new = _recorded(folder), set(map(_line, arriving))
    names = set(map(_name_in, new))
    # Old and new files both count until the moves are over, in case the run is killed among them.
    unrecorded = names - set(map(_name_in, earlier))
    earlier |= {_line(folder / name) for name in unrecorded if (folder / name).exists()}
    record(earlier | new)
    yield
    others = {line for line in earlier if _name_in(line) not in names}
    record(new | {line for line in others if (folder / _name_in(line)).exists()})


def _recorded(folder: Path) -> set[str]:
    with suppress(FileNotFoundError):
        return set((folder / CHECKSUMS).read_text("utf-8", "replace").splitlines(keepends=True))
    return set()


def _line(path: Path) -> str:
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n"


def _name_in(line: str) -> str:
    return line.partition("  ")[2].rstrip()


# Release 0.2.0 kept no checksums. Its files are known by their form, and by agreeing with the
# summary.json or study.json beside them.


def _starts(path: Path, pattern: str) -> bool:
    with path.open("rb") as file:
        return re.match(pattern.encode(), file.read(1_000_000), re.DOTALL) is not None


def _fit_beside(path: Path) -> dict[str, Any] | None:
    summary = path.with_name("summary.json")
    if summary.is_file() and _starts(summary, r'\{\n "format_version": 1,\n "source": '):
        fit = json.loads(summary.read_bytes())
        return fit if fit["command"] else None
    return None


def _study_beside(path: Path) -> bool:
    manifest = path.with_name("study.json")
    return manifest.is_file() and _starts(manifest, r'\{\s+"format": 1,\s+"fingerprints"')


def _is_model(path: Path) -> bool:
    # A model saved from Python has no reading options.
    return _starts(path, r'\{\n "format": "tandemclust-model",\n "version": 1,[^{]*\{\n  "ids"')


def _is_labels(path: Path) -> bool:
    if not _starts(path, r"(?!\xef\xbb\xbf)[^\r\n]*,cluster,confidence,outlier,[^\r\n]*\n"):
        return False
    answers = pd.read_csv(path, nrows=1000, dtype={"outlier": str}).loc[:, "confidence":]
    if not answers.pop("outlier").isin(["True", "False"]).all():
        return False
    if not all(dtype.kind in "fi" for dtype in answers.dtypes):
        return False
    if (fit := _fit_beside(path)) is None:
        return True  # From predict, which wrote nothing else.
    sizes = pd.read_csv(path, usecols=["cluster"])["cluster"].value_counts().to_dict()
    return sizes == {group["label"]: group["size"] for group in fit["groups"] if group["size"]}


def _is_page(path: Path) -> bool:
    front = r'<!DOCTYPE html>\n.{,400}<title>[^<]*</title>\n<link rel="icon" href="data:,">.*?'
    if fit := _fit_beside(path):
        return _starts(path, front + re.escape(f"<h2>{html.escape(fit['headline'])}</h2>"))
    return _study_beside(path) and _starts(path, front + r"<p>\d+ fits, of which \d+ failed</p>")


def _of_a_study(pattern: str) -> Callable[[Path], bool]:
    return lambda path: _study_beside(path) and _starts(path, pattern)


_FORMS_OF_0_2_0: dict[str, Callable[[Path], bool]] = {
    "summary.json": lambda path: _fit_beside(path) is not None,
    "model.json": _is_model,
    "labels.csv": _is_labels,
    "report.html": _is_page,
    "comparison.csv": lambda path: _starts(path, r"method,clusterer,components,[\w,]+,failure\n"),
    "results.csv": _of_a_study(r"[^\n]*method,clusterer,replicate,[^\n]*,method_seed,version\n"),
    "summary.csv": _of_a_study(r"[^\n]*method,clusterer,replicates,failed,[^\n]*,seconds_mean\n"),
    "summary.md": _of_a_study(r"# [^\n]*\n\n## Mean .*\n## Replicates\n\n(\|[^\n]*\|\n)+\Z"),
}
