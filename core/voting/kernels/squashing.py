"""Batch standardisation and a sigmoid in one step, which takes a third of torch's passes over memory."""

from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from numba import prange
from torch import Tensor

from voten.jit import kernel
from voten.training.distributed import mean_over_processes, processes
from voten.voting.kernels.interpolation import BLOCK, Array
from voten.voting.kernels.lookup import suits_kernels

VARIANCE_FLOOR = 1e-5


def squash(values: Tensor, top: Tensor) -> Tensor:
    """`[row, node]`, standardised over the rows, to positions from 0 to `top` `[node]`."""
    if processes() > 1:  # the batch is shared among them, and so are its statistics
        centred = values - mean_over_processes(values)
        return (centred * (mean_over_processes(centred.square()) + VARIANCE_FLOOR).rsqrt()).sigmoid() * top
    if suits_kernels(values):
        return cast(Tensor, _Squash.apply(values, top))  # type: ignore[no-untyped-call]
    return squash_in_torch(values, top)


def squash_in_torch(values: Tensor, top: Tensor) -> Tensor:
    return F.batch_norm(values, None, None, training=True, eps=VARIANCE_FLOOR).sigmoid() * top


class _Squash(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, top: Tensor) -> Tensor:
        position = values.new_empty(values.shape)
        arrays = values.detach().contiguous().numpy(), position.numpy(), top.numpy()
        context.inputs = *arrays, *_squash(*arrays)
        return position

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        out = gradient.new_empty(gradient.shape)
        _squash_gradient(out.numpy(), gradient.contiguous().numpy(), *context.inputs)
        return out, None


@kernel(parallel=True)
def _squash(values: Array, position: Array, top: Array) -> tuple[Array, Array]:
    """Returns each column's mean, and the inverse of its spread. Sums start from the first row, to stay small."""
    count, nodes = values.shape
    sums = np.empty(((count + BLOCK - 1) // BLOCK, 2, nodes), values.dtype)
    for block in prange(len(sums)):
        _add_moments(values[block * BLOCK : (block + 1) * BLOCK], values[0], sums[block, 0], sums[block, 1])
    mean, square = _over_blocks(sums, count)
    centre, gain = np.empty(nodes, values.dtype), np.empty(nodes, values.dtype)
    for node in range(nodes):
        centre[node] = values[0, node] + mean[node]
        gain[node] = 1 / np.sqrt(max(square[node] - mean[node] ** 2, 0) + VARIANCE_FLOOR)
    for block in prange(len(sums)):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        _sigmoid(values[rows], centre, gain, top, position[rows])
    return centre, gain


@kernel(fastmath={"contract"})
def _sigmoid(values: Array, centre: Array, gain: Array, top: Array, out: Array) -> None:
    """`exp` does not vectorise, so exp(x) is Taylor's series at x/64, squared six times: good to 1e-6 of `top`."""
    number = values.dtype.type
    one, reach, scale = number(1), number(20 / 64), gain * number(1 / 64)
    for row in range(len(values)):
        for node in range(len(top)):
            x = (centre[node] - values[row, node]) * scale[node]
            x = reach if x > reach else -reach if x < -reach else x
            power = number(1 / 720)
            power = ((power * x + number(1 / 120)) * x + number(1 / 24)) * x + number(1 / 6)
            power = ((power * x + number(1 / 2)) * x + one) * x + one
            for _ in range(6):
                power *= power
            out[row, node] = top[node] / (one + power)


@kernel()
def _add_moments(values: Array, origin: Array, first: Array, second: Array) -> None:
    first[:] = second[:] = 0
    for row in range(len(values)):
        for node in range(len(origin)):
            distance = values[row, node] - origin[node]
            first[node] += distance
            second[node] += distance * distance


@kernel()
def _over_blocks(sums: Array, rows: int) -> tuple[Array, Array]:
    total = sums.sum(0) / sums.dtype.type(rows)
    return total[0], total[1]


@kernel(parallel=True)
def _squash_gradient(
    out: Array, gradient: Array, values: Array, position: Array, top: Array, centre: Array, gain: Array
) -> None:
    sums = np.empty(((len(values) + BLOCK - 1) // BLOCK, 2, len(top)), values.dtype)
    for block in prange(len(sums)):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        _through_sigmoid(gradient[rows], values[rows], position[rows], centre, top, out[rows], sums[block])
    mean, along = _over_blocks(sums, len(values))
    for block in prange(len(sums)):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        _through_standardising(values[rows], centre, gain, mean, along, out[rows])


@kernel()
def _through_sigmoid(
    gradient: Array, values: Array, position: Array, centre: Array, top: Array, out: Array, sums: Array
) -> None:
    sums[:] = 0
    first, second, inverse = sums[0], sums[1], np.reciprocal(top)
    for row in range(len(values)):
        for node in range(len(top)):
            place = position[row, node]
            out[row, node] = gradient[row, node] * place * (top[node] - place) * inverse[node]
        for node in range(len(top)):
            first[node] += out[row, node]
            second[node] += out[row, node] * (values[row, node] - centre[node])


@kernel()
def _through_standardising(values: Array, centre: Array, gain: Array, mean: Array, along: Array, out: Array) -> None:
    slope = along * gain * gain
    for row in range(len(values)):
        for node in range(len(gain)):
            common = mean[node] + (values[row, node] - centre[node]) * slope[node]
            out[row, node] = (out[row, node] - common) * gain[node]
