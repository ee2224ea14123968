"""Options under headings in --help. Typer has those only in its boxed style."""

from typing import Any

from typer.core import TyperCommand, TyperOption

COMMON = "Options"
SAMPLING, RUNNING = "Sampling", "Running"


class GroupedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        groups: dict[str, list[tuple[str, str]]] = {"Arguments": [], COMMON: []}
        for parameter in self.get_params(ctx):
            panel = getattr(parameter, "rich_help_panel", None)
            is_option = isinstance(parameter, TyperOption) or parameter.name == "help"
            if record := parameter.get_help_record(ctx):
                groups.setdefault((panel or COMMON) if is_option else "Arguments", []).append(
                    record
                )
        for heading, records in groups.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
