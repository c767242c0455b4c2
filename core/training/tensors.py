"""Named tensors as the arrays that files hold, and back. On the CPU the two share their memory."""

from collections.abc import Mapping

import torch
from torch import Tensor

from voten.metrics import Array


def as_arrays(tensors: Mapping[str, Tensor]) -> dict[str, Array]:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def as_tensors(arrays: Mapping[str, Array]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}
