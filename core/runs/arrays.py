"""Arrays as safetensors, where `groups[group][name]` has the key `group/name`. Reading runs no code."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from voten.files import write_bytes
from voten.training.optimiser import Tensors


def to_bytes(groups: Mapping[str, Mapping[str, Tensor]]) -> bytes:
    return safetensors.torch.save(_flat(groups), {"note": "null"})


def from_bytes(content: bytes) -> dict[str, Tensors]:
    return _grouped(safetensors.torch.load(content))


def write_arrays(path: Path, groups: Mapping[str, Mapping[str, Tensor]], note: Any = None) -> None:
    """A file that carries its own checksum. `note` is anything that JSON can hold."""
    flat, text = _flat(groups), json.dumps(note)
    write_bytes(path, safetensors.torch.save(flat, {"note": text, "checksum": _checksum(flat, text)}))


def read_arrays(path: Path) -> tuple[dict[str, Tensors], Any]:
    with safetensors.safe_open(path, "pt") as file:
        flat, about = safetensors.torch.load(path.read_bytes()), file.metadata()
    if list(about) != ["note"] and about.get("checksum") != _checksum(flat, about["note"]):  # format 1 had none
        raise ValueError("it has changed since it was saved")
    return _grouped(flat), json.loads(about["note"])


def _flat(groups: Mapping[str, Mapping[str, Tensor]]) -> Tensors:
    return {
        f"{group}/{name}": tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }


def _grouped(flat: Tensors) -> dict[str, Tensors]:
    groups: dict[str, Tensors] = {}
    for key, tensor in sorted(flat.items()):
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = tensor
    return groups


def _checksum(flat: Tensors, note: str) -> str:
    digest = hashlib.sha256(note.encode())
    for key, tensor in sorted(flat.items()):
        array = tensor.numpy()
        digest.update(f"{key} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
