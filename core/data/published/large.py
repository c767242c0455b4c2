"""Tables too large to hold twice: prepared a chunk at a time into a file that is then mapped into memory."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from voten.config.schema import DatasetConfig, parse
from voten.data.dataset import SPLITS, Dataset, Rows
from voten.data.encoding import Encoding, Feature
from voten.data.files.compression import open_bytes
from voten.data.published.cache import built_once, cache_path
from voten.data.published.finding import verify
from voten.data.published.reading import in_format
from voten.errors import VotenError
from voten.progress import Progress

BLOCK_BYTES = 1 << 23


def load_large(path: Path, config: DatasetConfig, encoding: Encoding | None, progress: Progress) -> Dataset:
    """The splits follow each other in the file. `encoding`, a run's, chooses among the features."""
    settings = config.large, config.columns, config.categorical, config.ignore, config.max_rows, config.verify
    folder = built_once(cache_path(config.name, [path], *settings), partial(_prepare, path, config, progress))
    note = json.loads((folder / "note.json").read_text())
    whole, sizes = parse(Encoding, note["encoding"]), note["sizes"]
    assert config.large
    if sum(sizes) != sum(config.large.rows) and not (config.synthetic or config.max_rows):
        progress.notice(f"{path} has {sum(sizes):,} rows, not {sum(config.large.rows):,}, so the split is to scale.")
    # Copy on write: training wants an array that it could write to.
    values = np.asarray(np.memmap(folder / "values", np.float32, "c", shape=(sum(sizes), len(whole.features))))
    if encoding and encoding.names != whole.names and set(encoding.names) <= set(whole.names):
        values = values.take([whole.names.index(name) for name in encoding.names], axis=1)
    labels = np.fromfile(folder / "labels", np.uint8).astype(np.int64)
    starts = np.cumsum(sizes[:-1])
    parts = zip(SPLITS, np.split(values, starts), np.split(labels, starts), strict=True)
    return Dataset(
        encoding or whole, {name: Rows(x, y, np.arange(len(y))) for name, x, y in parts}, note["fingerprint"]
    )


def _prepare(path: Path, config: DatasetConfig, progress: Progress, folder: Path) -> None:
    assert config.large
    if not config.max_rows:
        progress.update(f"Checking {path.name}", 0, None)
        verify(path, config.files[0], config)
        progress.update(f"Checking {path.name}", 1, 1)
    names = [name for name in config.columns if name not in (config.target, *config.ignore)]
    levels: dict[str, dict[str, int]] = {name: {} for name in names if name in config.categorical}
    digest, rows = hashlib.sha256(), 0
    with (folder / "values").open("wb") as values_file, (folder / "labels").open("wb") as labels_file:
        for batch in _batches(path, config, names):
            if batch[config.target].null_count:
                raise VotenError(f"{path} has rows without a {config.target}. Is it the competition's test file?")
            values = np.stack([_numbers(batch[name], levels.get(name)) for name in names], 1)
            labels = (batch[config.target].to_numpy() > 0).astype(np.uint8)
            digest.update(np.column_stack([values, labels]).astype("<f4").tobytes())
            values.tofile(values_file)
            labels.tofile(labels_file)
            rows += len(labels)
            progress.update(f"Preparing {path.name}", rows, None, f"{rows:,} rows")
    held_out = [max(2, round(count * rows / sum(config.large.rows))) for count in config.large.rows[1:]]
    if (train := rows - sum(held_out)) < 2:
        raise VotenError(f"{path} has too few rows to split.")

    stored, features = np.memmap(folder / "values", np.float32, "r+", shape=(rows, len(names))), []
    for place, name in enumerate(names):
        column = pd.Series(np.array(stored[:, place]))
        if name in levels:
            column = pd.Series(pd.Categorical.from_codes(column.astype(int), pd.Index(list(levels[name]), dtype="str")))
        features.append(Feature.fit(name, column[:train], {}))
        if name in levels:
            stored[:, place] = features[-1].encode(column)
        progress.update(f"Preparing {path.name}", place + 1, len(names), f"{rows:,} rows")
    stored.flush()
    layout = [] if config.large.header else config.columns
    encoding = Encoding("binary", config.target, list(config.classes.values()), features, config.classes, layout)
    digest.update(repr((train, held_out, levels)).encode())
    note = {"encoding": asdict(encoding), "sizes": [train, *held_out], "fingerprint": f"sha256:{digest.hexdigest()}"}
    (folder / "note.json").write_text(json.dumps(note))


def _batches(path: Path, config: DatasetConfig, names: list[str]) -> Iterator[pa.RecordBatch]:
    assert config.large
    types = {name: pa.string() if name in config.categorical else pa.float32() for name in [*names, config.target]}
    reading = pyarrow.csv.ReadOptions(column_names=[] if config.large.header else config.columns)
    converting = pyarrow.csv.ConvertOptions(
        column_types=types, include_columns=list(types), null_values=["", "?"], strings_can_be_null=True
    )
    left = config.max_rows or 2**62
    with in_format(path), open_bytes(path) as stream:
        header = stream.readline() if config.large.header else b""
        while left > 0 and (block := stream.read(BLOCK_BYTES) + stream.readline()).strip():
            table = pyarrow.csv.read_csv(pa.py_buffer(header + block), reading, convert_options=converting)
            yield from table.slice(0, left).to_batches()
            left -= len(table)


def _numbers(column: pa.Array, levels: dict[str, int] | None) -> Any:
    """A level gets a number when it first appears, and −1 stands for missing."""
    if levels is None:
        return column.to_numpy(zero_copy_only=False)
    coded = column.dictionary_encode()
    numbers = [levels.setdefault(level, len(levels)) for level in coded.dictionary.to_pylist()]
    return np.array([*numbers, -1], np.float32)[coded.indices.fill_null(-1).to_numpy()]
