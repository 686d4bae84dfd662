"""What the commands show. Users' text never becomes markup or control codes."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import click

_CONTROL_CODES = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """The text with its control codes spelled out."""
    return _CONTROL_CODES.sub(lambda code: ascii(code[0])[1:-1], str(text))


def say(text: str = "", *, bold: bool = False) -> None:
    """Print one line."""
    click.secho(printable(text), bold=bold or None)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], n_left: int = 1) -> None:
    """Print a table whose first `n_left` columns are aligned left, and the rest right."""
    cells = [list(map(printable, row)) for row in (header, *rows)]
    if sys.stdout.isatty():
        _print_folded(cells, n_left)
        return
    # A pipe or a file has no edge at which to fold the rows.
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    forms = [f"{'<' if at < n_left else '>'}{width}" for at, width in enumerate(widths)]
    lines = ["  ".join(map(format, row, forms)) for row in cells]
    click.echo("\n".join([lines[0], "-" * len(lines[0]), *lines[1:]]))


def _print_folded(cells: list[list[str]], n_left: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, name in enumerate(cells[0]):
        table.add_column(
            Text(name), justify="left" if position < n_left else "right", overflow="fold"
        )
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    Console().print(table)


def print_columns(
    n_rows: int, used: Sequence[str], set_aside: Mapping[str, str], notes: Iterable[str]
) -> None:
    """Say which columns were used, and why the others were not."""
    from tandemclust._core.notes import list_names

    say(f"Rows: {n_rows:,}. Columns used ({len(used)}): {list_names(used, 40)}")
    for reason in dict.fromkeys(set_aside.values()):
        names = [name for name in set_aside if set_aside[name] == reason]
        say(f"Set aside ({reason}): {list_names(names, 40)}")
    for note in dict.fromkeys(notes):
        say(note)


@contextmanager
def status_line(first: str = "Starting") -> Iterator[None]:
    """Show the package's latest log record beside a spinner, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            status.update(Text(printable(record.getMessage())))

    logger, handler = logging.getLogger("tandemclust"), Handler()
    level = logger.level
    status: Any = Console(stderr=True).status(Text(printable(first)), refresh_per_second=4)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with status:
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
