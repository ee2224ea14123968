"""Messages and progress bars, on standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from time import monotonic

Advance = Callable[[float], None]

# Seconds between the lines of a log: each wait is twice the last, within these limits.
FIRST_WAIT, QUIET_WAIT, MAX_WAIT = 30, 180, 600


def is_leader() -> bool:
    """Under torchrun, one process speaks for all."""
    return os.environ.get("RANK", "0") == "0" or "TORCHELASTIC_RUN_ID" not in os.environ


def is_quiet() -> bool:
    """An evaluation runs many commands, and reports on their results itself."""
    return bool(os.environ.get("SVCT_QUIET"))


def say(message: str) -> None:
    if not is_quiet():
        _print(message)


def warn(message: str) -> None:
    _print(f"warning: {message}")


def caution(message: str) -> None:
    """Warn of a fault in a result that a table of metrics shows anyway."""
    say(f"warning: {message}")


def _print(message: str) -> None:
    if is_leader():
        print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: float, done: float = 0) -> Iterator[Advance]:
    """A bar with the time remaining, or a line now and then in a log. Yields what moves it on."""
    if is_quiet() or not (sys.stderr.isatty() and is_leader()):
        yield _plain_progress(description, total, done)
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=600,
    ) as bar:
        task = bar.add_task(escape(description), total=total, completed=done)  # type: ignore[arg-type]
        yield lambda amount: bar.advance(task, amount)


def _plain_progress(description: str, total: float, resumed: float) -> Advance:
    began, done, wait = monotonic(), resumed, QUIET_WAIT if is_quiet() else FIRST_WAIT
    due = began + wait

    def advance(amount: float) -> None:
        nonlocal done, wait, due
        done += amount
        now = monotonic()
        if now >= due and resumed < done < total:
            left = timedelta(seconds=round((now - began) * (total - done) / (done - resumed)))
            _print(f"{description}: {done / total:.0%} done, about {left} left")
            wait = min(2 * wait, MAX_WAIT)
            due = now + wait

    return advance
