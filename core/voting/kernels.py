"""CPU kernels that interpolate in vote tables. `lookup.py` states what they compute.

Arrays are C-contiguous, and a table's width is a multiple of `LANES`. No `[row, voter, target]` array is
ever made. Every sum runs in a fixed order, so results do not depend on the number of threads.

Numba's own vectoriser keeps sums in memory and gives up on narrow tables, so the first half of this file
gives it explicit vectors, which LLVM maps onto the CPU's registers. Both halves stay in one file because
Numba's disk cache notices changes to a kernel's own file only.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from voten.jit import kernel

Array = NDArray[Any]

LANES = 8
BLOCK = 128  # rows that are worked through together; they and one voter's table stay in the cache
TILE = 8  # voters whose tables stay in the fastest cache while a block's rows add them up


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A pointer to `array[row, column]`, typed as the fourth argument's vector."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    row, column = (context.cast(builder, args[i], signature.args[i], types.intp) for i in (1, 2))
    offset = builder.add(builder.mul(row, cgutils.unpack_tuple(builder, array.shape)[1]), column)
    return builder.bitcast(builder.gep(array.data, [offset]), args[3].type.as_pointer())


@intrinsic(prefer_literal=True)
def _zeros(_: Any, array: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, lanes), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@intrinsic
def _load(_: Any, array: Any, row: Any, column: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return like(array, row, column, like), emit


@intrinsic
def _store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(array, row, column, vector), emit


@intrinsic
def _add_product(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """`total + factor * vector`, where `factor` is a vector or a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left = args[1]
        if not isinstance(factor, Vector):
            number = context.cast(builder, left, factor, vector.dtype)
            left = builder.insert_element(ir.Constant(args[2].type, None), number, ir.IntType(32)(0))
            left = builder.shuffle_vector(left, left, ir.VectorType(ir.IntType(32), vector.lanes)(None))
        return builder.fadd(args[0], builder.fmul(left, args[2], flags=["contract"]), flags=["contract"])

    return vector(total, factor, vector), emit


@intrinsic
def _sum(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, lanes = args[0], vector.lanes
        while lanes > 1:
            lanes //= 2
            pick = ir.VectorType(ir.IntType(32), lanes)
            low = builder.shuffle_vector(value, value, pick(list(range(lanes))))
            high = builder.shuffle_vector(value, value, pick(list(range(lanes, 2 * lanes))))
            value = builder.fadd(low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@kernel()
def _locate(offsets: Array, position: Array) -> tuple[Array, Array, Array]:
    """Each position's lower slot, and the weights of that slot and the next. NaN lands on the first slot."""
    slot = np.empty(position.shape, np.int32)
    lower, upper = np.empty_like(position), np.empty_like(position)
    first = offsets[:-1].astype(np.int32)
    last = (offsets[1:] - offsets[:-1] - 1).astype(position.dtype)
    zero, one = position.dtype.type(0), position.dtype.type(1)
    for row in range(position.shape[0]):
        for voter in range(position.shape[1]):
            value, end = position[row, voter], last[voter]
            value = zero if value < zero else value
            value = end if value > end else value
            below = np.int32(min(value if value > zero else zero, end - one))
            fraction = value - position.dtype.type(below)
            slot[row, voter] = first[voter] + below
            lower[row, voter], upper[row, voter] = one - fraction, fraction
    return slot, lower, upper


@kernel()
def _total_block(table: Array, offsets: Array, position: Array, out: Array, zero: Any, lanes: int) -> None:
    slot, lower, upper = _locate(offsets, position)
    narrow = out.shape[1] < table.shape[1]
    sums = np.empty((len(out), table.shape[1]), out.dtype) if narrow else out
    for first in range(0, position.shape[1], TILE):
        for column in range(0, table.shape[1], lanes):
            for row in range(position.shape[0]):
                low, high = _load(sums, row, column, zero) if first else zero, zero  # neither waits for the other
                for voter in range(first, min(first + TILE, position.shape[1])):
                    at = slot[row, voter]
                    low = _add_product(low, lower[row, voter], _load(table, at, column, zero))
                    high = _add_product(high, upper[row, voter], _load(table, at + 1, column, zero))
                _store(sums, row, column, _add_product(low, 1, high))
    if narrow:
        for target in range(out.shape[1]):
            for row in range(len(out)):
                out[row, target] = sums[row, target]


@kernel()
def _slope_block(
    rises: Array, offsets: Array, position: Array, weights: Array, out: Array, zero: Any, lanes: int
) -> None:
    slot, _, _ = _locate(offsets, position)
    for voter in range(position.shape[1]):
        last = offsets[voter + 1] - offsets[voter] - 1
        for row in range(position.shape[0]):
            at, total = slot[row, voter], zero
            for column in range(0, rises.shape[1], lanes):
                total = _add_product(total, _load(weights, row, column, zero), _load(rises, at, column, zero))
            out[row, voter] = _sum(total) if 0 <= position[row, voter] <= last else 0


@kernel()
def _project_block(
    table: Array, offsets: Array, position: Array, weights: Array, out: Array, zero: Any, lanes: int
) -> None:
    slot, lower, upper = _locate(offsets, position)
    for voter in range(position.shape[1]):
        for row in range(position.shape[0]):
            at, total = slot[row, voter], zero
            for column in range(0, table.shape[1], lanes):
                vote = _add_product(zero, lower[row, voter], _load(table, at, column, zero))
                vote = _add_product(vote, upper[row, voter], _load(table, at + 1, column, zero))
                total = _add_product(total, _load(weights, row, column, zero), vote)
            out[row, voter] = _sum(total)


@kernel()
def _scatter_block(offsets: Array, position: Array, weights: Array, out: Array, zero: Any, lanes: int) -> None:
    slot, lower, upper = _locate(offsets, position)
    for voter in range(position.shape[1]):
        for row in range(position.shape[0]):
            at, low, high = slot[row, voter], lower[row, voter], upper[row, voter]
            for column in range(0, out.shape[1], lanes):
                weight = _load(weights, row, column, zero)
                _store(out, at, column, _add_product(_load(out, at, column, zero), low, weight))
                _store(out, at + 1, column, _add_product(_load(out, at + 1, column, zero), high, weight))


@kernel(parallel=True)
def total(table: Array, offsets: Array, position: Array, out: Array) -> None:
    """`out[row, target]`: the sum of the voters' votes, less the table's padding. Threads share out blocks of rows."""
    for block in prange((len(position) + BLOCK - 1) // BLOCK):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        if table.shape[1] % 32 == 0:
            _total_block(table, offsets, position[rows], out[rows], _zeros(table, 32), 32)
        else:
            _total_block(table, offsets, position[rows], out[rows], _zeros(table, 8), 8)


@kernel(parallel=True)
def project(table: Array, offsets: Array, position: Array, weights: Array, out: Array) -> None:
    """`out[row, voter]`: the voter's votes, weighted by `weights[row]` and added up."""
    for block in prange((len(position) + BLOCK - 1) // BLOCK):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        if table.shape[1] % 32 == 0:
            _project_block(table, offsets, position[rows], weights[rows], out[rows], _zeros(table, 32), 32)
        else:
            _project_block(table, offsets, position[rows], weights[rows], out[rows], _zeros(table, 8), 8)


@kernel(parallel=True)
def slopes(rises: Array, offsets: Array, position: Array, weights: Array, out: Array) -> None:
    """As `project`, for the votes' slopes. `rises[slot]` is the table's next slot less this one."""
    for block in prange((len(position) + BLOCK - 1) // BLOCK):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        if rises.shape[1] % 32 == 0:
            _slope_block(rises, offsets, position[rows], weights[rows], out[rows], _zeros(rises, 32), 32)
        else:
            _slope_block(rises, offsets, position[rows], weights[rows], out[rows], _zeros(rises, 8), 8)


@kernel(parallel=True)
def scatter(offsets: Array, position: Array, weights: Array, threads: int, out: Array) -> None:
    """Add the gradient of `total` to `out[slot, target]`. Threads share out voters, so none meet."""
    voters = position.shape[1]
    for thread in prange(threads):
        first, end = np.int64(thread) * voters // threads, (np.int64(thread) + 1) * voters // threads
        own = offsets[first : end + 1]
        for start in range(0, len(position), BLOCK):
            here = np.ascontiguousarray(position[start : start + BLOCK, first:end])
            weight = weights[start : start + BLOCK]
            if out.shape[1] % 32 == 0:
                _scatter_block(own, here, weight, out, _zeros(out, 32), 32)
            else:
                _scatter_block(own, here, weight, out, _zeros(out, 8), 8)
