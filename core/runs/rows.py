"""The rows that a command works on: a run's own splits, or a user's file."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from voten.data.dataset import Rows
from voten.data.files.inputs import InputFile, read_rows
from voten.data.images.files import find_images, labelled_files, read_images
from voten.data.loading import rebuild_data
from voten.errors import VotenError
from voten.progress import Progress
from voten.runs.baseline_run import BaselineRun
from voten.runs.folder import check_not_part_of_run
from voten.runs.image_run import ImageRun
from voten.runs.voting_run import Run

TableRun = Run | BaselineRun
ModelRun = TableRun | ImageRun
SPLIT_NAMES = {"test": "the test set", "valid": "the validation set"}


def file_rows(run: ModelRun, file: InputFile, progress: Progress, *, labelled: bool = False) -> Iterator[Rows]:
    """A table's rows, or the images of a file or a folder, in chunks."""
    if isinstance(run, TableRun):
        yield from read_rows(file, run.encoding, progress, labelled=labelled)
    elif not labelled:
        yield from read_images(find_images(file.path, progress), run.encoding, progress)
    else:
        files = labelled_files(file.path, progress)
        numbers = {name: run.encoding.class_number(name) for name in set(files.values())}
        labels = torch.tensor([numbers[name] for name in files.values()])
        yield from (replace(x, labels=labels[x.numbers]) for x in read_images(list(files), run.encoding, progress))


def own_rows(run: ModelRun, progress: Progress) -> Mapping[str, Rows]:
    """The run's whole splits if its data is at hand, or else the sample that it carries."""
    if all(len(run.sample[split]) == count for split, count in run.manifest.rows.items()):
        return run.sample
    try:
        encoding = run.encoding if isinstance(run, TableRun) else None
        return rebuild_data(run.config.dataset, run.manifest.fingerprint, encoding, progress).splits
    except VotenError as error:
        progress.notice(f"Using only the sample of rows that is saved in the run. {error}")
        return run.sample


@dataclass(frozen=True)
class Selection:
    """Which rows to explain, and for which class."""

    file: InputFile | None = None  # default: the run's test rows
    rows: tuple[int, ...] = ()  # counted from 0; default: all
    most: int | None = None  # of all rows, the first so many
    label: str | None = None  # default: each row's predicted class
    split: str = "test"

    @property
    def path(self) -> Path | None:
        return self.file.path if self.file else None

    def name_parts(self) -> list[str | None]:
        """Words for file names, so that one selection's results do not replace another's."""
        rows = "row" + "_".join(map(str, self.rows)) if self.rows else None
        return [self.path.stem if self.path else None, rows, self.label]

    @property
    def source(self) -> str:
        return self.path.name if self.path else SPLIT_NAMES[self.split]

    def describe(self, count: int = 1) -> str:
        """In words, when `count` of its rows are shown."""
        if self.rows and count == 1:
            return f"row {self.rows[0]} of {self.source}"
        return (
            f"{count:,} chosen rows of {self.source}"
            if self.rows
            else f"the first {count:,} row{'s' * (count > 1)} of {self.source}"
        )


def selected_rows(run: ModelRun, selection: Selection, progress: Progress) -> Iterator[Rows]:
    """The selection's rows in chunks: named rows in the order given, and others in their own."""
    sample = run.sample[selection.split]
    wanted = selection.rows or range(min(selection.most or sys.maxsize, run.manifest.rows[selection.split]))
    chunks: Iterable[Rows]
    if selection.file:
        chunks = file_rows(run, selection.file, progress)
    else:
        chunks = [
            sample if set(sample.numbers.tolist()).issuperset(wanted) else own_rows(run, progress)[selection.split]
        ]
    if selection.rows:
        yield _named_rows(chunks, selection)
        return
    left = selection.most or sys.maxsize
    for chunk in chunks:  # read to the end even so: what is odd in a file is told there
        if left > 0:
            yield chunk[:left]
        left -= len(chunk)


def _named_rows(chunks: Iterable[Rows], selection: Selection) -> Rows:
    found: dict[int, Rows] = {}
    last = 0
    for chunk in chunks:
        numbers = chunk.numbers.tolist()
        found |= {number: chunk[[place]] for place, number in enumerate(numbers) if number in selection.rows}
        last = numbers[-1]
    for number in selection.rows:
        if number not in found:
            cause = f"rows are numbered from 0 to {last:,}" if number > last else "it is not in the run's saved sample"
            raise VotenError(f"There is no row {number} in {selection.source}: {cause}.")
    return Rows.joined(*(found[number] for number in selection.rows))


def check_output(output: Path, *inputs: Path | str | None) -> None:
    """Refuse to write over a file that the command reads or that a model was trained on, or over part of a run."""
    if output.exists() and any(path and Path(path).exists() and output.samefile(path) for path in inputs):
        raise VotenError(f"{output} is the input, or the model's own data. Write the result to another file.")
    check_not_part_of_run(output)
