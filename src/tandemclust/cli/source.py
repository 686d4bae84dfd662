"""What FILE stands for: a file, a folder, standard input or a bundled example."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tandemclust._core.errors import InputError
from tandemclust.io import Table, read_table
from tandemclust.io.folder import Folder, naming, open_folder
from tandemclust.io.output import Destination
from tandemclust.io.reading import DECOMPRESSORS
from tandemclust.io.scheduler import connect, local_threads

_EXAMPLE = "example:"


@dataclass(frozen=True)
class FileArgument:
    """The FILE argument as it was typed."""

    text: str

    def __post_init__(self) -> None:
        if not self.text:  # As a path it would be the current folder.
            raise InputError("FILE is an empty text. Give the name of a file or a folder.")

    @property
    def path(self) -> Path | None:
        return None if self.text == "-" or self.text.startswith(_EXAMPLE) else Path(self.text)

    @property
    def is_folder(self) -> bool:
        return self.path is not None and self.path.is_dir()

    @property
    def name(self) -> str:
        if self.path:
            return self.path.absolute().name
        return "standard input" if self.text == "-" else self.text.removeprefix(_EXAMPLE)

    @property
    def stem(self) -> str:
        """The start of the default name for the folder of results."""
        name = Path("stdin" if self.text == "-" else self.name)
        return Path(name.stem).stem if name.suffix.lower() in DECOMPRESSORS else name.stem

    @contextmanager
    def open(self, options: dict[str, Any], scheduler: str | None) -> Iterator[Table | Folder]:
        """The table or, with Dask set up to work on it, the folder."""
        if self.is_folder:
            folder = open_folder(Path(self.text), **options)
            with connect(scheduler) if scheduler else local_threads(folder.task_bytes):
                yield folder
        elif scheduler:
            raise InputError("--scheduler needs a folder of files; a single file is read here.")
        else:
            yield self.read(options)

    def read(self, options: dict[str, Any]) -> Table:
        with naming(self.text) if self.path else nullcontext():
            stream = sys.stdin.buffer if self.text == "-" else None
            table = read_table(self.path or stream or self._example(), **options)
            if table.truth is not None and not table.truth.count():
                raise InputError(f"Column {table.truth_column}, given to --truth, is empty.")
        return table

    def destination(
        self,
        out: Path | None,
        suffix: str,
        names: Collection[str],
        other_names: Collection[str] = (),
        other_inputs: Collection[Path | None] = (),
    ) -> Destination:
        """Where the results go: to `out`, or else to a new folder. It is checked at once."""
        if self.is_folder and out and out.exists() and out.samefile(self.text):
            raise InputError("The results cannot go into the input folder. Choose another --out.")
        # /dev/stdin is the file itself when the shell redirects one.
        own = Path("/dev/stdin") if self.text == "-" else self.path
        inputs = [path for path in (own, *other_inputs) if path]
        folder = out or Path(f"{self.stem}-{suffix}")
        destination = Destination(folder, names, other_names, inputs, numbered=out is None)
        destination.check()
        return destination

    def _example(self) -> Any:
        from tandemclust.datasets import load_table

        return load_table(self.name)
