"""The bundled and the published tables, each read as its file in `conf/dataset/` describes."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from voten.config.schema import DatasetConfig, FileConfig
from voten.data.dataset import Dataset, Source
from voten.data.encoding import Encoding, fold_one_hot
from voten.data.files.compression import open_bytes
from voten.data.files.own import load_own
from voten.data.preparing import prepare
from voten.data.published.cache import cache_path
from voten.data.published.finding import obtain, verify
from voten.data.published.large import load_large
from voten.data.published.mr import build_mr
from voten.data.published.reading import in_format
from voten.data.published.rp import build_rp
from voten.data.published.synthetic import WRITERS, synthetic_folder
from voten.errors import VotenError, unknown
from voten.files import replacing
from voten.progress import SILENT, Progress

BUILDERS = {"baidu": build_mr, "alimama": build_rp}


def load_table(config: DatasetConfig, encoding: Encoding | None, progress: Progress, *, download: bool) -> Dataset:
    if config.large:
        _check_names(config)
        return load_large(_paths(config, progress, download=download)[0], config, encoding, progress)
    return prepare(load_source(config, progress, download=download), config, encoding)


def load_source(config: DatasetConfig, progress: Progress = SILENT, *, download: bool = True) -> Source:
    if config.source == "memory":
        raise VotenError(f"The rows of '{config.name}' were handed over in Python, so they cannot be read again.")
    if config.source == "file":
        return load_own(config, progress)
    if config.source == "bundled":
        return _bundled(config)
    if config.format in BUILDERS:
        return _built(_paths(config, progress, download=download), config, progress)
    _check_names(config)
    frames, test_rows = [], 0
    reading = config.verify, config.columns, config.target, config.categorical, config.one_hot
    for file, path in zip(config.files, _paths(config, progress, download=download), strict=True):
        frames.append(_cached(partial(_parse, path, file, config), [path], progress, config.name, file, *reading))
        if file.role == "test":
            test_rows += len(frames[-1])
    table = pd.concat(frames, ignore_index=True).drop(columns=config.ignore)
    return Source(table, test_rows, _one_hot_columns(config), _layout(config))


def _check_names(config: DatasetConfig) -> None:
    for name in [config.target, *config.ignore, *config.categorical, *config.one_hot]:
        if name not in config.columns:
            raise unknown(f"{config.name} column", name, config.columns)


def _paths(config: DatasetConfig, progress: Progress, *, download: bool) -> list[Path]:
    if not config.files:
        raise VotenError(f"dataset.files names no file for {config.name}.")
    if config.synthetic:
        config = replace(config, path=str(synthetic_folder(config, progress)))
    try:
        return obtain(config, progress, download=download)
    except VotenError as error:
        trial = " To try the pipeline on made-up data, add dataset.synthetic=true." if config.format in WRITERS else ""
        raise VotenError(f"{error}{trial}") from error


def _cached(
    read: Callable[[], pd.DataFrame], paths: list[Path], progress: Progress, name: str, *settings: object
) -> pd.DataFrame:
    cache = Path(f"{cache_path(name, paths, *settings)}.parquet")
    with suppress(OSError, pa.ArrowException):
        return pd.read_parquet(cache)
    progress.update(f"Reading {paths[0].name}", 0, None)
    frame = read()
    with suppress(VotenError, OSError), replacing(cache) as scratch:  # no room for a cache is no failure
        frame.to_parquet(scratch)
    progress.update(f"Reading {paths[0].name}", 1, 1)
    return frame


def _built(paths: list[Path], config: DatasetConfig, progress: Progress) -> Source:
    """A competition's rows are in the order of time, and so are its splits."""
    with in_format(paths[0].parent):
        frame = _cached(
            partial(BUILDERS[config.format], paths, leaky=config.leaky), paths, progress, config.name, config.leaky
        )
    times, test = frame.pop("time").to_numpy(), frame.pop("test")
    if test.all():
        raise VotenError(f"{paths[0]} covers too few days to set the last ones aside for testing.")
    for name in set(config.ignore) - set(frame):
        raise unknown(f"{config.name} feature", name, frame.columns)
    return Source(frame.drop(columns=config.ignore), int(test.sum()), times=times)


def _bundled(config: DatasetConfig) -> Source:
    from sklearn import datasets  # slow to import, and only needed here

    bundle = datasets.load_breast_cancer(as_frame=True)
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


def _parse(path: Path, file: FileConfig, config: DatasetConfig) -> pd.DataFrame:
    """A headerless, comma-separated file in which `?` is missing."""
    verify(path, file, config)
    layout, groups, texts = _layout(config), _one_hot_columns(config), [config.target, *config.categorical]
    types = {name: pa.string() if name in texts else pa.float32() for name in layout}
    try:
        with open_bytes(path) as stream:
            frame: pd.DataFrame = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=layout),
                convert_options=pyarrow.csv.ConvertOptions(column_types=types, null_values=["", "?", " ?"]),
            ).to_pandas()
    except (OSError, pa.ArrowException) as error:
        raise VotenError(f"{path} is not in the format of {config.name}: {error}") from error
    for name in texts:
        text = frame[name].str.strip()
        frame[name] = text.mask(text.isin(["", "?"])).astype("category")
    folded = {name: fold_one_hot(frame[list(group)], list(group.values())) for name, group in groups.items()}
    return frame.assign(**folded)[config.columns]
