"""The command line. Commands import what they need when they run, so that --help is quick."""

import gc
import io
import sys
from typing import Any

import click

from tandemclust._core.errors import FitError, InputError
from tandemclust.cli import cluster, compare, predict, study
from tandemclust.cli.options import TYPED_ARGUMENTS
from tandemclust.cli.terminal import printable


class _Refusal(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[TYPED_ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, FitError) as error:
            raise _Refusal(printable(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has left.
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else error
            raise _Refusal(printable(cause)) from error
        except MemoryError as error:
            raise _Refusal("The table does not fit in memory. Give a folder of files.") from error


@click.group(
    cls=_Commands,
    commands=[cluster.cluster, compare.compare, predict.predict, study.study],
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Try: tandemclust cluster example:wine --truth class",
)
@click.version_option(package_name="tandemclust")
def main() -> None:
    """Find the groups in a table of measurements."""
    # A pipe's encoding may lack the characters of a column's name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def run() -> None:
    """The program in a process of its own."""
    try:
        main(prog_name="tandemclust")
    finally:
        gc.freeze()  # Otherwise Python scans every imported object on its way out.
