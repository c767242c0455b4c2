"""Options that several commands share. Nothing heavy is imported until a command runs."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from voten.data.inputs import InputFile
    from voten.progress import Progress
    from voten.runs.folder import Run


class Decimal(StrEnum):
    point = "."
    comma = ","


RunArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[RUN]", help="A run's folder. Default: the newest finished run under outputs/."),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
OutOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The new run's folder. Default: a new one under outputs/.")
]
DecimalOption = Annotated[Decimal | None, typer.Option(help="The input's decimal mark. Default: found from the file.")]
VerbatimFlag = Annotated[
    bool,
    typer.Option("--verbatim", help="In CSV, do not escape text that a spreadsheet would run as a formula."),
]


def open_run(folder: Path | None, progress: "Progress") -> "Run":
    from voten.runs.manifest import newest_run, read_manifest

    if folder is None:
        folder = newest_run()
        progress.notice(f"Using the newest run, {folder}")
    read_manifest(folder)  # a mistyped folder is refused before torch loads
    from voten.runs.folder import load_run

    return load_run(folder)


def input_file(path: Path | None, decimal: Decimal | None) -> "InputFile | None":
    from voten.data.inputs import InputFile

    return InputFile(path, decimal) if path else None


def about(run: "Run") -> dict[str, Any]:
    """The keys that every command's JSON starts with."""
    return {"run": str(run.path), "synthetic": run.manifest.synthetic}
