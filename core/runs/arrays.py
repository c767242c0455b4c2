"""Arrays with a JSON note, in one safetensors file. Reading one runs no code."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from voten.files import replacing

Tensors = dict[str, Tensor]


def write_arrays(path: Path, groups: Mapping[str, Mapping[str, Tensor]], note: Any = None) -> None:
    """Store `groups[group][name]` under the key `group/name`."""
    flat = {
        f"{group}/{name}": tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(flat, {"note": json.dumps(note)}))


def read_arrays(path: Path) -> tuple[dict[str, Tensors], Any]:
    groups: dict[str, Tensors] = {}
    with safetensors.safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118 (not a dict)
            group, name = key.split("/", 1)
            groups.setdefault(group, {})[name] = file.get_tensor(key).clone()  # let go of the mapped file
        return groups, json.loads(file.metadata()["note"])
