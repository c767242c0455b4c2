"""Tables in Parquet: one file, or a folder of parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow.parquet

from voten.data.encoding import natural_order
from voten.data.files.compression import open_bytes
from voten.data.files.tables import RawTable, arrow_frame, reading
from voten.errors import VotenError, listed

SUFFIXES = (".parquet", ".parq", ".pq")
NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class ParquetTable(RawTable):
    parts: dict[Path, dict[str, str]]  # each file, with the columns that its folders name, as in `year=2024/`
    rows: int

    def expected_rows(self) -> int:
        return self.rows

    def _frames(self) -> Iterator[pd.DataFrame]:
        for part, keys in self.parts.items():
            with open_bytes(part) as stream:
                for batch in pyarrow.parquet.ParquetFile(stream, pre_buffer=False).iter_batches(self.chunk_rows):
                    frame = arrow_frame(batch)
                    frame = frame.assign(**{name: key for name, key in keys.items() if name not in frame})
                    yield frame if list(frame) == self.headings else frame[self.headings]


def open_parquet(path: Path) -> RawTable:
    parts = {part: _keys(part.relative_to(path)) for part in parquet_parts(path)} if path.is_dir() else {path: {}}
    if not parts:
        raise VotenError(f"{path} is a folder with no Parquet file in it. Name the table's own file.")
    if (path / "_delta_log").exists():
        raise VotenError(f"{path} is a Delta table, which voten does not read. Save its rows as plain Parquet.")
    headings, rows = None, 0
    for part, keys in parts.items():
        with reading(str(part)), open_bytes(part) as stream:
            file = pyarrow.parquet.ParquetFile(stream)
        names = [*file.schema_arrow.names, *(name for name in keys if name not in file.schema_arrow.names)]
        headings, rows = headings or names, rows + file.metadata.num_rows
        if odd := set(names) ^ set(headings):
            raise VotenError(f"{part} and {next(iter(parts))} differ in the columns {listed(sorted(odd))}.")
    return ParquetTable(str(path), headings or [], parts, rows)


def parquet_parts(folder: Path) -> list[Path]:
    """In the order of their numbers. Names that start with `_` or `.` are the writer's own notes."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    shown = (path for path in found if not any(name[0] in "_." for name in path.relative_to(folder).parts))
    return sorted(shown, key=lambda path: [natural_order(piece) for piece in re.split(r"(\d+)", str(path))])


def _keys(part: Path) -> dict[str, str]:
    pairs = (unquote(folder).partition("=") for folder in part.parent.parts)
    return {name: "" if key == NO_KEY else key for name, equals, key in pairs if equals}
