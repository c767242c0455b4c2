"""Interpolating in vote tables: Numba kernels on the CPU, plain torch on any other device.

Voter `i` owns the slots `offsets[i]` to `offsets[i + 1] - 1` of a table, at least two. A position counts
from the voter's first slot, so 2.25 mixes three quarters of slot 2 with a quarter of slot 3. A position
beyond either end reads that end. NaN gives NaN, so that a diverged network shows in its loss.

Shape:
    table: `[slot, target]`; offsets: `[voter + 1]`; position: `[row, voter]`; weights: `[row, target]`
"""

from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from voten.jit import usable_threads
from voten.voting.kernels import interpolation


def locate(offsets: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
    """Each position's lower slot, and how far it lies towards the next. Both `[row, voter]`."""
    last = (offsets.diff() - 1).to(position.dtype)
    position = position.clamp(torch.zeros_like(last), last)
    below = torch.minimum(position.detach().nan_to_num(0.0).floor(), last - 1)
    return offsets[:-1] + below.long(), position - below


def votes(table: Tensor, offsets: Tensor, position: Tensor) -> Tensor:
    """Every vote on its own: `[row, voter, target]`."""
    slot, fraction = locate(offsets, position)
    return torch.lerp(F.embedding(slot, table), F.embedding(slot + 1, table), fraction[..., None])


def total(table: Tensor, offsets: Tensor, position: Tensor) -> Tensor:
    """The sum of the votes over voters: `[row, target]`. Differentiable in `table` and `position`."""
    if suits_kernels(table):
        return cast(Tensor, _Total.apply(table, offsets, position))  # type: ignore[no-untyped-call]
    return total_in_torch(table, offsets, position)


def total_in_torch(table: Tensor, offsets: Tensor, position: Tensor) -> Tensor:
    if not table.numel():
        return table.new_zeros(len(position), table.shape[1])
    slot, fraction = locate(offsets, position)
    slots, shares = torch.cat([slot, slot + 1], 1), torch.cat([1 - fraction, fraction], 1)
    return F.embedding_bag(slots, table, per_sample_weights=shares, mode="sum")


def weighted(table: Tensor, offsets: Tensor, position: Tensor, weights: Tensor) -> Tensor:
    """The sum of `weights * votes` over targets: `[row, voter]`. Not differentiable."""
    if suits_kernels(table):
        out = position.new_empty(position.shape)
        interpolation.project(_padded(table), offsets.numpy(), _array(position), _padded(weights), out.numpy())
        return out
    return torch.einsum("rvt,rt->rv", votes(table, offsets, position), weights)


def usage(offsets: Tensor, position: Tensor, dtype: torch.dtype) -> Tensor:
    """`[3, slot]`: the sums of 1, f and f(1 − f) over the positions that lie the fraction f past each slot."""
    if suits_kernels(position):
        sums = torch.zeros(int(offsets[-1]), 3, dtype=torch.float64)
        interpolation.usage(offsets.numpy(), _array(position), sums.numpy())
        return sums.T.to(dtype)
    return usage_in_torch(offsets, position, dtype)


def usage_in_torch(offsets: Tensor, position: Tensor, dtype: torch.dtype) -> Tensor:
    slot, fraction = (part.flatten() for part in locate(offsets, position))
    fraction = fraction.to(dtype)
    terms = torch.stack([torch.ones_like(fraction), fraction, fraction * (1 - fraction)])
    return terms.new_zeros(3, int(offsets[-1])).index_add_(1, slot, terms)


def suits_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64) and tensor.numel() > 0


def _array(tensor: Tensor) -> interpolation.Array:
    return tensor.detach().contiguous().numpy()


def _padded(tensor: Tensor) -> interpolation.Array:
    spare = -tensor.shape[1] % interpolation.LANES
    return _array(F.pad(tensor.detach(), (0, spare)) if spare else tensor)


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, offsets: Tensor, position: Tensor) -> Tensor:
        if position.shape[1] != len(offsets) - 1 or position.dtype != table.dtype:
            raise ValueError(f"Expected {len(offsets) - 1} columns of {table.dtype}, not {position.shape[1]}.")
        padded, places = _padded(table), _array(position)
        out = table.new_empty(len(position), table.shape[1])
        lanes = interpolation.LANES if padded.shape[1] % interpolation.WIDE else interpolation.WIDE
        strips = np.ascontiguousarray(padded.reshape(len(padded), -1, lanes).swapaxes(0, 1))
        interpolation.total(strips, offsets.numpy(), places, out.numpy())
        context.inputs = padded, offsets, places
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, None, Tensor | None]:
        table, offsets, position = context.inputs
        wanted, weights = context.needs_input_grad[2], _padded(gradient)
        for_table = gradient.new_zeros(table.shape)
        for_position = gradient.new_empty(len(position) if wanted else 0, position.shape[1])
        threads = usable_threads()
        interpolation.gradients(
            table, offsets.numpy(), position, weights, threads, for_table.numpy(), for_position.numpy()
        )
        return for_table[:, : gradient.shape[1]], None, for_position if wanted else None
