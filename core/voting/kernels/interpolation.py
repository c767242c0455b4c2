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
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from voten.jit import kernel

Array = NDArray[Any]

LANES, WIDE = 8, 32  # numbers to a vector; `WIDE` serves where it divides a table's width
BLOCK = 128  # rows that are worked through together; they and one voter's table stay in the cache
TILE = 8  # voters whose tables stay in the fastest cache while a block's rows add them up
SORTED_CELLS = 1 << 16  # of the rows' weights stay in the second cache while they are visited slot by slot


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
    """A pointer to the array's cell with this flat number, typed as the third argument's vector."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    cell = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [cell]), args[2].type.as_pointer())


@intrinsic(prefer_literal=True)
def zeros(_: Any, array: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, lanes), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@intrinsic
def _lanes(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@intrinsic
def load(_: Any, array: Any, cell: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4)

    return like(array, cell, like), emit


@intrinsic
def store(_: Any, array: Any, cell: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, cell, vector), emit


@intrinsic
def add_product(_: Any, total: Any, factor: Any, vector: Any) -> Any:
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
def _add_folded(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total` plus `left * right`, which is wider, cut into pieces of its width."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, pick = args[0], ir.VectorType(ir.IntType(32), total.lanes)
        for start in range(0, left.lanes, total.lanes):
            pieces = (builder.shuffle_vector(x, x, pick(list(range(start, start + total.lanes)))) for x in args[1:])
            value = builder.fadd(value, builder.fmul(*pieces, flags=["contract"]), flags=["contract"])
        return value

    return total(total, left, right), emit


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
def _locate(offsets: Array, position: Array, first: int, end: int) -> tuple[Array, Array]:
    """For the voters from `first` to `end`, as `[voter, row]`: the lower slot, and the way to the next.

    NaN lands on the first slot.
    """
    rows, number = len(position), position.dtype.type
    # The spare columns keep the voters' rows out of each other's places in the cache.
    slot, fraction = np.empty((end - first, rows + 16), np.uint32), np.empty((end - first, rows + 16), position.dtype)
    for voter in range(end - first):
        for row in range(rows):
            fraction[voter, row] = position[row, np.uint64(first + voter)]
        start = np.int32(offsets[first + voter])
        zero, last = number(0), number(offsets[first + voter + 1] - start - 1)
        for row in range(rows):
            value = fraction[voter, row]
            value = zero if value < zero else value
            value = last if value > last else value
            below = np.int32(min(value if value > zero else zero, last - number(1)))
            slot[voter, row], fraction[voter, row] = start + below, value - number(below)
    return slot, fraction


@kernel()
def _total_block(strips: Array, offsets: Array, position: Array, out: Array, zero: Any) -> None:
    (rows, voters), lanes, one = position.shape, _lanes(zero), out.dtype.type(1)
    width = len(strips) * lanes
    sums = out if out.shape[1] == width else np.empty((rows, width), out.dtype)
    for first in range(0, voters, TILE):
        slot, fraction = _locate(offsets, position, first, min(first + TILE, voters))
        for strip in range(len(strips)):
            own = strips[strip]
            for row in range(rows):
                cell = row * width + strip * lanes
                low, high = load(sums, cell, zero) if first else zero, zero  # neither waits for the other
                for voter in range(len(slot)):
                    at, way = np.int64(slot[voter, row]) * lanes, fraction[voter, row]
                    low = add_product(low, one - way, load(own, at, zero))
                    high = add_product(high, way, load(own, at + lanes, zero))
                store(sums, cell, add_product(low, 1, high))
    if out.shape[1] < width:
        for target in range(out.shape[1]):
            for row in range(rows):
                out[row, target] = sums[row, target]


@kernel(parallel=True)
def total(strips: Array, offsets: Array, position: Array, out: Array) -> None:
    """`out[row, target]`: the sum of the voters' votes, less the table's padding. Threads share out blocks of rows.

    The table is cut into `strips[strip, slot, lane]`, one vector wide, so that each lies in one piece.
    """
    for block in prange((len(position) + BLOCK - 1) // BLOCK):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        if strips.shape[2] == WIDE:
            _total_block(strips, offsets, position[rows], out[rows], zeros(strips, WIDE))
        else:
            _total_block(strips, offsets, position[rows], out[rows], zeros(strips, LANES))


@kernel()
def _project_block(table: Array, offsets: Array, position: Array, weights: Array, out: Array, zero: Any) -> None:
    (rows, voters), width, one = position.shape, table.shape[1], out.dtype.type(1)
    slot, fraction = _locate(offsets, position, 0, voters)
    for voter in range(voters):
        for row in range(rows):
            at, way, total = np.int64(slot[voter, row]) * width, fraction[voter, row], zero
            for column in range(0, width, _lanes(zero)):
                vote = add_product(zero, one - way, load(table, at + column, zero))
                vote = add_product(vote, way, load(table, at + width + column, zero))
                total = add_product(total, load(weights, row * width + column, zero), vote)
            out[row, voter] = _sum(total)


@kernel(parallel=True)
def project(table: Array, offsets: Array, position: Array, weights: Array, out: Array) -> None:
    """`out[row, voter]`: the voter's votes, weighted by `weights[row]` and added up."""
    for block in prange((len(position) + BLOCK - 1) // BLOCK):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        if table.shape[1] % WIDE == 0:
            _project_block(table, offsets, position[rows], weights[rows], out[rows], zeros(table, WIDE))
        else:
            _project_block(table, offsets, position[rows], weights[rows], out[rows], zeros(table, LANES))


@kernel()
def _by_row(table: Array, slot: Array, fraction: Array, weights: Array, out: Array, slopes: Array, zero: Any) -> None:
    """Add each row's weights to its two slots in `out`. Unless `slopes` is empty, add to that too."""
    (rows, width), one = weights.shape, out.dtype.type(1)
    for column in range(0, width, _lanes(zero)):
        for row in range(rows):
            weight = load(weights, row * width + column, zero)
            for voter in range(len(slot)):
                at, way = np.int64(slot[voter, row]) * width + column, fraction[voter, row]
                store(out, at, add_product(load(out, at, zero), one - way, weight))
                store(out, at + width, add_product(load(out, at + width, zero), way, weight))
                if len(slopes):
                    rise = add_product(load(table, at + width, zero), -1, load(table, at, zero))
                    slopes[voter, row] += _sum(add_product(zero, weight, rise))


@kernel()
def _by_slot(table: Array, slot: Array, fraction: Array, weights: Array, out: Array, slopes: Array) -> None:
    """As `_by_row`, for one voter of a wide table. With the rows sorted by slot, a slot's sums stay in registers."""
    (rows, width), zero, narrow = weights.shape, zeros(table, WIDE), zeros(table, LANES)
    lowest, ends, order = _sorted(slot[:rows])
    partial = np.zeros((rows, LANES), out.dtype)
    for number in range(len(ends)):
        start, end = np.int64(ends[number - 1]) if number else 0, np.int64(ends[number])
        for column in range(0, width if end > start else 0, WIDE):
            at = (lowest + number) * width + column
            rise = add_product(load(table, at + width, zero), -1, load(table, at, zero))
            whole = upper = zero
            for place in range(start, end):
                row = order[np.uint64(place)]
                weight = load(weights, np.int64(row) * width + column, zero)
                whole, upper = add_product(whole, 1, weight), add_product(upper, fraction[row], weight)
                store(partial, place * LANES, _add_folded(load(partial, place * LANES, narrow), weight, rise))
            store(out, at, add_product(load(out, at, zero), 1, add_product(whole, -1, upper)))
            store(out, at + width, add_product(load(out, at + width, zero), 1, upper))
    for place in range(rows):
        slopes[order[place]] = _sum(load(partial, place * LANES, narrow))


@kernel()
def _sorted(slot: Array) -> tuple[int, Array, Array]:
    """A counting sort: the lowest slot, where the rows of each slot from there on end, and the rows in order."""
    lowest = highest = slot[0]
    for row in range(len(slot)):
        lowest, highest = min(lowest, slot[row]), max(highest, slot[row])
    ends, order = np.zeros(highest - lowest + 2, np.uint32), np.empty(len(slot), np.uint32)
    for row in range(len(slot)):
        ends[np.uint32(slot[row] - lowest + 1)] += 1
    for number in range(1, len(ends)):
        ends[number] += ends[number - 1]
    for row in range(len(slot)):
        own = np.uint32(slot[row] - lowest)
        order[ends[own]] = row
        ends[own] += 1
    return int(lowest), ends[:-1], order


@kernel()
def _tile_gradients(
    table: Array, offsets: Array, position: Array, weights: Array, first: int, end: int, out: Array, for_position: Array
) -> None:
    wide, wanted = table.shape[1] % WIDE == 0, len(for_position) > 0
    slot, fraction = _locate(offsets, position, first, end)
    slopes = np.zeros((len(slot) if wanted else 0, slot.shape[1]), out.dtype)
    if wide and wanted:
        for voter in range(len(slot)):
            _by_slot(table, slot[voter], fraction[voter], weights, out, slopes[voter])
    elif wide:
        _by_row(table, slot, fraction, weights, out, slopes, zeros(out, WIDE))
    else:
        _by_row(table, slot, fraction, weights, out, slopes, zeros(out, LANES))
    last, zero = (offsets[first + 1 : end + 1] - offsets[first:end] - 1).astype(out.dtype), out.dtype.type(0)
    for row in range(len(for_position)):
        places, own = position[row, first:end], for_position[row, first:end]
        for voter in range(len(own)):
            own[voter] = slopes[voter, row]
        for voter in range(len(own)):
            own[voter] = own[voter] if (places[voter] >= zero) & (places[voter] <= last[voter]) else zero


@kernel(parallel=True)
def gradients(
    table: Array, offsets: Array, position: Array, weights: Array, threads: int, for_table: Array, for_position: Array
) -> None:
    """The gradients of `total`: added to `for_table`, and written to `for_position` unless that has no rows.

    Threads share out voters, so none meet.
    """
    voters, width = position.shape[1], table.shape[1]
    size = max(BLOCK, SORTED_CELLS // width) if len(for_position) and width % WIDE == 0 else BLOCK
    for thread in prange(threads):
        first, end = np.int64(thread) * voters // threads, (np.int64(thread) + 1) * voters // threads
        for start in range(0, len(position), size):
            rows = slice(start, start + size)
            for tile in range(first, end, 2 * TILE):
                stop = min(tile + 2 * TILE, end)
                _tile_gradients(
                    table, offsets, position[rows], weights[rows], tile, stop, for_table, for_position[rows]
                )


@kernel()
def usage(offsets: Array, position: Array, out: Array) -> None:
    """Add 1, f and f(1 − f) to `out[slot]` for each position that lies the fraction f past that slot."""
    for start in range(0, len(position), BLOCK):
        here = position[start : start + BLOCK]
        slot, fraction = _locate(offsets, here, 0, here.shape[1])
        for row in range(len(here)):
            for voter in range(len(slot)):
                at, way = slot[voter, row], np.float64(fraction[voter, row])
                out[at, 0] += 1
                out[at, 1] += way
                out[at, 2] += way * (1 - way)
