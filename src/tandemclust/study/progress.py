"""Show how far a run has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

_LINES_IN_A_LOG = 20
# Methods differ so much in cost that only a long average predicts the time left.
_AVERAGED_SECONDS = 3600


@contextmanager
def show_progress(total: int, visible: bool) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the numbers of fits just finished and just failed.

    A terminal gets a bar on standard error, and a log file gets a few lines.
    """
    console = Console(stderr=True, quiet=not visible)
    bar = Progress(
        "{task.description}",
        BarColumn(),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        console=console,
        refresh_per_second=2,
        speed_estimate_period=_AVERAGED_SECONDS,
        transient=True,
        disable=not (visible and console.is_terminal),
    )
    task = bar.add_task(f"0 of {total} fits done", total=total)
    done = failed = lines = 0

    def advance(finished: int, failures: int) -> None:
        nonlocal done, failed, lines
        done, failed = done + finished, failed + failures
        text = f"{done} of {total} fits done, {failed} failed"
        bar.update(task, completed=done, description=text)
        if not console.is_terminal and done * _LINES_IN_A_LOG // total > lines:
            lines = done * _LINES_IN_A_LOG // total
            console.print(text)

    with bar:
        yield advance
