"""Arrays as safetensors, where `groups[group][name]` has the key `group/name`. Reading runs no code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from voten.files import write_bytes
from voten.metrics import Array

Arrays = dict[str, Array]  # by name


def to_bytes(groups: Mapping[str, Mapping[str, Array]]) -> bytes:
    return safetensors.numpy.save(flat(groups), {"note": "null"})


def from_bytes(content: bytes) -> dict[str, Arrays]:
    return _grouped(safetensors.numpy.load(content))


def write_arrays(path: Path, groups: Mapping[str, Mapping[str, Array]], note: Any = None) -> None:
    """A file that carries its own checksum. `note` is anything that JSON can hold."""
    arrays, text = flat(groups), json.dumps(note)
    write_bytes(path, safetensors.numpy.save(arrays, {"note": text, "checksum": _checksum(arrays, text)}))


def read_arrays(path: Path) -> tuple[dict[str, Arrays], Any]:
    with safetensors.safe_open(path, "np") as file:
        named, about = safetensors.numpy.load(path.read_bytes()), file.metadata()
    if list(about) != ["note"] and about.get("checksum") != _checksum(named, about["note"]):  # format 1 had none
        raise ValueError("it has changed since it was saved")
    return _grouped(named), json.loads(about["note"])


def flat(groups: Mapping[str, Mapping[str, Array]]) -> Arrays:
    return {
        f"{group}/{name}": np.asarray(array, order="C")
        for group, arrays in groups.items()
        for name, array in arrays.items()
    }


def _grouped(named: Arrays) -> dict[str, Arrays]:
    groups: dict[str, Arrays] = {}
    for key, array in sorted(named.items()):
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = array
    return groups


def _checksum(named: Arrays, note: str) -> str:
    digest = hashlib.sha256(note.encode())
    for key, array in sorted(named.items()):
        digest.update(f"{key} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
