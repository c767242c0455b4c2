"""Arrays as safetensors, where `groups[group][name]` has the key `group/name`. Reading runs no code."""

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


def to_bytes(groups: Mapping[str, Mapping[str, Tensor]], note: Any = None) -> bytes:
    flat = {
        f"{group}/{name}": tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    return safetensors.torch.save(flat, {"note": json.dumps(note)})


def from_bytes(content: bytes) -> dict[str, Tensors]:
    groups: dict[str, Tensors] = {}
    for key, tensor in sorted(safetensors.torch.load(content).items()):
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = tensor
    return groups


def write_arrays(path: Path, groups: Mapping[str, Mapping[str, Tensor]], note: Any = None) -> None:
    """`note` is anything that JSON can hold."""
    write_bytes(path, to_bytes(groups, note))


def read_arrays(path: Path) -> tuple[dict[str, Tensors], Any]:
    with safetensors.safe_open(path, "pt") as file:
        return from_bytes(path.read_bytes()), json.loads(file.metadata()["note"])
