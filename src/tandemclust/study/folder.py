"""The output folder: what it was made from, and the journal that lets a run resume."""

import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tandemclust._core.errors import InputError
from tandemclust.io.output import Destination, write_files
from tandemclust.study.replicate import Record
from tandemclust.study.spec import Study

FOLDER_FORMAT = 1
MANIFEST = "study.json"
JOURNAL = "journal.jsonl"
OUTPUTS = ("results.csv", "summary.csv", "summary.md", "report.html")

Key = tuple[int, int, str, str]


def claim_folder(folder: Path, study: Study) -> None:
    """Start a folder for the study, or check that an earlier run there was of the same study."""
    fingerprints = study.fingerprints()
    if not (folder / MANIFEST).exists():
        if taken := [name for name in (JOURNAL, *OUTPUTS) if (folder / name).exists()]:
            raise InputError(f"{folder} holds a {taken[0]} from other work. Choose another folder.")
        manifest = {
            "format": FOLDER_FORMAT,
            "fingerprints": fingerprints,
            "specification": study.document,
        }
        write_files(folder, {MANIFEST: json.dumps(manifest, indent=2, default=str) + "\n"})
        return
    earlier = _earlier_fingerprints(folder / MANIFEST)
    if changed := [part for part, value in fingerprints.items() if earlier.get(part) != value]:
        raise InputError(
            f"{folder} holds the results of another specification, with a difference in: "
            f"{', '.join(changed)}. Choose another folder, or restore the specification, "
            f"which is kept in {MANIFEST}."
        )
    Destination(folder, OUTPUTS).check()
    with suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as journal:
        if not b'\n[{"'.startswith(journal.read(4)):
            raise InputError(f"{folder / JOURNAL} holds other work. Move it.")


def read_journal(folder: Path) -> dict[Key, Record]:
    """The saved records. A line that a kill cut short is skipped, so its work is done again."""
    records: dict[Key, Record] = {}
    with suppress(FileNotFoundError), (folder / JOURNAL).open("rb") as journal:
        for line in journal:
            with suppress(ValueError):
                records |= {record_key(record): record for record in json.loads(line)}
    return records


def append_to_journal(folder: Path, records: Iterable[Record]) -> None:
    # The newline comes first, to part this line from one that was cut short.
    with (folder / JOURNAL).open("ab") as journal:
        journal.write(b"\n" + json.dumps(list(records)).encode())


def record_key(record: Record) -> Key:
    return record["cell"], record["replicate"], record["method"], record["clusterer"]


def _earlier_fingerprints(path: Path) -> dict[str, str]:
    try:
        manifest = json.loads(path.read_bytes())
        version = manifest["format"]
        if version == FOLDER_FORMAT:
            return dict(manifest["fingerprints"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by a study.") from error
    raise InputError(
        f"{path.parent} has format {version}, and this tandemclust reads format {FOLDER_FORMAT}."
    )
