"""How `--help` is laid out."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Each under its `rich_help_panel`, which Typer heeds only when Rich draws the help."""
        width, sections = max(map(len, self.commands)), dict[str, list[tuple[str, str]]]()
        for name, command in self.commands.items():
            line = name.ljust(width), command.get_short_help_str(200)
            sections.setdefault(vars(command)["rich_help_panel"], []).append(line)
        _write(sections, formatter)


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """An argument comes without its Python type, and a group of options under its own heading."""
        headings = getattr(self.callback, "headings", {})
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if line := parameter.get_help_record(ctx):
                if parameter.param_type_name == "argument":
                    sections["Arguments"].append((parameter.metavar or line[0], line[1]))
                else:
                    sections.setdefault(headings.get(parameter.name, "Options"), []).append(line)
        _write(sections, formatter)


def _write(sections: dict[str, list[tuple[str, str]]], formatter: Any) -> None:
    for heading, lines in sections.items():
        if lines:
            with formatter.section(heading):
                formatter.write_dl(lines)
