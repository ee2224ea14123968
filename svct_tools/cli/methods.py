import textwrap
from collections.abc import Iterator
from typing import Annotated

import typer

from svct_tools.cli.pipes import text_width
from svct_tools.methods.declaration import Method
from svct_tools.methods.registry import find_method, method_names
from svct_tools.methods.shipped import tuned_priors


def methods(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[METHOD]...", help="By default, all of them.")
    ] = None,
    facts: Annotated[
        bool, typer.Option("--facts", help="Print METHOD.KEY=VALUE lines, for scripts.")
    ] = False,
) -> None:
    """List the methods, with their options. Those of other packages are included.

    \b
    Example:
      svct methods dps
    """
    for name in names or method_names():
        for line in (_facts if facts else _description)(name, find_method(name)):
            typer.echo(line)


def _facts(name: str, method: Method) -> Iterator[str]:
    if method.sampler:
        yield f"{name}.sampler={method.sampler}"
    if method.tuning:
        yield f"{name}.tunable={method.tuning.option}"
    yield from (f"{name}.option={option}" for option in method.options)
    yield from (f"{name}.tuned-for={prior}" for prior in tuned_priors(name))


def _description(name: str, method: Method) -> Iterator[str]:
    def row(label: str, text: str) -> list[str]:
        return textwrap.wrap(
            text, text_width(), initial_indent=f"  {label:<12} ", subsequent_indent=" " * 15
        )

    yield f"{name}: {method.summary or 'from another package'}"
    if method.sampler:
        yield from row("--sampler", f"[default: {method.sampler}]")
    if method.steps:
        yield from row("--steps", f"[default: {method.steps}]")
    for key, option in method.options.items():
        notes = [f"One of {', '.join(option.choices)}."] if option.choices else []
        tunable = method.tuning is not None and method.tuning.option == key
        notes += ["`svct tune` finds it."] if tunable else []
        if tunable and (priors := tuned_priors(name)):
            notes.append(f"[default: as tuned for {' and '.join(priors)}]")
        elif option.default is not None:
            notes.append(f"[default: {option.default}]")
        yield from row(key, " ".join([option.help, *notes]))
