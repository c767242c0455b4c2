"""Reading named columns of a publisher's file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from voten.data.files.compression import open_bytes
from voten.errors import VotenError


@contextmanager
def in_format(name: object) -> Iterator[None]:
    try:
        yield
    except (OSError, pa.ArrowException) as error:
        raise VotenError(f"{name} is not in the publisher's format: {error}") from error


def read_columns(path: Path, types: dict[str, pa.DataType], separator: str = ",") -> pa.Table:
    with in_format(path), open_bytes(path) as stream:
        return pyarrow.csv.read_csv(
            stream,
            parse_options=pyarrow.csv.ParseOptions(delimiter=separator),
            convert_options=pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
        )
