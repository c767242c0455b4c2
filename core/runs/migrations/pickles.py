"""The run in a pickled estimator of any format, as its files."""

from dataclasses import is_dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from voten.integrity import MANIFEST, checksum
from voten.runs.arrays import Arrays, to_bytes
from voten.runs.files import ENCODING, HISTOGRAMS, NETWORK, SAMPLE, WEIGHTS, Files
from voten.runs.networks import pack_network
from voten.runs.stored import CONFIG, StoredRun, json_file
from voten.training.tensors import as_arrays


def pickled_run(saved: Any) -> StoredRun:
    if isinstance(saved, dict):
        return StoredRun(Path(saved["folder"]), saved["files"])
    return StoredRun(saved.path, _files_of_format_1(saved))


def _files_of_format_1(run: Any) -> Files:
    arrays, layers = pack_network(run.network)
    checked = {
        ENCODING: json_file(_fields(run.encoding)),
        NETWORK: json_file({"layers": layers}),
        WEIGHTS: to_bytes(arrays),
        HISTOGRAMS: to_bytes({f"nodes{depth}": _arrays(x) for depth, x in enumerate(run.histograms)}),
        SAMPLE: to_bytes({split: _arrays(rows) for split, rows in run.sample.items()}),
    }
    manifest = _fields(run.manifest) | {"checksums": {name: checksum(name, x) for name, x in checked.items()}}
    manifest["finished"] = manifest["finished"] or manifest["started"]  # it never had a folder to finish
    records = {"metrics.json": run.metrics, "history.json": run.history, MANIFEST: manifest}
    config = yaml.safe_dump(_fields(run.config), sort_keys=False).encode()
    return checked | {name: json_file(record) for name, record in records.items()} | {CONFIG: config}


def _arrays(record: Any) -> Arrays:
    return as_arrays({name: tensor for name, tensor in vars(record).items() if tensor is not None})


def _fields(value: Any) -> Any:
    """As `asdict`, for unpickled objects, which lack the fields that their classes have gained since."""
    if is_dataclass(value) or isinstance(value, SimpleNamespace):
        return _fields(vars(value))
    if isinstance(value, dict):
        return {key: _fields(item) for key, item in value.items()}
    return [_fields(item) for item in value] if isinstance(value, list | tuple) else value
