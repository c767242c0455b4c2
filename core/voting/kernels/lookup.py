"""Interpolating in vote tables: Numba kernels on the CPU, plain torch on any other device.

Voter `i` owns the slots `offsets[i]` to `offsets[i + 1] - 1` of a table, at least two. A position counts
from the voter's first slot, so 2.25 mixes three quarters of slot 2 with a quarter of slot 3. A position
beyond either end reads that end. NaN gives NaN, so that a diverged network shows in its loss.

Shape:
    table: `[slot, target]`; offsets: `[voter + 1]`; position: `[row, voter]`; weights: `[row, target]`
"""

from math import ceil
from typing import Any, cast

import torch
import torch.nn.functional as F
from torch import Tensor

from voten.compiled.jit import usable_threads
from voten.compiled.vectors import aligned
from voten.voting.kernels import interpolation
from voten.voting.kernels.tiles import BLOCK, LANES, Array, Room, as_strips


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
        places = _array(position)
        room = _room(places)
        interpolation.project(
            padded(table), offsets.numpy(), places, padded(weights), out.numpy(), room, threads=room.threads
        )
        return out
    return torch.einsum("rvt,rt->rv", votes(table, offsets, position), weights)


def usage(table: Tensor, offsets: Tensor, position: Tensor, row_weights: Tensor | None = None) -> Tensor:
    """`[3, slot]`: the sums of 1, f and f(1 − f) over the positions that lie the fraction f past each slot."""
    if suits_kernels(position) and row_weights is None:
        sums = torch.zeros(len(table), 3, dtype=torch.float64)
        places = _array(position)
        interpolation.usage(offsets.numpy(), places, sums.numpy(), _room(places))
        return sums.T.to(table.dtype)
    return usage_in_torch(table, offsets, position, row_weights)


def usage_in_torch(table: Tensor, offsets: Tensor, position: Tensor, row_weights: Tensor | None = None) -> Tensor:
    slot, fraction = (part.flatten() for part in locate(offsets, position))
    fraction = fraction.to(table.dtype)
    terms = torch.stack([torch.ones_like(fraction), fraction, fraction * (1 - fraction)])
    if row_weights is not None:
        terms = terms * row_weights.to(terms)[:, None].expand_as(position).flatten()
    return terms.new_zeros(3, len(table)).index_add_(1, slot, terms)


def suits_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype in (torch.float32, torch.float64) and tensor.numel() > 0


def padded(tensor: Tensor) -> Array:
    """With zeros, up to a width that the kernels take."""
    spare = -tensor.shape[-1] % LANES
    return _array(F.pad(tensor.detach(), (0, spare)) if spare else tensor)


def _array(tensor: Tensor) -> Array:
    return tensor.detach().contiguous().numpy()


def _room(position: Array, voter_slots: int = 0) -> Room:
    threads = min(usable_threads(), ceil(len(position) / BLOCK))
    return Room.of(threads, position.dtype, voter_slots=voter_slots)


class _Total(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Tensor, offsets: Tensor, position: Tensor) -> Tensor:
        if position.shape[1] != len(offsets) - 1 or position.dtype != table.dtype:
            raise ValueError(f"Expected {len(offsets) - 1} columns of {table.dtype}, not {position.shape[1]}.")
        whole, places = padded(table), _array(position)
        out, room = table.new_empty(len(position), table.shape[1]), _room(places)
        blocks = aligned((room.threads, BLOCK, whole.shape[1]), whole.dtype)
        interpolation.total(as_strips(whole), offsets.numpy(), places, out.numpy(), blocks, room, threads=room.threads)
        context.inputs = whole, offsets, places
        return out

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, None, Tensor | None]:
        table, offsets, position = context.inputs
        wanted, for_table = context.needs_input_grad[2], gradient.new_zeros(table.shape)
        for_position = gradient.new_empty(len(position) if wanted else 0, position.shape[1])
        arrays = table, offsets.numpy(), position, padded(gradient), for_table.numpy(), for_position.numpy()
        room = _room(position, int(offsets.diff().max()) if wanted else 0)
        interpolation.gradients(*arrays, room, threads=room.threads)
        return for_table[:, : gradient.shape[1]], None, for_position if wanted else None
