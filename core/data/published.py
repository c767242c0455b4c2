"""The bundled and the published tables, each read as its file in `conf/dataset/` describes."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import pandas as pd
import platformdirs
import pyarrow as pa
import pyarrow.csv

from voten.config import DatasetConfig
from voten.data.compression import UNREADABLE, open_bytes
from voten.data.dataset import Source
from voten.data.download import obtain, verify
from voten.data.encoding import fold_one_hot
from voten.data.own import load_own
from voten.errors import VotenError, unknown
from voten.files import replacing
from voten.progress import SILENT, Progress

CACHE_VERSION = 1  # raise it when `_parse` changes what it returns
BUNDLED = {"cancer": "load_breast_cancer"}  # in scikit-learn


def load_source(config: DatasetConfig, progress: Progress = SILENT, *, download: bool = True) -> Source:
    if config.source == "memory":
        raise VotenError(f"The rows of '{config.name}' were handed over in Python, so they cannot be read again.")
    if config.source == "file":
        return load_own(config, progress)
    if config.source == "bundled":
        return _bundled(config)
    for name in [config.target, *config.ignore, *config.categorical, *config.one_hot]:
        if name not in config.columns:
            raise unknown(f"{config.name} column", name, config.columns)
    if not config.files:
        raise VotenError(f"dataset.files names no file for {config.name}.")
    files = sorted(config.files, key=lambda file: file.role == "test")
    paths = [obtain(file, config, progress, download=download) for file in files]
    frames = []
    for file, path in zip(files, paths, strict=True):
        cache = _cache_path(path, config)
        try:
            frames.append(pd.read_parquet(cache))
        except (OSError, pa.ArrowException):
            progress.update(f"Reading {path.name}", 0, None)
            verify(path, file, config)
            frames.append(_parse(path, config))
            with (
                suppress(VotenError, OSError),
                replacing(cache) as scratch,
            ):  # no room for a cache is no failure
                frames[-1].to_parquet(scratch)
            progress.update(f"Reading {path.name}", 1, 1)
    test_rows = sum(len(frame) for file, frame in zip(files, frames, strict=True) if file.role == "test")
    table = pd.concat(frames, ignore_index=True).drop(columns=config.ignore)
    return Source(table, test_rows, _one_hot_columns(config), _layout(config))


def _bundled(config: DatasetConfig) -> Source:
    from sklearn import datasets  # slow to import, and only needed here

    if config.name not in BUNDLED:
        raise unknown("bundled data set", config.name, BUNDLED)
    bundle = getattr(datasets, BUNDLED[config.name])(as_frame=True)
    for name in set(config.ignore) - set(bundle.data):
        raise unknown(f"{config.name} column", name, bundle.data)
    labels = bundle.target_names[bundle.target]
    return Source(bundle.data.drop(columns=config.ignore).assign(**{config.target: labels}))


def _one_hot_columns(config: DatasetConfig) -> dict[str, dict[str, str]]:
    return {
        name: {f"{name}{n + 1}": group.levels[n] if group.levels else str(n + 1) for n in range(group.size)}
        for name, group in config.one_hot.items()
    }


def _layout(config: DatasetConfig) -> list[str]:
    groups = _one_hot_columns(config)
    return [column for name in config.columns for column in groups.get(name, [name])]


def _parse(path: Path, config: DatasetConfig) -> pd.DataFrame:
    """A headerless, comma-separated file in which `?` is missing."""
    layout, groups, texts = _layout(config), _one_hot_columns(config), [config.target, *config.categorical]
    types = {name: pa.string() if name in texts else pa.float32() for name in layout}
    try:
        with open_bytes(path) as stream:
            frame: pd.DataFrame = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=layout),
                convert_options=pyarrow.csv.ConvertOptions(column_types=types, null_values=["", "?", " ?"]),
            ).to_pandas()
    except (*UNREADABLE, pa.ArrowException) as error:
        raise VotenError(f"{path} is not in the format of {config.name}: {error}") from error
    for name in texts:
        text = frame[name].str.strip()
        frame[name] = text.mask(text.isin(["", "?"])).astype("category")
    folded = {name: fold_one_hot(frame[list(group)], list(group.values())) for name, group in groups.items()}
    return frame.assign(**folded)[config.columns]


def _cache_path(path: Path, config: DatasetConfig) -> Path:
    """In the user's cache folder, because the data's own may be read-only."""
    status = path.stat()
    reading = config.files, config.verify, config.columns, config.target, config.categorical, config.one_hot
    key = repr((CACHE_VERSION, str(path.resolve()), status.st_size, status.st_mtime_ns, reading))
    folder = Path(os.environ.get("VOTEN_CACHE") or platformdirs.user_cache_path("voten"))
    return folder / f"{config.name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.parquet"
