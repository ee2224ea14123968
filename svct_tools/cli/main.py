"""The list of subcommands, and the one place where failures become exit statuses."""

import errno
import inspect
import sys
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Annotated

import typer

from svct_tools.errors import SvctError

COMMANDS = {
    "import": "import_images",
    "phantoms": "phantoms",
    "train": "train",
    "prior-sample": "prior_sample",
    "project": "project",
    "reconstruct": "reconstruct",
    "methods": "methods",
    "tune": "tune",
    "metrics": "metrics",
    "table": "table",
    "show": "show",
    "info": "info",
    "export": "export",
}

HELP = """Sparse-view CT with diffusion priors.

Each command prints the path of what it made, and reads paths from standard input if it is given
none, so commands chain through pipes. Without -o, outputs go under $SVCT_WORK (default
./svct-work). The same command again resumes an unfinished output, and returns a finished one.

\b
Examples:
  svct reconstruct tooth.h5 --views ::10 --slices 0 -o tooth.tif
  svct prior-sample ct -n 16 | svct project --views 6 | svct reconstruct | svct metrics
"""

# torch reports most failures to allocate as a RuntimeError, in the words of the library at fault.
NO_MEMORY = ("out of memory", "can't allocate memory", "bad_alloc", "_ALLOC_FAILED")


def _command(name: str) -> Callable[..., None]:
    return resolve_name(f"svct_tools.cli.{COMMANDS[name]}:{COMMANDS[name]}")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"svct-tools {version('svct-tools')}")
        raise typer.Exit


def _common_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def build_app() -> typer.Typer:
    app = typer.Typer(
        help=HELP,
        callback=_common_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        app.command(name)(_command(name))
    return app


def _is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in NO_MEMORY)


def explain(error: Exception, command: str) -> str | None:
    """What to tell the user, or None for a bug, which keeps its traceback."""
    if isinstance(error, SvctError):
        return str(error)
    if _is_out_of_memory(error):
        if command in COMMANDS and "batch_size" in inspect.signature(_command(command)).parameters:
            return "Out of memory. Run the same command with a smaller --batch-size."
        return "Out of memory. Free some, or give the command fewer or smaller images."
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror or error}{where}. Put that right and run the same command again."
    return None


def main() -> None:
    try:
        build_app()(prog_name="svct")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        message = explain(error, "".join(sys.argv[1:2]))
        if message is None:
            raise
        sys.exit(f"svct: {message}")
