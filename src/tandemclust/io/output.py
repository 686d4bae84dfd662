"""Write files that appear as a set, and that replace nothing but an earlier run's."""

import itertools
import os
import shutil
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from tandemclust._core.errors import InputError
from tandemclust.io import provenance

PathLike = str | os.PathLike[str]

_SCRATCH = ".tandemclust-"
_ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class StagingArea:
    """Where the files of a run wait until all are complete."""

    folder: Path
    scratch: Path

    @contextmanager
    def open(self, name: str) -> Iterator[BinaryIO]:
        """A new file. A failure names the place that it was meant for."""
        with self._naming(name), (self.scratch / "new" / name).open("wb") as file:
            yield file

    def write(self, name: str, content: str | bytes) -> None:
        """Write a whole file. Text is written as UTF-8."""
        with self.open(name) as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)

    @property
    def paths(self) -> list[Path]:
        """The files written so far."""
        return sorted((self.scratch / "new").iterdir())

    def deliver(self, stale: Collection[str] = ()) -> None:
        """Move the files into the folder and remove the `stale` ones, or else change nothing."""
        new, old = self.paths, self.scratch / "old"
        # All old files leave before a new one arrives, so even a killed run leaves no mixture.
        # A single file needs no such care, and is replaced in one step.
        leaving = {*(path.name for path in new), *stale} if len(new) > 1 or stale else set()
        moves = [(self.folder / n, old / n) for n in sorted(leaving) if (self.folder / n).is_file()]
        moves += [(path, self.folder / path.name) for path in new]
        with ExitStack() as undo:
            for source, target in moves:
                with self._naming(source.name):
                    source.replace(target)
                undo.callback(target.replace, source)
            undo.pop_all()

    @contextmanager
    def _naming(self, name: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.filename is None or Path(error.filename).is_relative_to(self.scratch):
                error.filename = str(self.folder / name)
            raise


@dataclass(frozen=True)
class Destination:
    """The folder of a command's results.

    The run writes `names`. An earlier run's files under the `other_names` are removed, so that two
    runs never mix. No file is touched that is one of the `inputs`, or that no run wrote. With
    `numbered`, the results go to the first of folder, folder-2, ... that holds nothing.
    """

    folder: Path
    names: Collection[str]
    other_names: Collection[str] = ()
    inputs: Collection[Path] = ()
    numbered: bool = False

    def check(self) -> None:
        """Raise if the run could not deliver its files. Call it before the work."""
        self._check(next(self._folders()))

    @contextmanager
    def staged(self) -> Iterator[StagingArea]:
        """A stage whose files move into the folder together if the block ends normally."""
        for folder in self._folders():
            with _staged(folder) as stage:
                if self.numbered and not _holds_nothing(folder):
                    continue  # Another run came first.
                yield stage
                self._check(folder)
                stale = [name for name in self.other_names if self._is_stale(folder / name)]
                with provenance.recording(folder, stage.paths, stage.scratch):
                    stage.deliver(stale)
                return

    def write(self, files: Mapping[str, str | bytes]) -> None:
        """Write all of the files, or none."""
        with self.staged() as stage:
            for name, content in files.items():
                stage.write(name, content)

    def _folders(self) -> Iterator[Path]:
        if not self.numbered:
            return iter([self.folder])
        later = (Path(f"{self.folder}-{number}") for number in itertools.count(2))
        return filter(_holds_nothing, itertools.chain([self.folder], later))

    def _check(self, folder: Path) -> None:
        _refuse_unwritable(folder, self.names)
        for path in (folder / name for name in self.names):
            if self._is_input(path):
                raise InputError(f"Writing {path} would overwrite the input. Choose another --out.")
            if os.path.lexists(path) and not provenance.written_by_a_run(path):
                raise InputError(
                    f"{path} holds other work: no earlier run wrote it, or it was changed since. "
                    "Move it, or choose another --out."
                )

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(one.exists() and path.samefile(one) for one in self.inputs)

    def _is_stale(self, path: Path) -> bool:
        if path.name in self.names or self._is_input(path):
            return False
        return provenance.written_by_a_run(path)


def write_files(folder: PathLike, files: Mapping[str, str | bytes]) -> None:
    """Write all of the files into the folder, or none, in place of any with the same names."""
    _refuse_unwritable(Path(folder), files)
    with _staged(Path(folder)) as stage:
        for name, content in files.items():
            stage.write(name, content)
        stage.deliver()


def _refuse_unwritable(folder: Path, names: Collection[str]) -> None:
    place = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not place.is_dir():
        raise InputError(f"{place} is a file, but the results need a folder.")
    if not os.access(place, os.W_OK):
        raise InputError(f"There is no permission to write in {place.absolute()}.")
    for target in filter(Path.is_dir, (folder / name for name in names)):
        raise InputError(f"{target} is a folder, so no file of that name can be written.")


def _is_scratch(path: Path) -> bool:
    return path.name.startswith(_SCRATCH) and path.is_dir()


def _holds_nothing(folder: Path) -> bool:
    return all(map(_is_scratch, folder.iterdir())) if folder.is_dir() else not folder.exists()


@contextmanager
def _staged(folder: Path) -> Iterator[StagingArea]:
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    # Not tempfile's folder, whose private permissions the files inherit on Windows.
    scratch = folder / f"{_SCRATCH}{os.urandom(6).hex()}"
    with _lock(folder) as alone:
        for leftover in filter(_is_scratch, list(folder.iterdir())):
            if alone or time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(leftover, ignore_errors=True)
        try:
            for part in ("new", "old"):
                (scratch / part).mkdir(parents=True)
            yield StagingArea(folder, scratch)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            if is_new and not any(folder.iterdir()):
                folder.rmdir()


@contextmanager
def _lock(folder: Path) -> Iterator[bool]:
    """Wait for any other writer. False where folders cannot be locked, as on Windows."""
    with ExitStack() as stack:
        locked = False
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):
                handle = os.open(folder, os.O_RDONLY)
                stack.callback(os.close, handle)
                fcntl.flock(handle, fcntl.LOCK_EX)
                locked = True
        yield locked
