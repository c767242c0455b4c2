"""Muon: a matrix steps along its momentum, orthogonalised. Kernels do it on the CPU, and torch anywhere else."""

from math import ceil, sqrt

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from voten.compiled.jit import helper, share_of, threaded, usable_threads
from voten.compiled.products import multiply, transposed
from voten.metrics import Array

MOMENTUM = 0.85
COLUMNS_AT_ONCE = 64  # the time grows with their cube
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.775, 2.0315), 3  # the coefficients are from Jordan et al., 2024
FLOOR = 1e-24
BLOCK = 64  # rows

single = np.float32


def muon_step(matrix: Tensor, gradient: Tensor, momentum: Tensor, rate: float, decay: float) -> None:
    """All three tensors change in place. `decay` is the share of the matrix that is lost."""
    (rows, columns), width = matrix.shape, min(matrix.shape[1], COLUMNS_AT_ONCE)
    size = rate * sqrt(max(rows, width))
    if not (matrix.is_cpu and matrix.dtype == torch.float32):
        direction = orthogonalised(gradient.lerp_(momentum.lerp_(gradient, 1 - MOMENTUM), MOMENTUM))
        matrix.mul_(1 - decay).sub_(direction, alpha=size)
        return
    threads = min(usable_threads(), ceil(rows / (4 * BLOCK)))
    groups = torch.zeros(ceil(columns / width), threads + 4, width * width).numpy()
    _add_products(gradient.numpy(), momentum.numpy(), groups, width, threads=threads)
    _find_changes(groups, width, -size, threads=min(threads, len(groups)))
    _move(matrix.numpy(), gradient.numpy(), groups, width, 1 - decay, threads=threads)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Each group of columns with its singular vectors kept, and its larger singular values brought near 1.

    The iteration runs on the small matrix of the columns' products.
    """
    (rows, columns), (a, b, c) = matrix.shape, NEWTON_SCHULZ
    width = min(columns, COLUMNS_AT_ONCE)
    padded = F.pad(matrix, (0, -columns % width)) if columns % width else matrix
    groups = padded.view(rows, -1, width).transpose(0, 1)  # [group, row, column]
    products = groups.mT @ groups
    squared_norm = products.diagonal(0, 1, 2).sum(1)[:, None, None] + FLOOR
    products, identity = products / squared_norm, torch.eye(width, dtype=matrix.dtype, device=matrix.device)
    change = identity * squared_norm.rsqrt()
    for left in reversed(range(ROUNDS)):
        factor = torch.baddbmm(a * identity + b * products, products, products, alpha=c)
        change = change @ factor
        if left:
            products = factor @ products @ factor
    return (groups @ change).transpose(0, 1).flatten(1)[:, :columns]


# `groups` is `[group, square, cell]`. Squares of `width` rows are the working space, and then one for each thread.
PRODUCTS, CHANGE, FACTOR, SPARE, OF_THREADS = range(5)


@helper
def _square(groups: Array, group: int, square: int, width: int) -> tuple[Array, int, int, int]:
    return groups[group], square * width * width, width, 1


@threaded
def _add_products(thread: int, threads: int, gradient: Array, momentum: Array, groups: Array, width: int) -> None:
    """The gradient becomes the direction."""
    (begin, end), columns = share_of(len(gradient), thread, threads), gradient.shape[1]
    for start in range(begin, end, BLOCK):
        pulls, kept = gradient[start : min(start + BLOCK, end)], momentum[start:]
        for row in range(len(pulls)):
            for column in range(columns):
                pull = single(1 - MOMENTUM) * pulls[row, column]
                kept[row, column] = own = single(MOMENTUM) * kept[row, column] + pull
                pulls[row, column] = single(MOMENTUM) * own + pull
        for group in range(len(groups)):
            block, count = (pulls, group * width, columns, 1), min(width, columns - group * width)
            multiply(
                transposed(block),
                block,
                _square(groups, group, OF_THREADS + thread, width),
                count,
                len(pulls),
                count,
                True,
            )


@threaded
def _find_changes(thread: int, threads: int, groups: Array, width: int, size: float) -> None:
    """The iteration of `orthogonalised`, times `size`."""
    a, b, c = NEWTON_SCHULZ
    for group in range(thread, len(groups), threads):
        own, squared_norm = groups[group], FLOOR
        products, change = _square(groups, group, PRODUCTS, width), _square(groups, group, CHANGE, width)
        factor, spare = _square(groups, group, FACTOR, width), _square(groups, group, SPARE, width)
        for square in range(OF_THREADS, len(own)):
            for cell in range(width * width):
                own[PRODUCTS, cell] += own[square, cell]
        for column in range(width):
            squared_norm += own[PRODUCTS, column * (width + 1)]
        for cell in range(width * width):
            own[PRODUCTS, cell] *= single(1 / squared_norm)
        for column in range(width):
            own[CHANGE, column * (width + 1)] = size / np.sqrt(squared_norm)
        for done in range(1, ROUNDS + 1):
            multiply(products, products, factor, width, width, width, False)
            for cell in range(width * width):
                own[FACTOR, cell] = single(b) * own[PRODUCTS, cell] + single(c) * own[FACTOR, cell]
                own[SPARE, cell] = own[CHANGE, cell]
            for column in range(width):
                own[FACTOR, column * (width + 1)] += a
            multiply(spare, factor, change, width, width, width, False)
            if done < ROUNDS:
                multiply(factor, products, spare, width, width, width, False)
                multiply(spare, factor, products, width, width, width, False)


@threaded
def _move(thread: int, threads: int, matrix: Array, direction: Array, groups: Array, width: int, kept: float) -> None:
    (begin, end), columns = share_of(len(matrix), thread, threads), matrix.shape[1]
    for start in range(begin, end, BLOCK):
        values = matrix[start : min(start + BLOCK, end)]
        for row in range(len(values)):
            for column in range(columns):
                values[row, column] *= single(kept)
        for group in range(len(groups)):
            first, count = group * width, min(width, columns - group * width)
            block, change = (direction[start:], first, columns, 1), _square(groups, group, CHANGE, width)
            multiply(block, change, (values, first, columns, 1), len(values), count, count, True)
