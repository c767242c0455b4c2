"""New rows for a run on MR or RP, from files in the publisher's own format."""

import re
from pathlib import Path

import pandas as pd

from voten.config.schema import DatasetConfig
from voten.data.files.compression import open_bytes
from voten.data.files.tables import FrameTable, reading
from voten.data.published.finding import data_folder, find_copy
from voten.data.published.mr import new_queries
from voten.data.published.reading import in_format
from voten.data.published.rp import new_impressions
from voten.data.published.synthetic import synthetic_folder
from voten.errors import VotenError, listed
from voten.progress import SILENT, Progress

# By format: a column of the raw file, and part of a built feature's name.
SIGNS = {"baidu": (b"req_time", b"plan "), "alimama": (b"predict_category_property", b"impressions by")}


def built_table(path: Path, config: DatasetConfig, progress: Progress, *, labelled: bool) -> FrameTable | None:
    """The features of a raw file's rows, in its order. None for any other table, such as one of built features."""
    if config.format not in SIGNS:
        return None
    path = path.expanduser()
    if path.is_dir() and config.format == "baidu":
        path = _queries_in(path)
    if not (path.is_file() and _is_raw(path, *SIGNS[config.format])):
        return None
    progress.update("Building the features", 0, None)
    with in_format(path):
        frame = (_mr if config.format == "baidu" else _rp)(path, config, labelled)
    progress.update("Building the features", 1, 1)
    return FrameTable.of(frame, str(path))


def _queries_in(folder: Path) -> Path:
    found = sorted(path for path in folder.glob("*queries*") if not path.name.startswith("."))
    if len(found) > 1:
        raise VotenError(f"{folder} holds {listed(path.name for path in found)}. Name one of them as the input.")
    return found[0] if found else folder


def _is_raw(path: Path, raw: bytes, built: bytes) -> bool:
    with reading(str(path)), open_bytes(path) as stream:
        header = stream.readline(1 << 16)
    return raw in header and built not in header


def _mr(queries: Path, config: DatasetConfig, labelled: bool) -> pd.DataFrame:
    """The other files lie beside the queries, under the same name. The profiles may also be the training data's."""
    if "queries" not in queries.name:
        raise VotenError(f"The plans are found by the name of the queries. Call {queries} new_queries.csv, say.")
    plain = re.sub(r"\.(gz|xz|bz2)$", "", queries.name)
    names = [plain.replace("queries", kind) for kind in (["plans", "clicks"] if labelled else ["plans"])]
    found = {name: find_copy(queries.parent, name) for name in [*names, "profiles.csv"]}
    found["profiles.csv"] = found["profiles.csv"] or find_copy(_training_folder(config), "profiles.csv")
    if absent := [name for name, path in found.items() if not path]:
        raise VotenError(f"The features of {queries} also need {listed(absent)}, in the same folder.")
    *tables, profiles = filter(None, found.values())
    return new_queries(queries, tables[0], tables[1] if labelled else None, profiles)


def _rp(impressions: Path, config: DatasetConfig, labelled: bool) -> pd.DataFrame:
    name = config.files[0].name
    if not (history := find_copy(_training_folder(config), name) or find_copy(impressions.parent, name)):
        raise VotenError(
            f"The features of {impressions} rest on earlier days, so they need the training file too. "
            f"Put {name} in {data_folder(config)}, or beside the input."
        )
    return new_impressions(impressions, history, labelled=labelled, leaky=config.leaky)


def _training_folder(config: DatasetConfig) -> Path:
    return synthetic_folder(config, SILENT) if config.synthetic else data_folder(config)
