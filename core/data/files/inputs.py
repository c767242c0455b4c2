"""A user's file as typed columns, and as new rows for a trained model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import pyarrow.parquet
import torch

from voten.config.schema import DateOrder, ReadingConfig
from voten.data.dataset import Rows
from voten.data.encoding import Encoding, describe_surprises, fold_one_hot
from voten.data.files.compression import is_zipped_file, magic
from voten.data.files.dates import DateReader, date_part
from voten.data.files.numbers import NumberReader
from voten.data.files.tables import ParquetTable, RawTable, as_text, reading
from voten.data.files.text_tables import open_text
from voten.errors import VotenError
from voten.progress import SILENT, Progress


@dataclass(frozen=True)
class InputFile:
    path: Path
    reading: ReadingConfig = field(default_factory=ReadingConfig)


def open_table(
    file: InputFile, expected: list[str], layout: Sequence[str] = (), progress: Progress = SILENT
) -> RawTable:
    """By what the file holds, whatever its name says. `expected` names help to find the header."""
    path = file.path.expanduser()
    if not path.is_file():
        raise VotenError(f"{path} is not an ordinary file." if path.exists() else f"There is no file {path}.")
    with reading(str(path)):
        if magic(path).startswith(b"PAR1"):
            return ParquetTable(str(path), pyarrow.parquet.read_schema(path).names, path)
        if magic(path).startswith(b"\xd0\xcf\x11\xe0"):
            raise VotenError(f"{path} is an old or a locked workbook. Save it as xlsx, without a password, or as CSV.")
        if magic(path).startswith(b"PK\x03\x04") and not is_zipped_file(path):
            from voten.data.files.sheets import open_sheet  # openpyxl is slow to import

            return open_sheet(path, file.reading.sheet, expected)
        return open_text(path, file.reading, expected, list(layout), progress)


class ColumnReader:
    """Turns a table's chunks into frames of the wanted columns: floats, dates and text, under the wanted names."""

    def __init__(
        self,
        table: RawTable,
        options: ReadingConfig,
        *,
        numbers: Sequence[str],
        texts: Sequence[str],
        dates: Mapping[str, DateOrder | None],
        one_hot: Mapping[str, dict[str, str]],
        remedy: str = "",
    ) -> None:
        # A group may come as its members, or already folded.
        self.folded = {
            x: group for x, group in one_hot.items() if not table.places(x) and any(map(table.places, group))
        }
        self.numbers = [*numbers, *(column for group in self.folded.values() for column in group)]
        self.texts = [*texts, *(name for name in one_hot if name not in self.folded)]
        self.dates = {name: DateReader(table, options.dates, usual, options.missing) for name, usual in dates.items()}
        self.places = table.match([*self.numbers, *self.texts, *dates])
        self.number_reader, self.missing = (
            NumberReader(table, options.decimal, options.missing, remedy),
            options.missing,
        )

    def read(self, chunk: pd.DataFrame) -> pd.DataFrame:
        cells = chunk[list(self.places.values())].set_axis(list(self.places), axis=1)
        numbers = self.number_reader.read(cells[self.numbers])
        columns = {name: as_text(cells[name]) for name in self.texts}
        if self.missing:
            columns = {name: text.mask(text.isin(self.missing)) for name, text in columns.items()}
        columns |= {name: reader.read(cells[name]) for name, reader in self.dates.items()}
        columns |= {
            name: fold_one_hot(numbers[list(group)], list(group.values())) for name, group in self.folded.items()
        }
        return pd.concat([numbers, pd.DataFrame(columns, chunk.index)], axis=1)


def open_for(encoding: Encoding, file: InputFile, progress: Progress) -> RawTable:
    columns = [column for x in encoding.features for column in (x.date.column if x.date else x.name, *x.one_hot)]
    return open_table(file, [*columns, encoding.target, *encoding.layout, *encoding.unused], encoding.layout, progress)


def encoded_chunks(
    table: RawTable, options: ReadingConfig, encoding: Encoding, progress: Progress, *, labelled: bool = False
) -> Iterator[tuple[Rows, pd.DataFrame]]:
    """The table's rows, in order, each chunk with its cells. Values unlike training's are counted in notices."""
    plain = [feature for feature in encoding.features if not feature.date and not feature.one_hot]
    numeric, texts = [x.name for x in plain if x.kind == "numeric"], [x.name for x in plain if x.kind != "numeric"]
    if labelled:
        (texts if encoding.classes else numeric).append(encoding.target)
    reader = ColumnReader(
        table,
        replace(options, missing=[*encoding.missing, *options.missing]),
        numbers=numeric,
        texts=texts,
        dates={x.date.column: x.date.order for x in encoding.features if x.date},
        one_hot={x.name: x.one_hot for x in encoding.features if x.one_hot},
    )
    surprises: Counter[tuple[str, str]] = Counter()
    task = f"Reading {Path(table.name).name}"
    for chunk in table.chunks():
        frame = reader.read(chunk)
        parts = {x.name: date_part(frame[x.date.column], x.date.part) for x in encoding.features if x.date}
        values = encoding.encode(pd.concat([frame, pd.DataFrame(parts, frame.index)], axis=1))
        surprises += encoding.surprises(values)
        labels = encoding.encode_labels(frame[encoding.target]) if labelled else [-1] * len(frame)
        numbers = torch.arange(len(frame)) + int(frame.index[0])
        yield Rows(torch.from_numpy(values), torch.as_tensor(labels), numbers), chunk
        done = int(numbers[-1]) + 1
        progress.update(task, done, None, f"{done:,} rows")
    progress.update(task, done, done, f"{done:,} rows")
    for sentence in describe_surprises(surprises):
        progress.notice(sentence)
