"""Interpolating in vote tables, for one tile: a block of rows and up to `TILE` voters, which stay in the cache.

Arrays are C-contiguous, and a table's width is a multiple of `LANES`. No `[row, voter, target]` array is ever made.

Shape:
    slot, way: `[row, TILE]`, each position's lower slot in the table, and how far it lies towards the next;
    weights: `[row, target]`; partial: `[row, TILE, LANES]`, sums of which the lanes are still to be added up
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voten.compiled.jit import helper
from voten.compiled.vectors import (
    aligned,
    converted,
    folded_product,
    group_sums,
    lanes_of,
    larger,
    load,
    load_first,
    read,
    smaller,
    store,
    zeros,
)

Array = NDArray[Any]

LANES, MIDDLING, WIDE = 8, 16, 32  # numbers to a vector: the widest serves that divides a table's width
SORTED_FROM = 64  # targets
BLOCK, TILE = 256, 16  # rows, and voters
TILE_LANES = TILE * LANES
BUCKET = BLOCK + 32  # the spare cells keep slots out of each other's places in the cache


class Room(NamedTuple):
    """Working space, with a part of each array for each thread."""

    slot: Array  # [thread, tile, row, TILE]
    way: Array
    partial: Array
    buckets: Array  # [thread, slot of a tile, BUCKET]: the rows that lie there
    counts: Array  # [thread, slot of a tile]

    @property
    def threads(self) -> int:
        return len(self.slot)

    @classmethod
    def of(cls, threads: int, dtype: Any, tiles: int = 1, voter_slots: int = 0) -> "Room":
        """`voter_slots` is the most that one has, if gradients of positions are wanted."""
        return cls(
            aligned((threads, tiles, BLOCK, TILE), np.int32),
            aligned((threads, tiles, BLOCK, TILE), dtype),
            aligned((threads, BLOCK, TILE, LANES), dtype),
            np.empty((threads, TILE * voter_slots, BUCKET), np.int16),
            np.zeros((threads, TILE * voter_slots + BLOCK), np.int32),
        )


def as_strips(table: Array) -> Array:
    """`[strip, slot, lane]`: cut one vector wide, so that a tile's part of each strip lies in one piece."""
    lanes = next(x for x in (WIDE, MIDDLING, LANES) if table.shape[1] % x == 0)
    if table.shape[1] == lanes:
        return table[None]
    strips = aligned((table.shape[1] // lanes, len(table), lanes), table.dtype)
    strips[:] = table.reshape(len(table), -1, lanes).swapaxes(0, 1)
    return strips


@helper
def last_slots(offsets: Array, first: int, count: int, like: Any) -> Any:
    """The highest position of each of the `count` voters from `first` on."""
    none = zeros(offsets, TILE)
    return converted(
        load_first(offsets, first + 1, none + 2, count) - load_first(offsets, first, none, count) - 1, like
    )


@helper
def locate(offsets: Array, first: int, count: int, position: Array, column: int, slot: Array, way: Array) -> None:
    """For the voters from `first` on, whose positions start at `column`. NaN has the first slot, and NaN as its way."""
    zero, whole = zeros(way, TILE), zeros(slot, TILE)
    last = last_slots(offsets, first, count, zero)
    starts = converted(load_first(offsets, first, zeros(offsets, TILE), count), whole)
    for row in range(len(position)):
        inside = smaller(last, larger(zero, load_first(position, row * position.shape[1] + column, zero, count)))
        below = converted(smaller(larger(inside, zero), last - 1), whole)
        store(slot, row * TILE, starts + below)
        store(way, row * TILE, inside - converted(below, zero))


@helper
def _add_votes(strips: Array, slot: Array, way: Array, count: int, sums: Array, zero: Any) -> None:
    lanes, width = lanes_of(zero), sums.shape[1]
    for strip in range(len(strips)):
        start = strip * strips.shape[1] * lanes
        for row in range(len(sums)):
            cell = row * width + strip * lanes
            lows, highs = load(sums, cell, zero), zero  # two sums, so that fewer additions wait for the last
            for voter in range(row * TILE, row * TILE + count):
                at, upper = start + read(slot, voter) * lanes, read(way, voter)
                lows += (1 - upper) * load(strips, at, zero)
                highs += upper * load(strips, at + lanes, zero)
            store(sums, cell, lows + highs)


@helper
def add_votes(strips: Array, slot: Array, way: Array, count: int, sums: Array) -> None:
    """Add the tile's votes to `sums[row, target]`."""
    if strips.shape[2] == WIDE:
        _add_votes(strips, slot, way, count, sums, zeros(sums, WIDE))
    elif strips.shape[2] == MIDDLING:
        _add_votes(strips, slot, way, count, sums, zeros(sums, MIDDLING))
    else:
        _add_votes(strips, slot, way, count, sums, zeros(sums, LANES))


@helper
def fill_rows(rows: Array, values: Array) -> None:
    zero, width = zeros(rows, LANES), rows.shape[1]
    for row in range(len(rows)):
        for column in range(0, width, LANES):
            store(rows, row * width + column, load(values, column, zero))


@helper
def _scatter(slot: Array, way: Array, count: int, weights: Array, out: Array, zero: Any) -> None:
    width = weights.shape[1]
    for column in range(0, width, lanes_of(zero)):
        for row in range(len(weights)):
            weight = load(weights, row * width + column, zero)
            for voter in range(row * TILE, row * TILE + count):
                at, upper = read(slot, voter) * width + column, read(way, voter) * weight
                store(out, at, load(out, at, zero) + (weight - upper))
                store(out, at + width, load(out, at + width, zero) + upper)


@helper
def scatter(slot: Array, way: Array, count: int, weights: Array, out: Array) -> None:
    """Share each row's weights between each voter's two slots in `out[slot, target]`."""
    if weights.shape[1] % WIDE == 0:
        _scatter(slot, way, count, weights, out, zeros(out, WIDE))
    else:
        _scatter(slot, way, count, weights, out, zeros(out, LANES))


@helper
def _project(table: Array, slot: Array, way: Any, count: int, weights: Array, partial: Array, zero: Any) -> None:
    width, narrow = weights.shape[1], zeros(table, LANES)
    for column in range(0, width, lanes_of(zero)):
        for row in range(len(weights)):
            weight = load(weights, row * width + column, zero)
            for voter in range(row * TILE, row * TILE + count):
                at = read(slot, voter) * width + column
                low = load(table, at, zero)
                rise = load(table, at + width, zero) - low
                own = folded_product(weight, rise if way is None else low + read(way, voter) * rise, narrow)
                store(partial, voter * LANES, own + load(partial, voter * LANES, narrow) if column else own)


@helper
def project(table: Array, slot: Array, way: Any, count: int, weights: Array, partial: Array) -> None:
    """Each voter's votes times the row's weights. With None as the `way`, the votes' slopes times those."""
    if weights.shape[1] % WIDE == 0:
        _project(table, slot, way, count, weights, partial, zeros(table, WIDE))
    else:
        _project(table, slot, way, count, weights, partial, zeros(table, LANES))


@helper
def summed(partial: Array, row: int) -> Any:
    """A vector with a lane for each voter."""
    return group_sums(load(partial, row * TILE_LANES, zeros(partial, TILE_LANES)), zeros(partial, TILE))


@helper
def _both_for_one_vector(
    table: Array, slot: Array, way: Array, count: int, weights: Array, out: Array, partial: Array
) -> None:
    """A table of outputs is mostly so narrow that reading a slot costs as much as using it."""
    zero = zeros(table, LANES)
    for row in range(len(weights)):
        weight = load(weights, row * LANES, zero)
        for voter in range(row * TILE, row * TILE + count):
            at, upper = read(slot, voter) * LANES, read(way, voter) * weight
            store(partial, voter * LANES, weight * (load(table, at + LANES, zero) - load(table, at, zero)))
            store(out, at, load(out, at, zero) + (weight - upper))
            store(out, at + LANES, load(out, at + LANES, zero) + upper)


@helper
def both_gradients(
    table: Array,
    offsets: Array,
    first: int,
    count: int,
    slot: Array,
    way: Array,
    weights: Array,
    out: Array,
    room: Room,
    thread: int,
) -> None:
    """`scatter` to `out`, and `project` the slopes to the thread's `partial`.

    For a wide table the rows are sorted by slot. One reading of them then gives both, with a slot's sums in registers.
    """
    width, partial, zero, narrow = table.shape[1], room.partial[thread], zeros(table, WIDE), zeros(table, LANES)
    if width == LANES:
        _both_for_one_vector(table, slot, way, count, weights, out, partial)
        return
    if width % WIDE or width < SORTED_FROM:
        scatter(slot, way, count, weights, out)
        project(table, slot, None, count, weights, partial)
        return
    buckets, counts, lowest = room.buckets[thread], room.counts[thread], read(offsets, first)
    for row in range(len(weights)):
        for voter in range(row * TILE, row * TILE + count):
            own = read(slot, voter) - lowest
            store(buckets, own * BUCKET + read(counts, own), row)
            store(counts, own, read(counts, own) + 1)
    for voter in range(count):
        for own in range(read(offsets, first + voter) - lowest, read(offsets, first + voter + 1) - lowest):
            rows = read(counts, own)
            store(counts, own, 0)
            for column in range(0, width if rows else 0, WIDE):
                at = (lowest + own) * width + column
                rise, whole, upper = load(table, at + width, zero) - load(table, at, zero), zero, zero
                for place in range(own * BUCKET, own * BUCKET + rows):
                    row = read(buckets, place)
                    weight, cell = load(weights, row * width + column, zero), row * TILE + voter
                    whole += weight
                    upper += read(way, cell) * weight
                    slope = folded_product(weight, rise, narrow)
                    store(partial, cell * LANES, slope + load(partial, cell * LANES, narrow) if column else slope)
                store(out, at, load(out, at, zero) + (whole - upper))
                store(out, at + width, load(out, at + width, zero) + upper)
