"""Options that several commands share. Nothing heavy is imported until a command runs."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from voten.data.inputs import InputFile
    from voten.progress import Progress
    from voten.runs.folder import BaseRun
    from voten.runs.image_run import ImageRun
    from voten.runs.voting_run import Run
    from voten.workflows.destination import Destination
    from voten.workflows.rows import Selection


IMAGE_KINDS = ("cnn", "rnn")


class Decimal(StrEnum):
    point = "."
    comma = ","


class Format(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


RunArgument = Annotated[
    Path | None,
    typer.Argument(metavar="[RUN]", help="A run's folder. Default: the newest finished run under outputs/."),
]
RunsArgument = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[RUN]...", help="Runs' folders. Default: the newest that suits, under outputs/."),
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
InputOption = Annotated[
    Path | None,
    typer.Option("--input", metavar="FILE", help="A table, an image or a folder of images. Default: the test set."),
]
ClassOption = Annotated[
    str | None,
    typer.Option(
        "--class", metavar="NAME", help="The class to explain. Default: the predicted one, or a test image's true one."
    ),
]
RowsOption = Annotated[
    list[int] | None, typer.Option("--row", min=0, metavar="N", help="A row's number, counted from 0. May be repeated.")
]
MostOption = Annotated[int | None, typer.Option("--max-rows", min=1, metavar="N", help="Take only the first N rows.")]
OutputOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For the numbers: .csv, .tsv or .parquet. Default: in the run's results/."),
]
FigureOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For the figure: .png, .svg or .pdf. Default: in the run's figures/."),
]
FormatOption = Annotated[Format, typer.Option("--format", help="Of the figures, when --figure is not given.")]


def find_run(folder: Path | None, progress: "Progress", kinds: Sequence[str]) -> Path:
    """A mistyped folder, or a run of the wrong kind, is refused here, before torch loads."""
    from voten.runs.manifest import check_kind, newest_run

    if folder is None:
        folder = newest_run(kinds)
        progress.notice(f"Using the newest run, {folder}")
    check_kind(folder, kinds)
    return folder


def open_run(folder: Path | None, progress: "Progress") -> "Run":
    """A voting network's run."""
    folder = find_run(folder, progress, ["voting"])
    from voten.runs.voting_run import load_run

    return load_run(folder)


def open_any_run(folder: Path | None, progress: "Progress") -> "Run | ImageRun":
    from voten.runs.manifest import KINDS, read_manifest

    folder = find_run(folder, progress, list(KINDS))
    if read_manifest(folder).kind == "voting":
        return open_run(folder, progress)
    return open_image_runs([folder], progress, IMAGE_KINDS)[0]


def open_image_runs(folders: Sequence[Path] | None, progress: "Progress", kinds: Sequence[str]) -> "list[ImageRun]":
    found = [find_run(folder, progress, kinds) for folder in folders or [None]]
    from voten.runs.image_run import load_image_run

    return [load_image_run(folder) for folder in found]


def input_file(path: Path | None, decimal: Decimal | None) -> "InputFile | None":
    from voten.data.inputs import InputFile

    return InputFile(path, decimal) if path else None


def about(run: "BaseRun") -> dict[str, Any]:
    """The keys that every command's JSON starts with."""
    return {"run": str(run.path), "synthetic": run.manifest.synthetic}


def selection(
    path: Path | None, decimal: Decimal | None, rows: list[int] | None, most: int | None, label: str | None
) -> "Selection":
    from voten.workflows.rows import Selection

    return Selection(input_file(path, decimal), tuple(rows or ()), most, label)


def destination(output: Path | None, figure: Path | None, kind: Format, verbatim: bool) -> "Destination":
    from voten.workflows.destination import Destination

    return Destination(output, figure, kind, verbatim)


def saved(*paths: Path) -> str:
    return "\n".join(f"Saved {path}" for path in dict.fromkeys(paths))
