"""The list of subcommands, and the one place where failures become exit statuses.

Whatever is slow to import is imported inside `main`, where an interrupt is caught.
"""

import errno
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

from svct_tools.errors import SvctError

if TYPE_CHECKING:
    import typer

COMMANDS = {
    "import": "import_images",
    "phantoms": "phantoms",
    "train": "train",
    "import-prior": "import_prior",
    "prior-sample": "prior_sample",
    "project": "project",
    "prepare": "prepare",
    "reconstruct": "reconstruct",
    "average": "average",
    "methods": "methods",
    "tune": "tune",
    "metrics": "metrics",
    "measure": "measure",
    "compare": "compare",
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
    from pkgutil import resolve_name

    return resolve_name(f"svct_tools.cli.{COMMANDS[name]}:{COMMANDS[name]}")


def build_app() -> "typer.Typer":
    import typer

    from svct_tools.cli.groups import GroupedCommand

    def print_version(asked: bool) -> None:
        if asked:
            from importlib.metadata import version

            typer.echo(f"svct-tools {version('svct-tools')}")
            raise typer.Exit

    def common_options(
        version: Annotated[
            bool,
            typer.Option("--version", callback=print_version, help="Show the version and exit."),
        ] = False,
    ) -> None:
        pass

    app = typer.Typer(
        help=HELP,
        callback=common_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in COMMANDS:
        app.command(name, cls=GroupedCommand)(_command(name))
    return app


def _is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno == errno.ENOMEM
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in NO_MEMORY)


def _is_read_only_work_folder(error: OSError) -> bool:
    from pathlib import Path

    from svct_tools.store.work_folder import work_folder

    if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS) or not error.filename:
        return False
    path, work = Path(str(error.filename)).resolve(), work_folder().resolve()
    return path.is_relative_to(work) or work.is_relative_to(path)


def explain(error: Exception, command: str) -> str | None:
    """What to tell the user, or None for a bug, which keeps its traceback."""
    import inspect

    if isinstance(error, SvctError):
        return str(error)
    if _is_out_of_memory(error):
        if command in COMMANDS and "batch_size" in inspect.signature(_command(command)).parameters:
            return "Out of memory. Run the same command with a smaller --batch-size."
        return "Out of memory. Free some, or give the command fewer or smaller images."
    if isinstance(error, OSError):
        where = f" ({error.filename})" if error.filename else ""
        if _is_read_only_work_folder(error):
            return f"{error.strerror}{where}. Set $SVCT_WORK to a folder that you can write to."
        return f"{error.strerror or error}{where}. Put that right and run the same command again."
    return None


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """By default SIGTERM, as from Slurm, ends a process before it can remove its scratch files."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        sys.exit(128 + number)

    with ExitStack() as restore:
        if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            with suppress(ValueError):  # Only the main thread may handle signals.
                signal.signal(signal.SIGTERM, stop)
                restore.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield


def _was_interrupted(error: BaseException | None) -> bool:
    """An interrupt in the middle of an import can come out as the cause of another error."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


def main() -> None:
    try:
        with _unwinding_on_sigterm():
            build_app()(prog_name="svct")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        if _was_interrupted(error):
            sys.exit(130)
        message = explain(error, "".join(sys.argv[1:2]))
        if message is None:
            raise
        sys.exit(f"svct: {message}")
