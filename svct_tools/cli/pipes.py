"""Paths in from standard input, and paths out to standard output."""

import os
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from svct_tools.console import is_leader
from svct_tools.errors import SvctError
from svct_tools.store.shard import torchrun_shard


def input_names(arguments: Sequence[str] | None) -> list[str]:
    """The arguments, with `-` or none at all standing for the lines of standard input."""
    if not arguments and sys.stdin.isatty():
        raise typer.BadParameter("Name an input, or pipe its path in.")
    return [
        name for given in arguments or ["-"] for name in (_piped() if given == "-" else [given])
    ]


def input_paths(arguments: Sequence[str] | None) -> list[Path]:
    return [Path(name) for name in input_names(arguments)]


def _piped() -> list[str]:
    if torchrun_shard():
        raise SvctError("The processes of torchrun cannot share standard input. Name the input.")
    lines = [os.fsdecode(line) for line in sys.stdin.buffer.read().splitlines() if line.strip()]
    if not lines:
        raise SvctError(
            "Standard input is empty, so the command before this one made nothing. "
            "See its message, or name an input."
        )
    return lines


def announce(made: Path | None) -> None:
    """Print the path of a complete output."""
    if made is not None and is_leader():
        typer.echo(os.fsencode(_unmistakable(made)))


def _unmistakable(path: Path) -> str:
    """A bare name could be read as a shipped prior, a number, an option or standard input."""
    text = str(path)
    bare = text == path.name and not path.suffix[1:].isalpha()
    return f"{os.curdir}{os.sep}{text}" if bare or text.startswith("-") else text


def for_each(
    arguments: Sequence[str] | None, output: Path | None, job: Callable[[str], Path | None]
) -> None:
    names = input_names(arguments)
    if output is not None and len(names) > 1:
        raise SvctError(f"-o names one output, but there are {len(names)} inputs. Leave it out.")
    for name in names:
        announce(job(name))


def text_width() -> int:
    """The terminal's, or 100 columns in a pipe."""
    return max(40, shutil.get_terminal_size((100, 24)).columns)
