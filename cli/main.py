"""The `voten` command. Each command imports its own machinery when it runs, which keeps `--help` quick."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from voten.errors import VotenError

from . import bench, decisions, heatmaps, pruning, report, structure, training
from .options import with_groups

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 120},
)

for command in (
    training.train,
    training.evaluate,
    training.predict,
    structure.paths,
    decisions.relevance,
    structure.functions,
    structure.single_sighted,
    structure.concepts,
    heatmaps.explain,
    heatmaps.faithfulness,
    heatmaps.ecd,
    heatmaps.ecs,
    pruning.prune,
    report.report,
    bench.sweep,
    bench.compare,
    training.runs,
    bench.data,
    bench.reproduce,
):
    app.command()(with_groups(command))


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"voten {version('voten')}")
        raise typer.Exit


@app.callback()
def voten(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train, explain and prune neural networks that people can read."""


@contextmanager
def user_errors() -> Iterator[None]:
    try:
        yield
    except VotenError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
    except OSError as error:  # a full disk or a forbidden folder is the user's to mend as well
        typer.echo(f"Error: {error}. Check the path, its permissions and the free space.", err=True)
        sys.exit(2)


def main(arguments: list[str] | None = None) -> None:
    with user_errors():
        app(arguments, prog_name="voten")
